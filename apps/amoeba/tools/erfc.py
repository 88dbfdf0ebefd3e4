"""Print the coefficients of `erfc_over_gaussian` in src/terms/radial.rs. Needs mpmath.

With t = 1 / (1 + 3x/8), erfc(x) is exp(-x²) t P(t). Lawson's reweighting levels the absolute error on [0, 6].
"""

from mpmath import mp  # type: ignore[import-untyped]

mp.dps = 70
NODES, REWEIGHTINGS, SLOPE, END = 200, 25, mp.mpf(3) / 8, 6


def fit(count: int) -> tuple[float, list[float]]:
    least = 1 / (1 + SLOPE * END)
    ts = [least + (1 - least) * (1 - mp.cos(mp.pi * k / (NODES - 1))) / 2 for k in range(NODES)]
    xs = [(1 / t - 1) / SLOPE for t in ts]
    rows = mp.matrix(
        [[mp.exp(-x * x) * t ** (k + 1) for k in range(count)] for t, x in zip(ts, xs, strict=True)]
    )
    wanted, weights = mp.matrix([mp.erfc(x) for x in xs]), [mp.mpf(1)] * NODES
    for _ in range(REWEIGHTINGS):
        weighted = rows.T * mp.diag(weights)
        coefficients = mp.lu_solve(weighted * rows, weighted * wanted)
        errors = [abs(error) for error in rows * coefficients - wanted]
        products = [weight * error for weight, error in zip(weights, errors, strict=True)]
        weights = [product / sum(products) + 1e-12 for product in products]
    return float(max(errors)), [float(coefficient) for coefficient in coefficients]


if __name__ == "__main__":
    for terms in 6, 12:
        print(*fit(terms))
