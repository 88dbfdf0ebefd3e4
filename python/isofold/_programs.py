"""Text goes in; what has been planned and compiled for it comes out, from a cache."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol, TypedDict

import numpy as np

from isofold._native import Device, Program, Stencil
from isofold._ranks import Comm, share

program = lru_cache(maxsize=512)(Program)
stencil = lru_cache(maxsize=64)(Stencil)


class Placing(TypedDict, total=False):
    """Where a call runs. By default that is where its arrays lie, with a thread for each core.

    With `comm`, its ranks share the call, and each passes its own part of the arrays. See `Ranks`.
    """

    device: str | Device | None
    threads: int | None
    comm: Comm | None


PLACING = tuple(Placing.__annotations__)


class Table(Protocol):
    """Arrays by name: a dict, a data frame, an npz or HDF5 file, or a structured array."""

    def __getitem__(self, name: Any, /) -> Any: ...


def offered(table: Any, named: Mapping[str, Any]) -> tuple[str, ...]:
    """Every name that text may use."""
    if table is None:
        return tuple(named)
    if isinstance(table, np.ndarray) and table.dtype.names:
        columns = table.dtype.names
    elif hasattr(table, "keys"):
        columns = table.keys()
    else:
        columns = getattr(table, "column_names", getattr(table, "columns", None))
    if columns is None:
        raise TypeError(f"give each array a name, as in x=x; a {type(table).__name__} has no named columns")
    return (*named, *dict.fromkeys(name for name in columns if isinstance(name, str) and name not in named))


@dataclass(frozen=True)
class Layered:
    """Keyword arguments before a table, whose columns may be read from a file as each is asked for."""

    named: Mapping[str, Any]
    table: Any

    def __getitem__(self, name: str) -> Any:
        return self.named[name] if name in self.named else self.table[name]


def unused(names: Iterable[str], text: str) -> list[str]:
    words = set(re.findall(r"\w+", text))
    return [name for name in names if name not in words]


def _check_keywords(text: str, names: Iterable[str]) -> None:
    """An array may go unused. One that looks like an option must not, or the user would think it held."""
    for name in unused(names, text):
        if difflib.get_close_matches(name, [*PLACING, "axis", "dtype", "keepdims", "out"], cutoff=0.8):
            raise TypeError(f"the expression does not use `{name}`, and the options are {', '.join(PLACING)}")


@lru_cache(maxsize=512)
def _of_keywords(text: str, names: tuple[str, ...]) -> Program:
    _check_keywords(text, names)
    return program(text, names)


if hasattr(os, "register_at_fork"):
    # A child has lost the GPUs that plans are for, and the threads that may hold their locks.
    for _cache in (program, stencil, _of_keywords):
        os.register_at_fork(after_in_child=_cache.cache_clear)


def evaluate(
    text: str,
    table: Table | None = None,
    /,
    *,
    device: str | Device | None = None,
    threads: int | None = None,
    comm: Comm | None = None,
    **named: Any,
) -> Any:
    """Compute an expression with NumPy's spelling, in as few passes over memory as it allows.

    Its names are keyword arguments, or else columns of `table`. It gives a NumPy scalar or array, or a tuple
    of them. An array stays on the GPU, as an `isofold.Array`, if an argument lies there.

    >>> evaluate("d = a - b; sum(d**2), argmax(d)", a=[1.0, 5.0], b=[4.0, 1.0])
    (np.float64(25.0), np.int64(1))
    """
    if comm is not None:
        return share(comm, device, threads, lambda shared: evaluate(text, table, device=shared, **named))
    if not isinstance(text, str):
        raise TypeError(f"the expression must be text, not a {type(text).__name__}; see isofold.kernel")
    if table is None:
        return _of_keywords(text, tuple(named)).run(named, device, threads)
    _check_keywords(text, named)
    return program(text, offered(table, named)).run(Layered(named, table), device, threads)
