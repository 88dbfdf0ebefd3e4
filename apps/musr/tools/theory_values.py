"""Write src/theory/tests/values.txt: the theory functions, straight from their definitions.

Needs mpmath and NumPy. Closed forms are evaluated with 150 digits, so that a tiny number can stand for a 0
at which a formula has only a limit. Tables follow musrfit's recurrences step by step.
"""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from mpmath import mp  # type: ignore[import-untyped]

mp.dps = 150

Number = Any  # mpmath has no type hints.
Curve = Callable[[Number], Number]

TIMES = [-0.3, 0.0, 0.00041, 0.03171, 0.77132, 3.21713, 9.65432, 21.5]
TINY = mp.mpf("1e-40")
exp, sqrt = mp.exp, mp.sqrt

# A name, marked `*` if corrected, then cases: the arguments, and perhaps `@` and a time shift.
CASES = """
const 0.7
asymmetry -0.2
simplExpo 0.4; 0; -0.05 @0.2
generExpo 0.4 1.3; 0.4 0.5 @0.1; 0 1; 0 0.7; 0 2; 0.3 2; -0.1 1; 0.2 3; -0.1 1.5; 0.3 0; 0.3 -1; 1e-12 1
simpleGss 0.3; 0; -0.5 @-0.4
TFieldCos 30 1.7; -100 0; 10 -0.3 @0.25
statGssKt 0.4; 0; 2 @0.1
statExpKT 0.4; 0; 2 @0.1
combiLGKT 0.2 0.4; 0 0; 0.5 0.1 @0.1
strKT 0.4 1.5; 0.4 2 @0.1; 0.4 0.09; 0 1; 0.7 0.3
spinGlass 0.5 2 0.3; 0 2 0.3; 0.5 2 0; 0.5 2 1; 0.5 0 0.3; -0.4 -1 0.6 @0.1; 0.5 2 1.2; 1e-9 2 0.3
rdAnisoHf 0.8 0.3; 0 0; 2 0.1 @0.1
abragam 0.5 0.7; 0.2 0; 0.2 1e-9; 0.2 0.02; 0.3 0.077; 3 200; 0 1; 0.1 -0.05 @0.1
internFld 0.6 20 1.1 0.3 0.05; 1 0 0 0 0; 0.7 -5 0.4 0.2 0.1 @0.1
internFldGK 0.6 0.8 0.3 0.1 1.2; 0.6 0.009 0.3 0.1 1; 0.6 0 0 0 1; 0.7 0.011 0.2 0.3 2 @0.1
internFldLL 0.6 0.8 0.3 0.1 1.2; 0.6 0.009 0.3 0.1 1; 0.6 0 0 0 1; 0.7 0.011 0.2 0.3 2 @0.1
internFldLL* 0.6 0.8 0.3 0.1 1.2; 0.6 0 0.3 0.1 1
bessel 20 0.4; 0 0; -30 5 @0.1; 0 -1.3
internBsl 0.6 20 1.1 0.3 0.05; 1 0 0 0 0; 0.7 -5 0.4 0.2 0.1 @0.1
skewedGss 20 0.7 0.3 0.8; 20 0.7 0 0; 20 0.7 0 0.5; 5 1 0.4 0.4; 20 0.3 -0.2 5 @0.1; 0 0.2 200 1
staticNKZF 0.5 0.4; 0 0; 0.5 0; 0.8 1 @0.1
staticNKTF 20 0.7 0.5 0.4; 20 0 0 0; 5 1 0.8 1 @0.1
dynamicNKZF 0.5 0.4 0.7; 0.2 0.4 0; 0.2 0.4 5e-7; 0.2 0.4 2e-6; 0.2 0.4 -1; 0 0 0; 0.8 1 3 @0.1
dynamicNKTF 20 0.7 0.5 0.4 0.7; 20 0.7 0.2 0.4 0; 5 1 0.8 1 3 @0.1
muMinusExpTF 10 2.02 0.1 0.3 20 0.7; 1 0.5 0 0 0 0; 3 1.1 0.2 0.1 -9 2 @0.1
polynom 0.5 2; 0.5 1 -0.3 0.02; 0 0 0 0 0 1e-5
statGssKTLF 0.1 0.4; 0.019 0.4; 0 0; 0.5 0; 0.03 3; 0.03 2.2; 1.3 0.3 @0.1; 0.2 -0.1; -1 0.4 @-0.2
statGssKTLF 60 40; 0.9 15; 0.2 0.1; 0.0999900009999 0.3
statGssKTLF* 0.0999900009999 0.3
statExpKTLF 0.1 0.4; 0.019 0.4; 0 0; 0.5 0; 0.03 5; 0.03 2.2; 1.3 0.3 @0.1; 0.2 -0.1; 60 4; 0.9 15
statExpKTLF 0.0999900009999 0.3
statExpKTLF* 0.0999900009999 0.3
dynGssKTLF 0.1 0.4 0.3; 0 0.37 0.2; 0.1 0.4 0; 0 0 0; 1 1e-7 1; 0.11 -0.4 -0.3 @0.1; 13.551 2.1 9; 0.03 3.1 1
dynGssKTLF 0.3 0.4 2.1; 0 0.4 30; 0.3 0.4 2.1 @0.1; 0.21 0.05 0.1 @-0.2; 0.51 20.1 50
dynGssKTLF* 0.3 0.4 2.1 @0.1
dynExpKTLF 0.1 0.4 0.3; 0 0.37 0.2; 0.1 0.4 0; 0 0 0; 0.11 -0.4 -0.3 @0.1; 5.001 2.1 9; 0.03 5.001 1
dynExpKTLF 0.3 0.4 2.1; 0 0.4 30; 2 0.4 0.1 @0.1; 2 0.4 0; 0.3 0 1; 0.0001 0.4 2.1
"""


