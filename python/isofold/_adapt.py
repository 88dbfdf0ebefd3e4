"""Whatever a user calls an array goes in; NumPy's array or a DLPack capsule comes out, seldom a copy.

The compiled module asks here about all but plain NumPy arrays and numbers.
"""

import array as array_module
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from isofold._native import Array, Whole, stream_of, wait_for_stream

# DLPack's numbers for a CUDA device's memory, and for its managed memory.
_ON_CUDA = (2, 13)


def is_instance(value: object, module: str, name: str) -> bool:
    """Whether it has this type. If its module is not imported, it cannot have."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def adapt(value: Any, name: str) -> object:
    if is_instance(value, "torch", "Tensor"):
        return _tensor(value, name)
    if is_instance(value, "cupy", "ndarray") and value.device.id == sys.modules["cupy"].cuda.get_device_id():
        # As for PyTorch, this is quicker than to have one stream wait for another.
        sys.modules["cupy"].cuda.get_current_stream().synchronize()
        return value.__dlpack__(stream=-1)
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        if not hasattr(value, "__array__"):
            return _capsule(value, value.__dlpack_device__())
        # On the host, `__array__` knows more: Arrow's makes NaN of what is missing.
        if not is_instance(value, "pyarrow", "Array"):
            place = value.__dlpack_device__()
            if place[0] in _ON_CUDA:
                return _capsule(value, place)
    return _numbers(value, name)


def _tensor(tensor: Any, name: str) -> object:
    """PyTorch's `__dlpack__` would do, but takes as long as an H100 needs to read 60 MB."""
    torch = sys.modules["torch"]
    if tensor.layout is not torch.strided or not (tensor.is_cuda or tensor.is_cpu):
        raise TypeError(f"{name} must be a dense tensor, on the CPU or on a CUDA device")
    if tensor.is_neg():
        # DLPack would drop the sign.
        tensor = tensor.resolve_neg()
    if tensor.is_cuda:
        getattr(torch, "accelerator", torch.cuda).current_stream(tensor.get_device()).synchronize()
    return torch.utils.dlpack.to_dlpack(tensor)


def _capsule(value: Any, place: tuple[int, int]) -> object:
    options = {"stream": stream_of(place[1])} if place[0] in _ON_CUDA else {}
    try:
        capsule = value.__dlpack__(max_version=(1, 0), **options)
    except TypeError:
        capsule = value.__dlpack__(**options)
    if options:
        wait_for_stream(place[1])
    return capsule


def _numbers(value: Any, name: str) -> NDArray[Any]:
    if is_instance(value, "numpy.ma", "MaskedArray"):
        raise TypeError(
            f"{name} is a masked array, and its mask would be lost; give `.filled(np.nan)` to a function "
            "that skips NaN, or `.data` with `where=~mask`"
        )
    if isinstance(value, np.matrix):
        raise TypeError(f"{name} is a matrix, whose `*` is not a kernel's; give `np.asarray({name})`")
    if any(kind.__name__ == "Quantity" for kind in type(value).__mro__):
        raise TypeError(f"{name} has a unit, which would be lost; give its value in the unit that you mean")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is no array: {error}") from None
    if array.dtype == object and "bool" in str(getattr(value, "dtype", getattr(value, "type", ""))):
        # pandas and Arrow make NaN of missing numbers by themselves, but not of missing bools.
        truths = [item if isinstance(item, bool) else np.nan for item in array.flat]
        array = np.array(truths, float).reshape(array.shape)
    kind, size = array.dtype.kind, array.dtype.itemsize
    if not (kind in "biuf" and size <= 8) and array.dtype.name != "bfloat16":
        found = f"holds {array.dtype}" if array.ndim else f"is a {type(value).__name__}"
        raise TypeError(f"{name} {found}; a kernel takes bools, integers and real floats of up to 64 bits")
    is_aligned = all(step % size == 0 for step in (array.ctypes.data, *array.strides))
    return array if is_aligned else array.copy()


def is_array(value: Any) -> bool:
    """Whether it claims to be numbers of some kind."""
    if isinstance(value, int | float | list | range | memoryview | bytearray | array_module.array | Whole):
        return True
    return any(hasattr(value, name) for name in ("__array__", "__array_interface__", "__dlpack__"))


def snapshot(value: Any, name: str) -> Any:
    """An array that keeps its present elements: a copy, unless nobody can write to it."""
    if isinstance(value, int | float | np.generic | Array | Whole) or is_instance(value, "jax", "Array"):
        return value
    if is_instance(value, "torch", "Tensor"):
        return value.detach().clone()
    if is_instance(value, "cupy", "ndarray"):
        return value.copy()
    owner = array = _numbers(value, name)
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    return array.copy("K") if owner.flags.writeable else array


def is_unchanged(value: Any, copy: Any) -> bool:
    """Whether an array still equals its snapshot."""
    if value is copy:
        return True
    if isinstance(copy, np.ndarray):
        now = np.asarray(value)
        return (now.dtype, now.shape, now.tobytes()) == (copy.dtype, copy.shape, copy.tobytes())
    return bool(value.shape == copy.shape and (value == copy).all())
