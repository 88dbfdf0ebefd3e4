"""Measured rows go in; Markdown or JSON comes out."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

from benchmarks.rows import Goal, Limit, Race, Speed, Suite
from benchmarks.timing import Absent, Outcome, Raced, Score, Spread

RACE_COLUMNS = ("Work", "Peer", "Our time", "Peer's time", "Ratio", "Floor", "Aim", "Error: ours, peer's")
LIMIT_COLUMNS = ("Work", "Measured", "At most")


@dataclass(frozen=True)
class Entry:
    """A row, and what came of it."""

    suite: Suite
    row: Race | Limit
    outcome: Outcome

    @property
    def name(self) -> str:
        return f"{self.suite.name}/{self.row.name}"


def verdict(goal: float | Speed, raced: Raced) -> str:
    """A median below the goal is `within spread` if the upper quartile reaches it."""
    seen, least = (raced.ours.speed, goal.value) if isinstance(goal, Speed) else (raced.ratio, goal)
    return "met" if seen.median >= least else "within spread" if seen.high >= least else "missed"


def limit_verdict(limit: Limit, cost: Spread) -> str:
    return "met" if cost.median <= limit.most else "within spread" if cost.low <= limit.most else "missed"


def figure(value: float) -> str:
    """Three significant digits, or all before the point."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{figure(seconds * scale)} {unit}"


def with_spread(spread: Spread, unit: str) -> str:
    return f"{figure(spread.median)}{unit} ({figure(spread.low)} to {figure(spread.high)})"


def race_cells(row: Race, raced: Raced) -> list[str]:
    def timed(score: Score) -> str:
        speed = f", {figure(score.speed.median)} {row.unit}" if row.unit else ""
        return duration(score.seconds.median) + speed

    def judged(goal: Goal) -> str:
        if goal is None:
            return ""
        text = f"{goal.value:,g} {row.unit}" if isinstance(goal, Speed) else f"{round(goal, 2):g}x"
        return f"{text}: {stressed(verdict(goal, raced))}"

    scores = raced.ours, raced.peer
    errors = [f"{score.error:.0e}" if score.error else "0" for score in scores if score.error is not None]
    goals = judged(row.floor), judged(row.aim)
    return [
        row.work,
        row.peer.name,
        *map(timed, scores),
        with_spread(raced.ratio, "x"),
        *goals,
        ", ".join(errors),
    ]


def limit_cells(row: Limit, cost: Spread) -> list[str]:
    judged = f"{row.most:g} {row.unit}: {stressed(limit_verdict(row, cost))}"
    return [row.work, with_spread(cost, f" {row.unit}"), judged]


def stressed(word: str) -> str:
    return f"**{word}**" if word in ("missed", "failed") else word


def table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows] if rows else []
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def section(entries: Sequence[Entry]) -> Iterator[str]:
    """The paragraphs of one suite."""
    races, limits, absent = [], [], defaultdict(list)
    for entry in entries:
        match entry.row, entry.outcome:
            case Race() as row, Raced() as raced:
                races.append(race_cells(row, raced))
            case Limit() as limit, Spread() as cost:
                limits.append(limit_cells(limit, cost))
            case _, Absent() as why:
                absent[why].append(f"`{entry.row.name}`")
    yield f"### {entries[0].suite.title}"
    yield table(RACE_COLUMNS, races)
    yield table(LIMIT_COLUMNS, limits)
    yield "\n".join(
        f"- {', '.join(names)}: {stressed(why.state)} ({why.reason})" for why, names in absent.items()
    )


def markdown(setting: Mapping[str, str], rounds: int, entries: Sequence[Entry]) -> str:
    """The scoreboard, for people."""
    paragraphs = [
        "\n".join(f"- {key}: {value}" for key, value in setting.items()),
        f"Figures are medians of {rounds} rounds, with the quartiles in brackets."
        " A ratio is our speed over the peer's.",
    ]
    for suite in dict.fromkeys(entry.suite.name for entry in entries):
        paragraphs.extend(section([entry for entry in entries if entry.suite.name == suite]))
    return "\n\n".join(filter(None, paragraphs))


def summary(outcome: Outcome) -> str:
    """A few words, to show progress."""
    if isinstance(outcome, Absent):
        return outcome.state
    return with_spread(outcome.ratio, "x") if isinstance(outcome, Raced) else with_spread(outcome, "")


def record(entry: Entry) -> dict[str, object]:
    fields: dict[str, object] = {"name": entry.name, "work": entry.row.work, "state": "measured"}
    match entry.row, entry.outcome:
        case Race() as row, Raced() as raced:
            fields |= {"against": row.peer.name, "unit": row.unit, "ratio": asdict(raced.ratio)}
            for key, score in ("ours", raced.ours), ("peer", raced.peer):
                error = score.error if math.isfinite(score.error or 0) else str(score.error)
                fields[key] = asdict(score) | {"error": error}
            for key, goal in ("floor", row.floor), ("aim", row.aim):
                least = {"speed": goal.value} if isinstance(goal, Speed) else {"ratio": goal}
                fields[key] = None if goal is None else {**least, "verdict": verdict(goal, raced)}
        case Limit() as limit, Spread() as cost:
            fields |= {"unit": limit.unit, "cost": asdict(cost), "most": limit.most}
            fields["verdict"] = limit_verdict(limit, cost)
        case _, Absent() as why:
            fields |= asdict(why)
    return fields


def as_json(setting: Mapping[str, str], rounds: int, entries: Sequence[Entry]) -> str:
    """The scoreboard, for programs."""
    return json.dumps({"setting": setting, "rounds": rounds, "rows": list(map(record, entries))}, indent=1)
