"""Sums of curve points and multi-scalar multiplication: beside blst on a CPU, and beside our CPU on a GPU."""

from collections.abc import Iterator

from benchmarks.curves import blst, ours
from benchmarks.machine import CORES
from benchmarks.points import BN254, G2, Work
from benchmarks.rows import Race, Speed, Suite

ADDITIONS, POINTS = "G additions/s", "Gpoint/s"
# Each has its floor and aim with IFMA, and without.
ON_A_CORE = (
    ("bitmap", "half-full bitmap over 2^20", Work("bitmap", 1 << 20), (2.5, 5), (0.8, 1.1)),
    ("keys", "decompress and check 4,096 keys", Work("keys", 1 << 12), (2.5, 5), (0.8, 1.1)),
    ("msm", "MSM of 2^16", Work("msm", 1 << 16), (2, 4), (0.8, 1.1)),
    ("g2", "G2: half-full bitmap over 2^18", Work("bitmap", 1 << 18, G2), (0.8, 4), (0.8, None)),
    ("g2-keys", "G2: decompress and check 1,024", Work("keys", 1 << 10, G2), (None, None), (None, None)),
    ("blob", "MSM of 2^12, as for a blob", Work("msm", 1 << 12), (None, None), (None, None)),
    ("committees", "64 sums of 512 out of 2^20", Work("committees", 1 << 20), (None, None), (None, None)),
)
# 2^20 points in 21 ms, and in 10 ms.
MSM_GOALS = Speed(0.05), Speed(0.105)
ON_A_GPU = (
    ("bitmap", "half-full bitmap over 2^22", Work("bitmap", 1 << 22), (Speed(1.2), Speed(2.5))),
    ("difference", "difference over 2^22", Work("difference", 1 << 22), (Speed(1.1), Speed(2.5))),
    ("indices", "2^21 signed indices into 2^22", Work("indices", 1 << 22), (Speed(1.3), Speed(2.5))),
    ("msm", "MSM of 2^20", Work("msm", 1 << 20), MSM_GOALS),
    ("msm-16", "MSM of 2^16", Work("msm", 1 << 16), (None, None)),
    ("skewed", "MSM of 2^20, nine scalars in ten 0 or 1", Work("skewed", 1 << 20), (None, None)),
    ("keys", "decompress and check 2^17 keys", Work("keys", 1 << 17), (None, None)),
    ("committees", "64 sums of 512 out of 2^20", Work("committees", 1 << 20), (None, None)),
    ("g2", "G2: half-full bitmap over 2^20", Work("bitmap", 1 << 20, G2), (None, None)),
    ("bn254", "BN254: MSM of 2^20", Work("msm", 1 << 20, BN254), (None, None)),
)


def unit(work: Work) -> str:
    return POINTS if work.mode in ("msm", "skewed", "keys") else ADDITIONS


def on_the_cpu() -> Iterator[Race]:
    for key, title, work, with_ifma, without in ON_A_CORE:
        for isa, name, (floor, aim) in ("avx512", "IFMA", with_ifma), ("avx2", "ADX", without):
            yield Race(
                f"{isa}/{key}", f"{name}: {title}", ours(work, f"cpu:{isa}"), blst(work), floor, aim, unit=""
            )
    for count in 2, 16:
        for key, title, work, *_ in ON_A_CORE[:3] + ON_A_CORE[-2:]:
            several, one = ours(work, threads=count), ours(work, name="our one thread")
            yield Race(f"threads/{count}/{key}", f"{count} threads: {title}", several, one, 1, unit="")
    for key, title, small, large in (
        ("bitmap", "bitmap over 10 x 2^18", Work("bitmap", 1 << 18), Work("bitmap", 10 << 18)),
        ("msm", "MSM of 10 x 2^15", Work("msm", 1 << 15), Work("msm", 10 << 15)),
    ):
        yield Race(
            f"growth/{key}", f"1 thread: {title}", ours(large), ours(small, name="a tenth"), 0.77, unit=""
        )


def on_the_gpu() -> Iterator[Race]:
    for key, title, work, (floor, aim) in ON_A_GPU:
        # Scalars come from ordinary host memory, as a prover's do. Bitmaps and indices lie on the device.
        resident = unit(work) == ADDITIONS
        cuda, cpu = (
            ours(work, "cuda", CORES, "our CUDA", resident=resident),
            ours(work, "cpu", CORES, "our CPU"),
        )
        yield Race(f"cuda/{key}", f"CUDA: {title}", cuda, cpu, floor, aim, unit=unit(work))
        if key in ("bitmap", "msm"):
            portable = ours(work, "opencl", CORES, resident=resident)
            yield Race(f"opencl/{key}", f"OpenCL: {title}", portable, cuda, unit=unit(work))


SUITE = Suite("curves", "Curves", [*on_the_cpu(), *on_the_gpu()])
