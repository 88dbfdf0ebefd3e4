"""A call of NumPy's on traced values goes in; the same in the expression language comes out."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from isofold._control import reduce
from isofold._native import function_names
from isofold._spelled import SPELLED, floats, outer
from isofold._traced import call, view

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
    "returned": (False,),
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
# The other ufuncs whose operands commute: each one's identity, and what it makes of one operand alone.
_REDUCERS: dict[str, tuple[Any, Callable[[Any], Any]]] = {
    "bitwise_or": (0, lambda x: x),
    "bitwise_xor": (0, lambda x: x),
    "hypot": (0, lambda x: call("fabs", x)),
    "logaddexp": (-np.inf, floats),
    "logical_xor": (False, lambda x: x != 0),
}
_VIEWS = ("broadcast_to", "expand_dims", "flip", "ravel", "reshape", "squeeze", "swapaxes", "transpose")
# NumPy's functions of these names mean something else.
_FALSE_FRIENDS = ("correlate", "convolve")


def apply_function(function: Callable[..., Any], positional: Sequence[Any], named: dict[str, Any]) -> Any:
    name = function.__name__
    if name in _PARAMETERS and "a" in named:
        positional = [named.pop("a")]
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
            if np.dtype(dtype) == bool:
                raise TypeError(
                    f"inside a kernel, {name} does not take `dtype=bool`; cast its operands or result"
                )
            inputs = [call("astype", value, np.dtype(dtype)) for value in inputs]
        return _apply(name, inputs, named)
    if method == "outer":
        return outer(lambda *both: _apply(name, both, named), *inputs)
    if method == "reduce" and name in _FOLDS:
        return _apply(_FOLDS[name], inputs, {"axis": 0} | named)
    if method == "reduce" and name in _REDUCERS and set(named) <= {"axis", "keepdims"}:
        identity, alone = _REDUCERS[name]
        return reduce(ufunc, alone(inputs[0]), identity, named.get("axis", 0), named.get("keepdims", False))
    raise _unknown(f"{name}.{method}")


def _apply(name: str, positional: Sequence[Any], named: dict[str, Any]) -> Any:
    if name not in SPELLED and name not in _LANGUAGE:
        raise _unknown(name)
    for key in _HARMLESS.keys() & named.keys():
        value = named.pop(key)
        if not any(value is usual or (isinstance(value, str) and value == usual) for usual in _HARMLESS[key]):
            hint = "; use its result, as in `a = a + x` or `np.where(mask, new, a)`" if key == "out" else ""
            raise TypeError(f"inside a kernel, {name} does not take this `{key}`{hint}")
    named = {key: value for key, value in named.items() if value is not getattr(np, "_NoValue", None)}
    if name in SPELLED:
        signature = inspect.signature(SPELLED[name])
        try:
            signature.bind(*positional, **named)
        except TypeError as error:
            taken = ", ".join(signature.parameters)
            raise TypeError(f"inside a kernel, {name} takes only {taken}: {error}") from None
        return SPELLED[name](*positional, **named)
    result = call(name, *positional, **named)
    return view(positional[0], result) if name in _VIEWS and positional else result


def _unknown(name: str) -> TypeError:
    return TypeError(
        f"{name} cannot be used inside a kernel; call it outside, or spell it with the functions that can. "
        "None of those sorts, scans or joins arrays"
    )
