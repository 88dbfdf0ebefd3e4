"""Checked points on a device, and the jobs on them."""

import operator
import os
from collections.abc import Iterable, Iterator, Sequence, Set, ValuesView
from itertools import islice
from typing import Any, Literal, Self, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from isofold._native import Array, CurveSetup, CurveTable, Device, curve_encoding
from isofold._tools import StrPath, interruptibly, warn
from isofold.curves._bytes import Bytes, as_bytes
from isofold.curves._inputs import ByteOrder, bitmap, index_list, packed_points, scalar_words, stray_bits
from isofold.curves._point import Check, Encoding, Group, Point, group_or_usual

Points = Bytes | Iterable[Point | Bytes]
Numbers = ArrayLike | Array

# What one point of a multi-scalar multiplication costs, in additions.
_ADDITIONS_IN_A_PRODUCT = 20
_POINTS_AT_A_TIME = 1 << 12


class Table:
    """Points of one group, which are decoded and checked once and stay on a device. Threads may share one.

    `len`, indexing and iteration give its points. Bits, indices and scalars that lie on its GPU are used
    there.
    """

    def __init__(
        self,
        points: Points,
        group: Group | str | None = None,
        *,
        encoding: Encoding | None = None,
        check: Check = "subgroup",
        device: str | Device | None = None,
        threads: int | None = None,
    ) -> None:
        """`points` are packed bytes, their hex, an array of uint8, or a list of Points, bytes or hex.

        The group is by default that of the Points, or else BLS12-381 G1. `check` is "none", "curve",
        "subgroup", or "keys", which also refuses infinity. The first bad point raises PointError.
        """
        if isinstance(points, Iterator | Set | ValuesView | Table):
            points = list(points)
        if group is None and isinstance(points, list | tuple) and points and isinstance(points[0], Point):
            group = points[0].group
        self._group = group_or_usual(group)
        data, name = packed_points(points, self._group, encoding)
        self._native = CurveTable(data, self._group, name, check, device, threads)

    @classmethod
    def read(
        cls,
        path: StrPath,
        group: Group | str | None = None,
        *,
        encoding: Encoding | Literal["arkworks-compressed"] | None = None,
        check: Check | None = None,
        device: str | Device | None = None,
        threads: int | None = None,
    ) -> Self:
        """From any file that `isofold curve` reads: lines of hex, JSON, a KZG setup or packed bytes.

        As there, `path:key` picks a part, and "zcash" and "arkworks" may be compressed or not. By default the
        group is BLS12-381 G1, and the check "subgroup", or "keys" for what JSON calls public keys.
        """
        table = cls.__new__(cls)
        table._group = group_or_usual(group)
        table._native, warnings = CurveTable.read(
            os.fspath(path), table._group, encoding, check, device, threads
        )
        warn(warnings)
        return table

    @property
    def group(self) -> Group:
        return self._group

    @property
    def device(self) -> str:
        """Where it lies. This is never "auto"."""
        return self._native.device

    def extend(self, points: Points, *, encoding: Encoding | None = None, check: Check = "subgroup") -> None:
        """Add points at the end. If one is refused, none is added."""
        self._native.extend(*packed_points(points, self._group, encoding), check)

    def encode(self, encoding: Encoding | None = None) -> NDArray[np.uint8]:
        """All its points, a row for each. "blst", read back with check="none", is the quickest to load."""
        name, size = curve_encoding(self._group, encoding)
        return interruptibly(lambda: self._native.encode(name), len(self) > 1 << 20).reshape(-1, size)

    def sum(
        self,
        bits: Numbers | None = None,
        *,
        indices: Numbers | None = None,
        minus: Numbers | None = None,
        onto: Point | None = None,
    ) -> Point:
        """The sum of all the points, or of those that are chosen.

        bits: a bool for each point; or bytes, hex or unsigned words, where point i is bit i % 8 of byte i //
            8, as in SSZ and `np.packbits(flags, bitorder="little")`. Spare bits are ignored, with a warning
            if any but a bitlist's marker is set. With `indices`, there is a bit for each of those.
        indices: integers in any order. A repeated one counts each time, and `index | MINUS` subtracts its
            point.
        minus: further bits, whose sum is subtracted. Only the points where the two differ cost an addition.
        onto: an earlier result, to which this one is added.
        """
        return self._sums({"": (bits, minus, indices, onto)})[0]

    def sums(
        self,
        bits: Iterable[Numbers | None] | None = None,
        *,
        indices: Iterable[Numbers | None] | None = None,
        minus: Iterable[Numbers | None] | None = None,
        onto: Iterable[Point | None] | None = None,
    ) -> list[Point]:
        """Many sums, far quicker than with a call for each. Each argument has an item for each `sum`."""
        arguments: dict[str, Any] = {"bits": bits, "minus": minus, "indices": indices, "onto": onto}
        given = {
            name: list(np.asarray(items) if isinstance(items, Array) else items)
            for name, items in arguments.items()
            if items is not None
        }
        lengths = {name: len(items) for name, items in given.items()}
        if len(set(lengths.values())) != 1:
            raise ValueError(
                f"sums needs bits or indices, with an item for each sum; their numbers are {lengths}"
            )
        rows = zip(*(given.get(name, [None] * max(lengths.values())) for name in arguments), strict=True)
        return self._sums({f"[{number}]": row for number, row in enumerate(rows)})

    def _choice(self, place: str, bits: Any, minus: Any, indices: Any, onto: Any) -> tuple[Any, ...]:
        if onto is not None and not isinstance(onto, Point):
            raise TypeError(f"onto{place} must be a Point, not a {type(onto).__name__}")
        chosen = None if indices is None else index_list(indices, f"indices{place}")
        needed = len(self if chosen is None else chosen)
        added = None if bits is None else bitmap(bits, f"bits{place}", needed)
        subtracted = None if minus is None else bitmap(minus, f"minus{place}", needed)
        return added, subtracted, chosen, None if onto is None else onto._native

    def _sums(self, rows: dict[str, tuple[Any, ...]]) -> list[Point]:
        """Each row has the arguments of one `sum`, under its place in messages."""
        choices, points = [self._choice(place, *row) for place, row in rows.items()], len(self)
        counts = [points if choice[2] is None else len(choice[2]) for choice in choices]
        doubts = (
            stray_bits(packed, name + place, count)
            for place, choice, count in zip(rows, choices, counts, strict=True)
            for name, packed in [("bits", choice[0]), ("minus", choice[1])]
        )
        warn(islice(filter(None, doubts), 1))
        sums = interruptibly(lambda: self._native.sums(choices), self._is_long(sum(counts)))
        return [Point._of(point) for point in sums]

    def msm(
        self,
        scalars: Iterable[SupportsIndex] | Numbers,
        *,
        byteorder: ByteOrder | None = None,
        montgomery: bool = False,
    ) -> Point:
        """The sum of each point times its scalar.

        The scalars are integers from 0 up to 2**256, in a list or an array. Or they are packed, as bytes or
        hex, or as an array with rows of 32 bytes. Bytes need `byteorder`; wider words come least significant
        first unless it is "big". With `montgomery` they are times 2**256 modulo the order, as provers often
        hold them.
        """
        words, is_long = scalar_words(scalars, byteorder), self._is_long(_ADDITIONS_IN_A_PRODUCT * len(self))
        return Point._of(interruptibly(lambda: self._native.msm(words, montgomery), is_long))

    def _is_long(self, additions: int) -> bool:
        return additions > (1 << 20 if self.device.startswith("cpu") else 1 << 28)

    def __len__(self) -> int:
        return len(self._native)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Point: ...
    @overload
    def __getitem__(self, index: slice) -> list[Point]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Point | list[Point]:
        if isinstance(index, slice):
            places = range(len(self))[index]
            if places and places.step == 1:
                return [Point._of(point) for point in self._native.points(places.start, places.stop)]
            return [self[place] for place in places]
        place, points = operator.index(index), len(self)
        if not -points <= place < points:
            raise IndexError(f"there is no point {place} in a table of {points}")
        return self[place % points : place % points + 1][0]

    def __iter__(self) -> Iterator[Point]:
        for start in range(0, len(self), _POINTS_AT_A_TIME):
            yield from self[start : start + _POINTS_AT_A_TIME]

    def __repr__(self) -> str:
        return f"<isofold.curves.Table of {len(self)} points of {self._group} on {self.device}>"


