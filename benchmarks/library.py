"""The bridge, as Python objects: a kernel or a step goes in with NumPy arrays; a call to time comes out."""

import ctypes
import weakref
from collections.abc import Iterable, Mapping
from ctypes import POINTER, c_bool, c_char, c_char_p, c_double, c_size_t, c_ssize_t, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

Array = NDArray[Any]

MAX_AXES = 32


class Strided(ctypes.Structure):
    """The bridge's structure of this name."""

    _fields_ = (
        ("dtype", c_char * 16),
        ("axes", c_size_t),
        ("shape", c_size_t * MAX_AXES),
        ("strides", c_ssize_t * MAX_AXES),
        ("offset", c_size_t),
        ("start", c_void_p),
        ("bytes", c_size_t),
    )

    @staticmethod
    def of(array: Array) -> "Strided":
        low, high = byte_bounds(array)
        strides = tuple(stride // array.itemsize for stride in array.strides)
        offset = (array.ctypes.data - low) // array.itemsize
        return Strided(array.dtype.name.encode(), array.ndim, array.shape, strides, offset, low, high - low)


def load(path: Path, signatures: Mapping[str, list[Any]]) -> ctypes.CDLL:
    """Open a shared library whose functions return text or null."""
    library = ctypes.CDLL(str(path.resolve()))
    for name, arguments in signatures.items():
        function = getattr(library, name)
        function.argtypes, function.restype = arguments, c_char_p
    return library


def check(message: bytes | None) -> None:
    """Raise the error that a C function returned, if it did."""
    if message is not None:
        raise RuntimeError(message.decode())


class Library:
    """The bridge, with each device's name and each missing back end's reason."""

    def __init__(self, path: Path) -> None:
        signatures: dict[str, list[Any]] = {
            "bridge_devices": [],
            "bridge_open": [c_char_p, c_size_t, c_char_p, c_char_p, POINTER(c_void_p)],
            "bridge_open_stencil": [c_char_p, c_size_t, c_char_p * 4, c_uint64, POINTER(c_void_p)],
            "bridge_bind": [c_void_p, POINTER(Strided), c_bool],
            "bridge_bind_number": [c_void_p, c_double],
            "bridge_stage": [c_void_p, POINTER(Strided)],
            "bridge_run": [c_void_p],
            "bridge_iterate": [c_void_p, c_uint64, c_uint64, POINTER(c_double)],
            "bridge_stream": [c_void_p, c_bool],
            "bridge_fetch": [c_void_p, c_size_t, POINTER(Strided)],
        }
        self.path, self.c = path, load(path, signatures)
        self.c.bridge_close.restype = None
        lines = [line.split("\t") for line in self.c.bridge_devices().decode().splitlines()]
        self.devices: dict[str, str] = {key: text for state, key, text in lines if state == "present"}
        self.missing: dict[str, str] = {key: text for state, key, text in lines if state == "missing"}


@dataclass(frozen=True)
class Step:
    """A stencil, as text. Its test, if it has one, follows `every` so many sweeps."""

    text: str
    until: str = ""
    boundary: str = "fixed"
    every: int = 1


class Call:
    """A kernel or a step, to which arguments are then bound in the order of their names."""

    def __init__(
        self, library: Library, work: str | Step, names: Iterable[str], *, device: str, threads: int
    ) -> None:
        self._c, self._handle, joined = library.c, c_void_p(), ",".join(names).encode()
        self._borrowed: list[Array] = []
        if isinstance(work, Step):
            texts = (c_char_p * 4)(work.text.encode(), work.until.encode(), work.boundary.encode(), joined)
            check(self._c.bridge_open_stencil(device.encode(), threads, texts, work.every, self._handle))
        else:
            check(self._c.bridge_open(device.encode(), threads, work.encode(), joined, self._handle))
        weakref.finalize(self, self._c.bridge_close, self._handle)

    def bind(self, arguments: Iterable[Array | float], *, upload: bool) -> None:
        """Arrays are used where they lie unless `upload` is set."""
        for array in arguments:
            if isinstance(array, np.ndarray):
                self._borrowed.append(array)
                check(self._c.bridge_bind(self._handle, Strided.of(array), upload))
            else:
                check(self._c.bridge_bind_number(self._handle, array))

    def stage(self, images: Iterable[Array]) -> None:
        """Bind copies that `Device::stage` has made."""
        for image in images:
            check(self._c.bridge_stage(self._handle, Strided.of(image)))

    def run(self) -> None:
        """Run a kernel. Return once scalars are on the host and the device has finished any arrays."""
        check(self._c.bridge_run(self._handle))

    def iterate(self, sweeps: int, lead: int = 0) -> float:
        """Take so many sweeps from the arguments, and give the seconds of those after the first `lead`."""
        seconds = c_double()
        check(self._c.bridge_iterate(self._handle, lead, sweeps, seconds))
        return seconds.value

    def stream(self, *, keep: bool = False) -> None:
        """Take one sweep of each argument, through a farm. Results are dropped on arrival, unless kept."""
        check(self._c.bridge_stream(self._handle, keep))

    def result(self, number: int = 0) -> Array:
        """A copy of one result of the last run. A stencil's residual follows its fields."""
        place = Strided()
        check(self._c.bridge_fetch(self._handle, number, place))
        elements = np.frombuffer(ctypes.string_at(place.start, place.bytes), place.dtype.decode())
        return elements.reshape(place.shape[: place.axes])
