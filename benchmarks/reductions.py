"""The engine's workloads: a kernel, its data and its true answer. isofold does them through the bridge."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike

from benchmarks import data
from benchmarks.library import Array, Call
from benchmarks.machine import Machine
from benchmarks.rows import Contender, Side
from benchmarks.truth import Truth, accurate_sum, exact_sum


@dataclass(frozen=True)
class Reduction:
    """The sum of `term` over the arrays that `make` names."""

    kernel: str
    note: str
    make: Callable[[], dict[str, Array]]
    term: Callable[..., Array] = lambda x: x
    axis: int | None = None
    exact: bool = False

    @property
    def title(self) -> str:
        return f"`{self.kernel}`, {self.note}"

    @property
    def arrays(self) -> list[Array]:
        return list(self.make().values())

    @property
    def bytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    @cached_property
    def truth(self) -> Truth:
        return exact_sum(*self.arrays) if self.exact else accurate_sum(self.term, self.arrays, self.axis)

    def side(self, call: Callable[[], ArrayLike]) -> Side:
        """A peer whose call returns its answer."""
        return Side(call, self.bytes, lambda: self.truth.error(call()))


def isofold(
    work: Reduction, family: str = "cpu", threads: int = 1, *, from_host: bool = False, name: str = "isofold"
) -> Contender:
    """`Kernel::run`, on NumPy's own memory, or on a copy that a GPU already holds."""

    def start(machine: Machine) -> Side:
        device, upload = machine.device(family, threads), family != "cpu" and not from_host
        call = Call(machine.library, work.kernel, work.make(), device=device, threads=threads)
        call.bind(work.arrays, upload=upload)

        def error() -> float:
            call.run()
            return work.truth.error(call.result())

        return Side(call.run, work.bytes, error, work.truth.tolerance)

    return Contender(name, start)


def short(dtype: str) -> str:
    return f"`{dtype.replace('float', 'f')}`"


def matrix(size: int, rows: int, columns: int) -> Array:
    return data.values(data.normal, "float32", size)[: rows * columns].reshape(rows, columns)


@cache
def total(size: int, dtype: str = "float32") -> Reduction:
    return Reduction("sum(x)", short(dtype), lambda: {"x": data.values(data.normal, dtype, size)})


@cache
def exact_total(size: int, dtype: str) -> Reduction:
    return Reduction("fsum(x)", f"{short(dtype)} normal values", total(size, dtype).make, exact=True)


@cache
def wide_total(size: int) -> Reduction:
    note = "`f64` exponents over the whole range"
    return Reduction("fsum(x)", note, lambda: {"x": data.values(data.wide, "float64", size)}, exact=True)


@cache
def misfit(size: int) -> Reduction:
    def make() -> dict[str, Array]:
        draws = enumerate([("a", data.normal), ("b", data.normal), ("c", data.positive)], start=1)
        return {name: data.values(draw, "float32", size, seed) for seed, (name, draw) in draws}

    return Reduction("sum((a-b)**2/c)", "`f32`", make, lambda a, b, c: (a - b) ** 2 / c)


@cache
def damped(size: int) -> Reduction:
    def make() -> dict[str, Array]:
        return {"x": data.values(data.times, "float64", size)}

    return Reduction("sum(exp(-x)*cos(3*x))", "`f64`", make, lambda x: np.exp(-x) * np.cos(3 * x))


@cache
def long_rows(size: int) -> Reduction:
    return Reduction("sum(x, axis=0)", "64 long rows", lambda: {"x": matrix(size, 64, size // 64)}, axis=0)


@cache
def short_rows(size: int) -> Reduction:
    return Reduction("sum(x, axis=0)", "many rows of 3", lambda: {"x": matrix(size, size // 3, 3)}, axis=0)


@cache
def transposed(size: int) -> Reduction:
    return Reduction("sum(x)", "rows of 8,192, transposed", lambda: {"x": matrix(size, size // 8192, 8192).T})


@cache
def transposed_square(size: int) -> Reduction:
    """Its rows are not whole tiles, so it cannot be read in the order of memory."""
    side = math.isqrt(size)
    return Reduction("sum(x)", f"{side:,} squared, transposed", lambda: {"x": matrix(size, side, side).T})
