"""The `isofold` command, which is also `python -m isofold`."""

import signal
import sys

from isofold._native import command


def main(program: str | None = None) -> int:
    """Run the command line, and give its exit status."""
    # Python's own handler would only set a flag, which the command never reads.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return command([program or sys.argv[0], *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main("isofold"))
