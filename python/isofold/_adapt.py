"""Whatever a user calls an array goes in; NumPy's array or a DLPack capsule comes out, seldom a copy.

The compiled module asks here about all but plain NumPy arrays and numbers.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from isofold._native import stream_of

# DLPack's numbers for a CUDA device's memory, and for its managed memory.
_ON_CUDA = (2, 13)


def is_instance(value: object, module: str, *names: str) -> bool:
    """Whether it has one of these types. If their module is not imported, it cannot have."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name) for name in names))


def adapt(value: Any, name: str) -> object:
    if is_instance(value, "torch", "Tensor"):
        # DLPack refuses a tensor with a gradient, and drops the sign of one that is negated lazily.
        plain = value.detach().resolve_neg() if value.requires_grad or value.is_neg() else value
        return _capsule(plain, plain.__dlpack_device__())
    if is_instance(value, "numpy.ma", "MaskedArray"):
        raise TypeError(
            f"{name} is a masked array, and its mask would be lost; give `.filled(np.nan)` to a function "
            "that skips NaN, or `.data` with `where=~mask`"
        )
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        if not hasattr(value, "__array__"):
            return _capsule(value, value.__dlpack_device__())
        # On the host, `__array__` knows more: Arrow's makes NaN of what is missing.
        if not is_instance(value, "pyarrow", "Array", "ChunkedArray"):
            place = value.__dlpack_device__()
            if place[0] in _ON_CUDA:
                return _capsule(value, place)
    return _numbers(value, name)


def _capsule(value: Any, place: tuple[int, int]) -> object:
    options = {"stream": stream_of(place[1])} if place[0] in _ON_CUDA else {}
    try:
        return value.__dlpack__(max_version=(1, 0), **options)
    except TypeError:
        return value.__dlpack__(**options)


def _numbers(value: Any, name: str) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is no array: {error}") from None
    kind, size = array.dtype.kind, array.dtype.itemsize
    if not (kind in "biuf" and size <= 8) and array.dtype.name != "bfloat16":
        found = f"holds {array.dtype}" if array.ndim else f"is a {type(value).__name__}"
        raise TypeError(f"{name} {found}; a kernel takes bools, integers and real floats of up to 64 bits")
    is_aligned = all(step % size == 0 for step in (array.ctypes.data, *array.strides))
    return array if is_aligned else array.copy()
