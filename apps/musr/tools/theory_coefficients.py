"""Write src/theory/coefficients.rs: the polynomials of the Bessel function J0 and of Dawson's integral.

Needs mpmath. Each polynomial passes through its function at the Chebyshev nodes of [-1, 1].
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from mpmath import mp  # type: ignore[import-untyped]

mp.dps = 60

Number = Any  # mpmath has no type hints.

BESSEL_EDGE = 8
DAWSON_SCALE = 24


def bessel_near(u: Number) -> Number:
    return mp.besselj(0, BESSEL_EDGE * mp.sqrt((u + 1) / 2))


def far_point(u: Number) -> Number:
    return BESSEL_EDGE / mp.sqrt((u + 1) / 2)


def bessel_amplitude(u: Number) -> Number:
    """(P + iQ) / sqrt(pi), where P and Q are Hankel's slowly changing factors."""
    x = far_point(u)
    return mp.hankel1(0, x) * mp.expj(mp.pi / 4 - x) * mp.sqrt(x / 2)


def dawson(u: Number) -> Number:
    square = DAWSON_SCALE * (1 + u) / (1 - u)
    z = mp.sqrt(square)
    return mp.exp(-square) * mp.erfi(z) * (square + DAWSON_SCALE) / z


def polynomial(name: str, meaning: str, terms: int, target: Callable[[Number], Number]) -> str:
    nodes = [mp.cos(mp.pi * (i + 0.5) / terms) for i in range(terms)]
    powers = mp.matrix([[node**k for k in range(terms)] for node in nodes])
    values = mp.lu_solve(powers, mp.matrix([target(node) for node in nodes]))
    rows = "".join(f"    {float(value)!r},\n" for value in values)
    return f"\n/// {meaning}\npub const {name}: [f64; {terms}] = [\n{rows}];\n"


def main() -> None:
    text = f"""\
//! Polynomials in `u` on [-1, 1], from the lowest power up. Written by `tools/theory_coefficients.py`.

/// Where the two forms of J0 meet.
pub const BESSEL_EDGE: f64 = {BESSEL_EDGE}.0;

/// The `z²` that [`DAWSON`] maps to the middle of its range.
pub const DAWSON_SCALE: f64 = {DAWSON_SCALE}.0;
"""
    text += polynomial("BESSEL_NEAR", "`J0(x)`, with `u = 2 (x / edge)² - 1`.", 16, bessel_near)
    text += polynomial(
        "BESSEL_P",
        "Hankel's `P(x) / √π`, with `u = 2 (edge / x)² - 1`.",
        10,
        lambda u: bessel_amplitude(u).real,
    )
    text += polynomial(
        "BESSEL_Q",
        "Hankel's `x Q(x) / √π`, with the same `u`.",
        10,
        lambda u: bessel_amplitude(u).imag * far_point(u),
    )
    text += polynomial(
        "DAWSON", "`exp(-z²) erfi(z) (z² + scale) / z`, with `u = (z² - scale) / (z² + scale)`.", 37, dawson
    )
    (Path(__file__).parents[1] / "src/theory/coefficients.rs").write_text(text)


if __name__ == "__main__":
    main()