def kubo_toyabe(x: Number, y: Number) -> Number:
    return (1 + 2 * (1 - x) * exp(-y)) / 3


def angle(t: Number, phase: Number, nu: Number) -> Number:
    return mp.radians(phase) + 2 * mp.pi * nu * t


def power(x: Number, beta: Number) -> Number:
    """Where there is no finite real power, what decays with it has decayed."""
    return 1 / TINY if (x < 0 and beta != int(beta)) or (x == 0 and beta < 0) else x**beta


def theta(t: Number, hop: Number) -> Number:
    hop = hop or TINY
    return (exp(-hop * t) - 1 + hop * t) / hop**2


def spin_glass(t: Number, rate: Number, hop: Number, q: Number) -> Number:
    if rate * t == 0:
        return 1
    r, u = abs(4 * rate**2 * (1 - q) * t / (hop or TINY)), q * (rate * t) ** 2
    return exp(-sqrt(r)) / 3 + 2 * (1 - u / sqrt(r + u)) * exp(-sqrt(r + u)) / 3


def internal(wave: Curve) -> Callable[..., Number]:
    return lambda t, f, phase, nu, across, along: (
        f * wave(angle(t, phase, nu)) * exp(-across * t) + (1 - f) * exp(-along * t)
    )


def internal_gauss(t: Number, f: Number, nu: Number, sigma: Number, rate: Number, beta: Number) -> Number:
    w = 2 * mp.pi * nu
    bracket = 1 - (sigma * t) ** 2 if nu < 0.01 else mp.cos(w * t) - sigma**2 * t / w * mp.sin(w * t)
    return f * bracket * exp(-((sigma * t) ** 2) / 2) + (1 - f) * exp(-power(rate * t, beta))


def internal_lorentz(corrected: bool) -> Callable[..., Number]:
    def value(t: Number, f: Number, nu: Number, a: Number, rate: Number, beta: Number) -> Number:
        w, weight = 2 * mp.pi * nu, a if corrected else rate
        bracket = 1 - a * t if nu < 0.01 else mp.cos(w * t) - weight / w * mp.sin(w * t)
        return f * bracket * exp(-a * t) + (1 - f) * exp(-power(rate * t, beta))

    return value


def skewed(t: Number, phase: Number, nu: Number, below: Number, above: Number) -> Number:
    widths = [abs(below) or TINY, abs(above) or TINY]
    z = [width * t / sqrt(2) for width in widths]
    g = [width / sum(widths) * exp(-(x**2)) for width, x in zip(widths, z, strict=True)]
    odd = 0 if max(z) > 26.7776 else g[0] * mp.erfi(z[0]) - g[1] * mp.erfi(z[1])
    return mp.cos(angle(t, phase, nu)) * sum(g) + mp.sin(angle(t, phase, nu)) * odd


def static_nk(t: Number, delta: Number, r: Number, zero_field: bool = True) -> Number:
    d = 1 + (r * delta * t) ** 2
    x = (delta * t) ** 2 / d
    return (1 + 2 * d**-1.5 * (1 - x) * exp(-x / 2)) / 3 if zero_field else exp(-x / 2) / sqrt(d)


def dynamic_nk(t: Number, delta: Number, r: Number, hop: Number, axes: int = 2) -> Number:
    phase = axes * delta**2 * (t**2 / 2 if hop < 1e-6 else theta(t, hop))
    d = 1 + 2 * r**2 * phase
    return exp(-phase / d) / sqrt(d)


