"""The command, as the oracle of the tools' bits and the source of their data."""

import _thread
import contextlib
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import isofold


def command(*words):
    """The facts that it prints."""
    # The package may be in a folder that only a relative path names.
    environment = os.environ | {"PYTHONPATH": str(Path(isofold.__file__).parents[1])}
    line = [sys.executable, "-m", "isofold", *map(str, words), "--json"]
    done = subprocess.run(line, capture_output=True, env=environment)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def example(name, tmp_path_factory):
    folder = tmp_path_factory.mktemp(name)
    command("example", name, folder)
    return folder


@contextlib.contextmanager
def ctrl_c():
    """The body must be under way a moment later, and end at the interrupt."""
    timer = threading.Timer(0.2, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        timer.cancel()
