"""A table and keyword arguments go in; the names that text may use come out, with their values."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from isofold._native import Program


class Scope:
    """Keyword arguments before a table, whose columns may be read from a file as each is asked for."""

    def __init__(self, named: Mapping[str, Any], table: Any) -> None:
        self._named, self._table = named, table
        self._titles = {} if table is None else _by_identifier(_titles(table))
        self.names = (*named, *(name for name in self._titles if name not in named))

    def __getitem__(self, name: str) -> Any:
        if name in self._named:
            return self._named[name]
        title, *others = self._titles[name]
        if others:
            raise ambiguous(name, [title, *others])
        return self._table[title]

    def extended(self, more: Mapping[str, Any]) -> "Scope":
        return Scope({**self._named, **more}, self._table)

    def doubts(self, text: str) -> Sequence[str]:
        return doubts(text, self.names, len(self._named))


def ambiguous(name: Hashable, titles: Sequence[Hashable]) -> ValueError:
    return ValueError(
        f"`{name}` could be any of {len(titles)} columns, {', '.join(map(repr, titles))}; "
        "rename them, or pass the one that you mean by itself"
    )


def _titles(table: Any) -> tuple[str, ...]:
    if isinstance(table, np.ndarray) and table.dtype.names:
        columns = table.dtype.names
    elif hasattr(table, "keys"):
        columns = table.keys()
    else:
        columns = getattr(table, "column_names", getattr(table, "columns", None))
    if columns is None:
        raise TypeError(f"give each array a name, as in x=x; a {type(table).__name__} has no named columns")
    return tuple(title for title in columns if isinstance(title, str))


@lru_cache(maxsize=64)
def _by_identifier(titles: tuple[str, ...]) -> Mapping[str, Sequence[str]]:
    """A title that is an identifier already keeps it, whatever others come to the same."""
    found: dict[str, list[str]] = defaultdict(list)
    for title in titles:
        found[_identifier(title)].append(title)
    return {name: [title for title in all if title == name] or all for name, all in found.items() if name}


def _identifier(title: str) -> str:
    """As the command names a file's columns: `Mass (kg)` is `Mass_kg`, and `400` is `_400`."""
    if title.isidentifier():
        return title
    plain = re.sub("[\u0300-\u036f]", "", title)[:128]
    name = "_".join("".join(c if c.isalpha() or c in "_0123456789" else " " for c in plain).split())
    return f"_{name}" if name[:1].isdigit() else name


def unused(names: Iterable[str], text: str) -> list[str]:
    words = set(re.findall(r"\w+", text))
    return [name for name in names if name not in words]


@lru_cache(maxsize=512)
def doubts(text: str, names: tuple[str, ...], keywords: int) -> Sequence[str]:
    """Of each constant that may be meant as a name in another letter case. The keywords come first."""
    code = re.sub("#.*", "", text)
    # Neither `np.e` nor `int(x)` can be taken for an array.
    words = set(re.findall(r"(?<![\w.])\w+\b(?!\s*\()", code))
    words -= {*names, *re.findall(r"(\w+)\s*:?=(?!=)", code)}
    folded = {name.lower(): name for name in (*unused(names[:keywords], code), *names[keywords:])}
    return [
        f"`{word}` is the constant, and not `{folded[word.lower()]}`"
        for word in sorted(words)
        if word.lower() in folded and _is_constant(word)
    ]


def _is_constant(word: str) -> bool:
    try:
        Program(word, ())
    except ValueError:
        return False
    return word.isidentifier()
