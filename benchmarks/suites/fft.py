"""Plain forward transforms, beside FFTW on one thread and cuFFT."""

from collections.abc import Iterator

from benchmarks.peers.fourier import cufft, fftw
from benchmarks.rows import Race, Suite
from benchmarks.transforms import Grids, transform

CASES = (
    ("1024", "complex `f32`, 2^10", (1 << 10,), "c8"),
    ("65536", "complex `f32`, 2^16", (1 << 16,), "c8"),
    ("mebi", "complex `f32`, 2^20", (1 << 20,), "c8"),
    ("real", "real `f32`, 2^20", (1 << 20,), "f4"),
    ("million", "real `f32`, 10^6", (10**6,), "f4"),
    ("prime", "complex `f64`, 10,007", (10_007,), "c16"),
    ("cube", "real `f64`, 60³", (60, 60, 60), "f8"),
)
LONGEST = "longest", "real `f32`, 2^24", (1 << 24,), "f4"


def races() -> Iterator[Race]:
    for family, place, most, peer, cases in (
        ("cpu", "1 thread", 1 << 20, fftw, CASES),
        ("cuda", "CUDA", 1 << 26, cufft, (*CASES, LONGEST)),
    ):
        for key, title, shape, dtype in cases:
            work = Grids(shape, dtype, most)
            yield Race(
                f"{family}/{key}", f"{place}: {title}", transform(work, family), peer(work), unit="Gelement/s"
            )


SUITE = Suite("fft", "Fourier transforms", list(races()))
