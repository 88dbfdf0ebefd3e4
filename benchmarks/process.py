"""A command goes in; its output comes out, with the time or the memory that it took."""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

Command = Sequence[str | Path]

# A child's peak includes its parent's at the fork, so a small process stands between the two.
PEAK_OF_CHILD = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(os.waitstatus_to_exitcode(status))
"""


def wall_seconds(command: Command, folder: Path | None = None) -> tuple[str, float]:
    """From before the process starts until it has ended."""
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"exit status {done.returncode}: {done.stderr.strip()}")
    return done.stdout, seconds


def peak_bytes(command: Command) -> tuple[str, int]:
    """The most resident memory, mapped files included. It is never below a bare Python's few megabytes."""
    printed, _ = wall_seconds([sys.executable, "-I", "-S", "-c", PEAK_OF_CHILD, *command])
    output, _, peak = printed.rstrip().rpartition("\n")
    return output, int(peak)
