"""Write src/coefficients.rs: every polynomial and split constant of the maths functions.

Needs mpmath. The results of the functions are frozen, so a run must leave that file unchanged.
"""

import math
import struct
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpmath import mp  # type: ignore[import-untyped]

mp.prec = 400

Number = Any  # mpmath has no type hints.
Curve = Callable[[Number], Number]

NODES = 240
REWEIGHTINGS = 25


@dataclass(frozen=True)
class Format:
    """A floating-point format."""

    field: str
    precision: int
    max_exponent: int

    def pick(self, single: Number, double: Number) -> Number:
        return single if self.precision == 24 else double

    def round(self, value: Number, spare_bits: int = 0) -> Number:
        with mp.workprec(self.precision - spare_bits):
            return +value

    def literal(self, value: Number) -> str:
        """The shortest text that reads back as `value`."""
        exact = float(value)
        if self.precision == 53:
            return repr(exact)
        candidates = (float(f"{exact:.{digits}e}") for digits in range(9))
        return repr(next(c for c in candidates if struct.pack("f", c) == struct.pack("f", exact)))


FORMATS = (Format("single", 24, 127), Format("double", 53, 1023))


@dataclass(frozen=True)
class Row:
    """One format's part of a table. A polynomial also has the weighted error of its fit."""

    values: list[Number]
    error: Number = None


def split(form: Format, value: Number, parts: int, spare_bits: int = 0) -> Row:
    """Floats that add up to `value`. The first ends in `spare_bits` zeros, so small multiples are exact."""
    values = [form.round(value, spare_bits)]
    while len(values) < parts:
        values.append(form.round(value - mp.fsum(values)))
    return Row(values)


