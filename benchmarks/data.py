"""Seeded random arrays, the same on every machine. Each is made once, on all cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from benchmarks.library import Array
from benchmarks.machine import CORES, MEMORY, Skip

CHUNK = 1 << 20
"""The elements that one thread takes at a time."""

Draw = Callable[[np.random.Generator, int], Array]


def normal(rng: np.random.Generator, size: int) -> Array:
    return rng.standard_normal(size)


def positive(rng: np.random.Generator, size: int) -> Array:
    return rng.uniform(0.5, 1.5, size)


def times(rng: np.random.Generator, size: int) -> Array:
    return rng.uniform(0, 10, size)


def speeds(rng: np.random.Generator, size: int) -> Array:
    """Squared Courant numbers at which a wave is stable."""
    return rng.uniform(0.05, 0.15, size)


def pixels(rng: np.random.Generator, size: int) -> Array:
    """Dim enough that many Sobel responses stay below 255."""
    return rng.integers(0, 96, size, np.uint8)


def cells(rng: np.random.Generator, size: int) -> Array:
    return rng.integers(0, 2, size, np.uint8)


def wide(rng: np.random.Generator, size: int) -> Array:
    """Every exponent from the subnormals up, less the few that would make the sum overflow."""
    return np.asarray(np.ldexp(rng.uniform(-1, 1, size), rng.integers(-1074, 1010, size, np.int32)))


@cache
def values(draw: Draw, dtype: str, size: int, seed: int = 0) -> Array:
    """A vector that nobody may change."""
    need = size * np.dtype(dtype).itemsize
    if 3 * need > MEMORY:
        raise Skip(f"needs {3 * need / 2**30:.0f} GiB of memory")
    array = np.empty(size, dtype)

    def fill(start: int) -> None:
        part = array[start : start + CHUNK]
        part[:] = draw(np.random.default_rng([seed, start]), len(part))

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(fill, range(0, size, CHUNK)))
    return array
