"""What the four tools share: checks of arguments, warnings, and Ctrl-C during work that cannot be stopped."""

import numbers
import operator
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from isofold._adapt import is_instance

_T = TypeVar("_T")

StrPath = str | os.PathLike[str]


def as_array(value: Any, name: str) -> NDArray[Any]:
    """NumPy's array for it, with no copy if it is one."""
    if is_instance(value, "numpy.ma", "MaskedArray"):
        raise TypeError(f"{name} is a masked array, and its mask would be lost")
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is no array: {error}") from None


def dense(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """The array as the compiled module reads it, which is the array itself if possible."""
    plain = np.asarray(array, dtype, order="C")
    return plain if plain.flags.aligned else plain.copy()


def count(value: Any, name: str, least: int = 0, bits: int = 63) -> int:
    """A whole number from `least` up, and below 2**bits."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not least <= number < 1 << bits:
        bound = f"at least {least}" if number < least else f"below 2**{bits}"
        raise ValueError(f"{name} must be {bound}, not {number}")
    return number


def real_or_none(value: Any, name: str) -> float | None:
    if value is not None and not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a plain number, not {value!r}")
    return None if value is None else float(value)


def warn(messages: Iterable[str]) -> None:
    """Warn on behalf of the innermost line that is not this package's."""
    for message in messages:
        frame, level = sys._getframe(), 1
        while frame.f_back and str(frame.f_globals.get("__name__")).startswith("isofold."):
            frame, level = frame.f_back, level + 1
        warnings.warn(message, stacklevel=level)


def interruptibly(work: Callable[[], _T], is_long: bool) -> _T:
    """Do work that has no way to stop. Ctrl-C ends the wait for long work, which then finishes unseen."""
    if not is_long or threading.current_thread() is not threading.main_thread():
        return work()
    outcome: Future[_T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="isofold", daemon=True).start()
    # On Windows, only a wait with a limit hears Ctrl-C.
    while not wait([outcome], timeout=0.1).done:
        pass
    return outcome.result()
