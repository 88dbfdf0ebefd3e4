"""The command's source goes in; the JSON keys come out that no run here shows.

Those need a GPU, MPI, a live ring or wrong bits, or else a run on every device. Each is listed with the file
that writes it, and is a fact for as long as that file names it.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

CURVE = ["curve sum", "curve msm", "curve commit", "curve convert"]
MUSR = ["musr fit", "musr series", "musr simulate"]
BENCH = ["bench engine", "bench stencil", "bench spectrometer", "bench curve", "bench amoeba"]
TEXT, NUMBER, BOOLEAN = "text", "a number", "a boolean"

# The file, the commands, and each key's path with the kind of single value that it holds, if any.
RARE: list[tuple[str, list[str], dict[str, str | None]]] = [
    ("ranks.rs", ["eval", "iterate", *CURVE], {".ranks": NUMBER}),
    (
        "compare.rs",
        ["eval", "iterate", "spectrometer", "amoeba", *CURVE, *MUSR],
        {
            ".devices": None,
            ".devices[].id": TEXT,
            ".devices[].compile_seconds": NUMBER,
            ".devices[].run_seconds": NUMBER,
            ".devices[].same": BOOLEAN,
            ".devices[].refused": TEXT,
        },
    ),
    ("commands/musr/devices.rs", MUSR, {".device": TEXT}),
    ("commands/bench/mod.rs", BENCH, {".devices": None, ".devices[].id": TEXT, ".devices[].refused": TEXT}),
    ("commands/spectrometer/live.rs", ["spectrometer"], {".skipped": NUMBER}),
    (
        "commands/verify/machine.rs",
        ["verify"],
        {
            ".devices[].driver": TEXT,
            ".devices[].compiler": TEXT,
            ".devices[].kernels": None,
            ".devices[].kernels.compiled": NUMBER,
            ".devices[].kernels.cached": NUMBER,
        },
    ),
    (
        "commands/verify/summary.rs",
        ["verify"],
        {
            ".devices[].checks[].reason": TEXT,
            ".devices[].checks[].hash": TEXT,
            ".devices[].checks[].pin": TEXT,
        },
    ),
]


def facts(root: Path) -> Iterator[str]:
    for file, commands, paths in RARE:
        source = code_of(root / "cli" / "src" / file)
        for path, kind in paths.items():
            if f'"{path.rpartition(".")[2]}"' in source:
                lines = [path, f"{path} holds {kind}"] if kind else [path]
                yield from (f"{command} --json: {line}" for command in commands for line in lines)


def check_complete(root: Path, found: Iterable[str]) -> None:
    """Ends the program if the source writes a key that none of these facts has."""
    known = {key for fact in found for key in re.findall(r"\.(\w+)", fact.partition(" --json: ")[2])}
    missed = [
        f"  {file.relative_to(root)}: {key}"
        for file in sorted((root / "cli" / "src").rglob("*.rs"))
        if file.name != "tests.rs"
        for key in sorted(set(map("".join, re.findall(r'"(\w+)":|\w\["(\w+)"\]', code_of(file)))) - known)
    ]
    if missed:
        sys.exit("\n".join(["No run shows these keys. Add one to RUNS, or else list them in RARE:", *missed]))


def code_of(file: Path) -> str:
    """Without its tests."""
    return file.read_text(encoding="utf-8").partition("#[cfg(test)]\nmod tests {")[0]
