"""Python's values go in; their text in the expression language comes out."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

# Gives the text that stands for a value which cannot be written out, such as an array.
Hole = Callable[[Any], str]

# A longer list is passed as an array.
_MAX_LISTED = 256
_WORD = re.compile(r"[\w<>=|+-]*")


def is_type(value: object) -> bool:
    """Whether it names the type of an array's elements."""
    if isinstance(value, type):
        return issubclass(value, np.generic) or value in (bool, int, float)
    return isinstance(value, np.dtype)


def spell(value: Any, hole: Hole) -> str:
    """The text binds as tightly as a name does."""
    if value is None or type(value) is bool:
        return str(value)
    if type(value) in (int, float):
        return _number(value)
    if isinstance(value, np.generic) and value.dtype.kind in "biuf" and value.dtype.itemsize <= 8:
        return f"{_type(value.dtype)}({_number(value.item())})"
    if isinstance(value, str):
        if not _WORD.fullmatch(value):
            raise ValueError(f"{value!r} has no meaning in a kernel")
        return f"'{value}'"
    if is_type(value):
        return _type(np.dtype(value))
    if isinstance(value, tuple | list) and _count(value) <= _MAX_LISTED:
        members = ", ".join(spell(member, hole) for member in value)
        return f"[{members}]" if isinstance(value, list) else f"({members}{',' * (len(value) == 1)})"
    return hole(value)


def spell_index(index: Any, hole: Hole) -> str:
    """What goes between square brackets."""

    def item(value: Any) -> str:
        if isinstance(value, slice):
            return ":".join(
                "" if part is None else spell(part, hole) for part in (value.start, value.stop, value.step)
            )
        return "..." if value is Ellipsis else spell(value, hole)

    if not isinstance(index, tuple):
        return item(index)
    return ", ".join(map(item, index)) + "," * (len(index) == 1) or "..."


def spell_call(function: str, positional: Iterable[Any], named: Mapping[str, Any], hole: Hole) -> str:
    """An argument that is None is left out if it is named."""
    texts = [spell(value, hole) for value in positional]
    return join_call(function, texts, {key: spell(x, hole) for key, x in named.items() if x is not None})


def join_call(function: str, positional: Iterable[str], named: Mapping[str, str]) -> str:
    """Of arguments that are text already."""
    if wrong := [key for key in named if not key.isidentifier()]:
        raise TypeError(f"{function}() has no parameter {wrong[0]!r}")
    arguments = [*positional, *(f"{key}={text}" for key, text in named.items())]
    return f"{function}({', '.join(arguments)})"


def _number(value: float) -> str:
    if isinstance(value, float) and math.isnan(value):
        return "np.nan"
    text = repr(value).replace("inf", "np.inf")
    return f"({text})" if text.startswith("-") else text


def _type(dtype: np.dtype[Any]) -> str:
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise TypeError(f"a kernel has no type {dtype}")
    return "np.float32" if dtype.name == "float16" else f"np.{dtype.name}"


def _count(value: Any) -> int:
    """The leaves of nested lists, or at least more than may be listed."""
    if not isinstance(value, tuple | list):
        return 1
    return len(value) if len(value) > _MAX_LISTED else sum(map(_count, value))