CLOSED: dict[str, Callable[..., Number]] = {
    "const": lambda t, a: a,
    "asymmetry": lambda t, a: a,
    "simplExpo": lambda t, rate: exp(-rate * t),
    "generExpo": lambda t, rate, beta: exp(-power(rate * t, beta)),
    "simpleGss": lambda t, sigma: exp(-((sigma * t) ** 2) / 2),
    "TFieldCos": lambda t, phase, nu: mp.cos(angle(t, phase, nu)),
    "statGssKt": lambda t, sigma: kubo_toyabe((sigma * t) ** 2, (sigma * t) ** 2 / 2),
    "statExpKT": lambda t, a: kubo_toyabe(a * t, a * t),
    "combiLGKT": lambda t, a, sigma: kubo_toyabe(a * t + (sigma * t) ** 2, a * t + (sigma * t) ** 2 / 2),
    "strKT": lambda t, sigma, beta: (
        1 / 3 if beta < 0.1 else kubo_toyabe(power(sigma * t, beta), power(sigma * t, beta) / beta)
    ),
    "spinGlass": spin_glass,
    "rdAnisoHf": lambda t, nu, rate: (
        (1 - nu * t / 2) * exp(-nu * t / 2) / 6 + (1 - nu * t / 4) * exp(-(nu + 2.44949 * rate) * t / 4) / 3
    ),
    "abragam": lambda t, sigma, hop: exp(-(sigma**2) * theta(t, hop)),
    "internFld": internal(mp.cos),
    "internFldGK": internal_gauss,
    "internFldLL": internal_lorentz(False),
    "internFldLL*": internal_lorentz(True),
    "bessel": lambda t, phase, nu: mp.j0(angle(t, phase, nu)),
    "internBsl": internal(mp.j0),
    "skewedGss": skewed,
    "staticNKZF": static_nk,
    "staticNKTF": lambda t, phase, nu, delta, r: static_nk(t, delta, r, False) * mp.cos(angle(t, phase, nu)),
    "dynamicNKZF": dynamic_nk,
    "dynamicNKTF": lambda t, phase, nu, delta, r, hop: (
        dynamic_nk(t, delta, r, hop, 1) * mp.cos(angle(t, phase, nu))
    ),
    "muMinusExpTF": lambda t, n0, tau, a, rate, phase, nu: (
        n0 * exp(-t / tau) * (1 + a * exp(-rate * t) * mp.cos(angle(t, phase, nu)))
    ),
    "polynom": lambda t, shift, *p: sum(c * (t - shift) ** k for k, c in enumerate(p)),
}


def spherical(x: Number) -> tuple[Number, Number]:
    return (1, 0) if abs(x) < 0.001 else (mp.sin(x) / x, (mp.sin(x) - x * mp.cos(x)) / x**2)


def integral(gauss: bool, nu: float, w: float, corrected: bool) -> Curve:
    omega, step = math.tau * nu, 0.001
    if w <= omega:
        step = min(step, 1 / (20 * nu))
    elif w > 10:
        step = min(step, 1 / (3000 * w))
    elif w / omega > 10:
        step = 0.00005

    def amplitude(s: float) -> float:
        if gauss:
            return 2 * w**4 / omega**3 * math.exp(-((w * s) ** 2) / 2)
        return w * (1 + (w / omega) ** 2) * math.exp(-w * s) / (omega * s)

    def integrand(s: float) -> float:
        s = s or 1e-100
        return amplitude(s) * math.sin(omega * s)

    table, clock = [0.0], 0.0
    while clock <= 20:
        clock += step
        s = len(table) * step
        table.append(table[-1] + step * (integrand(s - step) + integrand(s)) / 2)
        change = step * amplitude(s) if corrected else abs(table[-1]) - abs(table[-2])
        if abs(change) <= 1e-10 and len(table) > (2 if gauss else 3):
            break
    grid, values = np.arange(len(table)) * step, np.array(table)
    return lambda t: float(np.interp(float(t), grid, values))


def static_lf(gauss: bool, nu: float, w: float, corrected: bool) -> Curve:
    if nu < 0.02 or w / nu > (79.5775 if gauss else 159.1549):
        return lambda t: CLOSED["statGssKt" if gauss else "statExpKT"](t, w)
    omega, table = 2 * mp.pi * nu, integral(gauss, nu, w, corrected)
    ratio = w / omega

    def value(t: Number) -> Number:
        if gauss:
            return 1 - 2 * ratio**2 * (1 - exp(-((w * t) ** 2) / 2) * mp.cos(omega * t)) + table(t)
        j0, j1 = spherical(omega * t)
        return 1 - ratio * j1 * exp(-w * t) - ratio**2 * (j0 * exp(-w * t) - 1) - table(t)

    return value


