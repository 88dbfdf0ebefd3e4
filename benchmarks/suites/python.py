"""The engine's floors again, called through the installed Python package."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.machine import CORES, Machine
from benchmarks.peers.pytorch import cuda_torch
from benchmarks.reductions import Reduction, total
from benchmarks.rows import Contender, Race, Side, Suite
from benchmarks.suites import cpu, gpu

SMALL = total(1000)


def side(work: Reduction, call: Callable[[], Any]) -> Side:
    return Side(call, work.bytes, lambda: work.truth.error(np.asarray(call())), work.truth.tolerance)


def evaluate(work: Reduction, family: str = "cpu", threads: int = 1, holder: str = "numpy") -> Contender:
    """`isofold.evaluate`, on arrays of NumPy, of isofold, of PyTorch or of CuPy."""

    def start(machine: Machine) -> Side:
        isofold = machine.package("isofold")
        device = isofold.Device(machine.device(family, threads), threads)
        holders: dict[str, Callable[[Any], Any]] = {
            "numpy": lambda array: array,
            "isofold": device.upload,
            "torch": lambda array: cuda_torch(machine).from_numpy(array).cuda(),
            "cupy": lambda array: machine.package("cupy").asarray(array),
        }
        arrays = {name: holders[holder](array) for name, array in work.make().items()}
        return side(work, partial(isofold.evaluate, work.kernel, device=device, **arrays))

    return Contender("isofold", start)


def small(name: str, spelling: str, make: Callable[[Any], Callable[[Any], Any]]) -> Race:
    """With the default device and threads, as a user would write it."""

    def ours(machine: Machine) -> Side:
        return side(SMALL, partial(make(machine.package("isofold")), *SMALL.arrays))

    peer = Contender("`np.sum(x)`", lambda _: SMALL.side(partial(np.sum, *SMALL.arrays)))
    title = f"`{spelling}`, 1,000 `f32`"
    return Race(f"small/{name}", title, Contender("isofold", ours), peer, floor=0.5, aim=1)


def owed(suite: Suite) -> list[tuple[str, Race]]:
    """Each row that has a floor against another library, with the name of its work."""
    races = (row for row in suite.rows if isinstance(row, Race) and row.floor and "opencl" not in row.name)
    return [(row.name.split("/")[0], row) for row in races]


def on_gpu(name: str, row: Race, holder: str) -> Race:
    return replace(row, name=f"gpu/{row.name}", ours=evaluate(gpu.WORKS[name], "cuda", CORES, holder))


def lent(holder: str, owner: str) -> Race:
    name, row = owed(gpu.SUITE)[0]
    return replace(on_gpu(name, row, holder), name=f"gpu/{name}/{holder}", work=f"{row.work}, {owner} array")


SUITE = Suite(
    "python",
    "From Python",
    [
        small("sum", "isofold.sum(x)", lambda isofold: isofold.sum),
        small("kernel", "kernel(x)", lambda isofold: isofold.kernel(lambda x: x.sum())),
        small(
            "evaluate", "evaluate('sum(x)', x=x)", lambda isofold: lambda x: isofold.evaluate("sum(x)", x=x)
        ),
        *(
            replace(row, name=f"cpu/{row.name}", ours=evaluate(cpu.WORKS[name]))
            for name, row in owed(cpu.SUITE)
        ),
        *(on_gpu(name, row, "numpy" if name == "from-host" else "isofold") for name, row in owed(gpu.SUITE)),
        lent("torch", "PyTorch's"),
        lent("cupy", "CuPy's"),
    ],
)
