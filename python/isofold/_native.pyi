from collections.abc import Callable, Sequence
from typing import Any, Self, final

import numpy as np
from numpy.typing import DTypeLike, NDArray

from isofold._loops import Rules
from isofold._programs import Table

__version__: str

class DeviceError(RuntimeError):
    """A device is missing, has failed, is out of memory, or cannot give the promised bits."""

@final
class Array:
    """An array that stays on a device, from `Device.upload` or from a kernel with an argument on a GPU."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def device(self) -> str: ...
    def numpy(self) -> NDArray[Any]:
        """A copy in host memory."""
    def __len__(self) -> int: ...
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...

@final
class Device:
    """Where kernels run, such as "cpu" or "cuda:1". It changes the speed, and never the results."""

    def __new__(cls, name: str | Device | None = None, threads: int | None = None) -> Self: ...
    @property
    def id(self) -> str: ...
    @property
    def threads(self) -> int: ...
    def upload(self, array: Any) -> Array:
        """A copy of an array that stays on this device. "auto" takes a GPU if there is one."""
    def counters(self) -> dict[str, int] | None:
        """What this process has asked of the GPU so far. None for the CPU."""
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Program:
    def __new__(cls, text: str, names: Sequence[str]) -> Self: ...
    def run(self, values: Table, device: str | Device | None = None, threads: int | None = None) -> Any: ...
    def layout(self, values: Table) -> tuple[np.dtype[Any], tuple[int, ...]]: ...
    def explain(
        self, values: Table, device: str | Device | None = None, threads: int | None = None
    ) -> str: ...

@final
class Stencil:
    def __new__(cls, step: str, until: str | None, names: Sequence[str], rules: Rules) -> Self: ...
    def iterate(
        self,
        values: Table,
        device: str | Device | None,
        threads: int | None,
        watch: tuple[Callable[..., object], int] | None,
    ) -> tuple[Any, ...]: ...

def command(words: Sequence[str]) -> int: ...
def function_names() -> list[str]: ...
def inventory() -> tuple[list[tuple[str, str, bool, int | None, list[str]]], list[tuple[str, str, str]]]: ...
def stream_of(index: int) -> int: ...
