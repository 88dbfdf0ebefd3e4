"""The gated spectrometer, beside chains on FFTW and cuFFT, and beside the link from host memory."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.machine import CORES, Machine
from benchmarks.peers.chains import cufft_chain, fftw_chain
from benchmarks.peers.cub import Peer
from benchmarks.rows import Contender, Limit, Race, Side, Speed, Suite
from benchmarks.spectrometers import Place, megabytes, spectrometer
from benchmarks.voltages import HEAP, SLOW, Voltages

UNIT = "Gsample/s"
CPU_BLOCK, GPU_BLOCK = 1 << 26, 1 << 28
DIODES = ("", "", SLOW), ("-heaps", ", a switch at every heap", HEAP)
TELESCOPE = (
    ("stokes", "12 bits, Stokes, N = 2^20, M = 512", Voltages(1 << 20, GPU_BLOCK, 12, 2, blocks=4)),
    ("power", "12 bits, power, N = 2^24, M = 32", Voltages(1 << 24, GPU_BLOCK, 12, blocks=2)),
)
HOST_MEMORY: tuple[tuple[Place, str], ...] = ("pinned", "pinned, as a ring is"), ("host", "ordinary")


def link(work: Voltages) -> Contender:
    def start(machine: Machine) -> Side:
        block = np.ones(work.samples * work.bits // 32, np.float32)
        return Side(Peer(machine, block, pin=True).copy, work.samples)

    return Contender("a pinned copy", start)


def on_the_cpu() -> Iterator[Race | Limit]:
    for key, diode, switch in DIODES:
        for power in 11, 16, 20:
            work = Voltages(1 << power, CPU_BLOCK, switch=switch)
            title = f"1 thread: N = 2^{power}{diode}"
            race = Race(f"cpu/{power}{key}", title, spectrometer(work), fftw_chain(work), unit=UNIT)
            yield race if key else replace(race, floor=1, aim=3)
    real = [(key, title, replace(work, blocks=1)) for key, title, work in TELESCOPE]
    short = [(str(power), f"N = 2^{power}", Voltages(1 << power, GPU_BLOCK)) for power in (11, 16)]
    for count in 2, 16:
        for key, title, work in short + real:
            ours, one = spectrometer(work, threads=count), spectrometer(work, name="our one thread")
            title = f"{count} threads: {title.partition(', M')[0]}"
            yield Race(f"threads/{count}/{key}", title, ours, one, 1, None, UNIT)
    title = "`isofold spectrometer` on a 3 GiB file, 12 bits, Stokes, N = 2^20, peak RSS"
    yield Limit(
        "memory", title, partial(megabytes, Voltages(1 << 20, 1 << 24, 12, 2, HEAP, 32), 4), 256, "MB"
    )


def on_the_gpu() -> Iterator[Race]:
    for key, diode, switch in DIODES:
        for power, floor, aim in (11, 2, 6), (16, 1, 3), (21, 1, 3):
            work = Voltages(1 << power, GPU_BLOCK, switch=switch)
            ours, title = spectrometer(work, "cuda", CORES, "resident", "our CUDA"), f"N = 2^{power}{diode}"
            race = Race(f"cuda/{power}{key}", f"CUDA: {title}", ours, cufft_chain(work), unit=UNIT)
            yield race if key else replace(race, floor=floor, aim=aim)
            if not key:
                other = spectrometer(work, "opencl", CORES, "resident")
                yield Race(f"opencl/{power}", f"OpenCL: {title}", other, ours, unit=UNIT)
    for name, title, slow in TELESCOPE:
        for place, memory in HOST_MEMORY:
            ours, where = spectrometer(slow, "cuda", CORES, place), f"CUDA, from host ({memory}): {title}"
            yield Race(f"{place}/{name}", where, ours, link(slow), Speed(16), Speed(32), UNIT)
        key, diode, switch = DIODES[1]
        ours = spectrometer(replace(slow, switch=switch), "cuda", CORES, "pinned")
        yield Race(f"pinned/{name}{key}", f"The same, pinned{diode}", ours, link(slow), unit=UNIT)


SUITE = Suite("spectrometer", "Spectrometer", [*on_the_cpu(), *on_the_gpu()])
