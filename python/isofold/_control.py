"""The functions that take a function: a user's own reducer, and a loop for each element."""

from collections.abc import Callable
from typing import Any, Unpack

from isofold._kernel import Kernel
from isofold._programs import Placing
from isofold._trace import active
from isofold._traced import Traced, call, function_of, members


def reduce(
    function: Callable[[Any, Any], Any],
    x: Any,
    identity: Any,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    **placing: Unpack[Placing],
) -> Any:
    """Combine the elements with a commutative and associative function, in the promised order.

    If `x` is a tuple of arrays, the function combines two tuples, and `identity` and the result are tuples
    too. The identity is the result where there are no elements, and meets none.

    >>> reduce(lambda a, b: a | b, [1, 4, 5], 0)
    np.int64(5)
    """
    if not active.get():
        return Kernel(lambda x: reduce(function, x, identity, axis, keepdims), **placing)(x)
    if not isinstance(x, tuple):
        return call("reduce", function_of(2, function), x, identity, axis, keepdims=keepdims)

    def combine(a: Traced, b: Traced) -> tuple[Any, ...]:
        return _several(function(members(a, len(x)), members(b, len(x))))

    whole = call("reduce", function_of(2, combine), x, _several(identity), axis, keepdims=keepdims)
    return members(whole, len(x))


def loop(
    rounds: Any,
    function: Callable[..., Any],
    start: Any,
    condition: Callable[..., Any] | None = None,
    **placing: Unpack[Placing],
) -> Any:
    """Repeat a step on each element by itself, at most `rounds` times. Unlike `for`, it is traced once.

    `start` is one variable or a tuple of them. Both functions get the round's number and each variable. An
    element stops before the first round in which `condition` fails.

    >>> loop(20, lambda i, root: (root + 2 / root) / 2, 1.0)
    np.float64(1.414213562373095)
    """
    if not active.get():
        return Kernel(lambda rounds, start: loop(rounds, function, start, condition), **placing)(
            rounds, start
        )
    if not isinstance(start, tuple):
        return call("loop", rounds, function_of(2, function), start, condition and function_of(2, condition))
    step = function_of(1 + len(start), lambda *variables: _several(function(*variables)))
    whole = call("loop", rounds, step, start, condition and function_of(1 + len(start), condition))
    return members(whole, len(start))


def _several(values: Any) -> tuple[Any, ...]:
    return tuple(values) if isinstance(values, tuple | list) else (values,)
