"""A row goes in; its measurements come out, or the reason why there are none."""

import gc
import math
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.machine import Machine, Skip
from benchmarks.rows import Limit, Race, Side

SAMPLE_SECONDS = 0.01
"""A shorter call is repeated for about this long, and its mean is one sample."""


@dataclass(frozen=True)
class Spread:
    """The median of some samples, between their quartiles."""

    low: float
    median: float
    high: float

    @staticmethod
    def of(samples: Sequence[float]) -> "Spread":
        return Spread(*map(float, np.percentile(samples, [25, 50, 75])))


@dataclass(frozen=True)
class Score:
    """How one side did."""

    seconds: Spread
    speed: Spread
    error: float | None


@dataclass(frozen=True)
class Raced:
    """Both sides, and the ratios of their speeds round by round."""

    ours: Score
    peer: Score
    ratio: Spread


@dataclass(frozen=True)
class Absent:
    """A row that was `skipped` or has `failed`."""

    state: str
    reason: str


Outcome = Raced | Spread | Absent


def seconds_per_call(side: Side, calls: int) -> float:
    if side.clock:
        return sum(side.clock() for _ in range(calls)) / calls
    call = side.call
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - start) / calls


def sample(side: Side, calls: int) -> float:
    if calls > 1 and not side.clock:
        side.call()  # Neither side pays for a switch of GPU context, or for waking its threads.
    seconds = seconds_per_call(side, calls)
    if side.linger:
        time.sleep(side.linger)
    return seconds


def checked_error(side: Side) -> float | None:
    error = side.error() if side.error else None
    if error is not None and side.tolerance < math.inf and not error <= side.tolerance:
        raise ArithmeticError(f"isofold's answer is off by {error:.3g}, and may be by {side.tolerance:.3g}")
    return error


def warm_up(side: Side) -> int:
    """Return the number of calls in a sample."""
    side.call()
    calls = 1
    while (seconds := sample(side, calls)) * calls < SAMPLE_SECONDS / 2:
        calls *= 4
    return math.ceil(SAMPLE_SECONDS / seconds)


def race(sides: Sequence[Side], rounds: int) -> Raced:
    """Time our side and the peer's by turns, and then check what they answer."""
    calls = [warm_up(side) for side in sides]
    turns = [[sample(side, count) for side, count in zip(sides, calls, strict=True)] for _ in range(rounds)]
    seconds = np.array(turns).T / [[side.repeats] for side in sides]
    speeds = np.array([[side.amount] for side in sides]) / seconds / 1e9
    ours, peer = (Score(Spread.of(seconds[n]), Spread.of(speeds[n]), checked_error(sides[n])) for n in (0, 1))
    return Raced(ours, peer, Spread.of(speeds[0] / speeds[1]))


def run(row: Race | Limit, machine: Machine, rounds: int) -> Outcome:
    """Measure a row. Its failure does not stop the others."""
    try:
        if isinstance(row, Limit):
            return Spread.of(row.measure(machine, rounds))
        sides = [row.ours.start(machine), row.peer.start(machine)]
        gc.disable()
        return race(sides, rounds)
    except Skip as lack:
        return Absent("skipped", str(lack))
    except Exception as error:
        traceback.print_exc()
        return Absent("failed", f"{type(error).__name__}: {error}".splitlines()[0])
    finally:
        gc.enable()
