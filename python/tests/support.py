"""Oracles and checks that several tests share."""

import subprocess
import sys

import numpy as np

TYPES = ["bool", "float32", "float64", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))]


class Lender:
    """An array that has nothing but DLPack."""

    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


def same(got, want):
    """Equal types, shapes and bits, but for those of a NaN."""
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype.newbyteorder("="), want.shape)
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(np.signbit(got) & (got == got), np.signbit(want) & (want == want))


def ordered_sum(x):
    """The sum in the order that the manual promises."""

    def pairwise(rows):
        while len(rows) > 1:
            paired = len(rows) & ~1
            rows = np.concatenate([rows[0:paired:2] + rows[1:paired:2], rows[paired:]])
        return rows[0]

    flat = np.ravel(x)
    tiles = np.append(flat, np.full(-flat.size % 4096, -0.0, flat.dtype)).reshape(-1, 32, 128)
    return pairwise(pairwise(pairwise(tiles.transpose(1, 2, 0))))


def noise(shape, dtype="float32", seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(dtype)


def python(code, **options):
    """What a fresh interpreter prints. It must succeed."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
