"""AMOEBA's multipole force, beside OpenMM's Reference and CUDA platforms."""

from collections.abc import Iterator
from functools import partial

from benchmarks.machine import CORES
from benchmarks.multipoles import megabytes, openmm, ours
from benchmarks.rows import Limit, Race, Suite
from benchmarks.waters import Waters

BOX = "pme", "2,685 atoms, PME", Waters()
DROPLET = "droplet", "3,000 atoms, no cutoff", Waters(droplet=1000)
LARGE = "large", "21,480 atoms, PME", Waters(tiles=2)


def on_the_cpu() -> Iterator[Race | Limit]:
    for (key, title, waters), floor, aim in (BOX, 30, 100), (DROPLET, 15, 40):
        double = ours(waters, "double", name="our double")
        yield Race(
            f"cpu/{key}", f"1 thread, double: {title}", double, openmm(waters, "Reference"), floor, aim, ""
        )
        yield Race(f"mixed/{key}", f"1 thread, mixed: {title}", ours(waters, "mixed"), double, unit="")
    smaller = ours(BOX[2], "double", name="ours with 2,685, for each atom")
    yield Race("growth", f"1 thread, double: {LARGE[1]}", ours(LARGE[2], "double"), smaller, 0.77, unit="")
    for count in 2, 16:
        for key, title, waters in BOX, DROPLET, LARGE:
            several, one = (
                ours(waters, "double", threads=count),
                ours(waters, "double", name="our one thread"),
            )
            yield Race(
                f"threads/{count}/{key}", f"{count} threads, double: {title}", several, one, 1, unit=""
            )
    for key, title, waters in BOX, LARGE:
        yield Limit(
            f"memory/{key}", f"`isofold amoeba`, {title}, peak RSS", partial(megabytes, waters), 256, "MB"
        )


def on_the_gpu() -> Iterator[Race]:
    for precision, floor, aim in ("mixed", 0.7, 2), ("double", 1, 2.5):
        for key, title, waters in BOX, DROPLET, LARGE:
            cuda, peer = ours(waters, precision, "cuda", CORES, "our CUDA"), openmm(waters, "CUDA", precision)
            yield Race(f"cuda/{precision}/{key}", f"CUDA, {precision}: {title}", cuda, peer, floor, aim, "")
    for key, title, waters in BOX, DROPLET:
        portable, cuda = (
            ours(waters, "mixed", "opencl", CORES),
            ours(waters, "mixed", "cuda", CORES, "our CUDA"),
        )
        yield Race(f"opencl/{key}", f"OpenCL, mixed: {title}", portable, cuda, unit="")


SUITE = Suite("amoeba", "AMOEBA", [*on_the_cpu(), *on_the_gpu()])
