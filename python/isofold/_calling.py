"""A function's name and arguments go in. The result comes out, or inside a kernel a traced value."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from isofold._programs import PLACING, program
from isofold._ranks import placed
from isofold._spelling import join_call, spell
from isofold._trace import active
from isofold._traced import Traced, call

_PLACING = frozenset(PLACING) - {"comm"}


def apply(function: str, arrays: Mapping[str, Any], options: Any) -> Any:
    """`arrays` come first, under their names in messages. The options are the others, and `Placing`'s."""
    placing = {key: options.pop(key) for key in PLACING if key in options}
    if active.get():
        return call(function, *arrays.values(), **options)
    if "comm" in placing:
        return placed(placing, lambda placing: apply(function, arrays, {**options, **placing}))
    values: dict[str, Any] = {}

    def hole(wish: str, value: Any) -> str:
        if isinstance(value, Traced):
            raise ValueError("a traced value has outlived its kernel, or has gone to another thread")
        name = f"{wish}_{len(values)}" if wish in values else wish
        values[name] = value
        return name

    # What is passed, and not written out, can change without anything being compiled.
    positional = [hole(name, array) for name, array in arrays.items()]
    named = {
        key: hole(key, x) if type(x) is float or key == "seed" else spell(x, partial(hole, key))
        for key, x in options.items()
        if x is not None
    }
    text = join_call(function, positional, named)
    try:
        return program(text, tuple(values)).run(values, **placing)
    except ValueError as error:
        raise _unquoted(error) from None


def _unquoted(error: ValueError) -> Exception:
    """The user wrote no text, so none is shown."""
    cause = str(error).split("\n  ")[0]
    return (TypeError if "has no parameter" in cause else ValueError)(cause)


def reduction(
    function: str,
    a: Any,
    axis: Any,
    dtype: Any,
    out: Any,
    keepdims: Any,
    options: Any,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """With the parameters that NumPy's reductions share."""
    if initial is not None:
        options["initial"] = initial
    if where is not True:
        options["where"] = where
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
        if "ddof" in options:
            raise ValueError("give `ddof` or `correction`, and not both")
        options["ddof"] = options.pop("correction")
    return into(out, apply(function, {"a": a}, {"axis": axis, "keepdims": bool(keepdims), **options}))


def into(out: Any, result: Any) -> Any:
    """The result, which is copied to NumPy's `out` unless that is None."""
    if out is None:
        return result
    if active.get() or not isinstance(out, np.ndarray):
        raise TypeError("`out` must be a NumPy array, and cannot be used inside a kernel")
    if out.shape != result.shape:
        raise ValueError(f"the result has the shape {result.shape}, but `out` has {out.shape}")
    np.copyto(out, result)
    return out