def fit(form: Format, terms: int, low: Number, high: Number, target: Curve, weight: Curve) -> Row:
    """The polynomial p that nearly minimises the largest |weight * (p - target)|.

    Lawson's reweighting turns least squares into minimax. The coefficients are then rounded from the
    lowest up, and the rest fitted again each time, so that they make up for the rounding.
    """
    angles = (mp.pi * (i + 0.5) / NODES for i in range(NODES))
    xs = [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    ys = [target(x) for x in xs]
    weights = [abs(weight(x)) for x in xs]
    powers = [[x**k for x in xs] for k in range(2 * terms - 1)]

    def errors(values: list[Number]) -> list[Number]:
        fitted = (mp.fdot(values, column) for column in zip(*powers[:terms], strict=True))
        return [w * abs(p - y) for w, p, y in zip(weights, fitted, ys, strict=True)]

    def complete(fixed: list[Number], masses: list[Number]) -> list[Number]:
        moments = [mp.fdot(masses, row) for row in powers]
        loads = [m * y for m, y in zip(masses, ys, strict=True)]
        free = range(len(fixed), terms)
        gram = mp.matrix([[moments[i + j] for j in free] for i in free])
        right = [mp.fdot(loads, powers[i]) - mp.fdot(fixed, moments[i : i + len(fixed)]) for i in free]
        return fixed + list(mp.lu_solve(gram, mp.matrix(right)))

    masses = [w * w for w in weights]
    for _ in range(REWEIGHTINGS):
        misses = errors(complete([], masses))
        worst = max(misses)
        masses = [m * miss / worst for m, miss in zip(masses, misses, strict=True)]
    values: list[Number] = []
    while len(values) < terms:
        values.append(form.round(complete(values, masses)[len(values)]))
    return Row(values, max(errors(values)))


def digits_of_two_over_pi(form: Format) -> Row:
    """2/pi in base 2^precision: a window of five digits for each size of argument."""
    count = (form.max_exponent - form.precision - 1) // form.precision + 5
    base = 2**form.precision
    with mp.workprec(form.precision * (count + 2)):
        return Row([int(2 / mp.pi * base ** (i + 1)) % base for i in range(count)])


Table = tuple[str, str, Row]


def constants(f: Format) -> Iterator[Table]:
    exponent_bits = f.pick(8, 11)
    yield "LN_2", "ln 2.", split(f, mp.ln2, 2)
    yield (
        "LN_2_SHORT",
        "ln 2; any exponent times the first part is exact.",
        split(f, mp.ln2, 2, exponent_bits),
    )
    yield (
        "LOG10_2_SHORT",
        "log10 2; any exponent times the first part is exact.",
        split(f, mp.log10(2), 2, exponent_bits),
    )
    yield "LOG2_E", "log2 e.", split(f, 1 / mp.ln2, 2)
    yield "LOG10_E", "log10 e.", split(f, 1 / mp.ln10, 2)
    yield "TWO_THIRDS", "2/3.", split(f, mp.mpf(2) / 3, 2)
    yield "HALF_PI", "π/2.", split(f, mp.pi / 2, 3)
    yield "QUARTER_PI_SHORT", "π/4; up to four times the first part is exact.", split(f, mp.pi / 4, 2, 2)
    yield "TWO_OVER_PI_DIGITS", "The digits of 2/π in base 2^precision.", digits_of_two_over_pi(f)


def exponentials(f: Format) -> Iterator[Table]:
    edge, half = mp.mpf("0.347"), mp.mpf("0.5")
    yield (
        "EXP",
        "exp r = 1 + r + r² P(r), for |r| ≤ ln 2 / 2.",
        fit(f, f.pick(5, 10), -edge, edge, lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.exp(r)),
    )
    yield (
        "EXP2",
        "2^r = 1 + r P(r), for |r| ≤ 1/2.",
        fit(f, f.pick(6, 11), -half, half, lambda r: (2**r - 1) / r, lambda r: r / 2**r),
    )
    yield (
        "EXPM1",
        "exp r - 1 = r + r²/2 + r³ P(r), for |r| ≤ ln 2 / 2.",
        fit(f, f.pick(5, 10), -edge, edge, lambda r: (mp.expm1(r) - r - r**2 / 2) / r**3, lambda r: r**2),
    )


def odd_tail(function: Curve) -> Curve:
    """P, where function(s) = s + s³ P(s²)."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def logarithms(f: Format) -> Iterator[Table]:
    edge = mp.mpf("0.1716") ** 2
    tail = odd_tail(mp.atanh)
    yield (
        "LOG",
        "2 atanh s = 2s + s³ P(s²), for |s| ≤ 3 - 2√2.",
        fit(f, f.pick(3, 7), 0, edge, lambda z: 2 * tail(z), lambda z: z / 2),
    )
    yield (
        "LOG_LONG",
        "2 atanh s = 2s + 2s³/3 + s⁵ P(s²), for |s| ≤ 3 - 2√2.",
        fit(f, f.pick(3, 7), 0, edge, lambda z: 2 * (tail(z) - mp.mpf(1) / 3) / z, lambda z: z**2 / 2),
    )
    yield (
        "CBRT",
        "(1 + f)^(-2/3) = P(f) to half precision, for √½ ≤ 1 + f ≤ √2.",
        fit(
            f,
            f.pick(6, 12),
            mp.sqrt(0.5) - 1,
            mp.sqrt(2) - 1,
            lambda x: mp.cbrt(1 + x) ** -2,
            lambda x: mp.cbrt(1 + x) ** 2,
        ),
    )


def angles(f: Format) -> Iterator[Table]:
    # The quadrant comes from a rounded 2/π, so the rest of a large angle can pass π/4.
    edge = mp.mpf(f.pick("0.83", "0.786")) ** 2
    quarter = mp.mpf("0.25")
    yield (
        "SIN",
        "sin r = r + r³ P(r²), for |r| up to a little over π/4.",
        fit(f, f.pick(3, 6), 0, edge, odd_tail(mp.sin), lambda z: z / mp.sinc(mp.sqrt(z))),
    )
    yield (
        "COS",
        "cos r = 1 - r²/2 + r⁴ P(r²), for |r| up to a little over π/4.",
        fit(
            f,
            f.pick(3, 6),
            0,
            edge,
            lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
            lambda z: z**2 / mp.cos(mp.sqrt(z)),
        ),
    )
    yield (
        "ASIN",
        "asin s = s + s³ P(s²), for |s| ≤ 1/2.",
        fit(f, f.pick(6, 13), 0, quarter, odd_tail(mp.asin), lambda z: z),
    )
    yield (
        "ATAN",
        "atan t = t + t³ P(t²), for |t| ≤ 1/2.",
        fit(f, f.pick(5, 12), 0, quarter, odd_tail(mp.atan), lambda z: z),
    )


def error_functions(f: Format) -> Iterator[Table]:
    def scaled(x: Number) -> Number:
        return mp.erfc(x) * mp.exp(x * x)

    def tail(t: Number) -> Number:
        x = (2 + 3 * t) / (1 - t)
        return (1 + 2 * x) * scaled(x) - 1.25

    last = mp.mpf(f.pick("10.5", "27.5"))
    yield (
        "ERF_NEAR",
        "erf x = x + x P(x²), for |x| ≤ 7/8.",
        fit(f, f.pick(7, 12), 0, 49 / 64, lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, lambda _: 1),
    )
    yield (
        "ERF_FAR",
        "erf x = 1 - exp(-x² - P(x - 1)), from 7/8 to where it rounds to 1.",
        fit(
            f, f.pick(7, 19), -1 / 8, f.pick(3, 5), lambda u: -mp.log(scaled(1 + u)), lambda u: mp.erfc(1 + u)
        ),
    )
    yield (
        "ERFC",
        "(1 + 2x) exp(x²) erfc x = 5/4 + P((x - 2) / (x + 3)), from 1/2 to where erfc rounds to 0.",
        fit(f, f.pick(10, 22), mp.mpf(-3) / 7, (last - 2) / (last + 3), tail, lambda _: 1),
    )


def tables(form: Format) -> Iterator[Table]:
    for family in (constants, exponentials, logarithms, angles, error_functions):
        yield from family(form)


HEADER = """\
//! Polynomials, lowest power first, and constants split into parts, largest first.
//!
//! Written by `tools/coefficients.py`. Do not edit.

#![expect(clippy::approx_constant, reason = "the first part of a split constant is that constant")]

use crate::table::Table;
"""


def render(single: Table, double: Table) -> str:
    name, meaning, _ = single
    rows = (single[2], double[2])
    lines = ["", f"/// {meaning}"]
    if rows[0].error is not None:
        first, second = (f"2^{math.log2(row.error):.1f}" for row in rows)
        lines.append(f"/// The fit's error is {first} in `f32` and {second} in `f64`.")
    lines += ["#[rustfmt::skip]", f"pub const {name}: Table = Table {{"]
    for form, row in zip(FORMATS, rows, strict=True):
        text = ", ".join(form.literal(value) for value in row.values)
        if len(text) > 90:
            wrapped = textwrap.indent(textwrap.fill(text + ",", 100, break_on_hyphens=False), " " * 8)
            text = f"\n{wrapped}\n    "
        lines.append(f"    {form.field}: &[{text}],")
    return "\n".join([*lines, "};", ""])


def main() -> None:
    pairs = zip(*(tables(form) for form in FORMATS), strict=True)
    text = HEADER + "".join(render(single, double) for single, double in pairs)
    (Path(__file__).parents[1] / "src" / "coefficients.rs").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
