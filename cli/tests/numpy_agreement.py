"""Checks the types, shapes and values of `isofold eval` against NumPy's own.

Usage: python numpy_agreement.py PATH_TO_ISOFOLD
"""

import itertools
import math
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

TYPES = ["bool", "float32", "float64", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))]
NUMBERS = ["3", "-2", "200", "2.5", "True", "2**40"]

# `x` and `y` stand for arrays of every type. These must have NumPy's bits.
PAIRS = """
    x + y; x - y; x * y; x / y; x // y; x % y; x < y; x >= y; x == y; x & y; x ^ y; x << y; x >> y;
    fmod(x, y); where(b, x, y); logical_or(x, y); copysign(x, y)
"""
EXACT = """
    x[None][0, :, i]; x[None][i * 0, ..., i, 2]; x[(1, 2)]; x.reshape(x.shape + (1,));
    isclose(x, 7); full_like(x, 1);
    -x; abs(x); sign(x); ~x; square(x); sqrt(x); floor(x); ceil(x); rint(x); round(x, 1); isnan(x);
    isinf(x); isfinite(x); nan_to_num(x); float32(x); float64(x); bitwise_count(x); clip(x, 1, 100);
    diff(x); diff(x, 2, 0); x.T; x[::-2, 3:]; x[-1, ..., None]; x[:, i]; x[i, i]; x[2, i]; take(x, i);
    take(x, i * 99, mode='wrap'); x.T.reshape(-1, 4)[1::3]; flip(x, 1); swapaxes(x[None], 0, 2);
    broadcast_to(x[0], (2, x.shape[1])); argmax(x); argmin(x, axis=0); nanargmin(x, axis=1); any(x, 0);
    all(x, axis=1, keepdims=True); count_nonzero(x, 1); searchsorted([-1, 0, 0, 7], x);
    histogram(x, [-3, 0, 1, 100])[0]; histogram(x, 7, (-3, 4))[0]
"""
# Zeros may differ in sign, and sums in their last bits. `z` is finite and of moderate size.
CLOSE = """
    histogram(z, 5, (-2, 9), True)[0];
    minimum(x, x.T); fmax(x, x.T); max(x, 0); nanmin(x, 1); (x * 1)**2; z**3; z**-2.0; abs(z)**0.5;
    abs(z)**1.7; z**abs(z % 3); sum(z); sum(z, 1, keepdims=True); sum(z, dtype=float32);
    sum(z, where=b, initial=3); prod(z[:3], 0); mean(z, 0); var(z); std(z, 1, ddof=1); var(z, 0, where=b);
    nansum(w, 0); nanprod(w[:3], 0); nanmean(w, 1); nanstd(w, 0, ddof=1); nanmax(w); ptp(z, 0);
    dot(z, z[0]); z @ z.T; z[0] @ z; z.reshape(2, -1, 20) @ z; dot(z[:2], z.reshape(2, 20, -1));
    linalg.norm(z); linalg.norm(z, 1, 0); linalg.norm(z[0], inf); linalg.norm(z[0], 3);
    histogram(z, 13)[0]; histogram(z, 13)[1]; bincount(abs(z[0]), minlength=3); exp(z); log(z); log1p(z);
    sin(z); tan(z); arctan2(z, z.T); hypot(z, 2); tanh(z); arcsinh(z); cbrt(z); deg2rad(z)
"""
MADE = """
    arange(7); arange(9, -3, -4); arange(0.1, 2, 0.3); arange(5, dtype=float32); linspace(0.1, 7, 33);
    linspace(0, 1, 7, False); linspace(2, 3, 1); ones((2, 3), int8); zeros(0); full((2, 2), 1.5);
    full(3, 7, uint8)
"""


def split(table):
    return [text.strip() for text in table.split(";")]


def arrays():
    rng = np.random.default_rng(1)
    named = {"b": rng.random((20, 20)) < 0.6, "i": np.array([3, -1, 0, 19, 3])}
    for name in TYPES:
        dtype = np.dtype(name)
        moderate = (rng.normal(size=(20, 20)) * 3).astype(dtype if dtype.kind == "f" else np.int64)
        moderate = (abs(moderate) if dtype.kind == "u" else moderate).astype(dtype)
        if dtype.kind == "f":
            info = np.finfo(dtype)
            edges = [
                0,
                -0.0,
                0.5,
                -2.5,
                0.1,
                7,
                np.inf,
                -np.inf,
                np.nan,
                info.max,
                info.smallest_subnormal,
                1e18,
            ]
        else:
            edges = [0, 1] if dtype.kind == "b" else [0, 1, 7, 64, np.iinfo(dtype).min, np.iinfo(dtype).max]
        for side in "xy":
            named[f"{side}_{name}"] = np.where(
                named["b"], moderate, rng.choice(np.array(edges, dtype), (20, 20))
            )
            moderate = moderate.T
        named[f"z_{name}"] = moderate
        named[f"w_{name}"] = (
            np.where(named["b"], moderate, np.nan).astype(dtype) if dtype.kind == "f" else moderate
        )
    return named


def cases():
    """Groups of expressions that run together, with the line that names their arrays."""
    for first, second in itertools.product(TYPES, TYPES):
        yield f"x = x_{first}; y = y_{second}", split(PAIRS), True
    for name, number in itertools.product(TYPES, NUMBERS):
        operators = [text for text in split(PAIRS) if "where" not in text]
        yield f"x = x_{name}; y = {number}", operators, True
        yield f"y = x_{name}; x = {number}", operators, True
    for name in TYPES:
        names = f"x = x_{name}; z = z_{name}; w = w_{name}"
        yield names, split(EXACT), True
        yield names, split(CLOSE), False
    yield "x = 0", split(MADE), True


def difference(got, want, exact):
    if want.dtype == np.float16:
        return None if got.dtype == np.float32 else f"{got.dtype}, not float32"
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"{got.dtype} {got.shape}, not {want.dtype} {want.shape}"
    if want.dtype.kind != "f":
        same = got == want
    elif exact:
        same = (got == want) & (np.signbit(got) == np.signbit(want)) | np.isnan(got) & np.isnan(want)
    else:
        slack = 40 * np.finfo(want.dtype).eps
        same = np.isclose(got, want, rtol=slack, atol=20 * slack, equal_nan=True)
    return (
        None
        if np.all(same)
        else f"{got[~same][:3]}, not {want[~same][:3]} at {np.argwhere(~same)[:3].tolist()}"
    )


def main(isofold, folder):
    warnings.simplefilter("ignore")
    named, wrong, count = arrays(), [], 0
    np.savez(folder / "in.npz", **named)
    for names, texts, exact in cases():
        scope = {**vars(np), **named, "inf": math.inf}
        exec(names, scope)
        wanted = {}
        for text in texts:
            try:
                wanted[text] = np.asarray(eval(text, scope))
            except (TypeError, OverflowError, ValueError):
                continue  # NumPy has no value for these types.
        command = [
            isofold,
            "eval",
            f"{names}; {', '.join(wanted)}",
            folder / "in.npz",
            "--out",
            folder / "out.npz",
        ]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode:
            wrong.append(f"{names}: {run.stderr}")
            continue
        with np.load(folder / "out.npz") as results:
            for got, (text, want) in zip(results.values(), wanted.items(), strict=True):
                count += 1
                if found := difference(got, want, exact):
                    wrong.append(f"{names}; {text}: {found}")
    print(*wrong, f"{count} results compared, {len(wrong)} differ", sep="\n")
    return int(bool(wrong) or count < 3000)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(sys.argv[1], Path(scratch)))
