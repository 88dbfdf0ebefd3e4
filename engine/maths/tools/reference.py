"""Print true values of the maths functions at seeded f64 arguments, for the accuracy tests.

Needs mpmath. A line holds a name, two arguments, the nearest f64 to the true value, and how many ulps
the true value lies above that.
"""

import argparse
import math
import random
from collections.abc import Callable
from typing import Any

from mpmath import mp  # type: ignore[import-untyped]

mp.prec = 100

Number = Any  # mpmath has no type hints.
Draw = Callable[[], float]
DrawPair = Callable[[], tuple[float, float]]

rng = random.Random()


def between(low: float, high: float) -> Draw:
    return lambda: rng.uniform(low, high)


def binades(low: int = -1074, high: int = 1023) -> Draw:
    return lambda: math.ldexp(1 + rng.random(), rng.randint(low, high))


def signed(draw: Draw) -> Draw:
    return lambda: rng.choice((-1, 1)) * draw()


def beside(centre: float, *sides: int) -> Draw:
    return lambda: centre + rng.choice(sides) * binades(-52, -2)()


def near_quarter_turn() -> float:
    return float(rng.getrandbits(rng.randint(1, 50)) * mp.pi / 2)


def closest_to_quarter_turn(exponent: int) -> float:
    """The n 2^exponent, with n below 2^53, that is closest to a multiple of π/2, by continued fractions."""
    with mp.workprec(1400):
        rest = mp.frac(mp.ldexp(2 / mp.pi, exponent))
        previous, current = 0, 1
        while True:
            rest = 1 / rest
            following = int(rest) * current + previous
            if following >= 2**53:
                return math.ldexp(current, exponent)
            previous, current, rest = current, following, mp.frac(rest)


def power_reaching(base: Draw, logarithm: Draw) -> DrawPair:
    def draw() -> tuple[float, float]:
        x = base()
        return x, logarithm() / float(mp.log(x))

    return draw


def both(first: Draw, second: Draw) -> DrawPair:
    return lambda: (first(), second())


def alike() -> tuple[float, float]:
    exponent = rng.randint(-1074, 1022)
    return math.ldexp(rng.uniform(-2, 2), exponent), math.ldexp(rng.uniform(-2, 2), exponent)


SMALL = [signed(binades(-60, -1)), signed(binades(-1074, -1))]
ANY = [signed(binades()), signed(binades(-30, 60)), between(-1, 1), between(-4, 4)]
POSITIVE = [binades(), between(0.5, 2), between(0, 10), beside(1, -1, 1)]
ANGLES = [*ANY, between(-100, 100), near_quarter_turn]
UNIT = [*SMALL, between(-1, 1), between(0.4, 0.8), signed(beside(1, -1))]
GROWING = [*SMALL, between(-1, 1), between(-3, 3), between(-40, 40)]
POINTS = [both(ANY[0], ANY[0]), both(ANY[3], ANY[3]), both(ANY[1], ANY[1]), alike]

UNARY: dict[str, tuple[Callable[[Number], Number], list[Draw]]] = {
    "cbrt": (lambda x: mp.sign(x) * mp.cbrt(abs(x)), ANY),
    "exp": (mp.exp, [*GROWING, between(-746, 710), between(-746, -705)]),
    "exp2": (lambda x: 2**x, [*GROWING, between(-1076, 1024), between(-1076, -1020)]),
    "expm1": (mp.expm1, [*GROWING, between(-746, 710), between(705, 710)]),
    "log": (mp.log, POSITIVE),
    "log2": (lambda x: mp.log(x, 2), POSITIVE),
    "log10": (mp.log10, POSITIVE),
    "log1p": (mp.log1p, [*UNIT, binades(), between(0, 10)]),
    "sin": (mp.sin, ANGLES),
    "cos": (mp.cos, ANGLES),
    "tan": (mp.tan, ANGLES),
    "arcsin": (mp.asin, UNIT),
    "arccos": (mp.acos, UNIT),
    "arctan": (mp.atan, ANY),
    "sinh": (mp.sinh, [*GROWING, between(-711, 711), between(700, 711)]),
    "cosh": (mp.cosh, [*GROWING, between(-711, 711), between(700, 711)]),
    "tanh": (mp.tanh, GROWING),
    "arcsinh": (mp.asinh, ANY),
    "arccosh": (mp.acosh, [binades(0), binades(0, 60), between(1, 2), beside(1, 1)]),
    "arctanh": (mp.atanh, UNIT),
    "erf": (mp.erf, [*SMALL, between(-1, 1), between(0.7, 1.3), between(-6.5, 6.5)]),
    "erfc": (mp.erfc, [SMALL[0], between(0, 1), between(-6, 6), between(0, 28), between(26, 27.4)]),
}
BINARY: dict[str, tuple[Callable[[Number, Number], Number], list[DrawPair]]] = {
    "power": (
        mp.power,
        [
            both(between(0, 10), between(-10, 10)),
            both(between(-10, 0), lambda: float(rng.randint(-99, 99))),
            power_reaching(binades(), between(-746, 710)),
            power_reaching(beside(1, -1, 1), between(-746, 710)),
            power_reaching(between(0.69, 0.73), signed(between(680, 710))),
            power_reaching(between(1.38, 1.44), signed(between(680, 710))),
        ],
    ),
    "arctan2": (mp.atan2, POINTS),
    "hypot": (mp.hypot, POINTS),
}


def report(name: str, a: float, b: float, true: Number) -> None:
    ulp = math.ulp(float(true))
    if math.isfinite(ulp):
        nearest = float(mp.nint(true / ulp)) * ulp
        print(name, a, b, nearest, f"{float((true - nearest) / ulp):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, help="arguments for each function")
    count = parser.parse_args().count
    for name, (unary, draws) in UNARY.items():
        rng.seed(name)
        for index in range(count):
            a = draws[index % len(draws)]()
            report(name, a, 0, unary(mp.mpf(a)))
    for name, (binary, pair_draws) in BINARY.items():
        rng.seed(name)
        for index in range(count):
            a, b = pair_draws[index % len(pair_draws)]()
            if a != 0:  # mpmath has no -0.
                report(name, a, b, binary(mp.mpf(a), mp.mpf(b)))
    # At 2^797 is the closest of all; 2^-13 is the last scale before the reduction changes method.
    spread = range(-52, 972, max(1, 4000 // count))
    for exponent in sorted({*spread, -13, -12, 797}):
        a = closest_to_quarter_turn(exponent)
        for name in ("sin", "cos", "tan"):
            report(name, a, 0, UNARY[name][0](mp.mpf(a)))


if __name__ == "__main__":
    main()
