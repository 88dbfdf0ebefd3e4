"""A Python function goes in; one that runs as a fused kernel comes out."""

import functools
import inspect
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from types import MethodType
from typing import Any, Unpack, overload

import numpy as np

from isofold._graph import Script
from isofold._programs import PLACING, Placing, program
from isofold._ranks import placed, sharing
from isofold._trace import Question, Trace, active
from isofold._traced import Traced, node_of
from isofold._trees import USUAL, Form, flatten, paths, rebuild

# How many forms of arguments a kernel remembers, and how many recordings for each.
_REMEMBERED = 64


@dataclass(frozen=True)
class Recording:
    script: Script
    # The script's name for each leaf of the arguments.
    names: tuple[str, ...]
    constants: dict[str, Any]
    answers: Sequence[tuple[Question, Any]]
    results: Form
    count: int

    @functools.cached_property
    def is_plain(self) -> bool:
        """Whether it has no constants or questions, and gives a value or a flat tuple of several."""
        is_tuple = self.count > 1 and self.results == flatten((0,) * self.count, [])
        return not (self.constants or self.answers) and (self.results is None or is_tuple)

    def bind(self, leaves: Iterable[Any]) -> dict[str, Any] | None:
        """The script's arguments by name, unless the function would take another course with these."""
        values = self.constants.copy()
        for number, leaf in enumerate(leaves):
            values[self.names[number]] = leaf
        for question, answer in self.answers:
            if question.answer(values) != answer:
                return None
        return values


