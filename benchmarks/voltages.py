"""A spectrometer's workload: one block of gated noise, and the record that float64 arithmetic makes of it."""

from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module

import numpy as np

from benchmarks.library import Array
from benchmarks.machine import CORES

HEAP = 4096
SLOW = 1 << 24
"""The samples of one polarisation between two switches of a slow diode."""
TOLERANCE = 4e-6
"""For an error over T + sqrt(T m) + 1e-6 m, where T is the channel's total power and m the mean of that."""


@lru_cache(maxsize=2)
def noise(samples: int, bits: int) -> Array:
    """Heaps of white noise. Each sums to zero, so every baseline stays zero as the block recurs."""
    random, top = np.random.default_rng(bits), 1 << bits - 2
    half = random.integers(-top, top, (samples // HEAP, HEAP // 2), np.int8 if bits == 8 else np.int16)
    return np.concatenate([half, -half], axis=1).take(random.permutation(HEAP), axis=1)


def packed(heaps: Array, bits: int) -> Array:
    if bits == 8:
        return heaps.view(np.uint8).ravel()
    a, b = heaps.view(np.uint16).reshape(-1, 2).T
    return np.stack([part.astype(np.uint8) for part in (a >> 4, a << 4 | b >> 8 & 15, b)], axis=1).ravel()


@dataclass(frozen=True)
class Voltages:
    """A record is so many `blocks`, all alike, of so many `samples` over both polarisations."""

    length: int
    samples: int
    bits: int = 8
    polarisations: int = 1
    switch: int = SLOW
    blocks: int = 1

    @property
    def frames(self) -> int:
        return self.blocks * self.samples // self.polarisations // self.length

    @property
    def shape(self) -> tuple[int, int, int]:
        """Products, gates and channels."""
        return self.polarisations**2, 2, self.length // 2 + 1

    @property
    def heaps(self) -> Array:
        return noise(self.samples, self.bits)

    @property
    def words(self) -> Array:
        """The side word of each heap."""
        steps = np.arange(self.samples // HEAP) // self.polarisations
        return np.asarray(steps * HEAP // self.switch % 2, "<u8")

    def block(self) -> Array:
        return np.concatenate([packed(self.heaps, self.bits), self.words.view(np.uint8)])

    def error(self, record: Array) -> float:
        want = truth(self)
        total, mean = want[0], want[0].mean(-1, keepdims=True)
        return float(np.max(abs(record - want) / (total + np.sqrt(total * mean) + 1e-6 * mean)))


@lru_cache(maxsize=1)
def truth(work: Voltages) -> Array:
    rfft, record = import_module("scipy.fft").rfft, np.zeros(work.shape)
    steps = min(max(work.length, SLOW), work.samples // work.polarisations) // HEAP
    heaps = work.heaps.reshape(-1, steps, work.polarisations, HEAP).swapaxes(1, 2)
    for piece, gates in zip(heaps, work.words[:: work.polarisations].reshape(-1, steps, 1), strict=True):
        for gate in np.unique(gates):
            kept = (piece * (gates == gate)).astype(np.float64).reshape(work.polarisations, -1, work.length)
            spectra = rfft(kept, workers=CORES)
            power = (spectra.real**2 + spectra.imag**2).sum(1)
            if work.polarisations == 2:
                cross = 2 * (spectra[0].conj() * spectra[1]).sum(0)
                power = np.array([power[0] + power[1], power[0] - power[1], cross.real, cross.imag])
            record[:, gate] += work.blocks * power
    return record
