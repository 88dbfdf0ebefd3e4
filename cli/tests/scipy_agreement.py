"""Checks the boundaries and the examples of `isofold iterate` against SciPy and NumPy.

Usage: python scipy_agreement.py PATH_TO_ISOFOLD
"""

import itertools
import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage  # type: ignore[import-untyped]

Array = NDArray[Any]
# What was compared, with our result and the oracle's.
Pair = tuple[str, Array, Array]

# Each mode that extends the grid, as `numpy.pad` asks for it.
PADS: dict[str, dict[str, Any]] = {
    "constant:7": {"mode": "constant", "constant_values": 7},
    "nearest": {"mode": "edge"},
    "wrap": {"mode": "wrap"},
    "reflect": {"mode": "symmetric"},
    "mirror": {"mode": "reflect"},
}
# Grids, with the shape of their weights: odd, even, and wider than the grid.
SHAPES = [
    ((300,), (7,)),
    ((3,), (17,)),
    ((1,), (5,)),
    ((37, 150), (3, 4)),
    ((2, 3), (9, 8)),
    ((1, 9), (5, 3)),
    ((6, 9, 35), (3, 2, 5)),
    ((2, 1, 3), (7, 3, 7)),
]
RANDOM = np.random.default_rng(1)


@dataclass
class Isofold:
    program: Path
    folder: Path

    def run(self, *words: str) -> Any:
        command = [str(self.program), *words, "--json"]
        return json.loads(subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, check=True).stdout)

    def sweep(self, step: str, boundary: str, sweeps: int, **arrays: Any) -> dict[str, Array]:
        np.savez(self.folder / "in.npz", **arrays)
        self.run("iterate", step, "in.npz", f"--boundary={boundary}", f"--max-iter={sweeps}", "--out=out.npz")
        return dict(np.load(self.folder / "out.npz"))

    def example(self, name: str) -> list[Any]:
        """Writes an example, and gives the report of each command that it prints."""
        return [self.run(*shlex.split(command)[1:]) for command in self.run("example", name)["commands"]]

    def image(self, name: str) -> Array:
        return np.asarray(Image.open(self.folder / name))

    def video(self, name: str) -> Array:
        header, _, frames = (self.folder / name).read_bytes().partition(b"\n")
        width, height = (int(word[1:]) for word in header.split()[1:3])
        rows = np.frombuffer(frames, np.uint8).reshape(-1, len(b"FRAME\n") + width * height)
        return rows[:, -width * height :].reshape(-1, height, width)


def whole_numbers(shape: tuple[int, ...]) -> Array:
    """Floats whose sums are exact in any order."""
    return RANDOM.integers(-9, 10, shape).astype(np.float64)


def extended(u: Array, axis: int, radius: int, low: str, high: str) -> Array:
    """`u` with `radius` more cells at the two sides of an axis, each by its own mode."""
    widths = [(radius, radius) if own == axis else (0, 0) for own in range(u.ndim)]
    before, after = (np.moveaxis(np.pad(u, widths, **PADS[mode]), axis, 0) for mode in (low, high))
    return np.moveaxis(np.concatenate([before[:radius], after[radius:]]), 0, axis)


def windows(u: Array, w: Array) -> Array:
    """The weighted sum of each window that lies within `u`."""
    return np.tensordot(np.lib.stride_tricks.sliding_window_view(u, w.shape), w, w.ndim)


def scipy_modes(isofold: Isofold) -> Iterator[Pair]:
    for (shape, window), boundary in itertools.product(SHAPES, PADS):
        u, w = whole_numbers(shape), whole_numbers(window)
        got = isofold.sweep("u, v = correlate(u, w), convolve(v, w)", boundary, 3, u=u, v=u, w=w)
        for name, function in [("u", ndimage.correlate), ("v", ndimage.convolve)]:
            want = u
            for _ in range(3):
                want = function(want, w, mode=boundary.partition(":")[0], cval=7)
            yield f"{function.__name__} {shape} by {window}, {boundary}", got[name], want


def mixed_modes(isofold: Isofold) -> Iterator[Pair]:
    axes = [(low, high) for low in PADS for high in PADS if (low == "wrap") == (high == "wrap")]
    for (shape, radius), first in itertools.product([((2,), 5), ((7, 40), 2), ((3, 2, 9), 3)], axes):
        modes = [first, *(axes[at] for at in RANDOM.integers(len(axes), size=len(shape) - 1))]
        boundary = ",".join("/".join(sides) for sides in modes)
        want = u = whole_numbers(shape)
        w = whole_numbers((2 * radius + 1,) * len(shape))
        for _ in range(2):
            for axis, sides in enumerate(modes):
                want = extended(want, axis, radius, *sides)
            want = windows(want, w)
        yield f"{shape}, {boundary}", isofold.sweep("u = correlate(u, w)", boundary, 2, u=u, w=w)["u"], want


