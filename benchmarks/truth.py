"""Arrays go in; their true sums come out, found without isofold or any method that is being timed."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.data import CHUNK
from benchmarks.library import Array
from benchmarks.machine import CORES

ROUNDINGS = 16
"""The epsilons that a pairwise sum may be off by. Losing one typical term of 2^28 in `f32` costs more."""


@dataclass(frozen=True)
class Truth:
    """An answer, the size that errors are relative to, and the most error that isofold may have."""

    value: Array
    scale: Array
    tolerance: float

    def error(self, answer: ArrayLike) -> float:
        """The worst element's error."""
        if np.shape(answer) != self.value.shape:
            raise ValueError(f"the answer has the shape {np.shape(answer)}, not {self.value.shape}")
        return float(np.max(np.abs(np.asarray(answer, np.longdouble) - self.value) / self.scale))


def accurate_sum(term: Callable[..., Array], arrays: Sequence[Array], axis: int | None) -> Truth:
    """Terms in `f64`, added in extended precision over all axes or one of a matrix.

    The scale is the larger of the sum and the terms' 2-norm, so that a sum which happens to cancel does not
    magnify its error.
    """
    lines = [array.ravel("K")[None] if axis is None else np.moveaxis(array, axis, 1) for array in arrays]
    count, length = lines[0].shape
    width = min(length, CHUNK // 16)
    height = CHUNK // 16 // width

    def block(corner: tuple[int, int]) -> Array:
        top, left = corner
        terms = term(*(line[top : top + height, left : left + width].astype(np.float64) for line in lines))
        return np.array([terms.sum(1, np.longdouble), np.einsum("ij,ij->i", terms, terms)])

    corners = [(top, left) for left in range(0, length, width) for top in range(0, count, height)]
    with ThreadPoolExecutor(CORES) as pool:
        blocks = np.concatenate(list(pool.map(block, corners)), axis=1).reshape(2, -1, count)
    sums, squares = blocks.sum(1).reshape((2,) if axis is None else (2, count))
    return Truth(
        sums, np.maximum(abs(sums), np.sqrt(squares)), ROUNDINGS * float(np.finfo(arrays[0].dtype).eps)
    )


def exact_sum(array: Array) -> Truth:
    """The sum of a vector in whole numbers, rounded at the end. No error is allowed."""
    bias, high_bits, low_bits = 1074, 26, 27

    def whole(start: int) -> int:
        fractions, exponents = np.frexp(array[start : start + CHUNK].astype(np.float64))
        fractions *= 2.0**high_bits
        high, bins = np.trunc(fractions), exponents.astype(np.intp) + bias
        # Each half is a whole number so small that a chunk of them adds up exactly in f64.
        highs, lows = np.bincount(bins, high), np.bincount(bins, (fractions - high) * 2.0**low_bits)
        used = np.flatnonzero(abs(highs) + abs(lows)).tolist()
        return sum(((int(highs[at]) << low_bits) + int(lows[at])) << at for at in used)

    with ThreadPoolExecutor(CORES) as pool:
        total = sum(pool.map(whole, range(0, len(array), CHUNK)))
    value = np.array(float(Fraction(total, 1 << (bias + high_bits + low_bits))), array.dtype)
    return Truth(value, abs(value), 0.0)
