"""A workload on curve points, and its answer by Python's integers.

Point i is (FIRST + i STEP) G, so that any sum of multiples of them is one multiple of G.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from benchmarks.library import Array

Mode = Literal["bitmap", "difference", "indices", "committees", "msm", "skewed", "keys"]
Element = tuple[int, int]
"""c0 + c1 u, where u² = -1. G1 has c1 = 0."""
Point = tuple[Element, Element] | None

FIRST, STEP = 0x9E3779B97F4A7C15, 0xD1B54A32D192ED03
MINUS = 1 << 31
COMMITTEES, COMMITTEE = 64, 512


@dataclass(frozen=True)
class Group:
    """`number` is its place in `Group::ALL`."""

    number: int
    p: int
    order: int
    generator: tuple[Element, Element]

    def times(self, a: Element, b: Element) -> Element:
        return (a[0] * b[0] - a[1] * b[1]) % self.p, (a[0] * b[1] + a[1] * b[0]) % self.p

    def minus(self, a: Element, b: Element) -> Element:
        return (a[0] - b[0]) % self.p, (a[1] - b[1]) % self.p

    def add(self, a: Point, b: Point) -> Point:
        """For points that are not each other's negatives."""
        if a is None or b is None:
            return a or b
        if a == b:
            rise, run = self.times((3, 0), self.times(a[0], a[0])), self.times((2, 0), a[1])
        else:
            rise, run = self.minus(b[1], a[1]), self.minus(b[0], a[0])
        over = pow(run[0] ** 2 + run[1] ** 2, -1, self.p)
        slope = self.times(rise, (run[0] * over, -run[1] * over))
        x = self.minus(self.minus(self.times(slope, slope), a[0]), b[0])
        return x, self.minus(self.times(slope, self.minus(a[0], x)), a[1])

    def multiple(self, scalar: int) -> bytes:
        """That multiple of the generator, in blst's layout."""
        total: Point = None
        for bit in f"{scalar % self.order:b}":
            total = self.add(self.add(total, total), self.generator if bit == "1" else None)
        size, degree = -(-self.p.bit_length() // 64) * 8, 2 if self.generator[0][1] else 1
        parts = [part for coordinate in total or () for part in coordinate[:degree]]
        return b"".join(((part << 8 * size) % self.p).to_bytes(size, "little") for part in parts)


Z = -0xD201000000010000
ORDER = Z**4 - Z**2 + 1
P = (Z - 1) ** 2 * ORDER // 3 + Z
G1 = Group(
    0,
    P,
    ORDER,
    (
        (
            0x17F1D3A73197D7942695638C4FA9AC0FC3688C4F9774B905A14E3A3F171BAC586C55E83FF97A1AEFFB3AF00ADB22C6BB,
            0,
        ),
        (
            0x08B3F481E3AAA0F1A09E30ED741D8AE4FCF5E095D5D00AF600DB18CB2C04B3EDD03CC744A2888AE40CAA232946C5E7E1,
            0,
        ),
    ),
)
G2 = Group(
    1,
    P,
    ORDER,
    (
        (
            0x24AA2B2F08F0A91260805272DC51051C6E47AD4FA403B02B4510B647AE3D1770BAC0326A805BBEFD48056C8C121BDB8,
            0x13E02B6052719F607DACD3A088274F65596BD0D09920B61AB5DA61BBDC7F5049334CF11213945D57E5AC7D055D042B7E,
        ),
        (
            0xCE5D527727D6E118CC9CDC6DA2E351AADFD9BAA8CBDD3A76D429A695160D12C923AC9CC3BACA289E193548608B82801,
            0x606C4A02EA734CC32ACD2B02BC28B99CB3E287E85A763AF267492AB572E99AB3F370D275CEC1DA1AAA9075FF05F79BE,
        ),
    ),
)
BN254 = Group(
    2,
    0x30644E72E131A029B85045B68181585D97816A916871CA8D3C208C16D87CFD47,
    0x30644E72E131A029B85045B68181585D2833E84879B9709143E1F593F0000001,
    ((1, 0), (2, 0)),
)


@dataclass(frozen=True)
class Work:
    """Bitmaps are half full, a list has half as many indices as there are points, and scalars are uniform.

    Skewed scalars are as a prover's: nine in ten are 0 or 1.
    """

    mode: Mode
    points: int
    group: Group = G1

    @property
    def data(self) -> Array:
        """As `uint32`."""
        return drawn(self)[0]

    @property
    def amount(self) -> int:
        """The additions of a sum, or else the points."""
        return drawn(self)[1]

    @property
    def answer(self) -> bytes:
        return self.group.multiple(drawn(self)[2])


def total(weights: Array, indices: Array) -> int:
    """The multiple of G that these points add up to, each times a weight below 2^16."""
    return FIRST * int(weights.sum(dtype=np.int64)) + STEP * int(weights.astype(np.int64) @ indices)


@lru_cache(maxsize=1)
def drawn(work: Work) -> tuple[Array, int, int]:
    random, count = np.random.default_rng(work.points), work.points
    places = np.arange(count)
    match work.mode:
        case "bitmap" | "difference":
            bits = random.integers(0, 2, (1 + (work.mode == "difference"), count), np.int8)
            weights, data = bits[0] - bits[1:].sum(0), np.packbits(bits, bitorder="little").view(np.uint32)
            return data, int(np.count_nonzero(weights)), total(weights, places)
        case "indices" | "committees":
            signed = work.mode == "indices"
            indices = random.integers(0, count, count // 2 if signed else COMMITTEES * COMMITTEE)
            negative = random.integers(0, 1 + signed, len(indices))
            return (
                (indices + MINUS * negative).astype(np.uint32),
                len(indices),
                total(1 - 2 * negative, indices),
            )
        case "msm" | "skewed":
            digits = random.integers(0, 1 << 16, (count, 16), np.uint16)
            digits[:, -1] = random.integers(0, work.group.order >> 240, count)
            if work.mode == "skewed":
                small = random.random(count) < 0.9
                digits[small] &= np.eye(16, dtype=np.uint16)[0]
            scalar = sum(total(digits[:, place], places) << 16 * place for place in range(16))
            return digits.view(np.uint32).ravel(), count, scalar
        case "keys":
            return np.zeros(1, np.uint32), count, total(np.ones(count, np.int8), places)
