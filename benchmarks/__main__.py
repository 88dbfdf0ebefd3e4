"""Time isofold beside its peers, as far as this machine can, and print the scoreboard as Markdown.

Progress goes to standard error. The exit status is 1 if a row fails or one of our answers is wrong;
a missed goal is only reported.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import report, timing
from benchmarks.machine import BRIDGE, Machine, Skip
from benchmarks.suites import SUITES, matches


def command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m benchmarks", description=__doc__)
    add = parser.add_argument
    add(
        "rows",
        nargs="*",
        help="suites, rows or patterns, such as cpu, gpu/sum-f32 or '*/fsum*' (default: all)",
    )
    add("--list", action="store_true", help="name the rows, and run nothing")
    add("--rounds", type=int, default=9, metavar="N", help="samples of each side (default: %(default)s)")
    add("--cpu", default="cpu", metavar="DEVICE", help="the CPU device, such as cpu:avx2")
    add("--prebuilt", type=Path, metavar="DIR", help=f"take {BRIDGE} and isofold from here, and run no cargo")
    add("--json", type=Path, metavar="FILE", help="also write the scoreboard to this file, as JSON")
    return parser


def main() -> int:
    parser = command_line()
    options = parser.parse_intermixed_args()
    rows = {f"{suite.name}/{row.name}": (suite, row) for suite in SUITES for row in suite.rows}
    for pattern in options.rows:
        if not any(matches(name, pattern) for name in rows):
            parser.error(f"no row matches {pattern!r}; --list names them")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no directory {options.json.parent}")
    chosen = [name for name in rows if any(matches(name, pattern) for pattern in options.rows or ["*"])]
    if options.list:
        print("\n".join(f"{name:40} {rows[name][1].work}" for name in chosen))
        return 0
    try:
        machine = Machine(options.prebuilt, options.cpu)
    except (Skip, OSError, subprocess.CalledProcessError) as error:
        parser.exit(1, f"cannot start: {error}\n")

    entries, start = [], time.monotonic()
    try:
        for name in chosen:
            suite, row = rows[name]
            outcome = timing.run(row, machine, options.rounds)
            entries.append(report.Entry(suite, row, outcome))
            print(f"{time.monotonic() - start:4.0f} s  {name}: {report.summary(outcome)}", file=sys.stderr)
    except KeyboardInterrupt:
        stopped = timing.Absent("failed", "interrupted")
        entries += [report.Entry(*rows[name], stopped) for name in chosen[len(entries) :]]

    print(report.markdown(machine.describe(), options.rounds, entries))
    if options.json:
        options.json.write_text(report.as_json(machine.describe(), options.rounds, entries) + "\n")
    return int(any(isinstance(e.outcome, timing.Absent) and e.outcome.state == "failed" for e in entries))


if __name__ == "__main__":
    sys.exit(main())
