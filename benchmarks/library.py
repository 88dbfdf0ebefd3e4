"""The bridge, as Python objects: a kernel's text and NumPy arrays go in, and a call to time comes out."""

import ctypes
import weakref
from collections.abc import Mapping
from ctypes import POINTER, c_bool, c_char, c_char_p, c_size_t, c_ssize_t, c_void_p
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
            "bridge_bind": [c_void_p, POINTER(Strided), c_bool],
            "bridge_run": [c_void_p],
            "bridge_fetch": [c_void_p, c_size_t, POINTER(Strided)],
        }
        self.c = load(path, signatures)
        self.c.bridge_close.restype = None
        lines = [line.split("\t") for line in self.c.bridge_devices().decode().splitlines()]
        self.devices: dict[str, str] = {key: text for state, key, text in lines if state == "present"}
        self.missing: dict[str, str] = {key: text for state, key, text in lines if state == "missing"}


class Call:
    """A kernel bound to its arguments, which are used where they lie unless `upload` is set."""

    def __init__(
        self,
        library: Library,
        kernel: str,
        arguments: Mapping[str, Array],
        *,
        device: str,
        threads: int,
        upload: bool,
    ) -> None:
        self._c, self._handle, self._borrowed = library.c, c_void_p(), list(arguments.values())
        names = ",".join(arguments).encode()
        check(self._c.bridge_open(device.encode(), threads, kernel.encode(), names, self._handle))
        weakref.finalize(self, self._c.bridge_close, self._handle)
        for array in self._borrowed:
            low, high = byte_bounds(array)
            strides = tuple(stride // array.itemsize for stride in array.strides)
            offset = (array.ctypes.data - low) // array.itemsize
            place = Strided(
                array.dtype.name.encode(), array.ndim, array.shape, strides, offset, low, high - low
            )
            check(self._c.bridge_bind(self._handle, place, upload))

    def run(self) -> None:
        """Return once scalars are on the host and the device has finished any arrays."""
        check(self._c.bridge_run(self._handle))

    def result(self, number: int = 0) -> Array:
        """A copy of one result of the last run."""
        place = Strided()
        check(self._c.bridge_fetch(self._handle, number, place))
        elements = np.frombuffer(ctypes.string_at(place.start, place.bytes), place.dtype.decode())
        return elements.reshape(place.shape[: place.axes])
