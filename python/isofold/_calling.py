"""A function's name and arguments go in. The result comes out, or inside a kernel a traced value."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from isofold._programs import PLACING, program
from isofold._ranks import placed
from isofold._spelling import spell_call
from isofold._trace import active
from isofold._traced import Traced, call

_PLACING = frozenset(PLACING) - {"comm"}


def apply(function: str, arrays: Sequence[Any], options: Any) -> Any:
    """`arrays` come first. The options are the function's others, by name, and those of `Placing`."""
    placing = {key: options.pop(key) for key in PLACING if key in options}
    if active.get():
        return call(function, *arrays, **options)
    if "comm" in placing:
        return placed(placing, lambda placing: apply(function, arrays, {**options, **placing}))
    values: dict[str, Any] = {}

    def hole(value: Any) -> str:
        if isinstance(value, Traced):
            raise ValueError("a traced value has outlived its kernel, or has gone to another thread")
        name = f"argument{len(values) + 1}"
        values[name] = value.value if isinstance(value, _Passed) else value
        return name

    # What is passed, and not written out, can change without anything being compiled.
    named = {key: _Passed(x) if type(x) is float or key == "seed" else x for key, x in options.items()}
    text = spell_call(function, map(_Passed, arrays), named, hole)
    try:
        return program(text, tuple(values)).run(values, **placing)
    except ValueError as error:
        raise _unquoted(error) from None


def _unquoted(error: ValueError) -> Exception:
    """The user wrote no text, so none is shown."""
    cause = str(error).split("\n  ")[0]
    return (TypeError if "has no parameter" in cause else ValueError)(cause)


class _Passed:
    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value


def reduction(function: str, a: Any, axis: Any, dtype: Any, out: Any, keepdims: Any, options: Any) -> Any:
    """With the parameters that NumPy's reductions share."""
    is_plain = dtype is None and out is None and not keepdims and _PLACING.issuperset(options)
    if is_plain and (axis is None or type(axis) is int) and not active.get():
        text = function + "(a)" if axis is None else f"{function}(a, {axis})"
        try:
            return program(text, ("a",)).run((a,), **options)
        except ValueError as error:
            raise _unquoted(error) from None
    if dtype is not None:
        options["dtype"] = np.dtype(dtype)
    if options.get("where") is True:
        del options["where"]
    if "correction" in options:
        options["ddof"] = options.pop("correction")
    result = apply(function, [a], {"axis": axis, "keepdims": bool(keepdims), **options})
    if out is None:
        return result
    if active.get() or not isinstance(out, np.ndarray):
        raise TypeError("`out` must be a NumPy array, and cannot be used inside a kernel")
    if out.shape != result.shape:
        raise ValueError(f"the result has the shape {result.shape}, but `out` has {out.shape}")
    np.copyto(out, result)
    return out
