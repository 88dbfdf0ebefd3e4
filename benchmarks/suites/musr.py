"""muSR fits: the objective, a large fit, musrfit's examples as whole processes, and many runs at once."""

from collections.abc import Iterator
from functools import partial

from benchmarks.machine import CORES, Machine
from benchmarks.musr.msr import one_frequency
from benchmarks.musr.ours import Case, migrad, objective, process
from benchmarks.peers.muons import cupy_chi_square, iminuit_estimated, iminuit_with_minos, numba_objective
from benchmarks.rows import Limit, Race, Speed, Suite
from benchmarks.timing import checked_error, sample

EXAMPLES = (
    "09042",
    *(f"test-asy-{name}" for name in ("MUD", "NeXus2", "PSI-BIN")),
    *(f"test-histo-{name}" for name in ("MusrRoot", "NeXus", "NeXus2", "PSI-BIN")),
    *(f"test-histo-PSI-BIN-{name}" for name in ("no-scale", "range-in-bins")),
)
LARGE = Case("without-data/test-histo-HAL9500.msr", 409_600, 0.0244140625)
LARGE_FIT = "the HAL-9500 fit, 84 parameters and 1,246,148 bins"
UNIT = "Gbin/s"


def simulated(runs: int, detectors: int, bins: int, damping: str = "simpleGss") -> Case:
    return Case(partial(one_frequency, runs, detectors, bins, damping), bins + 10, 10_000 / bins)


def large_fit_ms(family: str, threads: int, machine: Machine, rounds: int) -> list[float]:
    side = migrad(LARGE, family, threads).start(machine)
    checked_error(side)
    return [1e3 * sample(side, 1) for _ in range(rounds)]


def rows() -> Iterator[Race | Limit]:
    gauss, lorentz = simulated(1, 16, 409_600), simulated(1, 16, 409_600, "simplExpo")
    for key, case in ("gauss", gauss), ("lorentz", lorentz):
        title = f"1 thread: chi-square, one frequency, {key.title()}, 6.5 M bins"
        yield Race(f"cpu/{key}", title, objective(case), numba_objective(case), 5, 12, UNIT)
    title = "1 thread: the HAL-9500 likelihood, two frequencies"
    yield Race("cpu/likelihood", title, objective(LARGE), numba_objective(LARGE), 5, 12, UNIT)
    yield Race("cpu/large", f"1 thread: {LARGE_FIT}", migrad(LARGE), iminuit_estimated(LARGE), 50, 500, "")
    for name in EXAMPLES:
        case = Case(f"{name}.msr")
        title = f"1 thread: `{name}`, whole process"
        yield Race(f"process/{name}", title, process(case), iminuit_with_minos(case), 5, 30, "")
    for count in 2, 16:
        ours, one = migrad(LARGE, "cpu", count), migrad(LARGE, name="our one thread")
        yield Race(f"threads/{count}", f"{count} threads: the HAL-9500 fit", ours, one, 1, None, "")
    many, few = (
        migrad(simulated(500, 2, 2000)),
        migrad(simulated(50, 2, 2000), name="ours with 50 runs, for each bin"),
    )
    yield Race("growth", "1 thread: a global fit of 500 runs, 4,501 parameters", many, few, 1 / 1.3, None, "")

    title, ours = "chi-square, one frequency, Gauss, 6.5 M bins", objective(gauss, "cuda", CORES, "our CUDA")
    yield Race("cuda/gauss", f"CUDA: {title}", ours, cupy_chi_square(gauss), Speed(50), Speed(100), UNIT)
    yield Race("opencl/gauss", f"OpenCL: {title}", objective(gauss, "opencl", CORES), ours, unit=UNIT)
    for family, where in ("cuda", "CUDA"), ("opencl", "OpenCL"):
        yield Limit(
            f"{family}/large", f"{where}: {LARGE_FIT}", partial(large_fit_ms, family, CORES), 250, "ms"
        )


SUITE = Suite("musr", "muSR", list(rows()))
