"""A call of NumPy's on traced values goes in; the same in the expression language comes out."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from isofold._control import reduce
from isofold._native import function_names
from isofold._traced import Traced, call, members

_LANGUAGE = frozenset(function_names())

# The parameters after the first, where NumPy's order or names are not the language's.
_PARAMETERS = {
    name: parameters.split()
    for names, parameters in {
        "sum prod nansum nanprod": "axis dtype out keepdims initial where",
        "mean nanmean": "axis dtype out keepdims",
        "var std nanvar nanstd": "axis dtype out ddof keepdims",
        "min max amin amax nanmin nanmax": "axis out keepdims initial where",
        "ptp argmin argmax nanargmin nanargmax any all": "axis out keepdims",
        "clip": "min max out",
        "round around": "decimals out",
        "take": "indices axis out mode",
        "nan_to_num": "copy nan posinf neginf",
        "reshape": "shape order",
        "ravel copy": "order",
    }.items()
    for name in names.split()
}
_RENAMED = {"a_min": "min", "a_max": "max", "correction": "ddof", "newshape": "shape"}
# A kernel has no memory order, and changes nothing in place.
_HARMLESS = {
    "out": (None,),
    "order": ("C",),
    "copy": (True, None),
    "subok": (True, False),
    "equal_nan": (False,),
}
_FOLDS = {
    "add": "sum",
    "multiply": "prod",
    "minimum": "min",
    "maximum": "max",
    "fmin": "nanmin",
    "fmax": "nanmax",
    "logical_and": "all",
    "logical_or": "any",
}
# The other ufuncs whose operands may be combined in any order, each with its identity.
_REDUCERS = {"bitwise_or": 0, "bitwise_xor": 0, "logical_xor": False, "hypot": 0, "logaddexp": -np.inf}


def _average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Traced:
    a = call("array", a)
    if weights is None:
        return call("mean", a, axis, keepdims=keepdims)
    weights = call("array", weights)
    if weights.ndim == 1 and a.ndim > 1 and axis is not None:
        weights = weights[(..., *[None] * (a.ndim - 1 - normalize_axis_index(axis, a.ndim)))]
    total = call("sum", call("broadcast_to", weights, call("shape", a)), axis, keepdims=keepdims)
    return call("sum", a * weights, axis, keepdims=keepdims) / total


def _logaddexp(x: Any, y: Any) -> Traced:
    apart = call("maximum", x, y) + call("log1p", call("exp", -abs(call("subtract", x, y))))
    return call("where", call("equal", x, y) & call("isinf", x), x, apart)


def _moveaxis(a: Traced, source: int, destination: int) -> Traced:
    order = list(range(a.ndim))
    order.insert(normalize_axis_index(destination, a.ndim), order.pop(normalize_axis_index(source, a.ndim)))
    return a.transpose(tuple(order))


def _polyval(p: Any, x: Any) -> Any:
    return functools.reduce(lambda total, coefficient: total * x + coefficient, p, call("zeros_like", x))


def _roll(a: Traced, shift: Any, axis: int | None = None) -> Traced:
    if axis is None:
        return _roll(a.ravel(), shift, 0).reshape(call("shape", a))
    return call("take", a, call("arange", call("shape", a)[axis]) - shift, axis, mode="wrap")


def _select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = call("where", condition, choice, default)
    return default


def _sinc(x: Traced) -> Traced:
    return call("where", x == 0, 1, call("sin", np.pi * x) / (np.pi * x))


def _size(a: Traced, axis: int | None = None) -> int:
    return a.size if axis is None else a.shape[axis]


def _trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Traced:
    y = call("swapaxes", y, axis, -1)
    if x is not None:
        x = call("array", x)
        dx = call("diff", x if x.ndim == 1 else call("swapaxes", x, axis, -1))
    return call("sum", call("swapaxes", dx * (y[..., 1:] + y[..., :-1]) / 2.0, axis, -1), axis)


def _outer(function: Callable[..., Any], a: Any, b: Any) -> Any:
    a, b = call("array", a), call("array", b)
    return function(a[(..., *[None] * b.ndim)], b)


# What the language can spell, but has no name for.
_SPELLED: dict[str, Callable[..., Any]] = {
    "allclose": lambda *values, **named: call("all", call("isclose", *values, **named)),
    "average": _average,
    "conjugate": lambda x: x,
    "divmod": lambda x, y: (call("floor_divide", x, y), call("remainder", x, y)),
    "expit": lambda x: 1 / (1 + call("exp", -x)),
    "heaviside": lambda x, middle: call(
        "where", call("equal", x, 0), middle, call("fabs", call("maximum", call("sign", x), 0))
    ),
    "histogram": lambda *values, **named: members(call("histogram", *values, **named), 2),
    "logaddexp": _logaddexp,
    "moveaxis": _moveaxis,
    "ndim": lambda a: a.ndim,
    "outer": lambda a, b: _outer(operator.mul, call("ravel", a), call("ravel", b)),
    "polyval": _polyval,
    "real": lambda x: x,
    "roll": _roll,
    "select": _select,
    "shape": lambda a: a.shape,
    "sinc": _sinc,
    "size": _size,
    "trapezoid": _trapezoid,
    "vdot": lambda a, b: call("dot", call("ravel", a), call("ravel", b)),
    "xlogy": lambda x, y: call("where", call("equal", x, 0) & ~call("isnan", y), 0, x * call("log", y)),
}
# NumPy's functions of these names mean something else.
_FALSE_FRIENDS = ("correlate", "convolve")


def apply_function(function: Callable[..., Any], positional: Sequence[Any], named: dict[str, Any]) -> Any:
    name = function.__name__
    if name in _PARAMETERS and positional:
        named = dict(zip(_PARAMETERS[name], positional[1:], strict=False)) | named
        positional = positional[:1]
    if name == "where" and len(positional) == 1:
        raise TypeError(
            "np.where of a condition alone has a length that depends on the data; give x and y too"
        )
    # `numpy.emath.sqrt` and `numpy.polynomial.polynomial.polyval` are not the functions of those names.
    if name in _FALSE_FRIENDS or not any(getattr(home, name, None) is function for home in (np, np.linalg)):
        raise _unknown(f"{function.__module__}.{name}")
    return _apply(name, positional, {_RENAMED.get(key, key): value for key, value in named.items()})


def apply_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], named: dict[str, Any]) -> Any:
    name = ufunc.__name__
    if method == "__call__":
        if (dtype := named.pop("dtype", None)) is not None:
            inputs = [call("astype", value, np.dtype(dtype)) for value in inputs]
        return _apply(name, inputs, named)
    if method == "outer":
        return _outer(lambda *both: _apply(name, both, named), *inputs)
    if method == "reduce" and name in _FOLDS:
        return _apply(_FOLDS[name], inputs, {"axis": 0} | named)
    if method == "reduce" and name in _REDUCERS and set(named) <= {"axis", "keepdims"}:
        return reduce(ufunc, inputs[0], _REDUCERS[name], named.get("axis", 0), named.get("keepdims", False))
    raise _unknown(f"{name}.{method}")


def _apply(name: str, positional: Sequence[Any], named: dict[str, Any]) -> Any:
    if name not in _SPELLED and name not in _LANGUAGE:
        raise _unknown(name)
    for key in _HARMLESS.keys() & named.keys():
        value = named.pop(key)
        if not any(value is usual or (isinstance(value, str) and value == usual) for usual in _HARMLESS[key]):
            hint = "; write `a = a + x` in place of `a += x`" if key == "out" else ""
            raise TypeError(f"inside a kernel, {name} does not take this `{key}`{hint}")
    named = {key: value for key, value in named.items() if value is not getattr(np, "_NoValue", None)}
    return _SPELLED[name](*positional, **named) if name in _SPELLED else call(name, *positional, **named)


def _unknown(name: str) -> TypeError:
    return TypeError(
        f"{name} cannot be used inside a kernel, which maps, reduces, gathers and counts, but does not "
        "sort, scan or join arrays; call it outside"
    )
