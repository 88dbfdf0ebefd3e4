"""A step, its data and a NumPy model of it go in. Sides to time come out, with their checks."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from benchmarks import data
from benchmarks.library import Array, Call, Step
from benchmarks.machine import CORES, Machine
from benchmarks.rows import Contender, Side

State = dict[str, Array]
Box = tuple[slice, ...]

TOLERANCE = 1e-6
"""For the order of a residual's sum. Cells have the model's bits."""
CORNER = 24
"""The side of the two corners that the model follows through all the sweeps."""


@dataclass(frozen=True)
class Loop:
    """So many timed `sweeps` of a step, which replaces the `fields` among the arrays that `make` names."""

    title: str
    step: Step
    shape: tuple[int, ...]
    sweeps: int
    make: Callable[[], State]
    model: Callable[[State], State]
    """One sweep of any box, which may be wrong within `radius` of a cut. With a test it gives `r` too."""
    radius: int = 1
    fields: tuple[str, ...] = ("u",)
    numbers: Mapping[str, float] = field(default_factory=dict)

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def lead(self) -> int:
        """The sweeps before the clock starts: they touch every buffer, and end in a test."""
        return max(4, self.step.every)

    def evolve(self, state: State, box: Box, sweeps: int) -> State:
        """A box of the state after some sweeps of the model."""
        margin, inner = sweeps * self.radius, []
        for axis, (part, length) in enumerate(zip(box, self.shape, strict=True)):
            low, high = part.start - margin, part.stop + margin
            if self.step.boundary != "wrap":
                low, high = max(low, 0), min(high, length)
            if (low, high) != (0, length):
                state = {name: x.take(range(low, high), axis, mode="wrap") for name, x in state.items()}
            inner.append(slice(part.start - low, part.stop - low))
        for _ in range(sweeps):
            state = state | self.model(state)
        return {name: x[tuple(inner)] for name, x in state.items()}

    def _gap(self, got: State, box: Box, wanted: State) -> float:
        def gap(ours: Array, true: Array) -> float:
            if np.array_equal(ours, true):
                return 0.0
            return float(np.nan_to_num(abs(ours - true.astype(float)), nan=math.inf).max() / abs(true).max())

        return max(gap(got[name][box], wanted[name]) for name in self.fields)

    def sweep_error(self, before: State, after: State) -> float:
        """How far a whole sweep, and its residual, are from the model's."""

        def band(start: int) -> tuple[float, float]:
            box = (slice(start, min(start + rows, self.shape[0])), *(slice(0, n) for n in self.shape[1:]))
            wanted = self.evolve(before, box, 1)
            return self._gap(after, box, wanted), float(np.square(wanted.get("r", 0), dtype=float).sum())

        rows = max(8 * self.radius, data.CHUNK * self.shape[0] // self.cells)
        with ThreadPoolExecutor(CORES) as pool:
            gaps, squares = zip(*pool.map(band, range(0, self.shape[0], rows)), strict=True)
        if self.step.until:
            gaps += (abs(after["residual"].item() * self.cells / math.sqrt(sum(squares)) - 1),)
        return float(np.max(gaps))

    def error(self, run: Callable[[int], State], sweeps: int) -> float:
        """Check a contender, which `run` takes through so many sweeps from the first state.

        Two corners are followed from the start, and the last sweep is checked everywhere.
        """
        first = self.make()
        earlier, after = run(sweeps - 1) if sweeps > 1 else first, run(sweeps)
        before = first | {name: earlier[name] for name in self.fields}
        corners = [(slice(0, CORNER),) * len(self.shape), tuple(slice(n - CORNER, n) for n in self.shape)]
        gaps = [self._gap(after, box, self.evolve(first, box, sweeps)) for box in corners]
        return float(np.max([*gaps, self.sweep_error(before, after)]))

    def peer(self, call: Callable[[], object], run: Callable[[int], State], linger: float = 0.0) -> Side:
        """A peer whose call takes the timed sweeps, on buffers that it keeps."""
        error = partial(self.error, run, self.sweeps)
        return Side(call, self.cells, error, linger=linger, repeats=self.sweeps)


def isofold(work: Loop, family: str = "cpu", threads: int = 1, *, name: str = "isofold") -> Contender:
    """One leg of `Stencil::iterate_with`, timed by its hooks; or all of the call, if that is one sweep."""

    def start(machine: Machine) -> Side:
        device = machine.device(family, threads)
        arguments: dict[str, Array | float] = {**work.make(), **work.numbers}
        call = Call(machine.library, work.step, arguments, device=device, threads=threads)
        call.bind(arguments.values(), upload=family != "cpu")
        lead = work.lead if work.sweeps > 1 else 0
        total = lead + work.sweeps

        def run(sweeps: int) -> State:
            call.iterate(sweeps, lead)
            names = work.fields + (("residual",) if work.step.until and sweeps == total else ())
            return {name: call.result(number) for number, name in enumerate(names)}

        timed, error = partial(call.iterate, total, lead), partial(work.error, run, total)
        return Side(timed, work.cells, error, TOLERANCE, repeats=work.sweeps, clock=timed if lead else None)

    return Contender(name, start)


def stream(work: Loop, jobs: int, family: str, *, staged: bool) -> Contender:
    """A default `Farm` on so many different images in host memory, whose results return to the host."""

    def start(machine: Machine) -> Side:
        device = machine.device(family, CORES)
        images = data.values(data.pixels, "uint8", jobs * work.cells).reshape(jobs, *work.shape)
        call = Call(machine.library, work.step, ["u"], device=device, threads=CORES)
        if staged:
            call.stage(images)
        else:
            call.bind(images, upload=False)

        def error() -> float:
            call.stream(keep=True)
            return max(work.sweep_error({"u": images[n]}, {"u": call.result(n)}) for n in range(jobs))

        return Side(call.stream, images.nbytes, error, 0.0)

    return Contender("isofold", start)
