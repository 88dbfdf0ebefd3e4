"""The groups, and single points on the host."""

import enum
import functools
import operator
from collections.abc import Sequence
from typing import Any, Literal, Self, SupportsIndex

from isofold._native import CurvePoint, curve_encoding, curve_moduli
from isofold._tools import count
from isofold.curves._bytes import Bytes, as_bytes

Encoding = Literal["zcash", "zcash-uncompressed", "evm", "arkworks", "arkworks-uncompressed", "blst"]
Check = Literal["none", "curve", "subgroup", "keys"]
Coordinate = int | tuple[int, int]


class Group(enum.StrEnum):
    """A group of prime order. Its value may be given in its place, and a curve's name alone means its G1."""

    BLS12_381_G1 = "bls12-381-g1"
    BLS12_381_G2 = "bls12-381-g2"
    BN254_G1 = "bn254-g1"
    BN254_G2 = "bn254-g2"
    BLS12_377_G1 = "bls12-377-g1"
    BLS12_377_G2 = "bls12-377-g2"
    PALLAS = "pallas"
    VESTA = "vesta"

    @classmethod
    def _missing_(cls, value: object) -> "Group":
        name = str(value).lower().replace("_", "-").replace(" ", "-").replace("alt-bn128", "bn254")
        for group in cls:
            if group in (name, f"{name}-g1"):
                return group
        raise ValueError(f"group must be one of {', '.join(cls)}, not {value!r}")

    @property
    def modulus(self) -> int:
        """The prime of the coordinates' field."""
        return _moduli(self)[0]

    @property
    def order(self) -> int:
        """The number of its points."""
        return _moduli(self)[1]

    @property
    def generator(self) -> "Point":
        """The usual one."""
        return Point._of(CurvePoint.generator(self))

    @property
    def infinity(self) -> "Point":
        """Its zero."""
        return Point(bytes(curve_encoding(self, "blst")[1]), self, encoding="blst", check="none")


def group_or_usual(group: Group | str | None) -> Group:
    return Group.BLS12_381_G1 if group is None else Group(group)


@functools.cache
def _moduli(group: Group) -> list[int]:
    return [sum(word << 64 * place for place, word in enumerate(words)) for words in curve_moduli(group)]


def _element_size(group: Group) -> int:
    """The bytes of an element of the prime field in the encoding "blst", where it is in Montgomery form."""
    return -(-group.modulus.bit_length() // 64) * 8


class Point:
    """An affine point, or infinity. Points can be added, negated, multiplied by integers, hashed and pickled.

    `bytes(point)` is its usual encoding: "evm" on BN254, "arkworks" on BLS12-377, and otherwise "zcash".
    """

    __slots__ = ("_native",)
    _native: CurvePoint
    # NumPy's integers then leave the product to `__rmul__`.
    __array_ufunc__ = None

    def __init__(
        self,
        data: Bytes,
        group: Group | str | None = None,
        *,
        encoding: Encoding | None = None,
        check: Check = "subgroup",
    ) -> None:
        """Decode and check bytes or hex, by default of BLS12-381 G1. For many, a `Table` is far quicker."""
        self._native = CurvePoint(
            as_bytes(data, "the point").tobytes(), group_or_usual(group), encoding, check
        )

    @classmethod
    def _of(cls, native: CurvePoint) -> Self:
        point = cls.__new__(cls)
        point._native = native
        return point

    @classmethod
    def from_xy(
        cls,
        x: Coordinate,
        y: Coordinate,
        group: Group | str | None = None,
        *,
        check: Check = "subgroup",
    ) -> Self:
        """From its coordinates, each (c0, c1) in a G2. As in the EVM, zeros stand for infinity."""
        own, data = group_or_usual(group), b""
        size, degree = _element_size(own), 2 if own.endswith("g2") else 1
        for name, coordinate in [("x", x), ("y", y)]:
            parts = coordinate if isinstance(coordinate, Sequence) else [coordinate]
            if len(parts) != degree:
                raise ValueError(
                    f"{name} must be {'a pair (c0, c1)' if degree == 2 else 'one integer'} in {own}"
                )
            for part in map(operator.index, parts):
                if not 0 <= part < own.modulus:
                    raise ValueError(f"{name} must be from 0 up, and below the field's modulus")
                data += ((part << 8 * size) % own.modulus).to_bytes(size, "little")
        return cls(data, own, encoding="blst", check=check)

    @property
    def xy(self) -> tuple[Coordinate, Coordinate] | None:
        """Its coordinates, or None for infinity."""
        if self.is_infinity:
            return None
        data, size, modulus = self.encode("blst"), _element_size(self.group), self.group.modulus
        plain = pow(2, -8 * size, modulus)
        c = [
            int.from_bytes(data[at : at + size], "little") * plain % modulus
            for at in range(0, len(data), size)
        ]
        return (c[0], c[1]) if len(c) == 2 else ((c[0], c[1]), (c[2], c[3]))

    @property
    def group(self) -> Group:
        return Group(self._native.group)

    @property
    def is_infinity(self) -> bool:
        return self._native.is_infinity

    def encode(self, encoding: Encoding | None = None) -> bytes:
        """Its bytes, by default in the group's usual encoding."""
        return self._native.encode(encoding)

    def hex(self, encoding: Encoding | None = None) -> str:
        """The same as hex after `0x`, as the command prints it."""
        return "0x" + self.encode(encoding).hex()

    def __bytes__(self) -> bytes:
        return self.encode()

    def __add__(self, other: "Point") -> "Point":
        return Point._of(self._native.plus(other._native)) if isinstance(other, Point) else NotImplemented

    def __radd__(self, zero: int) -> "Point":
        """Lets Python's `sum` start from its 0."""
        return self if isinstance(zero, int) and zero == 0 else NotImplemented

    def __sub__(self, other: "Point") -> "Point":
        return self + -other if isinstance(other, Point) else NotImplemented

    def __neg__(self) -> "Point":
        return Point._of(self._native.negated())

    def __mul__(self, scalar: SupportsIndex) -> "Point":
        if not isinstance(scalar, SupportsIndex):
            return NotImplemented
        factor = operator.index(scalar)
        size = count(abs(factor), "the size of a scalar", bits=256)
        product = Point._of(self._native.times(size.to_bytes(32, "little")))
        return -product if factor < 0 else product

    __rmul__ = __mul__

    def __eq__(self, other: object) -> bool:
        return self._native == other._native if isinstance(other, Point) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._native)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Point, encoding="blst", check="none"), (
            self.encode("blst"),
            self.group.value,
        )

    def __repr__(self) -> str:
        return f"Point({self.hex()!r}, {self.group.value!r})"
