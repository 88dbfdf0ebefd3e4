"""A step, as text or as a function, goes in with its arrays; the state at which its loop stops comes out."""

import inspect
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from isofold._graph import Node, Script
from isofold._names import Scope, unused
from isofold._native import Device
from isofold._pickles import Versioned
from isofold._programs import Table, stencil
from isofold._ranks import Comm, share, unshared
from isofold._tools import warn
from isofold._trace import Trace, active
from isofold._traced import Traced, node_of

Step = Callable[..., Any]


class Rules(NamedTuple):
    """All that a stencil is planned for, besides its text and its arguments."""

    boundaries: tuple[str, ...]
    shape: tuple[int, ...] | None
    check_every: int
    max_iter: int | None
    keep: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Solution(Versioned):
    """The state of a loop. `solution["u"]` is short for `solution.arrays["u"]`."""

    # The arguments that the step updates, and the temporaries that are kept.
    arrays: dict[str, Any]
    iterations: int
    stop: Literal["converged", "limit", "non-finite", "callback", "running"]
    # The changing side of the test's first comparison, at the last test.
    residual: Any
    # What the last statement of a step's text gave at the last test, and then the residual.
    values: tuple[Any, ...]
    device: str

    @property
    def converged(self) -> bool:
        """Whether the test held."""
        return self.stop == "converged"

    def __getitem__(self, name: str) -> Any:
        return self.arrays[name]

    def __repr__(self) -> str:
        names = ", ".join(self.arrays)
        return f"<isofold.Solution of {names}: {self.stop} at sweep {self.iterations} on {self.device}>"


def iterate(
    step: str | Step,
    table: Table | None = None,
    /,
    *,
    until: str | Step | None = None,
    check_every: int = 1,
    max_iter: float | None = None,
    boundary: str | Sequence[str] = "fixed",
    shape: Sequence[int] | None = None,
    keep: str | Iterable[str] = (),
    callback: Callable[[Solution], object] | None = None,
    callback_every: int = 1,
    device: str | Device | None = None,
    threads: int | None = None,
    comm: Comm | None = None,
    **named: Any,
) -> Solution:
    """Repeat a stencil until a test holds. It stops at the same sweep, with the same bits, on every device.

    In a step, `u[-1, 0]` is each cell's neighbour. A function gets its arguments by name, and returns the new
    values of its first ones in order, or a dict of them. The dict's other keys are temporaries, for `until`
    and `keep`.

    `until` is tested after every `check_every`-th sweep, on the new values; `old(u)` is the one before.
    `max_iter` is 1, or 10,000 with a test. Reaching it is no error: see `converged`. `callback` gets a copy
    of the state after every `callback_every`-th sweep, and ends the loop by returning True. The arguments are
    never changed. With `comm`, each rank passes its own rows of the grids, and gets them back.

    >>> ramp = iterate("u = (u[-1] + u[1]) / 2", u=[0.0, 0, 0, 0, 4], until="max(abs(u - old(u))) < 1e-9")
    >>> ramp.converged, ramp.iterations, ramp["u"].round(6)
    (True, 61, array([0., 1., 2., 3., 4.]))
    """
    if active.get():
        raise TypeError("iterate cannot be used inside a kernel; `loop` repeats a step for each element")
    if comm is not None:
        named.update(until=until, check_every=check_every, max_iter=max_iter, boundary=boundary, shape=shape)
        named.update(keep=keep, callback=callback, callback_every=callback_every)
        return share(comm, device, threads, lambda shared: iterate(step, table, device=shared, **named))
    scope = Scope(named, table)
    if isinstance(step, str):
        if callable(until):
            raise TypeError("a step that is text needs a test that is text")
        text = _Text(step, until, scope.names, scope)
        spare = unused(named, f"{step} {until or ''}")
    else:
        taken = {
            name for part in (step, until) if callable(part) for name in inspect.signature(part).parameters
        }
        spare = unused(named.keys() - taken, until if isinstance(until, str) else "")
        text = _Tracing(scope).of(step, until)
    if spare:
        raise TypeError(f"`{spare[0]}` is no option of iterate, and neither the step nor its test uses it")
    warn(scope.doubts("\n".join(part for part in (step, until) if isinstance(part, str))))
    rules = Rules(
        tuple(boundary.split(",") if isinstance(boundary, str) else boundary),
        None if shape is None else tuple(_count("a length of the shape", length, 0) for length in shape),
        _count("check_every", check_every, 1),
        None if max_iter is None else _count("max_iter", max_iter, 0),
        (keep,) if isinstance(keep, str) else tuple(keep),
    )
    watch = None
    if callback is not None:
        watch = (
            (lambda *fields: unshared(callback, Solution(*fields))),
            _count("callback_every", callback_every, 1),
        )
    try:
        ready = stencil(text.step, text.until, text.names, rules)
        return Solution(*ready.iterate(text.values, device, threads, watch))
    except ValueError as error:
        script = text.scripts[str(error).startswith("in the test")]
        located = script.locate(error) if script else error
        if located is error:
            raise
        raise located from None


