"""The Python package of the checkout goes in; its names, parameters, defaults and choices come out.

Nothing is built: `_native.pyi` stands in for the compiled module, to which `stubtest` holds it.
"""

import ast
import dataclasses
import enum
import importlib
import inspect
import sys
import typing
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

MODULES = ["isofold", "isofold.amoeba", "isofold.curves", "isofold.musr", "isofold.spectrometer"]
# Only the package makes these, as it does every dataclass.
UNMADE = {"Force", "Objective", "Traced"}
NATIVE = {"Array", "Device", "DeviceError", "PointError", "UnsupportedError"}
# Python adds some of these by itself, and the rest are no part of a call.
UNLISTED = {
    "annotate",
    "annotate_func",
    "getnewargs",
    "getstate",
    "init",
    "new",
    "reduce",
    "replace",
    "repr",
    "setstate",
}


def facts(root: Path) -> Iterator[str]:
    sys.path.insert(0, str(root / "python"))
    sys.modules["isofold._native"] = stand_in(root / "python" / "isofold" / "_native.pyi")
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            path, item = f"{module.__name__}.{name}", getattr(module, name)
            if isinstance(item, type):
                yield from of_class(path, item)
            elif inspect.isfunction(item):
                yield from of_function(path, item)
            else:
                yield f"{path}: a constant"


def stand_in(stub: Path) -> Any:
    tree = ast.parse("from __future__ import annotations\n" + stub.read_text(encoding="utf-8"))
    tree.body = [node for node in tree.body if not str(getattr(node, "module", "")).startswith("isofold")]
    declared: dict[str, Any] = {"__name__": "isofold"}
    exec(compile(tree, stub, "exec"), declared)
    return mock.MagicMock(__version__="", **{name: declared[name] for name in NATIVE})


def of_class(path: str, kind: type) -> Iterator[str]:
    members = {
        name: member for base in kind.__mro__[::-1] if is_ours(base) for name, member in vars(base).items()
    }
    bases = [base.__name__ for base in kind.__mro__[1:-1] if not is_ours(base)]
    # A tuple may be unpacked, so it cannot grow.
    yield f"{path}: class({', '.join(members.get('_fields', bases[:1]))})"
    parents = [base.__name__ for base in kind.__mro__[1:] if base.__name__ in NATIVE]
    yield from (f"{path}: is a {parent}" for parent in parents)
    for name, annotation in inspect.get_annotations(kind).items():
        yield from [] if name.startswith("_") else [f"{path}.{name}: an attribute"]
        yield from (f"{path}.{name}: may be {choice!r}" for choice in choices(annotation))
    if issubclass(kind, enum.Enum):
        yield from (f"{path}.{member.name}: is {member.value!r}" for member in kind)
        members = {name: member for name, member in members.items() if isinstance(member, property)}
    if "_fields" in members or dataclasses.is_dataclass(kind):
        members = {name: member for name, member in members.items() if not is_generated(member)}
    elif kind.__name__ not in UNMADE and (maker := members.get("__init__", members.get("__new__"))):
        yield from of_function(path, getattr(maker, "__func__", maker), bound=True)
    for name, member in members.items():
        function = getattr(member, "__func__", member)
        if name.startswith("__"):
            if inspect.isfunction(function) and name.strip("_") not in UNLISTED:
                yield f"{path}.{name}: is defined"
        elif isinstance(member, property) and not name.startswith("_"):
            yield f"{path}.{name}: an attribute"
        elif inspect.isfunction(function) and not name.startswith("_"):
            yield from of_function(f"{path}.{name}", function, bound=not isinstance(member, staticmethod))


def is_ours(kind: type) -> bool:
    return kind.__module__.split(".")[0] == "isofold"


def is_generated(member: Any) -> bool:
    return inspect.isfunction(member) and "isofold" not in inspect.unwrap(member).__code__.co_filename


def of_function(path: str, function: Callable[..., Any], bound: bool = False) -> Iterator[str]:
    parameters = list(inspect.signature(function).parameters.values())[bound:]
    # One more of these would be a break. So would any keyword more, where others name the caller's arrays.
    takes_any = any(own.kind == own.VAR_KEYWORD and not options(own) for own in parameters)
    fixed = [own for own in parameters if takes_any or (own.default is own.empty and not options(own))]
    yield f"{path}({', '.join(str(inspect.Parameter(own.name, own.kind)) for own in fixed)})"
    for place, own in enumerate(parameters, 1):
        for name, annotation in (options(own) or {own.name: own.annotation}).items():
            yield from (f"{path}: {name} may be {choice!r}" for choice in choices(annotation))
        yield from (f"{path}: {name} is a keyword" for name in options(own))
        if own.kind not in (own.VAR_POSITIONAL, own.VAR_KEYWORD):
            roles = [f"argument {place}"] * (own.kind != own.KEYWORD_ONLY)
            roles += ["a keyword"] * (own.kind != own.POSITIONAL_ONLY)
            default = "" if own.default is own.empty else f", by default {own.default!r}"
            yield f"{path}: {own.name} is {' or '.join(roles)}{default}"


def options(parameter: inspect.Parameter) -> dict[str, Any]:
    """The keywords that `**options: Unpack[...]` stands for."""
    if typing.get_origin(parameter.annotation) is not typing.Unpack:
        return {}
    return dict(typing.get_args(parameter.annotation)[0].__annotations__)


def choices(annotation: Any) -> list[Any]:
    inner = typing.get_args(annotation)
    is_literal = typing.get_origin(annotation) is typing.Literal
    return list(inner) if is_literal else [choice for part in inner for choice in choices(part)]
