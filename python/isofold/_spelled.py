"""NumPy's and SciPy's functions that the expression language has no name for, spelled with those that it has.

Where a function is smooth, so is each branch here, since derivatives are taken of the spelling.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from isofold._traced import Traced, call, members


def floats(x: Any) -> Traced:
    """The values, in the float that NumPy's maths functions would give."""
    return call("fma", x, 1, 0)


def outer(function: Callable[..., Any], a: Any, b: Any) -> Any:
    a, b = call("array", a), call("array", b)
    return function(a[(..., *[None] * b.ndim)], b)


def check_bins(bins: Any) -> None:
    if isinstance(bins, str):
        raise ValueError(
            f"histogram has no rule such as {bins!r} for its bins; give their number or their edges, "
            f"which np.histogram_bin_edges(a, {bins!r}) finds outside a kernel"
        )


def _average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Traced:
    if weights is None:
        return call("mean", a, axis, keepdims=keepdims)
    a, weights = call("array", a) * 1.0, call("array", weights)
    if weights.ndim != a.ndim:
        if weights.ndim != 1 or axis is None or isinstance(axis, tuple):
            raise TypeError(
                "the weights of average need the array's axes, or one axis and an `axis` to lie along"
            )
        weights = weights[(..., *[None] * (a.ndim - 1 - normalize_axis_index(axis, a.ndim)))]
    total = call("sum", weights * call("ones_like", a), axis, keepdims=keepdims)
    return call("sum", a * weights, axis, keepdims=keepdims) / total


def _expit(x: Traced) -> Traced:
    x = floats(x)
    small = call("exp", call("where", x < 0, x, -x))
    return call("where", x < 0, small, 1) / (1 + small)


def _heaviside(x: Any, middle: Any) -> Traced:
    return call("where", call("equal", x, 0), middle, floats(call("maximum", call("sign", x), 0)))


def _histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Traced, ...]:
    check_bins(bins)
    return members(call("histogram", a, bins, range=range, density=density, weights=weights), 2)


def _logaddexp(x: Any, y: Any) -> Traced:
    rises = call("less", x, y)
    low, high = floats(call("where", rises, x, y)), floats(call("where", rises, y, x))
    return call(
        "where", (low == high) & call("isinf", low), low, high + call("log1p", call("exp", low - high))
    )


def _moveaxis(a: Traced, source: int, destination: int) -> Traced:
    order = list(range(a.ndim))
    order.insert(normalize_axis_index(destination, a.ndim), order.pop(normalize_axis_index(source, a.ndim)))
    return a.transpose(tuple(order))


def _polyval(p: Any, x: Any) -> Any:
    is_traced = isinstance(p, Traced) or any(isinstance(coefficient, Traced) for coefficient in p)
    terms = p if is_traced else np.asarray(p)
    return functools.reduce(lambda total, term: total * x + term, terms, call("zeros_like", x))


def _roll(a: Traced, shift: Any, axis: Any = None) -> Traced:
    if axis is None:
        return _roll(a.ravel(), shift, 0).reshape(call("shape", a))
    shifts, axes = (x if isinstance(x, tuple | list | np.ndarray) else [x] for x in (shift, axis))
    count = max(len(shifts), len(axes))
    for by, along in zip(*(list(x) * count if len(x) == 1 else x for x in (shifts, axes)), strict=True):
        places = call("arange", call("shape", a)[along]) - call("reshape", by, ())
        a = call("take", a, places, along, mode="wrap")
    return a


def _select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = call("where", condition, choice, default)
    return default


def _sinc(x: Traced) -> Traced:
    angle = np.pi * x
    square = angle * angle
    series = 1 - square / 6 * (1 - square / 20 * (1 - square / 42 * (1 - square / 72)))
    return call("where", abs(angle) < 0.1, series, call("sin", angle) / angle)


def _size(a: Traced, axis: int | None = None) -> int:
    return a.size if axis is None else a.shape[axis]


def _trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Traced:
    y = call("swapaxes", y, axis, -1)
    if x is not None:
        x = call("array", x)
        dx = call("diff", x if x.ndim == 1 else call("swapaxes", x, axis, -1))
    return call("sum", call("swapaxes", dx * (y[..., 1:] + y[..., :-1]) / 2.0, axis, -1), axis)


def _xlogy(x: Any, y: Any) -> Traced:
    vanishes = call("equal", x, 0) & (call("less_equal", y, 0) | call("isinf", y))
    return call("where", vanishes, 0, x * call("log", y))


SPELLED: dict[str, Callable[..., Any]] = {
    "allclose": lambda *values, **named: call("all", call("isclose", *values, **named)),
    "average": _average,
    "conjugate": lambda x: +x,
    "divmod": lambda x, y: (call("floor_divide", x, y), call("remainder", x, y)),
    "expit": _expit,
    "fliplr": lambda m: m[:, ::-1],
    "flipud": lambda m: m[::-1],
    "heaviside": _heaviside,
    "histogram": _histogram,
    "logaddexp": _logaddexp,
    "moveaxis": _moveaxis,
    "ndim": lambda a: a.ndim,
    "outer": lambda a, b: outer(operator.mul, call("ravel", a), call("ravel", b)),
    "polyval": _polyval,
    "real": lambda val: val,
    "roll": _roll,
    "select": _select,
    "shape": lambda a: a.shape,
    "sinc": _sinc,
    "size": _size,
    "trapezoid": _trapezoid,
    "vdot": lambda a, b: call("dot", call("ravel", a), call("ravel", b)),
    "xlogy": _xlogy,
}
