"""Forward transforms by FFTW and by cuFFT, from one array to another, with their plans made beforehand."""

import ctypes
import weakref
from ctypes import c_char, c_int, c_void_p
from importlib import import_module
from math import prod

from benchmarks.machine import Machine, Skip
from benchmarks.rows import Contender, Side
from benchmarks.transforms import Grids

FORWARD, MEASURE = -1, 0


def fftw(work: Grids) -> Contender:
    def start(machine: Machine) -> Side:
        suffix, (grids, results) = "" if work.double else "f", work.arrays()
        try:
            library = ctypes.CDLL(f"libfftw3{suffix}.so.3")
        except OSError as error:
            raise Skip(f"needs libfftw3{suffix}") from error
        version = ctypes.string_at(ctypes.addressof(c_char.in_dll(library, f"fftw{suffix}_version")))
        machine.versions["FFTW"] = version.decode().removeprefix("fftw-")
        names = "plan_many_dft_r2c" if work.real else "plan_many_dft", "execute", "destroy_plan"
        make, execute, destroy = (library[f"fftw{suffix}_{name}"] for name in names)
        make.restype, axes = c_void_p, len(work.shape)
        ends = [
            each
            for end in (grids, results)
            for each in (c_void_p(end.ctypes.data), None, 1, prod(end.shape[1:]))
        ]
        flags = [MEASURE] if work.real else [FORWARD, MEASURE]
        plan = c_void_p(make(axes, (c_int * axes)(*work.shape), work.count, *ends, *flags))
        grids[...] = work.arrays()[0]  # Measuring overwrites it.

        def run() -> None:
            execute(plan)

        weakref.finalize(run, destroy, plan)
        return Side(run, work.elements, lambda: work.error(grids, results))

    return Contender("FFTW", start)


def cufft(work: Grids) -> Contender:
    def start(machine: Machine) -> Side:
        cupy, (grids, room) = machine.package("cupy"), work.arrays()
        resident, results, axes = cupy.asarray(grids), cupy.asarray(room), tuple(range(1, grids.ndim))
        planner = import_module("cupyx.scipy.fft").get_fft_plan
        plan = planner(resident, axes=axes, value_type="R2C" if work.real else "C2C")

        def run() -> None:
            plan.fft(resident, results, FORWARD)
            cupy.cuda.runtime.deviceSynchronize()

        return Side(run, work.elements, lambda: work.error(grids, results.get()))

    return Contender("cuFFT", start)
