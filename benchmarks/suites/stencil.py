"""Stencil loops: on the CPU, on a GPU, as the grid grows, and as a stream."""

from collections.abc import Iterator

from benchmarks.loops import Loop, isofold, stream
from benchmarks.machine import CORES
from benchmarks.peers.gpu_stencils import memory, pinned_copies, torch_jacobi
from benchmarks.peers.host_stencils import numba_jacobi, numba_life, numba_wave, scipy_sobel
from benchmarks.rows import Contender, Goal, Race, Speed, Suite
from benchmarks.stencils import jacobi, life, size, sobel, wave

SQUARE, TENFOLD, RAGGED = (4096, 4096), (10240, 16384), (5000, 5000)
SOBEL, IMAGES = sobel(SQUARE), 100
WHERE = {"cuda": "CUDA", "opencl": "OpenCL"}


def race(
    name: str, work: Loop, family: str, threads: int, peer: Contender, floor: Goal = None, aim: Goal = None
) -> Race:
    where = WHERE.get(family, f"{threads} threads" if threads > 1 else "1 thread")
    return Race(name, f"{where}: {work.title}", isofold(work, family, threads), peer, floor, aim, "Gcell/s")


def other_sizes(family: str, threads: int, base: tuple[int, int], sweeps: int) -> Iterator[Race]:
    """The time for each cell where tiles straddle rows, and at ten times the size."""
    for key, every in ("jacobi", 1), ("jacobi-16", 16):
        cases = ("5000", RAGGED, base, 0.8, 1), ("tenfold", TENFOLD, SQUARE, 1 / 1.3, None)
        for name, shape, usual, floor, aim in cases:
            peer = isofold(jacobi(usual, every, sweeps), family, threads, name=f"ours at {size(usual)}")
            yield race(
                f"{family}/{key}/{name}", jacobi(shape, every, sweeps), family, threads, peer, floor, aim
            )


def cpu() -> Iterator[Race]:
    each, blocked = jacobi(SQUARE, 1, 16), jacobi(SQUARE, 16, 32)
    waves, lives = wave((256, 256, 256), 8), life(SQUARE, 32)
    yield race("cpu/jacobi/numba", each, "cpu", 1, numba_jacobi(each), 1, 1.5)
    yield race("cpu/jacobi-16/numba", blocked, "cpu", 1, numba_jacobi(blocked), 1.5, 3)
    yield race("cpu/sobel/scipy", SOBEL, "cpu", 1, scipy_sobel(SOBEL), 3, 20)
    yield race("cpu/wave/numba", waves, "cpu", 1, numba_wave(waves))
    yield race("cpu/life/numba", lives, "cpu", 1, numba_life(lives))
    yield from other_sizes("cpu", 1, SQUARE, 16)
    works = {"jacobi": each, "jacobi-16": blocked, "small": jacobi((512, 512), 1, 256), "sobel": SOBEL}
    for count in 2, 16:
        for key, work in (works | {"wave": waves, "life": lives}).items():
            yield race(
                f"threads/{count}/{key}/one", work, "cpu", count, isofold(work, name="our one thread"), 1
            )
        for key, work in ("jacobi", each), ("jacobi-16", blocked):
            yield race(f"threads/{count}/{key}/numba", work, "cpu", count, numba_jacobi(work, count))


def gpu() -> Iterator[Race]:
    large = (8192, 8192)
    each, blocked, small = jacobi(large, 1, 64), jacobi(large, 16, 128), jacobi((512, 512), 1, 500)
    yield race("cuda/jacobi/memory", each, "cuda", CORES, memory(each), Speed(210), Speed(245))
    yield race("cuda/jacobi/torch", each, "cuda", CORES, torch_jacobi(each))
    yield race("cuda/jacobi-16/memory", blocked, "cuda", CORES, memory(blocked), Speed(350), Speed(700))
    yield race(
        "cuda/small/torch", small, "cuda", CORES, torch_jacobi(small), 10, Speed(87.4)
    )  # 3 µs a sweep.
    yield from other_sizes("cuda", CORES, large, 64)
    works = {"jacobi": each, "jacobi-16": blocked, "small": small}
    for key, work in (works | {"wave": wave((512, 512, 512), 8), "life": life((16384, 16384), 64)}).items():
        yield race(f"opencl/{key}", work, "opencl", CORES, isofold(work, "cuda", CORES, name="our CUDA"))


def streams() -> Iterator[Race]:
    for family, where in WHERE.items():
        for memory_kind in "ordinary", "pinned":
            title = f"{where}: {SOBEL.title}, a stream of {IMAGES} from {memory_kind} host memory"
            ours = stream(SOBEL, IMAGES, family, staged=memory_kind == "pinned")
            goals = (0.7, 0.95) if family == "cuda" else (None, None)
            yield Race(f"stream/{family}/{memory_kind}", title, ours, pinned_copies(SOBEL, IMAGES), *goals)


SUITE = Suite(
    "stencil", "Stencil loops; times are for one sweep, or a whole stream", [*cpu(), *gpu(), *streams()]
)
