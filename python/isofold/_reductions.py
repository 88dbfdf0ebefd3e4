"""NumPy's reductions, with the same bits on every device.

Each runs at once on arrays, and is recorded inside a kernel. The manual's page on the promise defines them.
"""

from collections.abc import Sequence
from typing import Any, SupportsIndex, Unpack

from numpy.typing import DTypeLike, NDArray

from isofold._calling import apply, into, reduction
from isofold._programs import Placing
from isofold._ranks import whole
from isofold._spelled import check_bins
from isofold._trace import active
from isofold._traced import members

Axis = SupportsIndex | tuple[SupportsIndex, ...] | None
Type = DTypeLike | None
Out = NDArray[Any] | None


class Masked(Placing, total=False):
    where: Any


class Corrected(Masked, total=False):
    correction: float


def sum(
    a: Any,
    axis: Axis = None,
    dtype: Type = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    **options: Unpack[Placing],
) -> Any:
    """The sum, in the promised pairwise order. Integers and bools are summed in 64 bits, and wrap."""
    return reduction("sum", a, axis, dtype, out, keepdims, options, initial, where)


def fsum(
    a: Any,
    axis: Axis = None,
    dtype: Type = None,
    out: Out = None,
    keepdims: bool = False,
    **options: Unpack[Masked],
) -> Any:
    """The exact sum of floats, rounded once, whatever their order. Of integers it is `sum`, which wraps."""
    return reduction("fsum", a, axis, dtype, out, keepdims, options)


def prod(
    a: Any,
    axis: Axis = None,
    dtype: Type = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    **options: Unpack[Placing],
) -> Any:
    """The product, in the promised order."""
    return reduction("prod", a, axis, dtype, out, keepdims, options, initial, where)


def mean(
    a: Any,
    axis: Axis = None,
    dtype: Type = None,
    out: Out = None,
    keepdims: bool = False,
    **options: Unpack[Masked],
) -> Any:
    """The sum over the number of elements."""
    return reduction("mean", a, axis, dtype, out, keepdims, options)


def var(
    a: Any,
    axis: Axis = None,
    dtype: Type = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    **options: Unpack[Corrected],
) -> Any:
    """The sum of the squared deviations from the mean, over the number of elements less `ddof`."""
    return reduction("var", a, axis, dtype, out, keepdims, {"ddof": ddof, **options} if ddof else options)


def std(
    a: Any,
    axis: Axis = None,
    dtype: Type = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    **options: Unpack[Corrected],
) -> Any:
    """The square root of `var`."""
    return reduction("std", a, axis, dtype, out, keepdims, {"ddof": ddof, **options} if ddof else options)


def min(
    a: Any,
    axis: Axis = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    **options: Unpack[Placing],
) -> Any:
    """The least element, or NaN if there is one. -0 is below +0."""
    return reduction("min", a, axis, None, out, keepdims, options, initial, where)


def max(
    a: Any,
    axis: Axis = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    **options: Unpack[Placing],
) -> Any:
    """The greatest element, or NaN if there is one. +0 is above -0."""
    return reduction("max", a, axis, None, out, keepdims, options, initial, where)


def ptp(
    a: Any, axis: Axis = None, out: Out = None, keepdims: bool = False, **options: Unpack[Placing]
) -> Any:
    """The greatest element less the least."""
    return reduction("ptp", a, axis, None, out, keepdims, options)


def argmin(
    a: Any, axis: Axis = None, out: Out = None, keepdims: bool = False, **options: Unpack[Placing]
) -> Any:
    """The place of the first least element, or of the first NaN."""
    return reduction("argmin", a, axis, None, out, keepdims, options)


def argmax(
    a: Any, axis: Axis = None, out: Out = None, keepdims: bool = False, **options: Unpack[Placing]
) -> Any:
    """The place of the first greatest element, or of the first NaN."""
    return reduction("argmax", a, axis, None, out, keepdims, options)


def any(a: Any, axis: Axis = None, out: Out = None, keepdims: bool = False, **options: Unpack[Masked]) -> Any:
    """Whether any element is not zero."""
    return reduction("any", a, axis, None, out, keepdims, options)


def all(a: Any, axis: Axis = None, out: Out = None, keepdims: bool = False, **options: Unpack[Masked]) -> Any:
    """Whether no element is zero."""
    return reduction("all", a, axis, None, out, keepdims, options)


def nansum(
    a: Any,
    axis: Axis = None,
    dtype: Type = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    **options: Unpack[Placing],
) -> Any:
    """`sum`, with NaN counted as 0."""
    return reduction("nansum", a, axis, dtype, out, keepdims, options, initial, where)


