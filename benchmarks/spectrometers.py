"""Voltages go in; isofold's spectrometer comes out, as a library or a command, to be timed and checked."""

import ctypes
import json
import tempfile
import weakref
from ctypes import POINTER, c_bool, c_char_p, c_float, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Literal

import numpy as np

from benchmarks.library import check, load
from benchmarks.machine import Machine
from benchmarks.process import peak_bytes
from benchmarks.rows import Contender, Side
from benchmarks.voltages import HEAP, TOLERANCE, Voltages

Place = Literal["host", "pinned", "resident"]

GPU_RECORDS = 8
"""A call on a GPU streams so many records, so that copies overlap work as they do in an observation."""


class Work(ctypes.Structure):
    """The bridge's structure of this name."""

    _fields_ = (
        ("bits", c_size_t),
        ("polarisations", c_size_t),
        ("length", c_size_t),
        ("frames", c_uint64),
        ("block", c_void_p),
        ("block_bytes", c_size_t),
        ("pinned", c_bool),
        ("resident", c_bool),
    )


def spectrometer(
    work: Voltages, family: str = "cpu", threads: int = 1, place: Place = "host", name: str = "isofold"
) -> Contender:
    def start(machine: Machine) -> Side:
        device, handle, block = machine.device(family, threads).encode(), c_void_p(), work.block()
        c = load(
            machine.library.path,
            {
                "spectrometer_open": [c_char_p, c_size_t, POINTER(Work), POINTER(c_void_p)],
                "spectrometer_run": [c_void_p, c_size_t],
            },
        )
        c.spectrometer_latest.restype = c_size_t
        sizes = work.bits, work.polarisations, work.length, work.frames
        wanted = Work(*sizes, block.ctypes.data, block.nbytes, place == "pinned", place == "resident")
        check(c.spectrometer_open(device, threads, wanted, handle))
        records = 1 if family == "cpu" else GPU_RECORDS

        def run() -> None:
            check(c.spectrometer_run(handle, records * work.blocks))

        def error() -> float:
            spectra = POINTER(c_float)()
            count = c.spectrometer_latest(handle, ctypes.byref(spectra))
            return work.error(np.ctypeslib.as_array(spectra, (count,)).reshape(work.shape))

        weakref.finalize(run, c.spectrometer_close, handle)
        return Side(run, work.blocks * work.samples, error, TOLERANCE, repeats=records)

    return Contender(name, start)


def megabytes(work: Voltages, records: int, machine: Machine, rounds: int) -> list[float]:
    """The peak memory of the command, on a file of so many records."""
    block, peaks = work.block(), []
    header = f"HDR_SIZE 4096\nNBIT {work.bits}\nHEAP_SIZE {HEAP * work.bits // 8}\n"
    flags = [f"--block_size={block.nbytes}", f"-n{work.length}", f"-a{work.frames}", "--json"]
    flags += ["--device", machine.device("cpu"), *["-pDual", "-fStokes"] * (work.polarisations - 1)]
    with tempfile.TemporaryDirectory() as folder:
        path, output = Path(folder, "voltages.dada"), Path(folder, "spectra.bp")
        with path.open("wb") as file:
            file.write(header.encode().ljust(4096, b"\0"))
            file.writelines([block.data] * records * work.blocks)
        for _ in range(rounds):
            printed, peak = peak_bytes([machine.command, "spectrometer", path, "-o", output, *flags])
            first = np.fromfile(output, "<f4", int(np.prod(work.shape)), offset=4096).reshape(work.shape)
            if json.loads(printed)["records"] != records or not work.error(first) <= TOLERANCE:
                raise ArithmeticError("isofold's records are wrong")
            peaks.append(peak / 1e6)
    return peaks
