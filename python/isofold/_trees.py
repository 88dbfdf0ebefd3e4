"""Tuples, lists, dicts and dataclasses go in; their leaves come out, and the form that rebuilds them."""

import dataclasses
import enum
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from isofold._adapt import is_instance
from isofold._native import Array
from isofold._spelling import is_type
from isofold._traced import Traced

# None for a leaf; a setting alone; or a container's type, its keys and the form of each member.
Form = tuple[Any, ...] | None

# The commonest leaves.
USUAL = frozenset([np.ndarray, Array, float, np.float64, int, bool, Traced])


def flatten(value: Any, leaves: list[Any]) -> Form:
    """Add its leaves to the list. Settings, such as text and None, are part of the form."""
    kind: Any = type(value)
    if kind in USUAL:
        keys = None
    elif value is None or isinstance(value, str | enum.Enum) or is_type(value) or callable(value):
        return (value,)
    elif isinstance(value, dict) or is_instance(value, "pandas", "DataFrame"):
        kind, keys = dict, tuple(value.keys())
    elif isinstance(value, tuple) or (kind is list and not _holds_numbers(value)):
        keys = tuple(range(len(value)))
    elif dataclasses.is_dataclass(value):
        keys = tuple(field.name for field in dataclasses.fields(value))
        return kind, keys, tuple([flatten(getattr(value, key), leaves) for key in keys])
    else:
        keys = None
    if keys is None:
        leaves.append(value)
        return None
    return kind, keys, tuple([flatten(value[key], leaves) for key in keys])


def _holds_numbers(value: Any) -> bool:
    """Whether a list is one array, as it is to NumPy, and not several arguments."""
    if type(value) is list:
        return all(map(_holds_numbers, value))
    return isinstance(value, int | float | np.generic)


def rebuild(form: Any, leaves: Iterator[Any]) -> Any:
    if form is None:
        return next(leaves)
    if len(form) == 1:
        return form[0]
    kind, keys, forms = form
    values = [rebuild(member, leaves) for member in forms]
    if kind is dict:
        return dict(zip(keys, values, strict=True))
    if dataclasses.is_dataclass(kind):
        # Its own checks are not run again, since they would look at traced values.
        whole: Any = object.__new__(cast(type, kind))
        for key, value in zip(keys, values, strict=True):
            object.__setattr__(whole, key, value)
        return whole
    return kind(*values) if hasattr(kind, "_fields") else kind(values)


def paths(form: Any, name: str) -> list[str]:
    """A name for each leaf."""
    if form is None:
        return [name]
    if len(form) == 1:
        return []
    return [path for key, member in zip(*form[1:], strict=True) for path in paths(member, f"{name}_{key}")]
