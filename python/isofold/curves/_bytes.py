"""Bytes, hex or an array of uint8 go in; a flat array of the bytes comes out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from isofold._tools import as_array, dense

Bytes = bytes | bytearray | memoryview | str | NDArray[np.uint8]


def as_bytes(data: Any, name: str) -> NDArray[np.uint8]:
    """Only hex, and an array with gaps, are copied."""
    if isinstance(data, str):
        try:
            data = bytes.fromhex(data.strip().removeprefix("0x").removeprefix("0X"))
        except ValueError as error:
            raise ValueError(f"{name} is not the hex of whole bytes: {error}") from None
    if isinstance(data, bytes):
        return np.frombuffer(data, np.uint8)
    array = as_array(data, name)
    if array.dtype != np.uint8:
        found = f"an array of {array.dtype}" if array.ndim else f"a {type(data).__name__}"
        raise TypeError(f"{name} must be bytes, hex or an array of uint8, not {found}")
    return dense(array, np.uint8).reshape(-1)
