"""`python -m isofold` is the `isofold` command."""

import sys

from isofold_command import main

if __name__ == "__main__":
    sys.exit(main("isofold"))
