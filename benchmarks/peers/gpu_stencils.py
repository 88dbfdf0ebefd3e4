"""The stencils' peers on a GPU, and the limits that its memory and its link set. All go through PyTorch."""

from typing import Any

import numpy as np

from benchmarks.loops import Loop, State
from benchmarks.machine import Machine
from benchmarks.peers.pytorch import cuda_torch
from benchmarks.rows import Contender, Side

RING = 4
"""The buffers through which the copies of each direction take turns."""


def torch_jacobi(work: Loop) -> Contender:
    """A compiled sweep with its residual, which the host tests each time."""
    ax, ay, b, omega, tol = work.numbers.values()

    def sweep(u: Any, f: Any) -> tuple[Any, Any]:
        inner, out = u[1:-1, 1:-1], u.clone()
        around = ax * (u[1:-1, :-2] + u[1:-1, 2:]) + ay * (u[:-2, 1:-1] + u[2:, 1:-1])
        r = (around + b * inner - f[1:-1, 1:-1]) / b
        out[1:-1, 1:-1] = inner - omega * r
        return out, (r * r).sum()

    def start(machine: Machine) -> Side:
        torch = cuda_torch(machine)
        first, f = (torch.from_numpy(array).cuda() for array in work.make().values())
        compiled = torch.compile(sweep, dynamic=False, fullgraph=True)

        def advance(sweeps: int) -> tuple[Any, float]:
            u, residual = first, np.inf
            for _ in range(sweeps):
                u, total = compiled(u, f)
                if (residual := total.item() ** 0.5 / work.cells) <= tol:
                    raise ArithmeticError("the peer has converged")
            return u, residual

        def run(sweeps: int) -> State:
            u, residual = advance(sweeps)
            return {"u": u.cpu().numpy(), "residual": np.array(residual)}

        return work.peer(lambda: advance(work.sweeps), run)

    return Contender("`torch.compile`", start)


def memory(work: Loop) -> Contender:
    """A sum of two grids, which moves the bytes that one sweep of Jacobi must."""

    def start(machine: Machine) -> Side:
        torch = cuda_torch(machine)
        u, f = (torch.from_numpy(array).cuda() for array in work.make().values())
        buffers = u, torch.empty_like(u)

        def call() -> None:
            for sweep in range(work.sweeps):
                torch.add(buffers[sweep % 2], f, out=buffers[1 - sweep % 2])
            torch.cuda.synchronize()

        return Side(call, work.cells, repeats=work.sweeps)

    return Contender("memory: `u + f`", start)


def pinned_copies(work: Loop, jobs: int) -> Contender:
    """As many uploads and downloads, in two queues that never wait for each other."""

    def start(machine: Machine) -> Side:
        torch = cuda_torch(machine)
        image = torch.from_numpy(work.make()["u"])
        host = [[image.pin_memory() for _ in range(RING)] for _ in range(2)]
        card = [[image.cuda() for _ in range(RING)] for _ in range(2)]
        ways = (torch.cuda.Stream(), host[0], card[0]), (torch.cuda.Stream(), card[1], host[1])

        def call() -> None:
            for job in range(jobs):
                for queue, sources, targets in ways:
                    with torch.cuda.stream(queue):
                        targets[job % RING].copy_(sources[job % RING], non_blocking=True)
            torch.cuda.synchronize()

        return Side(call, jobs * image.nbytes)

    return Contender("pinned copies, both ways at once", start)
