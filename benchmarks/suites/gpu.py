"""The engine on a GPU: CUDA against its peers, and OpenCL against CUDA on the same card."""

from benchmarks import reductions as work
from benchmarks.machine import CORES
from benchmarks.peers.cub import device_sum, pinned_copy
from benchmarks.peers.pytorch import pytorch
from benchmarks.reductions import isofold
from benchmarks.rows import Contender, Goal, Race, Speed, Suite

SIZE = 1 << 28

WORKS = {
    "sum-f32": work.total(SIZE),
    "sum-f64": work.total(SIZE, "float64"),
    "fsum-f32": work.exact_total(SIZE, "float32"),
    "fsum-f64": work.exact_total(SIZE, "float64"),
    "misfit": work.misfit(SIZE),
    "long-rows": work.long_rows(SIZE),
    "from-host": work.total(SIZE),
}


def ours(name: str, family: str = "cuda", label: str = "our CUDA") -> Contender:
    return isofold(WORKS[name], family, CORES, from_host=name == "from-host", name=label)


def title(name: str) -> str:
    return WORKS[name].title + (", from ordinary host memory" if name == "from-host" else "")


def cuda(name: str, key: str, peer: Contender, floor: Goal = None, aim: Goal = None) -> Race:
    return Race(f"{name}/{key}", title(name), ours(name), peer, floor, aim)


def opencl(name: str) -> Race:
    return Race(
        f"{name}/opencl", f"{title(name)}, OpenCL", ours(name, "opencl"), ours(name), floor=0.85, aim=1
    )


SUITE = Suite(
    "gpu",
    "GPU, 2^28 elements",
    [
        cuda("sum-f32", "cub", device_sum(WORKS["sum-f32"]), floor=0.97, aim=1),
        cuda("sum-f64", "cub", device_sum(WORKS["sum-f64"]), floor=0.97, aim=1),
        cuda("fsum-f32", "cub", device_sum(WORKS["fsum-f32"]), floor=0.9, aim=0.98),
        cuda("fsum-f64", "cub", device_sum(WORKS["fsum-f64"]), floor=0.9, aim=0.98),
        cuda("misfit", "torch", pytorch(WORKS["misfit"], compiled=True), floor=1),
        cuda("misfit", "sum", ours("sum-f32", label="our `sum`"), aim=0.98),
        cuda("long-rows", "torch", pytorch(WORKS["long-rows"], compiled=False), floor=1, aim=Speed(3000)),
        cuda("from-host", "copy", pinned_copy(WORKS["from-host"]), floor=0.5, aim=0.95),
        *map(opencl, WORKS),
    ],
)
