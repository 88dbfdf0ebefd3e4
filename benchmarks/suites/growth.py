"""Cost as work grows: ten times the elements, a long file, and a short one."""

import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import reductions as work
from benchmarks.machine import Machine
from benchmarks.process import Command, peak_bytes, wall_seconds
from benchmarks.reductions import Reduction, isofold
from benchmarks.rows import Limit, Race, Suite


def tenfold(name: str, make: Callable[[int], Reduction], family: str = "cpu", power: int = 25) -> Race:
    """The time for each element may rise by 1.3 times."""
    large, small = make(10 << power), make(1 << power)
    title = f"{large.title}, 10 x 2^{power} elements, {'one thread' if family == 'cpu' else 'CUDA'}"
    return Race(
        name, title, isofold(large, family), isofold(small, family, name=f"ours at 2^{power}"), 1 / 1.3
    )


def eval_costs(
    machine: Machine, size: int, copies: int, runs: int, measure: Callable[[Command], tuple[str, float]]
) -> list[float]:
    """Sum an npy file that holds so many copies of a vector, and check each answer."""
    binary, vector, costs = machine.command, work.total(size), []
    with tempfile.TemporaryDirectory() as directory:
        path, [x] = Path(directory) / "x.npy", vector.arrays
        with path.open("wb") as file:
            header = {"descr": x.dtype.str, "fortran_order": False, "shape": (size * copies,)}
            np.lib.format.write_array_header_1_0(file, header)
            for _ in range(copies):
                x.tofile(file)
        for _ in range(runs):
            output, cost = measure([binary, "eval", vector.kernel, f"x={path}", "--json"])
            error = vector.truth.error(float(json.loads(output)["results"][0]["value"]) / copies)
            if not error <= vector.truth.tolerance:
                raise ArithmeticError(f"isofold's answer is off by {error:.3g}")
            costs.append(cost)
    return costs


def long_file_megabytes(machine: Machine, rounds: int) -> list[float]:
    return [peak / 1e6 for peak in eval_costs(machine, 1 << 25, 32, rounds, peak_bytes)]


def short_file_milliseconds(machine: Machine, rounds: int) -> list[float]:
    _warm_up, *samples = eval_costs(machine, 1000, 1, 1 + rounds, wall_seconds)
    return [seconds * 1e3 for seconds in samples]


SUITE = Suite(
    "growth",
    "Cost as work grows",
    [
        tenfold("sum", work.total),
        tenfold("fsum", partial(work.exact_total, dtype="float32")),
        tenfold("long-rows", work.long_rows),
        tenfold("short-rows", work.short_rows),
        tenfold("transposed", work.transposed),
        tenfold("sum-cuda", work.total, "cuda", 28),
        Limit("eval-time", "`isofold eval` on 1,000 values, wall time", short_file_milliseconds, 20, "ms"),
        Limit("eval-memory", "`isofold eval` on a 4 GiB npy file, peak RSS", long_file_megabytes, 256, "MB"),
    ],
)
