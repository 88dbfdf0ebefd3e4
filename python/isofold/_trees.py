"""Tuples, lists, dicts and dataclasses go in; their leaves come out, and the form that rebuilds them."""

import dataclasses
import enum
import functools
import inspect
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from isofold._adapt import is_array, is_instance
from isofold._names import ambiguous
from isofold._native import Array
from isofold._spelling import is_type
from isofold._traced import Traced


class Setting(NamedTuple):
    """What Python itself uses, so that another needs another recording."""

    value: Any
    # 1 and True are equal, and yet act differently.
    kind: type


class Container(NamedTuple):
    kind: Any
    keys: tuple[Setting, ...]
    members: tuple["Form", ...]


# None is a leaf.
Form = Setting | Container | None

# The commonest leaves.
USUAL = frozenset([np.ndarray, Array, float, np.float64, int, Traced])


class Columns(dict[Any, Any]):
    """What a kernel sees of a data frame. The number of rows is the entry for the class itself."""

    def __init__(self, entries: Any) -> None:
        super().__init__(entries)
        self._rows = self.pop(Columns)

    def __len__(self) -> int:
        return operator.index(self._rows)

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"inside a kernel a data frame is only its columns, and has no {name!r}")
        return self[name]


def flatten(value: Any, leaves: list[Any]) -> Form:
    """Add its leaves to the list."""
    if type(value) not in USUAL:
        if found := _entries(value):
            kind, entries = found
            keys = tuple(Setting(key, type(key)) for key in entries)
            return Container(kind, keys, tuple([flatten(member, leaves) for member in entries.values()]))
        if _is_setting(value):
            return Setting(value, type(value))
        if callable(value) or not is_array(value):
            raise TypeError(
                f"a kernel cannot take or give a {type(value).__name__}, since it would not see it change; "
                "put its arrays and numbers in a dataclass, a tuple or a dict"
            )
    leaves.append(value)
    return None


def _entries(value: Any) -> tuple[Any, dict[Any, Any]] | None:
    if isinstance(value, dict):
        return dict, value
    if is_instance(value, "pandas", "DataFrame"):
        if not value.columns.is_unique:
            title = value.columns[value.columns.duplicated()][0]
            raise ambiguous(title, [other for other in value.columns if other == title])
        return Columns, {**dict(value.items()), Columns: len(value)}
    if isinstance(value, tuple) or (type(value) is list and not _holds_numbers(value)):
        return type(value), dict(enumerate(value))
    if isinstance(value, slice):
        return slice, dict(enumerate([value.start, value.stop, value.step]))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return type(value), fields | getattr(value, "__dict__", {})
    return None


def _is_setting(value: Any) -> bool:
    if value is None or isinstance(value, bool | str | enum.Enum | np.ufunc | functools.partial):
        return True
    # NumPy's own functions, and kernels, are objects that wrap one.
    return is_type(value) or (not inspect.ismethod(value) and inspect.isroutine(inspect.unwrap(value)))


def _holds_numbers(value: Any) -> bool:
    """Whether a list is one array, as it is to NumPy, and not several arguments."""
    if type(value) is list:
        return all(map(_holds_numbers, value))
    return isinstance(value, int | float | np.generic)


def rebuild(form: Form, leaves: Iterator[Any]) -> Any:
    if form is None:
        return next(leaves)
    if isinstance(form, Setting):
        return form.value
    kind, values = form.kind, [rebuild(member, leaves) for member in form.members]
    entries = zip((key.value for key in form.keys), values, strict=True)
    if issubclass(kind, dict):
        return kind(entries)
    if dataclasses.is_dataclass(kind):
        # Its own checks are not run again, since they would look at traced values.
        whole: Any = object.__new__(form.kind)
        for key, value in entries:
            object.__setattr__(whole, key, value)
        return whole
    return kind(*values) if kind is slice or hasattr(kind, "_fields") else kind(values)


def paths(form: Form, name: str) -> list[str]:
    """A name for each leaf."""
    if not isinstance(form, Container):
        return [] if form else [name]
    named = zip(form.keys, form.members, strict=True)
    return [path for key, member in named for path in paths(member, f"{name}_{key.value}")]
