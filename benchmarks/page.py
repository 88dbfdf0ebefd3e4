"""Scoreboards go in, as `--json` writes them; the tables of docs/benchmarks.md come out.

Usage: python3 -m benchmarks.page MACHINE=FILE...

A line `<!-- rows: PATTERN... -->` of the page is followed by the table of the rows that match and are in no
earlier table. With `rows on NAME:`, its columns have that name and not the machine's. A machine may have
several files.
"""

import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.chart import PAGE
from benchmarks.report import duration, figure, table, with_spread
from benchmarks.suites import matches
from benchmarks.timing import Spread

Record = Mapping[str, Any]
Row = Mapping[str, Record]
"""What each machine measured."""

TABLE = re.compile(r"^(<!-- rows(?: on (.+))?: (.+) -->)\n(?:\n?\|.*\n)*", re.MULTILINE)


def read(arguments: Sequence[str]) -> dict[str, dict[str, Record]]:
    """The measured rows by name. Raises `ValueError` if any has failed."""
    rows: dict[str, dict[str, Record]] = {}
    for argument in arguments:
        machine, _, path = argument.partition("=")
        if not path:
            raise ValueError(f"{argument!r} is not MACHINE=FILE")
        for record in json.loads(Path(path).read_text(encoding="utf-8"))["rows"]:
            if record["state"] == "failed":
                raise ValueError(f"{path}: {record['name']} failed: {record['reason']}")
            row = rows.setdefault(record["name"], {})
            if record["state"] == "measured":
                row[machine] = record
    return {name: row for name, row in rows.items() if row}


def goal(record: Record, key: str) -> str:
    match record.get(key):
        case {"speed": speed}:
            return f"{speed:,g} {record['unit']}"
        case {"ratio": ratio}:
            return f"{round(ratio, 2):g}x"
    return f"at most {record['most']:g} {record['unit']}" if key == "floor" and "most" in record else ""


def results(record: Record | None) -> list[str]:
    """Our time or cost, and the ratio."""
    if record is None:
        return ["", ""]
    if "cost" in record:
        cells, floor, aim = [with_spread(Spread(**record["cost"]), f" {record['unit']}"), ""], record, None
    else:
        ours, floor, aim = record["ours"], record["floor"], record["aim"]
        speed = f", {figure(ours['speed']['median'])} {record['unit']}" if record["unit"] else ""
        cells = [duration(ours["seconds"]["median"]) + speed, with_spread(Spread(**record["ratio"]), "x")]
    if floor and floor["verdict"] != "met":
        cells["ratio" in floor] = f"**{cells['ratio' in floor]}**"
    if aim and aim["verdict"] == "met":
        cells["ratio" in aim] += " ✓"
    return cells


def lines(rows: Sequence[Row], machines: Sequence[str], name: str | None) -> Iterator[list[str]]:
    """The heading, and then each row."""
    columns = [column for machine in machines for column in (f"{name or machine}: ours", "Ratio")]
    yield ["Work", "Peer", *columns, "Floor", "Aim"]
    for row in rows:
        one = next(iter(row.values()))
        cells = [cell for machine in machines for cell in results(row.get(machine))]
        yield [one["work"], one.get("against", ""), *cells, goal(one, "floor"), goal(one, "aim")]


def rewrite(page: str, rows: Mapping[str, Row], machines: Sequence[str]) -> str:
    """Raises `ValueError` for a table with no row, or a row with no table."""
    left = dict(rows)

    def fill(found: re.Match[str]) -> str:
        marker, name, patterns = found.groups()
        taken = [left.pop(key) for pattern in patterns.split() for key in list(left) if matches(key, pattern)]
        if not taken:
            raise ValueError(f"no row was measured for {marker}")
        present = [machine for machine in machines if any(machine in row for row in taken)]
        used = [column for column in zip(*lines(taken, present, name), strict=True) if any(column[1:])]
        heading, *body = zip(*used, strict=True)
        return f"{marker}\n\n{table(heading, body)}\n"

    page = TABLE.sub(fill, page)
    if left:
        raise ValueError(f"no table takes {', '.join(left)}")
    return page


if __name__ == "__main__":
    try:
        names = list(dict.fromkeys(argument.partition("=")[0] for argument in sys.argv[1:]))
        PAGE.write_text(rewrite(PAGE.read_text(encoding="utf-8"), read(sys.argv[1:]), names), "utf-8")
    except (OSError, ValueError) as error:
        sys.exit(f"{PAGE} is unchanged: {error}")
