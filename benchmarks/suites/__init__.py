"""The rows, as data: one module for each suite."""

from fnmatch import fnmatchcase

from benchmarks.suites import (
    amoeba,
    auto,
    cpu,
    curves,
    fft,
    gpu,
    growth,
    musr,
    python,
    spectrometer,
    stencil,
    threads,
)

SUITES = (
    cpu.SUITE,
    threads.SUITE,
    gpu.SUITE,
    growth.SUITE,
    auto.SUITE,
    python.SUITE,
    stencil.SUITE,
    musr.SUITE,
    fft.SUITE,
    spectrometer.SUITE,
    curves.SUITE,
    amoeba.SUITE,
)


def matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*")