def nanfsum(
    a: Any,
    axis: Axis = None,
    dtype: Type = None,
    out: Out = None,
    keepdims: bool = False,
    **options: Unpack[Masked],
) -> Any:
    """`fsum`, with NaN counted as 0."""
    return reduction("nanfsum", a, axis, dtype, out, keepdims, options)


def nanprod(
    a: Any,
    axis: Axis = None,
    dtype: Type = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    **options: Unpack[Placing],
) -> Any:
    """`prod`, with NaN counted as 1."""
    return reduction("nanprod", a, axis, dtype, out, keepdims, options, initial, where)


def nanmean(
    a: Any,
    axis: Axis = None,
    dtype: Type = None,
    out: Out = None,
    keepdims: bool = False,
    **options: Unpack[Masked],
) -> Any:
    """`mean` of the elements that are not NaN."""
    return reduction("nanmean", a, axis, dtype, out, keepdims, options)


def nanvar(
    a: Any,
    axis: Axis = None,
    dtype: Type = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    **options: Unpack[Corrected],
) -> Any:
    """`var` of the elements that are not NaN."""
    return reduction("nanvar", a, axis, dtype, out, keepdims, {"ddof": ddof, **options} if ddof else options)


def nanstd(
    a: Any,
    axis: Axis = None,
    dtype: Type = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    **options: Unpack[Corrected],
) -> Any:
    """`std` of the elements that are not NaN."""
    return reduction("nanstd", a, axis, dtype, out, keepdims, {"ddof": ddof, **options} if ddof else options)


def nanmin(
    a: Any,
    axis: Axis = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    **options: Unpack[Placing],
) -> Any:
    """`min` of the elements that are not NaN."""
    return reduction("nanmin", a, axis, None, out, keepdims, options, initial, where)


def nanmax(
    a: Any,
    axis: Axis = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    **options: Unpack[Placing],
) -> Any:
    """`max` of the elements that are not NaN."""
    return reduction("nanmax", a, axis, None, out, keepdims, options, initial, where)


def nanargmin(
    a: Any, axis: Axis = None, out: Out = None, keepdims: bool = False, **options: Unpack[Placing]
) -> Any:
    """`argmin` of the elements that are not NaN."""
    return reduction("nanargmin", a, axis, None, out, keepdims, options)


def nanargmax(
    a: Any, axis: Axis = None, out: Out = None, keepdims: bool = False, **options: Unpack[Placing]
) -> Any:
    """`argmax` of the elements that are not NaN."""
    return reduction("nanargmax", a, axis, None, out, keepdims, options)


def count_nonzero(a: Any, axis: Axis = None, *, keepdims: bool = False, **placing: Unpack[Placing]) -> Any:
    """The number of elements that are not zero."""
    return reduction("count_nonzero", a, axis, None, None, keepdims, placing)


def norm(
    x: Any,
    ord: float | str | None = None,
    axis: Axis = None,
    keepdims: bool = False,
    **placing: Unpack[Placing],
) -> Any:
    """As `numpy.linalg.norm`, but of a matrix only the Frobenius norm."""
    return apply("norm", {"x": x}, {"ord": ord, "axis": axis, "keepdims": keepdims, **placing})


def dot(a: Any, b: Any, out: Out = None, **placing: Unpack[Placing]) -> Any:
    """As `numpy.dot`, summed in the promised order. On two large matrices it is far slower."""
    return into(out, apply("dot", {"a": a, "b": b}, placing))


def histogram(
    a: Any,
    bins: Any = 10,
    range: Sequence[float] | None = None,
    density: bool | None = None,
    weights: Any = None,
    **placing: Unpack[Placing],
) -> Any:
    """The counts and the edges, as from `numpy.histogram`. Weights must be integers, and bins numbers."""
    check_bins(bins)
    if placing.get("comm") is not None and not active.get() and not isinstance(bins, int):
        bins = whole(bins)
    options = {"range": range, "density": density, "weights": weights, **placing}
    both = apply("histogram", {"a": a, "bins": bins}, options)
    return members(both, 2) if active.get() else both


def bincount(
    x: Any, weights: Any = None, minlength: int = 0, *, length: int | None = None, **placing: Unpack[Placing]
) -> Any:
    """As `numpy.bincount`, with integer weights. Giving `length` saves a pass over the data."""
    options = {"weights": weights, "minlength": minlength or None, "length": length, **placing}
    return apply("bincount", {"x": x}, options)
