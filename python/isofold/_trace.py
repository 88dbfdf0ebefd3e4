"""The recording of one call of a user's function: its arguments, and what it asked about them."""

import keyword
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from isofold._adapt import is_unchanged, snapshot
from isofold._graph import Node, Place, Script
from isofold._programs import program
from isofold._ranks import sharing, whole

active: ContextVar["Trace | None"] = ContextVar("trace", default=None)

# The expression language gives these a meaning before it looks at the arguments.
_RESERVED = {"np", "old", "result"}


@dataclass(frozen=True)
class Question:
    """Something about a traced value that Python acted on. The recording holds only while the answer does."""

    script: Script
    # "value", "dtype", "shape" or "ndim".
    topic: str

    def answer(self, values: Mapping[str, Any]) -> Any:
        ready = program(self.script.text, self.script.arguments)
        try:
            if self.topic == "value":
                return ready.run(values, "cpu").item() if _are_whole(self.script, values) else None
            dtype, shape = ready.layout(values, shared[1] if (shared := sharing.get()) else None)
        except ValueError as error:
            raise self.script.locate(error) from None
        return {"dtype": dtype, "shape": shape, "ndim": len(shape)}[self.topic]


def _are_whole(script: Script, values: Mapping[str, Any]) -> bool:
    return all(isinstance(values.get(name), int | np.integer | np.bool) for name in script.arguments)


class _Captured(NamedTuple):
    # It is kept so that no other gets its id.
    value: Any
    copy: Any
    node: Node


class Trace:
    def __init__(self, *, is_step: bool = False) -> None:
        self.is_step = is_step
        # Every argument's value in the call that is being recorded.
        self.values: dict[str, Any] = {}
        # Those that the function did not get as arguments, but found by itself.
        self.constants: dict[str, Any] = {}
        self.answers: list[tuple[Question, Any]] = []
        # Whether `random` has been called with no seed.
        self.has_unseeded = False
        self._captured: dict[int, _Captured] = {}
        self._asked: dict[tuple[Node, str], Any] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        token = active.set(self)
        try:
            yield
        finally:
            active.reset(token)

    def fresh_name(self, wish: str) -> str:
        """A name like `wish` that no argument and no temporary has."""
        base = re.sub(r"\W+", "_", wish, flags=re.ASCII).strip("_")
        if not base.isidentifier() or keyword.iskeyword(base) or base in _RESERVED:
            base = f"arg_{base}"
        name, number = base, 1
        while name in self.values:
            number += 1
            name = f"{base}_{number}"
        return name

    def argument(self, wish: str, value: Any) -> Node:
        name = self.fresh_name(wish)
        self.values[name] = value
        return Node(name, is_argument=True)

    def capture(self, value: Any) -> Node:
        """The argument that stands for an array from the function's surroundings, as it is now."""
        known = self._captured.get(id(value))
        if known is None or not is_unchanged(value, known.copy):
            copy = snapshot(value, "a constant of the kernel")
            # Ranks each have all of it.
            marked = whole(copy)
            known = self._captured[id(value)] = _Captured(value, copy, self.argument("constant", marked))
            self.constants[known.node.form] = marked
        return known.node

    def knows(self, node: Node) -> bool:
        """Whether its value follows from arguments that are whole numbers."""
        return not node.free and _are_whole(Script([node]), self.values)

    def ask(self, node: Node, topic: str) -> Any:
        if node.free:
            raise TypeError(f"inside a loop or a reducer, a variable's {topic} is not yet known")
        if self.is_step and not node.is_argument and topic != "value":
            raise TypeError(f"in a step, only the {topic} of an argument is known")
        if (node, topic) not in self._asked:
            question = Question(Script([node]), topic)
            self._asked[node, topic] = question.answer(self.values)
            self.answers.append((question, self._asked[node, topic]))
        return self._asked[node, topic]


def user_place(libraries: Sequence[str] = ("isofold.", "numpy.")) -> Place | None:
    """The innermost line being run that is neither ours nor NumPy's."""
    frame: FrameType | None = sys._getframe(1)
    while frame and str(frame.f_globals.get("__name__")).startswith(tuple(libraries)):
        frame = frame.f_back
    return frame and (frame.f_code.co_filename, frame.f_lineno)
