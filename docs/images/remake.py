"""Runs the examples, and makes the pictures of the manual from their outputs.

Usage: python remake.py PATH_TO_ISOFOLD
"""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

HERE = Path(__file__).resolve().parent
GAP = 8
# Each picture's enlargement, and its panels.
PICTURES = {
    "sobel": (1, ["images/discs.png", "edges/discs.png", "images/rings.png", "edges/rings.png"]),
    "restore": (2, ["noisy/000003.png", "restored/000003.png", "clean/000003.png"]),
    "life": (3, ["board.png", "later.png"]),
    "wave": (2, [f"slices/wave-{sweep:06}.png" for sweep in (0, 30, 60, 90)]),
}


def side_by_side(paths: list[Path], scale: int) -> Image.Image:
    panels = [Image.open(path) for path in paths]
    width = sum(panel.width * scale + GAP for panel in panels) - GAP
    sheet, left = Image.new("L", (width, max(panel.height for panel in panels) * scale), 255), 0
    for panel in panels:
        sheet.paste(
            panel.resize((panel.width * scale, panel.height * scale), Image.Resampling.NEAREST), (left, 0)
        )
        left += panel.width * scale + GAP
    return sheet


def main(isofold: Path, folder: Path) -> None:
    def run(*words: str) -> bytes:
        return subprocess.run([isofold, *words], cwd=folder, stdout=subprocess.PIPE, check=True).stdout

    for name in ["helmholtz", "musr", *PICTURES]:
        for command in json.loads(run("example", name, "--json"))["commands"]:
            run(*shlex.split(command)[1:])
    for video in ["noisy", "restored", "clean"]:
        run("eval", "u", f"u={video}.y4m", "--out", video)
    shutil.copyfile(folder / "residual.svg", HERE / "helmholtz.svg")
    shutil.copyfile(folder / "magnet.svg", HERE / "magnet.svg")
    for name, (scale, panels) in PICTURES.items():
        side_by_side([folder / panel for panel in panels], scale).save(HERE / f"{name}.png", optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
