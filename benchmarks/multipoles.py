"""Water goes in; isofold's or OpenMM's evaluation of its multipole force comes out, to be timed and checked.

Each call has new positions, and no guess at the dipoles.
"""

import ctypes
import itertools
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator
from ctypes import POINTER, c_bool, c_char_p, c_size_t, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.library import Array, check, load
from benchmarks.machine import CORES, Machine, Skip
from benchmarks.process import peak_bytes
from benchmarks.rows import Contender, Side
from benchmarks.waters import Waters, system_of

TOLERANCE = 1e-4
"""For the forces' relative distance from ours in double precision, solved to 1e-5 debye too."""


def shaken(waters: Waters) -> Iterator[Array]:
    random, positions = np.random.default_rng(0), waters.positions
    return itertools.cycle([positions + random.normal(0, 1e-4, positions.shape) for _ in range(4)])


@cache
def xml(machine: Machine, waters: Waters) -> str:
    return str(machine.package("openmm").XmlSerializer.serialize(system_of(waters)))


def evaluator(
    machine: Machine, waters: Waters, device: str, threads: int, precision: str
) -> Callable[..., None]:
    """It takes positions, and perhaps room for the forces."""
    signatures: dict[str, list[Any]] = {
        "amoeba_open": [c_char_p, c_size_t, c_char_p, c_bool, POINTER(c_void_p)],
        "amoeba_run": [c_void_p, c_void_p, c_size_t, c_void_p],
    }
    c, handle = load(machine.library.path, signatures), ctypes.c_void_p()
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as file:
        print(xml(machine, waters), file=file, flush=True)
        check(c.amoeba_open(device.encode(), threads, file.name.encode(), precision == "mixed", handle))

    def run(positions: Array, forces: Array | None = None) -> None:
        check(
            c.amoeba_run(
                handle,
                positions.ctypes.data,
                len(positions),
                forces if forces is None else forces.ctypes.data,
            )
        )

    weakref.finalize(run, c.amoeba_close, handle)
    return run


@cache
def yardstick(machine: Machine, waters: Waters) -> Array:
    forces = np.empty_like(waters.positions)
    evaluator(machine, waters, "cpu", CORES, "double")(waters.positions, forces)
    return forces


def error_of(machine: Machine, waters: Waters, forces: Array) -> float:
    return float(np.linalg.norm(forces - yardstick(machine, waters)) / np.linalg.norm(forces))


def ours(
    waters: Waters, precision: str, family: str = "cpu", threads: int = 1, name: str = "isofold"
) -> Contender:
    def start(machine: Machine) -> Side:
        run = evaluator(machine, waters, machine.device(family, threads), threads, precision)
        frames, forces = shaken(waters), np.empty_like(waters.positions)

        def error() -> float:
            run(waters.positions, forces)
            return error_of(machine, waters, forces)

        return Side(lambda: run(next(frames)), len(forces), error, TOLERANCE)

    return Contender(name, start)


def openmm(waters: Waters, platform: str, precision: str = "") -> Contender:
    """Its time leaves out setting the positions, which ours has. Its forces must agree with ours."""

    def start(machine: Machine) -> Side:
        mm = machine.package("openmm")
        if platform not in [
            mm.Platform.getPlatform(k).getName() for k in range(mm.Platform.getNumPlatforms())
        ]:
            raise Skip(f"needs OpenMM's {platform} platform")
        options = {"Precision": precision} if precision else {}
        context = mm.Context(
            system_of(waters), mm.VerletIntegrator(0.001), mm.Platform.getPlatformByName(platform), options
        )
        frames = shaken(waters)

        def clock() -> float:
            context.setPositions(next(frames))
            begun = time.perf_counter()
            context.getState(getEnergy=True, getForces=True)
            return time.perf_counter() - begun

        def error() -> float:
            context.setPositions(waters.positions)
            return error_of(machine, waters, context.getState(getForces=True).getForces(asNumpy=True)._value)

        return Side(clock, len(waters.positions), error, TOLERANCE, clock=clock)

    return Contender(f"OpenMM {platform}", start)


def megabytes(waters: Waters, machine: Machine, rounds: int) -> list[float]:
    """The peak memory of the command on the CPU."""
    mm = machine.package("openmm")
    context = mm.Context(
        system_of(waters), mm.VerletIntegrator(0.001), mm.Platform.getPlatformByName("Reference")
    )
    context.setPositions(waters.positions)
    with tempfile.TemporaryDirectory() as folder:
        system, state = Path(folder, "system.xml"), Path(folder, "state.xml")
        system.write_text(xml(machine, waters))
        state.write_text(mm.XmlSerializer.serialize(context.getState(getPositions=True)))
        command: list[str | Path] = [
            machine.command,
            "amoeba",
            system,
            state,
            "--device",
            machine.device("cpu"),
        ]
        return [peak_bytes(command)[1] / 1e6 for _ in range(rounds)]
