"""A workload on curve points goes in; isofold's or blst's way to do it comes out, to be timed and checked."""

import ctypes
import weakref
from ctypes import POINTER, c_bool, c_char_p, c_size_t, c_uint64, c_void_p
from typing import Any

from benchmarks.library import check, load
from benchmarks.machine import Machine, Skip
from benchmarks.points import FIRST, STEP, Work
from benchmarks.rows import Contender, Side

MODES = {"bitmap": 0, "difference": 1, "indices": 2, "committees": 3, "msm": 4, "skewed": 4, "keys": 5}
"""Places in the bridge's `Mode`."""


class Job(ctypes.Structure):
    """The bridge's structure of this name."""

    _fields_ = (
        ("group", c_size_t),
        ("mode", c_size_t),
        ("points", c_size_t),
        ("first", c_uint64),
        ("step", c_uint64),
        ("data", c_void_p),
        ("data_limbs", c_size_t),
        ("resident", c_bool),
        ("peer", c_bool),
    )


def side(machine: Machine, work: Work, device: str, threads: int, *, resident: bool, peer: bool) -> Side:
    signatures: dict[str, list[Any]] = {
        "curves_open": [c_char_p, c_size_t, POINTER(Job), POINTER(c_void_p)],
        "curves_run": [c_void_p, c_void_p],
    }
    c, handle, data = load(machine.library.path, signatures), c_void_p(), work.data
    sizes = work.group.number, MODES[work.mode], work.points
    job = Job(*sizes, FIRST, STEP, data.ctypes.data, data.size, resident, peer)
    check(c.curves_open(device.encode(), threads, job, handle))

    def error() -> float:
        answer = ctypes.create_string_buffer(192)
        check(c.curves_run(handle, answer))
        return float(not answer.raw.startswith(work.answer))

    weakref.finalize(error, c.curves_close, handle)
    return Side(lambda: check(c.curves_run(handle, None)), work.amount, error, 0)


def ours(
    work: Work, family: str = "cpu", threads: int = 1, name: str = "isofold", *, resident: bool = True
) -> Contender:
    """The family may also be one instruction set, such as `cpu:avx2`."""

    def start(machine: Machine) -> Side:
        if ":" in family and family not in machine.library.devices:
            raise Skip(f"needs {family}")
        device = family if ":" in family else machine.device(family, threads)
        return side(machine, work, device, threads, resident=resident, peer=False)

    return Contender(name, start)


def blst(work: Work) -> Contender:
    return Contender("blst", lambda machine: side(machine, work, "cpu", 1, resident=False, peer=True))
