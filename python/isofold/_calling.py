"""A function's name and arguments go in. The result comes out, or inside a kernel a traced value."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from isofold._programs import PLACING, program
from isofold._spelling import spell_call
from isofold._trace import active
from isofold._traced import Traced, call

_NAMES = ("a", "b", "c", "d", "f", "g")


def apply(function: str, arrays: Sequence[Any], options: Any) -> Any:
    """`arrays` come first. The options are the function's others, by name, and those of `Placing`."""
    placing = {key: options.pop(key) for key in PLACING if key in options}
    if active.get():
        return call(function, *arrays, **options)
    values: list[Any] = []

    def hole(value: Any) -> str:
        if isinstance(value, Traced):
            raise ValueError("a traced value has outlived its kernel, or has gone to another thread")
        values.append(value.value if isinstance(value, _Passed) else value)
        return _NAMES[len(values) - 1]

    # What is passed, and not written out, can change without anything being compiled.
    named = {key: _Passed(x) if type(x) is float or key == "seed" else x for key, x in options.items()}
    text = spell_call(function, map(_Passed, arrays), named, hole)
    try:
        return program(text, _NAMES[: len(values)]).run(values, **placing)
    except ValueError as error:
        # The user wrote no text, so none is quoted.
        cause = str(error).split("\n  ")[0]
        raise (TypeError if "has no parameter" in cause else ValueError)(cause) from None


class _Passed:
    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value


def reduction(function: str, a: Any, axis: Any, dtype: Any, out: Any, keepdims: Any, options: Any) -> Any:
    """With the parameters that NumPy's reductions share."""
    if axis is None and dtype is None and out is None and not (keepdims or options or active.get()):
        try:
            return program(function + "(a)", ("a",)).run((a,))
        except ValueError as error:
            raise ValueError(str(error).split("\n  ")[0]) from None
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