def keren(t: Number, omega: Number, sigma: Number, hop: Number) -> Number:
    s, decay = omega**2 + hop**2, exp(-hop * t)
    waves = (omega**2 - hop**2) * (1 - decay * mp.cos(omega * t)) - 2 * hop * omega * decay * mp.sin(
        omega * t
    )
    return exp(-2 * sigma**2 / s**2 * (s * hop * t + waves))


def fast_lorentz(t: Number, w: Number, a: Number, g: Number) -> Number:
    d = w**4 + 2.44056 * w**3 * g + 2.92063 * w**2 * g**2 + 1.69581 * w * g**3 + 0.667277 * g**4 or 1
    b1 = (1.15331 * w**3 + 1.64826 * w**2 * g - 0.71763 * w * g**2) / d
    b2 = (3 * w**3 + 0.386683 * w**2 * g - 5.01876 * w * g**2 + 2.41854 * g**3) / d
    (j0, j1), decay = spherical(w * t), exp(-g * t)
    return exp(-4 * a / 3 * (b1 * (1 - j0 * decay) + b2 * j1 * decay + (1 - b2 * w / 3 - b1 * g) * t))


def strong_collisions(static: Curve, n: int, hop: float) -> Curve:
    grid, h = np.arange(n) * (20 / n), 20 * hop / n
    with mp.workdps(25):
        g = np.array([float(static(mp.mpf(t))) for t in grid]) * np.exp(-hop * grid)
    p = g.copy()
    for i in range(1, n):
        p[i] = (g[i] + h * g[i] * p[0] / 2 + h * g[i - 1 : 0 : -1] @ p[1:i]) / (1 - h * g[0] / 2)
    return lambda t: np.interp(float(t), grid, p)


def longitudinal(name: str, arguments: list[float], shift: float) -> Curve:
    """The function of the shifted time."""
    gauss, corrected, nu = "Gss" in name, name.endswith("*"), arguments[0]
    if name.startswith("stat"):
        static = static_lf(gauss, nu, arguments[1], corrected)
        return lambda t: 1 if t < 0 else static(t)
    omega, w, hop = 2 * mp.pi * nu, abs(arguments[1]), abs(arguments[2])
    if gauss and w < 1e-6:
        return lambda t: 1
    if gauss and hop / w > 5:
        return lambda t: 0 if t < 0 else keren(t if corrected else t + shift, omega, w, hop)
    if not gauss and (hop > 5 * w or omega >= 30 * w):
        return lambda t: 1 if t < 0 else fast_lorentz(t, omega, w, hop)
    n = max(int(320 * nu), 300, int(500 / ((math.sqrt(3) if gauss else 2) / w)) if w > 0.1 else 0)
    table = strong_collisions(static_lf(gauss, nu, w, corrected), n, hop)
    return lambda t: int(not gauss) if t < 0 else table(t)


def values(name: str, arguments: list[float], shift: float) -> list[Number]:
    if "KTLF" in name:
        curve = longitudinal(name, arguments, shift)
        return [curve(mp.mpf(t) - shift) for t in TIMES]
    exact = [mp.mpf(argument) for argument in arguments]
    return [1 if "NK" in name and t < 0 else CLOSED[name](mp.mpf(t) - shift, *exact) for t in TIMES]


def special(name: str, places: list[float], function: Curve, slope: Curve) -> Iterator[str]:
    for x in places:
        yield f"{name} {x!r} : {float(function(mp.mpf(x)))!r} {float(slope(mp.mpf(x)))!r}"


def damped_erfi(z: Number) -> Number:
    return exp(-(z**2)) * mp.erfi(z)


def lines() -> Iterator[str]:
    yield "# Written by tools/theory_values.py. A function, its shift and its arguments: its values."
    yield "times : " + " ".join(map(repr, TIMES))
    for line in CASES.strip().splitlines():
        name, cases = line.split(maxsplit=1)
        for case in cases.split(";"):
            words, _, shift = case.strip().partition(" @")
            found = values(name, [float(word) for word in words.split()], float(shift or 0))
            yield f"{name} {shift or 0} {words} : " + " ".join(f"{float(value):.15g}" for value in found)

    yield "# A special function and its argument: its value and its slope."
    places = [0, 1e-9, -0.4, 1.1, 2.4, 3.3, -4.9, 6.2, 7.3, 7.9999, 8, -8.6, 10, 13, 19, 26.7, -60, 1e3, 1e7]
    yield from special("J0", places, mp.j0, lambda x: -mp.j1(x))
    yield from special("erfi", places, damped_erfi, lambda z: 2 / sqrt(mp.pi) - 2 * z * damped_erfi(z))


if __name__ == "__main__":
    (Path(__file__).parents[1] / "src/theory/tests/values.txt").write_text("\n".join(lines()) + "\n")
