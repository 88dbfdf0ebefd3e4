"""The command goes in; its flags come out, and the names in what it prints and writes for its examples."""

import functools
import json
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cargo
import rare_keys

EXAMPLES = ["eval", "sobel", "musr", "musr-series", "spectrometer", "curve", "amoeba"]
LOOP = "iterate 'u = u / 2; k += 1; sum(u)' k=0 --init 'u = ones(4)' --until 'max(u) < 0.1'"
# In order: some read what others wrote. They reach every key but those of `rare_keys`.
RUNS = [
    "devices",
    "verify random --device cpu",
    "verify random --list",
    "example",
    "example eval other",
    "completions bash",
    "eval 'sum(y), arange(3), y' measurements.csv --out y=y.npy --explain",
    "eval 'sum(y)' measurements.csv --device all",
    "eval 'mean(u), u[0, :2]' u=images",
    "eval 'u[70, 9999]' u=images",
    f"{LOOP} --out u.npy --explain --device all",
    f"{LOOP} --max-iter 1 --out u.npy",
    "iterate @sobel.step u=images --out edges/",
    "iterate 'u = take(u, 999999)' u=images",
    "musr fit magnet.msr",
    "musr fit profiles.msr",
    "musr series vortex.msr 101 999",
    "musr info magnet_0042.nemu missing.nemu points.dat",
    "musr export magnet_0042.nemu --histograms 1 --out counts.npz",
    "musr simulate magnet.msr --events 1e5 --out simulated",
    "spectrometer receiver.dada -n 64 -a 999 -f Stokes --tcal 2 --kurtosis --histogram -o s.npz --out s.fits",
    "spectrometer simulate --blocks 1 -o simulated.dada",
    "curve sum keys.txt --bits bits.txt",
    "curve msm keys.txt scalars.txt",
    "curve commit insecure_setup.txt blob.txt",
    "curve convert keys.txt --to blst --out keys.bin",
    "amoeba system.xml water.pdb --potential points.csv -o atoms.npz -o atoms.csv",
    "amoeba system.xml trajectory.pdb --frames 0:2 --max-iter 1 -o frames.npz -o frames.csv",
    "bench engine --size 10",
    "bench stencil --size 10",
    "bench spectrometer --size 10",
    "bench curve --size 6",
    "bench amoeba --size 10",
]
RING_RUNS = [
    "spectrometer ring create KEY -b 4096",
    "spectrometer ring status KEY",
    "spectrometer ring destroy KEY",
]
KINDS = {bool: "a boolean", int: "a number", float: "a number", str: "text"}


@functools.cache
def built(root: Path) -> Path:
    return cargo.run(root, "build", "--bin=isofold", "--example=flags") / "debug"


def flags(root: Path) -> list[str]:
    return subprocess.check_output([built(root) / "examples" / "flags"], text=True).splitlines()


def outputs(root: Path) -> list[str]:
    found = [*seen(root), *rare_keys.facts(root)]
    rare_keys.check_complete(root, found)
    return found


def seen(root: Path) -> Iterator[str]:
    program, key = built(root) / "isofold", f"{random.getrandbits(29) * 2:x}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for example in EXAMPLES:
            run(program, folder, f"example {example}")
        msr = (folder / "magnet.msr").read_text()
        (folder / "profiles.msr").write_text(msr.replace("SAVE", "SCAN 1 3 0.5 1.5\nSECTOR 2"))
        (folder / "points.dat").write_text("# x, y, ey\n1, 2, 0.1\n2, 3, 0.1\n")
        for line in RUNS + RING_RUNS:
            report = run(program, folder, line.replace("KEY", key))
            command = command_of(line)
            yield from (f"{command} --json: {fact}" for fact in keys(report, ""))
            if command in rare_keys.BENCH:
                # Under `--device all`, it lists each device's report.
                yield from (f"{command} --json: {fact}" for fact in keys(report, ".devices[]"))
            for file in report.get("files", []) if command != "example" else []:
                yield from (f"{command}, in {file}: {name}" for name in names_in(folder / file))


def run(program: Path, folder: Path, line: str) -> dict[str, Any]:
    # With no GPU in sight, the keys are the same on every machine.
    hidden = {"CUDA_VISIBLE_DEVICES": "", "OCL_ICD_VENDORS": str(folder), "OCL_ICD_FILENAMES": ""}
    words = [str(program), "--json", *shlex.split(line)]
    done = subprocess.run(words, cwd=folder, env=os.environ | hidden, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(f"`isofold {line}` gave no report:\n{done.stderr}")
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def command_of(line: str) -> str:
    found = re.match(r"(musr|curve|bench) \w+|spectrometer (simulate|ring \w+)|\w+", line)
    return found[0] if found else line


def keys(value: Any, path: str) -> Iterator[str]:
    """Each key's path, and the kinds of single value that it was seen to hold."""
    if path and not path.endswith("[]"):
        yield path
    if type(value) in KINDS:
        yield f"{path} holds {KINDS[type(value)]}"
    if isinstance(value, list):
        yield from (fact for member in value for fact in keys(member, f"{path}[]"))
    # The keys of a loop's `values` are the user's own text.
    elif isinstance(value, dict) and not path.endswith("values"):
        yield from (fact for key, member in value.items() for fact in keys(member, f"{path}.{key}"))


def names_in(file: Path) -> list[str]:
    """Its arrays or its columns."""
    if file.suffix == ".npz":
        with zipfile.ZipFile(file) as archive:
            return [name.removesuffix(".npy") for name in archive.namelist()]
    if file.suffix == ".csv":
        return [
            f"column {place} is {name}"
            for place, name in enumerate(file.read_text().split()[0].split(","), 1)
        ]
    if file.suffix == ".fits":
        return [name.decode() for name in re.findall(rb"TTYPE\d+ *= '([\w-]+)", file.read_bytes())]
    return []
