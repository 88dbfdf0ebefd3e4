"""The value that a traced function computes with. Operators and methods go in; nodes of a graph come out."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from isofold import _graph
from isofold._graph import Node
from isofold._spelling import Hole, spell, spell_call, spell_index
from isofold._trace import Trace, active, user_place

# The most members that Python may unpack an array into.
_MAX_UNPACKED = 1024


def _current() -> Trace:
    trace = active.get()
    if trace is None:
        raise ValueError("a traced value has outlived its kernel, or has gone to another thread")
    return trace


def record(write: Callable[[Hole], str]) -> "Traced":
    """The operation whose text `write` gives."""
    trace, operands = _current(), []

    def hole(value: Any) -> str:
        if isinstance(value, Traced) and value._trace is not trace:
            raise ValueError("a traced value belongs to another call of a kernel")
        if isinstance(value, complex | np.complexfloating):
            raise TypeError("a kernel has no complex numbers")
        operands.append(value._node if isinstance(value, Traced) else trace.capture(value))
        return "{}"

    return Traced(_graph.operation(write(hole), operands, user_place()), trace)


def call(function: str, /, *positional: Any, **named: Any) -> "Traced":
    """A function of the expression language."""
    return record(lambda hole: spell_call(function, positional, named, hole))


def node_of(value: Any) -> Node:
    """The node of any value, traced or not."""
    if isinstance(value, Traced) and value._trace is active.get():
        return value._node
    return record(lambda hole: spell(value, hole))._node


def function_of(arity: int, body: Callable[..., Any]) -> "Traced":
    """A lambda of the expression language. `body` runs once, now."""
    trace, parameters = _current(), [_graph.parameter() for _ in range(arity)]
    result = node_of(body(*(Traced(parameter, trace) for parameter in parameters)))
    return Traced(_graph.function(parameters, result, user_place()), trace)


def vector(scalars: Sequence[Any]) -> "Traced":
    """An array of these."""
    return record(lambda hole: f"array([{', '.join(spell(scalar, hole) for scalar in scalars)}])")


def members(whole: "Traced", count: int) -> tuple["Traced", ...]:
    """Those of a tuple."""
    return tuple(whole[number] for number in range(count))


def _binary(symbol: str, *, reflected: bool = False) -> Callable[["Traced", Any], "Traced"]:
    def method(self: "Traced", other: Any) -> "Traced":
        # The language joins lists, as Python does, where NumPy would make arrays of them.
        other = call("array", other) if isinstance(other, list | tuple) else other
        left, right = (other, self) if reflected else (self, other)
        return record(lambda hole: f"{spell(left, hole)} {symbol} {spell(right, hole)}")

    return method


def _in_place(symbol: str) -> Callable[["Traced", Any], "Traced"]:
    def method(self: "Traced", other: Any) -> "Traced":
        result = _binary(symbol)(self, other)
        # The variables of a loop or a reducer are scalars, which nothing changes.
        if self._node.free:
            return result
        self._changes.append((self._node, result._node))
        result._changes, result._seen = self._changes, len(self._changes)
        return result

    return method


def view(base: Any, result: "Traced") -> "Traced":
    """Note that in NumPy the two would share their memory. In a step, a subscript is a neighbour instead."""
    if isinstance(base, Traced) and not base._trace.is_step:
        result._changes, result._seen = base._changes, len(base._changes)
    return result


def _unary(symbol: str) -> Callable[["Traced"], "Traced"]:
    return lambda self: record(lambda hole: symbol + hole(self))


def _method(name: str) -> Callable[..., "Traced"]:
    return lambda self, *positional, **named: getattr(np, name)(self, *positional, **named)


class Traced:
    """An array or scalar inside a kernel. Its operations are recorded, and run later, all together.

    It has NumPy's operators, indexing and reductions, and NumPy's functions take it.
    """

    __slots__ = ("_changes", "_own", "_seen", "_trace")
    # A column of pandas on the left of an operator leaves the operation to us.
    __pandas_priority__ = 10_000

    def __init__(self, node: Node, trace: Trace) -> None:
        self._own, self._trace = node, trace
        # What operators such as `+=` have done to its memory, before and after; and how many it has followed.
        self._changes: list[tuple[Node, Node]] = []
        self._seen = 0

    @property
    def _node(self) -> Node:
        """As in NumPy, every name of an array sees what `+=` does to it. A scalar's others do not."""
        while self._seen < len(self._changes):
            before, after = self._changes[self._seen]
            if self._trace.ask(before, "ndim"):
                if before is self._own:
                    self._own = after
                elif self._trace.ask(self._own, "ndim"):
                    raise TypeError(
                        "this array shares memory with one that `+=` has changed; write `a = a + x`"
                    )
            self._seen += 1
        return self._own

    __add__, __radd__ = _binary("+"), _binary("+", reflected=True)
    __sub__, __rsub__ = _binary("-"), _binary("-", reflected=True)
    __mul__, __rmul__ = _binary("*"), _binary("*", reflected=True)
    __truediv__, __rtruediv__ = _binary("/"), _binary("/", reflected=True)
    __floordiv__, __rfloordiv__ = _binary("//"), _binary("//", reflected=True)
    __mod__, __rmod__ = _binary("%"), _binary("%", reflected=True)
    __pow__, __rpow__ = _binary("**"), _binary("**", reflected=True)
    __matmul__, __rmatmul__ = _binary("@"), _binary("@", reflected=True)
    __and__, __rand__ = _binary("&"), _binary("&", reflected=True)
    __or__, __ror__ = _binary("|"), _binary("|", reflected=True)
    __xor__, __rxor__ = _binary("^"), _binary("^", reflected=True)
    __lshift__, __rlshift__ = _binary("<<"), _binary("<<", reflected=True)
    __rshift__, __rrshift__ = _binary(">>"), _binary(">>", reflected=True)
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")
    __eq__, __ne__ = _binary("=="), _binary("!=")  # type: ignore[assignment]
    __iadd__ = _in_place("+")
    __isub__ = _in_place("-")
    __imul__ = _in_place("*")
    __itruediv__ = _in_place("/")
    __ifloordiv__ = _in_place("//")
    __imod__ = _in_place("%")
    __ipow__ = _in_place("**")
    __ixor__ = _in_place("^")
    __ilshift__ = _in_place("<<")
    __irshift__ = _in_place(">>")
    __iand__ = _in_place("&")
    __ior__ = _in_place("|")
    __neg__, __pos__, __invert__ = _unary("-"), _unary("+"), _unary("~")

    sum, prod, mean, var, std = (_method(name) for name in ("sum", "prod", "mean", "var", "std"))
    min, max, argmin, argmax = (_method(name) for name in ("min", "max", "argmin", "argmax"))
    any, all, dot, clip, round = (_method(name) for name in ("any", "all", "dot", "clip", "round"))
    take, squeeze, swapaxes, copy = (_method(name) for name in ("take", "squeeze", "swapaxes", "copy"))
    ravel = _method("ravel")

    def __abs__(self) -> "Traced":
        return call("abs", self)

    def __divmod__(self, other: Any) -> tuple["Traced", "Traced"]:
        return self // other, self % other

    def __getitem__(self, index: Any) -> "Traced":
        result = record(lambda hole: f"{hole(self)}[{spell_index(index, hole)}]")
        items = index if isinstance(index, tuple) else (index,)
        return result if any(isinstance(item, list | np.ndarray) for item in items) else view(self, result)

    def __round__(self, decimals: int | None = None) -> "Traced":
        return call("round", self, decimals) if decimals is not None else call("rint", self).astype(int)

    def astype(self, dtype: Any, *, copy: bool = True) -> "Traced":
        """Integers wrap. A float becomes an integer by truncating and saturating."""
        return call("astype", self, np.dtype(dtype))

    def view(self, dtype: Any) -> "Traced":
        """The same bits as another type of that size."""
        return view(self, call("view", self, np.dtype(dtype)))

    def reshape(self, *shape: Any) -> "Traced":
        return view(self, call("reshape", self, *shape))

    def flatten(self) -> "Traced":
        return call("ravel", self)

    def transpose(self, *axes: Any) -> "Traced":
        return view(self, call("transpose", self, *axes))

    @property
    def T(self) -> "Traced":
        return self.transpose()

    @property
    def real(self) -> "Traced":
        return self

    # Python acts on these answers, so the function is traced again whenever one changes.

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._trace.ask(self._node, "shape"))

    @property
    def ndim(self) -> int:
        return int(self._trace.ask(self._node, "ndim"))

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self._trace.ask(self._node, "dtype")
        return dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a traced value with no axes")
        return self.shape[0]

    def __iter__(self) -> Iterator["Traced"]:
        if len(self) > _MAX_UNPACKED:
            raise TypeError(f"Python would loop over {len(self):,} elements; use np.sum or another reduction")
        return (view(self, call("take", self, number, 0)) for number in range(len(self)))

    def _known(self, otherwise: str) -> Any:
        """The value, if it follows from arguments that are whole numbers."""
        if _current() is not self._trace:
            raise ValueError("a traced value belongs to another call of a kernel")
        if not self._trace.knows(self._node):
            raise TypeError(f"a kernel is traced before it has its values, so {otherwise}")
        return self._trace.ask(self._node, "value")

    def __bool__(self) -> bool:
        hint = (
            "`if`, `while`, `and`, `or`, `not`, `max` and `min` cannot look at one. Choose for each element "
            "with `np.where(condition, a, b)` or `np.maximum`, and join conditions with `&`, `|` and `~`"
        )
        return bool(self._known(hint))

    def __index__(self) -> int:
        hint = (
            "one cannot be a Python int. Cast with `.astype(int)`, and gather with `isofold.take(table, i)`"
        )
        return operator.index(self._known(hint))

    def __float__(self) -> float:
        return float(self._known("one cannot be a Python float. Use `np.exp`, not `math.exp`, and `.astype`"))

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        hint = (
            "NumPy cannot make an array of one. Leave out `np.asarray`, cast with `.astype`, return several "
            "results as a tuple, and gather from a NumPy array with `isofold.take(table, i)`"
        )
        return np.array(self._known(hint), dtype)

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise TypeError("a traced array cannot be changed; write `x = np.where(mask, new, x)`")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **named: Any) -> Any:
        from isofold._numpy import apply_ufunc

        return apply_ufunc(ufunc, method, inputs, named)

    def __array_function__(self, function: Any, types: Any, positional: Sequence[Any], named: Any) -> Any:
        from isofold._numpy import apply_function

        return apply_function(function, positional, dict(named))

    def __repr__(self) -> str:
        return f"<traced {self._own.form if self._own.is_argument else 'value'}>"
