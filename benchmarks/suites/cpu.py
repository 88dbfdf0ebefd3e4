"""The engine on one CPU thread."""

from collections.abc import Callable

from benchmarks import reductions as work
from benchmarks.peers.host import bandwidth, numba_misfit, numexpr, numpy, xsum
from benchmarks.reductions import Reduction, isofold
from benchmarks.rows import Contender, Race, Suite

SIZE = 1 << 25

WORKS = {
    "sum-f32": work.total(SIZE),
    "sum-f64": work.total(SIZE, "float64"),
    "fsum": work.exact_total(SIZE, "float64"),
    "fsum-wide": work.wide_total(SIZE),
    "misfit": work.misfit(SIZE),
    "damped": work.damped(SIZE),
    "long-rows": work.long_rows(SIZE),
    "short-rows": work.short_rows(SIZE),
    "transposed": work.transposed(SIZE),
    "transposed-square": work.transposed_square(SIZE),
}

PEERS: dict[str, Callable[[Reduction], Contender]] = {
    "numpy": numpy,
    "numexpr": numexpr,
    "numba": numba_misfit,
    "xsum": xsum,
    "bandwidth": bandwidth,
    "sum": lambda _: isofold(WORKS["sum-f64"], name="our `sum`"),
}


def race(name: str, peer: str, floor: float | None = None, aim: float | None = None) -> Race:
    return Race(
        f"{name}/{peer}", WORKS[name].title, isofold(WORKS[name]), PEERS[peer](WORKS[name]), floor, aim
    )


SUITE = Suite(
    "cpu",
    "CPU, one thread, 2^25 elements",
    [
        race("sum-f32", "numpy", floor=1.5),
        race("sum-f32", "bandwidth", aim=0.95),
        race("sum-f64", "numpy", floor=1.5),
        race("sum-f64", "bandwidth", aim=0.95),
        race("fsum", "xsum", floor=3),
        race("fsum", "sum", aim=1 / 1.15),
        race("fsum-wide", "xsum", floor=1, aim=2),
        race("misfit", "numexpr", floor=4),
        race("misfit", "numba", floor=1),
        race("misfit", "bandwidth", aim=0.95),
        race("damped", "numpy", floor=2, aim=5),
        race("long-rows", "numpy", floor=1.2),
        race("long-rows", "bandwidth", aim=1),
        race("short-rows", "numpy", floor=5),
        race("short-rows", "bandwidth", aim=1),
        race("transposed", "numpy", floor=0.3, aim=1),
        race("transposed-square", "numpy", floor=0.3, aim=1),
    ],
)