def _count(what: str, value: Any, least: int) -> int:
    whole = int(value) if isinstance(value, float) and value.is_integer() else operator.index(value)
    if not least <= whole < 2**63:
        raise ValueError(f"{what} must be at least {least} and below 2**63, not {value}")
    return whole


class _Text(NamedTuple):
    step: str
    until: str | None
    names: tuple[str, ...]
    values: Table
    # Those of the step and of the test, where they were traced.
    scripts: tuple[Script | None, Script | None] = (None, None)


class _Tracing:
    """Writes out a step that is a function, and its test."""

    def __init__(self, scope: Scope) -> None:
        self._trace, self._scope = Trace(is_step=True), scope
        # The user's names are the text's, so a constant must not take one.
        self._trace.values.update(dict.fromkeys(scope.names))

    def of(self, step: Step, until: str | Step | None) -> _Text:
        with self._trace.running():
            arguments = self._arguments(step, ())
            new = _assignments(step(**arguments), list(arguments))
            first, test = Script([node_of(value) for value in new.values()], new), None
            if callable(until):
                test = Script([node_of(until(**self._arguments(until, new)))], first=first.next_number)
                until = test.text
        for question, _ in self._trace.answers:
            if question.topic == "value" and (changing := new.keys() & question.script.arguments):
                raise TypeError(
                    f"`{changing.pop()}` changes from sweep to sweep, so Python cannot look at it. Choose "
                    "with `np.where`, join conditions with `&` and `|`, and use NumPy's functions"
                )
        scope = self._scope.extended(self._trace.constants)
        return _Text(first.text, until, scope.names, scope, (first, test))

    def _arguments(self, function: Step, temporaries: Iterable[str]) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if name in self._scope.names:
                value = self._trace.values[name] = self._scope[name]
                if value is None or isinstance(value, str) or callable(value):
                    arguments[name] = value
                    continue
            elif name not in temporaries:
                if parameter.default is parameter.empty:
                    raise TypeError(f"nothing is given for `{name}`; pass it by name, as in {name}=...")
                continue
            if name == "np":
                raise TypeError("an argument of a traced step cannot have the name `np`")
            arguments[name] = Traced(Node(name, is_argument=True), self._trace)
        return arguments


def _assignments(returned: Any, parameters: Sequence[str]) -> dict[str, Any]:
    if isinstance(returned, dict):
        for name in returned:
            if not (isinstance(name, str) and name.isidentifier()) or name.startswith("_"):
                raise ValueError(f"a step cannot assign to {name!r}; a name starts with a letter")
        new = returned
    else:
        values = returned if isinstance(returned, tuple) else () if returned is None else (returned,)
        if len(values) > len(parameters):
            raise ValueError(f"the step returns {len(values)} values, but has {len(parameters)} arguments")
        new = dict(zip(parameters, values, strict=False))
    if not new:
        raise TypeError("a step must return the new values of its first arguments, or a dict of them")
    return new