class KzgSetup:
    """The Lagrange points of a trusted setup, for the commitments of EIP-4844. `len` gives their number."""

    def __init__(
        self, lagrange: Points, *, device: str | Device | None = None, threads: int | None = None
    ) -> None:
        """The points are compressed, of BLS12-381 G1, and in the order of `trusted_setup.txt`."""
        data, _ = packed_points(lagrange, Group.BLS12_381_G1, "zcash")
        self._native = interruptibly(lambda: CurveSetup(data, device, threads), len(data) > 48 << 12)

    @classmethod
    def read(cls, path: StrPath, *, device: str | Device | None = None, threads: int | None = None) -> Self:
        """From `trusted_setup.txt`, its JSON form, or a file of just the Lagrange points."""
        points = Table.read(path, check="none", device="cpu", threads=threads).encode()
        try:
            return cls(points, device=device, threads=threads)
        except ValueError as error:
            error.args = (f"{os.fspath(path)}: {error}",)
            raise

    @property
    def device(self) -> str:
        """Where it lies. This is never "auto"."""
        return self._native.device

    def commit(self, blob: Bytes | Sequence[SupportsIndex]) -> Point:
        """The commitment to a blob, which has an integer or 32 big-endian bytes for each point."""
        if isinstance(blob, list | tuple):
            blob = np.asarray(scalar_words(blob, None, "blob"))[:, ::-1]
        data = as_bytes(blob, "blob")
        return Point._of(interruptibly(lambda: self._native.commit(data), len(self) > 1 << 16))

    def __len__(self) -> int:
        return len(self._native)

    def __repr__(self) -> str:
        return f"<isofold.curves.KzgSetup of {len(self)} points on {self.device}>"
