"""A case goes in; isofold's objective, fit or whole process comes out, ready to be timed and checked."""

import ctypes
import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_double, c_size_t, c_void_p
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks.library import Array, check, load
from benchmarks.machine import Machine, Skip
from benchmarks.musr.formula import Points, plain_objective
from benchmarks.musr.msr import Msr
from benchmarks.process import wall_seconds
from benchmarks.rows import Contender, Side

Take = ctypes.CFUNCTYPE(None, c_size_t, *[POINTER(c_double)] * 3)


def reference() -> Path:
    if folder := os.environ.get("ISOFOLD_MUSR_REFERENCE"):
        return Path(folder).resolve()
    raise Skip("needs musrfit's examples in ISOFOLD_MUSR_REFERENCE")


@dataclass(frozen=True)
class Case:
    """A file among musrfit's examples, or a function that writes one. With `bins`, counts are simulated."""

    source: str | Callable[[], str]
    bins: int = 0
    bin_ns: float = 0.0

    @cached_property
    def msr(self) -> Msr:
        source = self.source
        return Msr((reference() / source).read_text("latin-1") if isinstance(source, str) else source())


class Fit:
    """A case, loaded on a device."""

    def __init__(self, machine: Machine, case: Case, family: str = "cpu", threads: int = 1) -> None:
        self.msr, self._handle = case.msr, c_void_p()
        self._c = load(
            machine.library.path,
            {
                "musr_open": [c_char_p, c_size_t, c_char_p, c_size_t, c_double, POINTER(c_void_p)],
                "musr_points": [c_void_p, Take],
                "musr_objective": [c_void_p, c_void_p, c_size_t, c_bool, POINTER(c_double)],
            },
        )
        device = machine.device(family, threads).encode()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "generated.msr")
            path.write_text(self.msr.text)
            path = reference() / case.source if isinstance(case.source, str) else path
            check(self._c.musr_open(device, threads, bytes(path), case.bins, case.bin_ns, self._handle))
        weakref.finalize(self, self._c.musr_close, self._handle)

    @cached_property
    def points(self) -> list[Points]:
        blocks: list[Points] = []

        def take(count: int, *columns: "ctypes._Pointer[c_double]") -> None:
            t, y, error = (np.ctypeslib.as_array(column, (count,)).copy() for column in columns)
            blocks.append(Points.of(t, y, error, self.msr))

        check(self._c.musr_points(self._handle, Take(take)))
        return blocks

    @property
    def bins(self) -> int:
        return sum(block.t.size for block in self.points)

    def objective(self, values: Array, *, minimise: bool = False) -> float:
        """If it minimises, `values` become those at the minimum."""
        result = c_double()
        check(self._c.musr_objective(self._handle, values.ctypes.data, values.size, minimise, result))
        return result.value

    def error(self, values: Array, value: float) -> float:
        """How far a value of the objective is from NumPy's."""
        return abs(value / plain_objective(self.msr, self.points, values) - 1)

    def shortfall(self, values: Array, value: float) -> float:
        """A minimum's relative error: against NumPy there, plus what a tenth of an error either way gains."""
        errors, least = np.array(self.msr.errors), value
        for free in np.random.default_rng(1).permutation(np.flatnonzero(errors))[:20]:
            step = errors * (np.arange(errors.size) == free) / 10
            least = min(least, self.objective(values + step), self.objective(values - step))
        return self.error(values, value) + value / least - 1


def objective(case: Case, family: str = "cpu", threads: int = 1, name: str = "isofold") -> Contender:
    def start(machine: Machine) -> Side:
        fit, values = Fit(machine, case, family, threads), case.msr.start()
        return Side(
            lambda: fit.objective(values), fit.bins, lambda: fit.error(values, fit.objective(values)), 1e-10
        )

    return Contender(name, start)


def migrad(case: Case, family: str = "cpu", threads: int = 1, name: str = "isofold") -> Contender:
    """Each fit starts afresh, and ends with the errors from the true Hessian."""

    def start(machine: Machine) -> Side:
        fit, first = Fit(machine, case, family, threads), case.msr.start()

        def error() -> float:
            values = first.copy()
            return fit.shortfall(values, fit.objective(values, minimise=True))

        return Side(lambda: fit.objective(first.copy(), minimise=True), fit.bins, error, 1e-9)

    return Contender(name, start)


def process(case: Case) -> Contender:
    """`isofold musr fit`, from before it starts until it has written its files and ended."""

    def start(machine: Machine) -> Side:
        fit, text, room = Fit(machine, case), case.msr.with_minos_from_start(), tempfile.TemporaryDirectory()
        shutil.copytree(reference(), room.name, copy_function=shutil.copyfile, dirs_exist_ok=True)
        command = [str(machine.command), "musr", "fit", "case.msr", "--constants=pre-2022", "--json"]

        def run() -> tuple[str, float]:
            Path(room.name, "case.msr").write_text(text, "latin-1")
            return wall_seconds([*command, "--threads=1"], Path(room.name))

        def error() -> float:
            report = json.loads(run()[0])
            found = zip(report["parameters"], case.msr.errors, strict=True)
            if any(step and parameter["error"] and not parameter["minos"] for parameter, step in found):
                raise ArithmeticError("a free parameter has no MINOS errors")
            return fit.shortfall(
                np.array([each["value"] for each in report["parameters"]], float), report["value"]
            )

        return Side(run, fit.bins, error, 1e-7, clock=lambda: run()[1])

    return Contender("isofold", start)
