"""The machine at hand. A row asks for a build, a device or a peer, and gets it or is skipped."""

import importlib
import importlib.metadata
import json
import os
import platform
import shutil
import subprocess
import sys
from datetime import date
from functools import cached_property
from pathlib import Path
from types import ModuleType

from benchmarks.library import Library

ROOT = Path(__file__).resolve().parent.parent
BRIDGE = "libisofold_bridge" + (".dylib" if sys.platform == "darwin" else ".so")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


class Skip(Exception):
    """This machine lacks something that a row needs."""


def tool(name: str) -> str:
    """The path of a program."""
    if path := shutil.which(name):
        return path
    raise Skip(f"needs {name} on the PATH")


class Machine:
    """Our builds and devices, with a record of the devices and peers that rows have used."""

    def __init__(self, prebuilt: Path | None, cpu: str) -> None:
        self._prebuilt, self._cpu = prebuilt, cpu
        self.library = Library(self._build("--lib", BRIDGE))
        if cpu not in self.library.devices:
            raise Skip(f"there is no device {cpu}, only {', '.join(self.library.devices)}")
        self.used = {cpu: self.library.devices[cpu]}
        self.versions = {"python": platform.python_version()}
        self.package("numpy")

    def _build(self, target: str, file: str) -> Path:
        if self._prebuilt:
            if not (self._prebuilt / file).is_file():
                raise Skip(f"needs {self._prebuilt / file}")
            return self._prebuilt.resolve() / file
        # With both packages named, their dependencies get the same features and are compiled once.
        command = [tool("cargo"), "build", "--release", "-p", "isofold-bridge", "-p", "isofold-cli", target]
        command += ["--features=isofold-bridge/blst", "--message-format=json-render-diagnostics"]
        built = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
        made = (
            Path(path) for line in built.stdout.splitlines() for path in json.loads(line).get("filenames", ())
        )
        return next(path for path in made if path.name == file)

    @cached_property
    def command(self) -> Path:
        """The `isofold` binary."""
        return self._build("--bin=isofold", "isofold")

    def package(self, name: str) -> ModuleType:
        """Import a peer."""
        try:
            module = importlib.import_module(name)
        except ModuleNotFoundError as error:
            raise Skip(f"needs the Python package {error.name}") from error
        self.versions[name] = getattr(module, "__version__", None) or importlib.metadata.version(name)
        return module

    def device(self, family: str, threads: int = 1) -> str:
        """The id of the `cpu`, the first `cuda` card, or that same card under `opencl`."""
        devices = self.library.devices
        if threads > CORES:
            raise Skip(f"needs {threads} cores, and there are {CORES}")
        if family in self.library.missing:
            raise Skip(f"needs {family}: {self.library.missing[family]}")
        if family == "cpu":
            return self._cpu
        card = devices["cuda:0" if family == "cuda" else self.device("cuda")]
        for key, name in devices.items():
            if key.startswith(family) and name == card:
                self.used[key] = name
                return key
        raise Skip(f"{family} does not list {card}")

    def describe(self) -> dict[str, str]:
        """What a reader needs to know of where the figures come from."""
        system = f"{platform.system()} {platform.machine()}, {CORES} cores, {MEMORY / 2**30:.0f} GiB"
        versions = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        return {"date": date.today().isoformat(), "machine": system, **self.used, "peers": versions}
