"""The functions of each element, and those that NumPy lacks or cannot trace.

Like the reductions, each runs at once on arrays, and is recorded inside a kernel. There NumPy's own serve as
well.
"""

from collections.abc import Sequence
from typing import Any, Protocol, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray

from isofold._calling import apply, into
from isofold._programs import Placing
from isofold._trace import active
from isofold._traced import Traced, call


class Elementwise(Protocol):
    def __call__(self, *arrays: Any, **placing: Unpack[Placing]) -> Any: ...


def _operands(values: Sequence[Any]) -> dict[str, Any]:
    """As NumPy names a ufunc's operands."""
    return {"x": values[0]} if len(values) == 1 else {f"x{n}": x for n, x in enumerate(values, 1)}


def _elementwise(name: str) -> Elementwise:
    def function(*arrays: Any, **placing: Unpack[Placing]) -> Any:
        return apply(name, _operands(arrays), placing)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"`{name}` of each element, as in NumPy or SciPy, with the same bits on every device."
    return function


abs = _elementwise("abs")
sqrt = _elementwise("sqrt")
cbrt = _elementwise("cbrt")
exp = _elementwise("exp")
exp2 = _elementwise("exp2")
expm1 = _elementwise("expm1")
log = _elementwise("log")
log2 = _elementwise("log2")
log10 = _elementwise("log10")
log1p = _elementwise("log1p")
sin = _elementwise("sin")
cos = _elementwise("cos")
tan = _elementwise("tan")
arcsin = _elementwise("arcsin")
arccos = _elementwise("arccos")
arctan = _elementwise("arctan")
sinh = _elementwise("sinh")
cosh = _elementwise("cosh")
tanh = _elementwise("tanh")
arcsinh = _elementwise("arcsinh")
arccosh = _elementwise("arccosh")
arctanh = _elementwise("arctanh")
erf = _elementwise("erf")
erfc = _elementwise("erfc")
arctan2 = _elementwise("arctan2")
hypot = _elementwise("hypot")
power = _elementwise("power")
minimum = _elementwise("minimum")
maximum = _elementwise("maximum")


def fma(x: Any, y: Any, z: Any, **placing: Unpack[Placing]) -> Any:
    """`x * y + z`, rounded once. Nothing else is ever fused."""
    return apply("fma", {"x": x, "y": y, "z": z}, placing)


def where(condition: Any, x: Any, y: Any, **placing: Unpack[Placing]) -> Any:
    """`x` where the condition holds, and `y` elsewhere."""
    return apply("where", {"condition": condition, "x": x, "y": y}, placing)


def take(
    a: Any,
    indices: Any,
    axis: int | None = None,
    out: NDArray[Any] | None = None,
    mode: str = "raise",
    **placing: Unpack[Placing],
) -> Any:
    """As `numpy.take`. An index out of range is no error where `where` discards its element."""
    return into(out, apply("take", {"a": a, "indices": indices}, {"axis": axis, "mode": mode, **placing}))


def arange(*limits: Any, dtype: DTypeLike | None = None, **placing: Unpack[Placing]) -> Any:
    """As `numpy.arange`. Inside a kernel it is computed where it is used, and never stored."""
    if not 1 <= len(limits) <= 3:
        raise TypeError("arange takes a stop, or a start, a stop and perhaps a step")
    named = dict(zip(["start", "stop", "step"] if limits[1:] else ["stop"], limits, strict=False))
    return apply("arange", named, {"dtype": None if dtype is None else np.dtype(dtype), **placing})


def random(shape: Any, seed: Any = None, dtype: DTypeLike = np.float64, **placing: Unpack[Placing]) -> Any:
    """Uniform values in [0, 1), or over a whole integer type, from Philox4x32-10 on each position.

    The same seed always gives the same values, and none means 0. So only one call in a kernel may go without.
    There they are computed where they are used, and never stored.
    """
    if seed is None and (trace := active.get()):
        if trace.has_unseeded:
            raise ValueError(
                "a second call of `random` with no seed would repeat the numbers of the first; "
                "give each call its own, as in seed=1 and seed=2"
            )
        trace.has_unseeded = True
    options = {"shape": shape, "seed": 0 if seed is None else seed, "dtype": np.dtype(dtype), **placing}
    return apply("random", {}, options)


def position(x: Any, axis: int | None = None, **placing: Unpack[Placing]) -> Any:
    """Each element's number in C order, or its coordinate along an axis."""
    return apply("position", {"x": x}, {"axis": axis, **placing})


def scatter_add(
    indices: Any, weights: Any, length: Any, *, mode: str = "raise", **placing: Unpack[Placing]
) -> Any:
    """`length` sums, to which each integer weight is added at its index."""
    arrays = {"indices": indices, "weights": weights, "length": length}
    return apply("scatter_add", arrays, {"mode": mode, **placing})


def _inside(function: str, *arguments: Any, step: bool) -> Traced:
    trace = active.get()
    if trace is None or (step and not trace.is_step):
        raise TypeError(f"{function} works only inside {'a step of iterate' if step else 'a kernel'}")
    return call(function, *arguments)


def derivative(y: Any, x: Traced) -> Traced:
    """Inside a kernel, how fast `y` changes as every element of `x` rises at the same rate.

    For a scalar `x` that is dy/dx. It is exact but for rounding, and shares its pass over memory with `y`.
    """
    return _inside("derivative", y, x, step=False)


def old(source: Traced) -> Traced:
    """In the test of `iterate`, an argument as it was before the sweep."""
    return _inside("old", source, step=True)


def correlate(x: Traced, weights: Any) -> Traced:
    """In a step, the sum of each cell's neighbours times the weights, as in `scipy.ndimage`."""
    return _inside("correlate", x, weights, step=True)


def convolve(x: Traced, weights: Any) -> Traced:
    """As `correlate`, with the weights reversed."""
    return _inside("convolve", x, weights, step=True)
