"""The engine on several CPU threads: never slower than on one, and at best as fast as memory."""

from collections.abc import Iterator

from benchmarks.peers.host import bandwidth
from benchmarks.reductions import isofold, total
from benchmarks.rows import Race, Suite
from benchmarks.suites.cpu import WORKS

SMALL_SIZES = (1000, 1 << 16, 1 << 18, 1 << 20)
MEMORY_BOUND = ("sum-f32", "sum-f64", "fsum", "misfit", "long-rows", "short-rows")


def races(threads: int) -> Iterator[Race]:
    small = [(f"sum-{size}", total(size), f" of {size:,} values") for size in SMALL_SIZES]
    for name, work, size in [*small, *((name, work, "") for name, work in WORKS.items())]:
        title, ours = f"{work.title}{size}, {threads} threads", isofold(work, threads=threads)
        yield Race(f"{threads}/{name}/one", title, ours, isofold(work, name="our one thread"), floor=1)
        if name in MEMORY_BOUND:
            yield Race(f"{threads}/{name}/bandwidth", title, ours, bandwidth(work, threads), aim=1)


SUITE = Suite("threads", "CPU, several threads, 2^25 elements unless said", [*races(2), *races(16)])
