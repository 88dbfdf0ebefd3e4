"""The stencils' peers on the CPU. Each has its buffers beforehand, and allocates nothing in a sweep."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from benchmarks.library import Array
from benchmarks.loops import Loop, State
from benchmarks.machine import Machine
from benchmarks.peers.host import OPENMP_SPIN_SECONDS
from benchmarks.rows import Contender, Side
from benchmarks.stencils import LAPLACIAN

PAGE = 4096

Advance = Callable[[State, int], None]
"""Takes so many sweeps of a state, in which `spare` is a buffer like `u`."""


def staggered(arrays: State) -> State:
    """Copies that start at different cache lines of a page, so that no load waits for an unrelated store."""
    copies = {}
    for number, (name, array) in enumerate(arrays.items()):
        room = np.empty(array.nbytes + 2 * PAGE, np.uint8)
        start = -room.ctypes.data % PAGE + number * PAGE // 4
        copies[name] = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
        copies[name][...] = array
    return copies


def numba_peer(work: Loop, threads: int, build: Callable[[Any, bool], Advance]) -> Contender:
    def start(machine: Machine) -> Side:
        numba, first = machine.package("numba"), work.make()
        if threads > 1:
            numba.set_num_threads(threads)
        advance = build(numba, threads > 1)

        def run(sweeps: int) -> State:
            state = staggered(first | {"spare": first["u"]})
            advance(state, sweeps)
            return {name: array for name, array in state.items() if name != "spare"}

        kept = staggered(first | {"spare": first["u"]})
        return work.peer(lambda: advance(kept, work.sweeps), run, OPENMP_SPIN_SECONDS * (threads > 1))

    return Contender("Numba `fastmath`", start)


def jit(numba: Any, function: Callable[..., object], parallel: bool) -> Any:
    return numba.njit(function, fastmath=True, error_model="numpy", parallel=parallel)


@cache
def jacobi_sweep(numba: Any, parallel: bool, tested: bool) -> Any:
    """All in `f32`. Indices count up from 0 along shifted rows, so none is tested for its sign."""

    def sweep(u: Array, f: Array, out: Array, ax: float, ay: float, b: float, omega: float) -> float:
        total = 0.0
        for i in numba.prange(1, len(u) - 1):
            above, row, below, source, to = u[i - 1], u[i], u[i + 1], f[i], out[i]
            part = np.float32(0)
            for j in range(len(row) - 2):
                around = ax * (row[j] + row[j + 2]) + ay * (above[j + 1] + below[j + 1])
                r = (around + b * row[j + 1] - source[j + 1]) / b
                to[j + 1] = row[j + 1] - omega * r
                if tested:
                    part += r * r
            total += float(part)
        return total

    return jit(numba, sweep, parallel)


def numba_jacobi(work: Loop, threads: int = 1) -> Contender:
    """The residual is fused with the sweeps that are tested, and left out of the others."""

    def build(numba: Any, parallel: bool) -> Advance:
        *weights, tol = map(np.float32, work.numbers.values())

        def advance(state: State, sweeps: int) -> None:
            for count in range(1, sweeps + 1):
                tested = count % work.step.every == 0
                total = jacobi_sweep(numba, parallel, tested)(
                    state["u"], state["f"], state["spare"], *weights
                )
                state["u"], state["spare"] = state["spare"], state["u"]
                if tested:
                    state["residual"] = np.array(math.sqrt(total) / work.cells)
                    if state["residual"] <= tol:
                        raise ArithmeticError("the peer has converged")

        return advance

    return numba_peer(work, threads, build)


def numba_life(work: Loop) -> Contender:
    def sweep(u: Array, out: Array) -> None:
        rows, columns = u.shape
        for i in range(rows):
            up, row, down, to = u[i - 1], u[i], u[(i + 1) % rows], out[i]
            for j in range(columns - 2):
                n = up[j] + up[j + 1] + up[j + 2] + row[j] + row[j + 2] + down[j] + down[j + 1] + down[j + 2]
                to[j + 1] = (np.uint8(n) == 3) | ((np.uint8(n) == 2) & (row[j + 1] == 1))
            for j in (-1, 0):
                n = (
                    up[j - 1]
                    + up[j]
                    + up[j + 1]
                    + row[j - 1]
                    + row[j + 1]
                    + down[j - 1]
                    + down[j]
                    + down[j + 1]
                )
                to[j] = (n == 3) | ((n == 2) & (row[j] == 1))

    def build(numba: Any, parallel: bool) -> Advance:
        compiled = jit(numba, sweep, parallel)

        def advance(state: State, sweeps: int) -> None:
            for _ in range(sweeps):
                compiled(state["u"], state["spare"])
                state["u"], state["spare"] = state["spare"], state["u"]

        return advance

    return numba_peer(work, 1, build)


def numba_wave(work: Loop) -> Contender:
    """It writes the new time level over the oldest, and so needs only two buffers."""
    w0, w1, w2, w3, w4 = map(np.float32, LAPLACIAN)

    def build(numba: Any, parallel: bool) -> Advance:
        def six(u: Array, i: int, j: int, k: int, n: int) -> Any:
            across = u[i - n, j][k + 4] + u[i + n, j][k + 4] + u[i, j - n][k + 4] + u[i, j + n][k + 4]
            return across + u[i, j][k + (4 - n)] + u[i, j][k + (4 + n)]

        shell = numba.njit(six, inline="always")

        def sweep(u: Array, p: Array, c: Array) -> None:
            line = np.empty(u.shape[2] - 8, np.float32)  # It overlaps no row, so the loop needs no checks.
            for i in range(4, u.shape[0] - 4):
                for j in range(4, u.shape[1] - 4):
                    row, old, speed = u[i, j], p[i, j], c[i, j]
                    for k in range(len(line)):
                        near = w0 * row[k + 4] + w1 * shell(u, i, j, k, 1) + w2 * shell(u, i, j, k, 2)
                        line[k] = near + w3 * shell(u, i, j, k, 3) + w4 * shell(u, i, j, k, 4)
                    for k in range(len(line)):
                        old[k + 4] = row[k + 4] + row[k + 4] - old[k + 4] + speed[k + 4] * line[k]

        compiled = jit(numba, sweep, parallel)

        def advance(state: State, sweeps: int) -> None:
            for _ in range(sweeps):
                compiled(state["u"], state["p"], state["c"])
                state["u"], state["p"] = state["p"], state["u"]

        return advance

    return numba_peer(work, 1, build)


def scipy_sobel(work: Loop) -> Contender:
    def start(machine: Machine) -> Side:
        ndimage, image = machine.package("scipy").ndimage, work.make()["u"]
        gx, gy, out = np.empty(work.shape, np.int16), np.empty(work.shape, np.int16), np.zeros_like(image)

        def call() -> State:
            for axis, gradient in enumerate((gy, gx)):
                ndimage.sobel(image, axis, gradient)
                np.abs(gradient, out=gradient)
            np.add(gx, gy, out=gx)
            np.minimum(gx[1:-1, 1:-1], 255, out=out[1:-1, 1:-1], casting="unsafe")
            return {"u": out}

        return work.peer(call, lambda _: call())

    return Contender("`scipy.ndimage`", start)
