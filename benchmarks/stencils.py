"""The stencils' workloads. Each model spells its step's arithmetic in NumPy, in the same order."""

import math

import numpy as np

from benchmarks import data
from benchmarks.library import Array, Step
from benchmarks.loops import Loop, State

JACOBI = {"ax": 1.0, "ay": 0.75, "b": -3.501, "omega": 0.9, "tol": 0.0}
"""Every term shows in the answer, and the test never holds."""
LAPLACIAN = (-205 / 24, 8 / 5, -1 / 5, 8 / 315, -1 / 560)
"""The weights of the eighth order in three dimensions, from the centre outwards."""


def grid(draw: data.Draw, dtype: str, shape: tuple[int, ...], seed: int = 0) -> Array:
    return data.values(draw, dtype, math.prod(shape), seed).reshape(shape)


def at(x: Array, *offset: int, radius: int = 1) -> Array:
    """The neighbour at this offset of each cell that is not in the border."""
    return x[tuple(slice(radius + by, n - radius + by) for by, n in zip(offset, x.shape, strict=True))]


def size(shape: tuple[int, ...]) -> str:
    if len(set(shape)) > 1:
        return " x ".join(map(str, shape))
    return f"{shape[0]}{'²' if len(shape) == 2 else '³'}"


def jacobi(shape: tuple[int, int], every: int, sweeps: int) -> Loop:
    """Helmholtz's equation, with the residual of its stopping rule."""

    def make() -> State:
        return {"u": grid(data.positive, "float32", shape), "f": grid(data.normal, "float32", shape, 1)}

    def model(state: State) -> State:
        u, f, r = state["u"], state["f"], np.zeros_like(state["u"])
        ax, ay, b, omega, _ = JACOBI.values()
        around = ax * (at(u, 0, -1) + at(u, 0, 1)) + ay * (at(u, -1, 0) + at(u, 1, 0))
        at(r, 0, 0)[...] = (around + b * at(u, 0, 0) - at(f, 0, 0)) / b
        return {"u": u - omega * r, "r": r}

    text = "r = (ax*(u[0,-1] + u[0,1]) + ay*(u[-1,0] + u[1,0]) + b*u - f) / b; u = u - omega*r"
    step = Step(text, "sqrt(sum(r*r)) / u.size <= tol", every=every)
    title = f"Jacobi, {size(shape)} `f32`, tested every {'sweep' if every == 1 else f'{every}th'}"
    return Loop(title, step, shape, sweeps, make, model, numbers=JACOBI)


def sobel(shape: tuple[int, int]) -> Loop:
    def model(state: State) -> State:
        v, out = state["u"].astype(np.int16), np.zeros_like(state["u"])
        gx = sum((2 - abs(n)) * (at(v, n, -1) - at(v, n, 1)) for n in (-1, 0, 1))
        gy = sum((2 - abs(n)) * (at(v, -1, n) - at(v, 1, n)) for n in (-1, 0, 1))
        at(out, 0, 0)[...] = np.minimum(255, abs(gx) + abs(gy))
        return {"u": out}

    text = """v = int16(u)
        gx = (v[-1,-1] + 2*v[0,-1] + v[1,-1]) - (v[-1,1] + 2*v[0,1] + v[1,1])
        gy = (v[-1,-1] + 2*v[-1,0] + v[-1,1]) - (v[1,-1] + 2*v[1,0] + v[1,1])
        u = minimum(255, abs(gx) + abs(gy))""".replace("\n", ";")
    step, title = Step(text, boundary="fill:0"), f"Sobel, {size(shape)} `u8`"
    return Loop(title, step, shape, 1, lambda: {"u": grid(data.pixels, "uint8", shape)}, model)


def life(shape: tuple[int, int], sweeps: int) -> Loop:
    ring = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]

    def model(state: State) -> State:
        u, out = state["u"], np.zeros_like(state["u"])
        n = sum(at(u, i, j) for i, j in ring)
        at(out, 0, 0)[...] = (n == 3) | ((n == 2) & (at(u, 0, 0) == 1))
        return {"u": out}

    text = f"n = {' + '.join(f'u[{i},{j}]' for i, j in ring)}; u = (n == 3) | ((n == 2) & (u == 1))"
    step, title = Step(text, boundary="wrap"), f"Life, {size(shape)} `u8`, wrapped"
    return Loop(title, step, shape, sweeps, lambda: {"u": grid(data.cells, "uint8", shape)}, model)


def wave(shape: tuple[int, int, int], sweeps: int) -> Loop:
    """Two time levels, 25 points and a speed for each cell."""
    radius = len(LAPLACIAN) - 1

    def shell(distance: int) -> list[list[int]]:
        return [[sign * distance * (a == axis) for a in range(3)] for axis in range(3) for sign in (-1, 1)]

    def make() -> State:
        at_rest = grid(data.normal, "float32", shape)
        return {"u": at_rest, "p": at_rest, "c": grid(data.speeds, "float32", shape)}

    def model(state: State) -> State:
        out = state["u"].copy()
        u, p, c = (at(state[name], 0, 0, 0, radius=radius) for name in "upc")
        total = LAPLACIAN[0] * u
        for distance, weight in enumerate(LAPLACIAN[1:], start=1):
            total = total + weight * sum(at(state["u"], *offset, radius=radius) for offset in shell(distance))
        at(out, 0, 0, 0, radius=radius)[...] = 2 * u - p + c * total
        return {"u": out, "p": state["u"]}

    terms = [f"{w!r}*({' + '.join(f'u{at}' for at in shell(n))})" for n, w in enumerate(LAPLACIAN) if n]
    step = Step(f"u, p = 2*u - p + c*({LAPLACIAN[0]!r}*u + {' + '.join(terms)}), u")
    title = f"Wave equation of radius {radius}, {size(shape)} `f32`"
    return Loop(title, step, shape, sweeps, make, model, radius, ("u", "p"))