class Kernel:
    """A traced function, which `isofold.kernel` makes. Threads may share it.

    Call it as the function itself, perhaps with `device`, `threads` and `comm` too.
    """

    def __init__(self, function: Callable[..., Any], **placing: Unpack[Placing]) -> None:
        if not callable(function):
            raise TypeError(f"a kernel is made of a function, not a {type(function).__name__}; see evaluate")
        if unknown := placing.keys() - PLACING:
            raise TypeError(f"kernel() has no parameter {unknown.pop()!r}")
        functools.update_wrapper(self, function, updated=())
        self._function, self._placing = function, placing
        try:
            self._parameters = list(inspect.signature(function).parameters)
        except ValueError:
            self._parameters = []
        self._options = [option for option in PLACING if option not in self._parameters]
        self._recordings: dict[Hashable, list[Recording]] = {}
        # Those that need nothing but the arguments as they are given, by the arguments' types.
        self._plain: dict[tuple[type, ...], Recording] = {}

    def __call__(self, /, *positional: Any, **named: Any) -> Any:
        placing = self._take_placing(named) if named else self._placing
        if active.get():
            return self._function(*positional, **named)
        # The commonest call, in the fewest steps.
        plain = None if named or "comm" in placing else self._plain.get(tuple(map(type, positional)))
        if plain:
            try:
                return program(plain.script.text, plain.names).run(positional, **placing)
            except ValueError as error:
                raise plain.script.locate(error) from None
        return self._run(positional, named, placing)

    def _run(self, positional: Sequence[Any], named: dict[str, Any], placing: Any) -> Any:
        if "comm" in placing:
            return placed(placing, lambda placing: self._run(positional, named, placing))
        recording, values = self._recall(positional, named)
        script = recording.script
        if not named and recording.is_plain and USUAL.issuperset(map(type, positional)):
            self._plain[tuple(map(type, positional))] = recording
        try:
            results = program(script.text, script.arguments).run(values, **placing)
        except ValueError as error:
            raise script.locate(error) from None
        if recording.results is None:
            return results
        return rebuild(recording.results, iter(results if recording.count > 1 else [results]))

    def source(self, /, *positional: Any, **named: Any) -> str:
        """What the function does with these arguments, in the language of `isofold.evaluate`."""
        self._take_placing(named)
        return self._recall(positional, named)[0].script.text

    def explain(self, /, *positional: Any, **named: Any) -> str:
        """The passes over memory that a call would take, and their code. The wording may change."""
        return self._explain(positional, named, self._take_placing(named))

    def _explain(self, positional: Sequence[Any], named: dict[str, Any], placing: Any) -> str:
        if "comm" in placing:
            return placed(placing, lambda placing: self._explain(positional, named, placing))
        recording, values = self._recall(positional, named)
        try:
            return program(recording.script.text, recording.script.arguments).explain(values, **placing)
        except ValueError as error:
            raise recording.script.locate(error) from None

    def _take_placing(self, named: dict[str, Any]) -> Any:
        return {**self._placing, **{key: named.pop(key) for key in self._options if key in named}}

    def _recall(self, positional: Sequence[Any], named: dict[str, Any]) -> tuple[Recording, dict[str, Any]]:
        leaves = [*positional, *named.values()]
        if USUAL.issuperset(map(type, leaves)):
            forms: tuple[Form, ...] = (None,) * len(leaves)
        else:
            given, leaves = leaves, []
            forms = tuple([flatten(value, leaves) for value in given])
        # Ranks answer a recording's questions together, so they must have made the same recordings.
        key = (forms, (shared := sharing.get()) and shared[0], *named)
        known = self._recordings.get(key, [])
        for recording in known:
            if (values := recording.bind(leaves)) is not None:
                return recording, values
        recording, values = self._record(forms, list(named), leaves)
        if len(self._recordings) >= _REMEMBERED:
            self._recordings = {}
        self._recordings[key] = [recording, *known[: _REMEMBERED - 1]]
        return recording, values

    def _record(
        self, forms: Sequence[Form], keys: list[str], leaves: list[Any]
    ) -> tuple[Recording, dict[str, Any]]:
        count = len(forms) - len(keys)
        wishes = [*self._parameters, *["x"] * count][:count] + keys
        wishes = [path for form, wish in zip(forms, wishes, strict=True) for path in paths(form, wish)]
        trace = Trace()
        nodes = [trace.argument(wish, leaf) for wish, leaf in zip(wishes, leaves, strict=True)]
        traced = (Traced(node, trace) for node in nodes)
        arguments = [rebuild(form, traced) for form in forms]
        results: list[Any] = []
        with trace.running():
            returned = self._function(*arguments[:count], **dict(zip(keys, arguments[count:], strict=True)))
            form = flatten(returned, results)
            if not results:
                raise TypeError(f"a kernel must return arrays or numbers, and this one returns {returned!r}")
            script = Script([node_of(np.asarray(x) if isinstance(x, list) else x) for x in results])
        names = tuple(node.form for node in nodes)
        recording = Recording(script, names, trace.constants, trace.answers, form, len(results))
        return recording, trace.values

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        """As a decorator, it has taken the name by which pickle would find the function."""
        found: Any = inspect.getmodule(self._function)
        name = getattr(self._function, "__qualname__", "")
        for part in name.split("."):
            found = getattr(found, part, None)
        return name if found is self else (functools.partial(Kernel, **self._placing), (self._function,))

    def __repr__(self) -> str:
        return f"<isofold.Kernel of {self._function!r}>"


@overload
def kernel(function: Callable[..., Any], /, **placing: Unpack[Placing]) -> Kernel: ...
@overload
def kernel(**placing: Unpack[Placing]) -> Callable[[Callable[..., Any]], Kernel]: ...
def kernel(function: Callable[..., Any] | None = None, /, **placing: Unpack[Placing]) -> Any:
    """Make a function of arrays and numbers into one fused kernel.

    It runs once, on traced values, and what it did to them is then run for each call. So what it reads
    from its surroundings is fixed at that time, and such arrays are copied. Pass whatever changes as an
    argument.

    >>> @kernel(device="cpu")
    ... def misfit(y, model, sigma):
    ...     return np.sum(((y - model) / sigma) ** 2)
    >>> misfit(np.array([1.0, 2.5]), 2.0, 0.5)
    np.float64(5.0)
    """
    return functools.partial(Kernel, **placing) if function is None else Kernel(function, **placing)
