"""A batch of grids goes in; isofold's Fourier transform of it comes out, to be timed and checked."""

import ctypes
import weakref
from ctypes import POINTER, c_bool, c_char_p, c_size_t, c_void_p
from dataclasses import dataclass
from importlib import import_module
from math import prod

import numpy as np

from benchmarks.library import Array, check, load
from benchmarks.machine import CORES, Machine
from benchmarks.rows import Contender, Side

ALIGNMENT = 64


def aligned(shape: tuple[int, ...], dtype: str) -> Array:
    size = prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + ALIGNMENT, np.uint8)
    return room[-room.ctypes.data % ALIGNMENT :][:size].view(dtype).reshape(shape)


@dataclass(frozen=True)
class Grids:
    """As many grids of noise as fit in so many elements, and at least one."""

    shape: tuple[int, ...]
    dtype: str
    most: int

    @property
    def count(self) -> int:
        return max(self.most // prod(self.shape), 1)

    @property
    def elements(self) -> int:
        return self.count * prod(self.shape)

    @property
    def real(self) -> bool:
        return np.dtype(self.dtype).kind == "f"

    @property
    def double(self) -> bool:
        return np.finfo(self.dtype).bits == 64

    def arrays(self) -> tuple[Array, Array]:
        """The input, and room for the output."""
        *outer, last = shape = self.count, *self.shape
        grids = aligned(shape, self.dtype)
        parts = grids.view(grids.real.dtype)
        parts[...] = np.random.default_rng(0).random(parts.shape, np.float32) - 0.5
        return grids, aligned((*outer, last // 2 + 1 if self.real else last), "c16" if self.double else "c8")

    def error(self, grids: Array, results: Array) -> float:
        """The relative RMS error of the last grid, against SciPy in float64."""
        scipy, grid = import_module("scipy.fft"), grids[-1].astype("f8" if self.real else "c16")
        want = (scipy.rfftn if self.real else scipy.fftn)(grid, workers=CORES)
        return float(np.linalg.norm(results[-1] - want) / np.linalg.norm(want))


class Batch(ctypes.Structure):
    """The bridge's structure of this name."""

    _fields_ = (
        ("shape", c_size_t * 4),
        ("axes", c_size_t),
        ("real", c_bool),
        ("double", c_bool),
        ("input", c_void_p),
        ("input_bytes", c_size_t),
        ("output", c_void_p),
        ("output_bytes", c_size_t),
    )


def transform(work: Grids, family: str) -> Contender:
    def start(machine: Machine) -> Side:
        device, handle, (grids, results) = machine.device(family).encode(), c_void_p(), work.arrays()
        c = load(
            machine.library.path,
            {
                "fourier_open": [c_char_p, c_size_t, POINTER(Batch), POINTER(c_void_p)],
                "fourier_run": [c_void_p, c_bool],
            },
        )
        places = grids.ctypes.data, grids.nbytes, results.ctypes.data, results.nbytes
        check(
            c.fourier_open(
                device, 1, Batch(grids.shape, len(work.shape), work.real, work.double, *places), handle
            )
        )

        def error() -> float:
            check(c.fourier_run(handle, True))
            return work.error(grids, results)

        weakref.finalize(error, c.fourier_close, handle)
        tolerance = 10 * float(np.finfo(work.dtype).eps)
        return Side(lambda: check(c.fourier_run(handle, False)), work.elements, error, tolerance)

    return Contender("isofold", start)
