"""What a suite is made of: races between two contenders, and limits on a cost."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmarks.machine import Machine


@dataclass(frozen=True)
class Side:
    """A contender that is ready to be timed."""

    call: Callable[[], object]
    """Does the whole work once, and waits for it."""
    amount: int
    """The bytes that one call reads, or whatever else the race's unit counts."""
    error: Callable[[], float] | None = None
    """Does the work once more, and gives the answer's relative error. A physical limit has no answer."""
    tolerance: float = math.inf
    """A larger error fails the row. A peer's is only reported."""
    linger: float = 0.0
    """The seconds for which its threads may spin after a call."""
    repeats: int = 1
    """How often one call does the work. Times are reported for once."""
    clock: Callable[[], float] | None = None
    """Stands in for `call` where that has to set up first: it gives the seconds of the work alone."""


@dataclass(frozen=True)
class Contender:
    """One way to do some work. `start` loads, compiles and uploads, or raises `Skip`."""

    name: str
    start: Callable[[Machine], Side]


@dataclass(frozen=True)
class Speed:
    """A goal in the race's unit. A bare number is a goal for the ratio."""

    value: float


Goal = float | Speed | None


@dataclass(frozen=True)
class Race:
    """Our speed over a peer's: for equal work, the peer's time over ours. A floor is owed; an aim is not."""

    name: str
    work: str
    ours: Contender
    peer: Contender
    floor: Goal = None
    aim: Goal = None
    unit: str = "GB/s"
    """What 10^9 of a side's `amount` in a second is called. With no name, only times are shown."""


@dataclass(frozen=True)
class Limit:
    """A cost that must not pass `most`. `measure` is given the number of rounds, and returns its samples."""

    name: str
    work: str
    measure: Callable[[Machine, int], list[float]]
    most: float
    unit: str


@dataclass(frozen=True)
class Suite:
    """The rows under one heading."""

    name: str
    title: str
    rows: Sequence[Race | Limit]
