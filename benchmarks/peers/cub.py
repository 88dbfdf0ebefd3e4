"""The peers in cub.cu, which nvcc builds for the card at hand. A call costs one ctypes call, as ours does."""

import ctypes
import subprocess
import tempfile
import weakref
from ctypes import c_bool, c_double, c_size_t, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.library import Array, check, load
from benchmarks.machine import Machine, tool
from benchmarks.reductions import Reduction
from benchmarks.rows import Contender, Side


@cache
def build() -> ctypes.CDLL:
    signatures: dict[str, list[Any]] = {
        "peer_load": [c_void_p, c_void_p, c_size_t, c_bool, c_bool],
        "peer_sum": [c_void_p],
        "peer_copy": [c_void_p],
    }
    with tempfile.TemporaryDirectory() as directory:
        source, built = Path(__file__).with_suffix(".cu"), Path(directory) / "libcub_peer.so"
        flags = ["-O3", "-std=c++17", "-arch=native", "-shared", "-Xcompiler=-fPIC"]
        subprocess.run([tool("nvcc"), *flags, "-o", built, source], check=True)
        library = load(built, signatures)
    library.peer_new.restype, library.peer_delete.restype, library.peer_result.restype = (
        c_void_p,
        None,
        c_double,
    )
    return library


class Peer:
    """A vector of floats on the card."""

    def __init__(self, machine: Machine, x: Array, *, pin: bool) -> None:
        self._c = build()
        version = self._c.peer_version()
        machine.versions["CUB"] = f"{version // 100000}.{version // 100 % 1000}.{version % 100}"
        self._handle = c_void_p(self._c.peer_new())
        weakref.finalize(self, self._c.peer_delete, self._handle)
        check(self._c.peer_load(self._handle, x.ctypes.data, x.nbytes, x.itemsize == 8, pin))

    def sum(self) -> None:
        check(self._c.peer_sum(self._handle))

    def copy(self) -> None:
        check(self._c.peer_copy(self._handle))

    def answer(self) -> float:
        self.sum()
        return float(self._c.peer_result(self._handle))


def device_sum(work: Reduction) -> Contender:
    def start(machine: Machine) -> Side:
        peer = Peer(machine, work.arrays[0], pin=False)
        return Side(peer.sum, work.bytes, lambda: work.truth.error(peer.answer()))

    return Contender("CUB", start)


def pinned_copy(work: Reduction) -> Contender:
    def start(machine: Machine) -> Side:
        return Side(Peer(machine, work.arrays[0], pin=True).copy, work.bytes)

    return Contender("a pinned copy", start)