def closed_modes(isofold: Isofold) -> Iterator[Pair]:
    for shape, boundary in itertools.product([(50,), (20, 140), (9, 12, 17)], ["fixed", "fill:7", "valid"]):
        want = u = whole_numbers(shape)
        w = whole_numbers((3, 4, 5)[-len(shape) :])
        for _ in range(3):
            inner = windows(want, w)
            if boundary == "valid":
                want = inner
                continue
            want = want.copy() if boundary == "fixed" else np.full_like(want, 7)
            want[tuple(slice(n // 2, n // 2 + m) for n, m in zip(w.shape, inner.shape, strict=True))] = inner
        yield f"{shape}, {boundary}", isofold.sweep("u = correlate(u, w)", boundary, 3, u=u, w=w)["u"], want


def helmholtz(isofold: Isofold) -> Iterator[Pair]:
    report = isofold.example("helmholtz")[0]
    f = np.load(isofold.folder / "f.npy")
    u, a, sweeps, residual = np.zeros_like(f), 256, 0, np.inf
    b = -4 * a - 0.8
    while residual > 1e-10:
        inner = u[1:-1, 1:-1]
        r = (
            a * (u[1:-1, :-2] + u[1:-1, 2:]) + a * (u[:-2, 1:-1] + u[2:, 1:-1]) + b * inner - f[1:-1, 1:-1]
        ) / b
        inner -= r
        sweeps, residual = sweeps + 1, np.sqrt(np.sum(r * r)) / u.size
    yield "Helmholtz's sweeps", np.array(report["iterations"]), np.array(sweeps)
    yield "Helmholtz", np.load(isofold.folder / "solution.npy"), u


def sobel(isofold: Isofold) -> Iterator[Pair]:
    isofold.example("sobel")
    for path in (isofold.folder / "images").iterdir():
        u = isofold.image(f"images/{path.name}").astype(np.int16)
        edges = np.minimum(255, abs(ndimage.sobel(u, 0)) + abs(ndimage.sobel(u, 1))).astype(np.uint8)
        yield f"Sobel of {path.name}", isofold.image(f"edges/{path.name}"), np.pad(edges[1:-1, 1:-1], 1)


def restored(original: Array) -> tuple[Array, int]:
    """Both phases by brute force: every window, and every value for every noisy pixel."""
    varies = [
        ndimage.maximum_filter(original, size, mode="nearest")
        != ndimage.minimum_filter(original, size, mode="nearest")
        for size in range(3, 79, 2)
    ]
    noisy = np.isin(original, [0, 255]) & np.any(varies, axis=0)

    def neighbours(x: Array) -> list[Array]:
        x = np.pad(x, 1, mode="edge")
        return [side[noisy] for side in (x[:-2, 1:-1], x[2:, 1:-1], x[1:-1, :-2], x[1:-1, 2:])]

    distance = abs(np.arange(256) - np.arange(256)[:, None])
    power, weights = distance**1.3, neighbours(np.where(noisy, 1, 2))
    u, d, last = original.astype(int), np.zeros(original.shape, int), 0
    for sweeps in range(1, 201):
        smoothness = sum(w[:, None] * power[x] for w, x in zip(weights, neighbours(u), strict=True))
        u[noisy] = np.argmin(distance[u[noisy]] + 5 / 2 * smoothness, axis=1)
        total, d = abs(abs(u - original) - d).sum(), abs(u - original)
        if total == 0 or (last > 0 and abs(total - last) / last < 0.1):
            return u.astype(np.uint8), sweeps
        last = total
    return u.astype(np.uint8), 200


def restoration(isofold: Isofold) -> Iterator[Pair]:
    command = shlex.split(isofold.run("example", "restore")["commands"][0])[1:]
    # A noisy frame, a clean one, a black one, and one with a white area wider than the widest window.
    frames = np.stack([isofold.video("noisy.y4m")[0], *isofold.video("clean.y4m")[:3]])
    frames[2], frames[3, 10:95, 30:120] = 0, 255
    header = (isofold.folder / "noisy.y4m").read_bytes().partition(b"FRAME\n")[0]
    (isofold.folder / "noisy.y4m").write_bytes(b"FRAME\n".join([header, *(x.tobytes() for x in frames)]))
    reports = isofold.run(*command)["frames"]
    for frame, got, report in zip(frames, isofold.video("restored.y4m"), reports, strict=True):
        want, sweeps = restored(frame)
        yield f"restoration of {report['source']}", got, want
        yield f"sweeps of {report['source']}", np.array(report["iterations"]), np.array(sweeps)


def life(isofold: Isofold) -> Iterator[Pair]:
    isofold.example("life")
    boards = [isofold.image("board.png") > 0]
    for _ in range(300):
        block = ndimage.correlate(boards[-1].astype(int), np.ones((3, 3), int), mode="wrap")
        boards.append((block == 3) | boards[-1] & (block == 4))
    yield "Life", isofold.image("later.png") > 0, boards[-1]
    yield "Life's video", isofold.video("life.y4m") > 0, np.array(boards)


def wave(isofold: Isofold) -> Iterator[Pair]:
    sweeps = isofold.example("wave")[0]["iterations"]
    u, c = (np.load(isofold.folder / name) for name in ("pulse.npy", "speed.npy"))
    p, inner = u, (slice(2, -2),) * 3
    for _ in range(sweeps):
        near, far = (
            sum(np.roll(u, sign * reach, axis) for axis in range(3) for sign in (1, -1)) for reach in (1, 2)
        )
        later = u.copy()
        later[inner] = (2 * u - p + c * c * (4 / 3 * near - 1 / 12 * far - 15 / 2 * u))[inner]
        u, p = later, u
    got = np.load(isofold.folder / "wave.npz")
    yield "the wave", got["u"], u
    yield "the wave one step before", got["p"], p


def main(isofold: Isofold) -> int:
    checks = [scipy_modes, mixed_modes, closed_modes, helmholtz, sobel, restoration, life, wave]
    verdicts = [
        (name, got.dtype == want.dtype and np.array_equal(got, want))
        for check in checks
        for name, got, want in check(isofold)
    ]
    wrong = [name for name, same in verdicts if not same]
    print(*wrong, f"{len(verdicts)} results compared, {len(wrong)} differ", sep="\n")
    return int(bool(wrong) or len(verdicts) < 150)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Isofold(Path(sys.argv[1]).resolve(), Path(scratch))))
