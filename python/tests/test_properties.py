"""Values, types, shapes and broadcasting against NumPy, on generated arrays of every type and layout."""

import math
import operator

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from support import TYPES, noise, ordered_sum, same

import isofold

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

shapes = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5)
numbers = st.booleans() | st.integers(-100, 100) | st.floats(width=32)


@st.composite
def arrays(draw, shape=shapes, types=TYPES, moderate=False):
    """In any layout: reversed, with gaps, in Fortran's order, big-endian or read-only."""
    dtype = np.dtype(draw(st.sampled_from(types)))
    elements = None
    if moderate and dtype.kind != "b":
        elements = st.integers(0 if dtype.kind == "u" else -9, 9).map(
            lambda n: n / 4 if dtype.kind == "f" else n
        )
    x = draw(hnp.arrays(dtype, shape, elements=elements))
    if draw(st.booleans()):
        x = x.astype(dtype.newbyteorder())
    if x.ndim:
        steps = [draw(st.sampled_from([1, 1, 2, -1, -3])) for _ in x.shape]
        room = np.zeros(np.multiply(x.shape, np.abs(steps)), x.dtype, draw(st.sampled_from("CF")))
        view = room[tuple(slice(None, None, step) for step in steps)]
        view[...] = x
        x = view
    x.flags.writeable = draw(st.booleans())
    return x


def agrees(function, *arguments, check=same):
    """As a kernel it gives what NumPy gives, or is refused if NumPy refuses."""
    try:
        want = function(*arguments)
    except (TypeError, ValueError, IndexError, OverflowError):
        with pytest.raises((TypeError, ValueError)):
            isofold.kernel(function)(*arguments)
        return
    got = isofold.kernel(function)(*arguments)
    assert isinstance(got, np.ndarray) == (np.ndim(want) > 0)
    check(got, want)


def close(got, want):
    want = np.asarray(want)
    if want.dtype == np.float16:
        assert (got.dtype, got.shape) == (np.float32, want.shape)
        np.testing.assert_allclose(got, want, rtol=2e-3, atol=1e-3)
    else:
        assert (got.dtype, got.shape) == (want.dtype.newbyteorder("="), want.shape)
        tolerance = 100 * np.finfo(want.dtype).eps if want.dtype.kind == "f" else 0
        np.testing.assert_allclose(got.astype(float), want.astype(float), rtol=tolerance, atol=tolerance)


OPERATORS = "add sub mul truediv floordiv mod lt le gt ge eq ne and_ or_ xor lshift rshift"


@pytest.mark.parametrize("name", OPERATORS.split())
@settings(max_examples=40)
@given(data=st.data())
def test_operators_broadcast_and_promote(name, data):
    both = data.draw(hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=3, min_side=0, max_side=4))
    x, y = (data.draw(arrays(shape)) for shape in both.input_shapes)
    y = data.draw(st.just(y) | st.just(y) | numbers)
    agrees(getattr(operator, name), *data.draw(st.permutations([x, y])))


@given(arrays(), arrays())
def test_shapes_that_do_not_broadcast_are_refused(x, y):
    agrees(lambda x, y: np.where(x, y, y), x, y)


UNARY = """
    abs fabs sign negative positive square sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin
    arccos arctan sinh cosh tanh arcsinh arccosh arctanh floor ceil trunc rint isnan isinf
    isfinite signbit logical_not invert deg2rad rad2deg nan_to_num real ravel squeeze transpose flip
    zeros_like ones_like copy
"""
BINARY = (
    "minimum maximum fmin fmax hypot arctan2 copysign logical_and logical_xor isclose logaddexp heaviside"
)


@pytest.mark.parametrize("name", UNARY.split() + BINARY.split())
@settings(max_examples=12)
@given(x=arrays(types=TYPES[1:], moderate=True))
def test_numpys_functions_are_traced(name, x):
    function = getattr(np, name)
    agrees(
        lambda x: function(x) if name in UNARY.split() else function(x, x.T if x.ndim < 2 else x[:1]),
        x,
        check=close,
    )


REDUCTIONS = """
    sum prod mean var std min max ptp argmin argmax any all count_nonzero
    nansum nanprod nanmean nanvar nanstd nanmin nanmax nanargmin nanargmax
"""


@pytest.mark.parametrize("name", REDUCTIONS.split())
@settings(max_examples=30)
@given(data=st.data())
def test_reductions_drop_in_and_are_traced(name, data):
    x = data.draw(arrays(hnp.array_shapes(max_dims=3, min_side=0, max_side=3), moderate=True))
    assume(not (name == "ptp" and x.dtype == bool))
    if name.startswith("nan") and x.dtype.kind == "f":
        x = np.where(x == 0.25, np.nan, x).astype(x.dtype)
    axes = st.none() | st.integers(-x.ndim - 1, x.ndim)
    axis = data.draw(axes if "arg" in name else axes | hnp.valid_tuple_axes(x.ndim))
    options = {"axis": axis, "keepdims": data.draw(st.booleans())}
    try:
        want = getattr(np, name)(x, **options)
    except ValueError:
        with pytest.raises(ValueError):
            getattr(isofold, name)(x, **options)
        return
    got = getattr(isofold, name)(x, **options)
    close(got, np.asarray(want, dtype=got.dtype if isinstance(want, int) else None))
    same(isofold.kernel(lambda x: getattr(np, name)(x, **options))(x), got)


@given(data=st.data())
@settings(max_examples=200)
def test_indexing(data):
    x = data.draw(arrays())
    index = data.draw(hnp.basic_indices(x.shape, allow_newaxis=True))
    same(isofold.kernel(lambda x: x[index])(x), x[index])


@given(arrays(hnp.array_shapes(max_dims=2)), arrays(types=["int8", "int64", "uint16"], moderate=True))
def test_gathers(x, indices):
    agrees(lambda x, i: np.take(x, i, axis=0), x, indices)


@given(
    hnp.arrays(
        st.sampled_from(["f4", "f8"]),
        st.integers(0, 300),
        elements=st.floats(-(2.0**100), 2.0**100, width=32),
    )
)
def test_fsum_is_exact(x):
    assert isofold.fsum(x.astype(np.float64)) == math.fsum(x)
    assert isofold.fsum(x) == isofold.fsum(x[::-1])


@pytest.mark.parametrize("length", [1, 127, 4096, 4097, 100_003, 3_000_001])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sums_follow_the_promised_order(device, length, dtype):
    x = noise(length, dtype)
    same(isofold.sum(x, device=device), ordered_sum(x))
    same(isofold.sum(x[::-1], device=device, threads=1), ordered_sum(x[::-1]))


SPELLED = {
    "allclose": lambda x, w: np.allclose(x, x + 1e-9 * w),
    "average": lambda x, w: (
        np.average(x, axis=0, weights=w[:4]) + np.average(x, weights=x * x) + np.average(x)
    ),
    "clip": lambda x, w: np.clip(x, a_min=-0.5, a_max=w) + x.clip(None, 0),
    "divmod": lambda x, w: np.divmod(x, w)[1] + divmod(x, 0.3)[0],
    "dot": lambda x, w: x.dot(w) + x @ w + np.vdot(x, x) + np.linalg.norm(x, axis=1),
    "histogram": lambda x, w: np.histogram(x, bins=3, range=(-1, 1))[0] + np.bincount((x > 0).ravel() * 2),
    "list": lambda x, w: x * [1, 2, 3, 4, 5] - (5, 4, 3, 2, 1) + np.float32(2) ** w,
    "methods": lambda x, w: (
        x.reshape(2, -1).T.astype("f4").std(0, None, None, 1) + x.flatten().round(1).max()
    ),
    "moveaxis": lambda x, w: np.moveaxis(x[None], 0, -1) + np.expand_dims(x, 2),
    "outer": lambda x, w: np.outer(x, w).sum() + np.subtract.outer(x, w),
    "polyval": lambda x, w: np.polyval(w, x) + np.polyval([1, 0, 2], x),
    "reduce": lambda x, w: np.add.reduce(x) + np.hypot.reduce(x) + np.logaddexp.reduce(x, axis=None),
    "roll": lambda x, w: np.roll(x, 7) + np.roll(x, -1, axis=0),
    "rolls": lambda x, w: np.roll(x, (1, 1), axis=0) + np.roll(x, (1, 2), (0, 1)) + np.flipud(np.fliplr(x)),
    "searchsorted": lambda x, w: np.searchsorted(np.array([-1.0, 0, 1]), x, side="right") + np.diff(w).size,
    "select": lambda x, w: np.select([x > 1, x > 0], [x, w], -1),
    "shape": lambda x, w: x / np.size(x, 1) + np.ndim(x) + np.shape(x)[0] + len(w),
    "sinc": lambda x, w: np.sinc(x) + np.sinc(x * 0),
    "sum": lambda x, w: np.sum(x, 0, np.float32, None, True, 3, x > 0) + np.var(x, correction=1),
    "trapezoid": lambda x, w: np.trapezoid(x, w).sum() + np.trapezoid(x[None], dx=0.5, axis=1),
}


@pytest.mark.parametrize("name", SPELLED)
def test_other_functions_of_numpy(name):
    x, w = noise((4, 5), "float64"), np.arange(1.0, 6.0)
    got, want = isofold.kernel(SPELLED[name])(x, w), SPELLED[name](x, w)
    assert (got.dtype, got.shape) == (np.asarray(want).dtype, np.shape(want))
    np.testing.assert_allclose(got, want, rtol=1e-6)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.average(x, weights=x),
        lambda x: np.logaddexp(x, x[::-1]),
        lambda x: np.polyval([2, 0, 0], x),
        lambda x: np.hypot.reduce(-x[:1]),
        lambda x: np.logical_xor.reduce(x),
    ],
)
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_spelled_functions_widen_as_numpys_do(function, dtype):
    agrees(function, np.array([200, 2, 250], dtype), check=close)


def test_scipys_special_functions():
    special = pytest.importorskip("scipy.special")
    x = np.array([0, 0.5, 3])
    for function in (special.erf, special.erfc, special.expit, lambda x: special.xlogy(x, x)):
        agrees(function, x, check=close)


def test_where_the_manual_says_that_we_differ():
    same(isofold.sqrt(np.uint8(2)), np.sqrt(np.float32(2)))
    same(isofold.kernel(lambda x: x.astype(np.int8))([1e9, -1e9, np.nan]), np.int8([127, -128, 0]))
    same(isofold.min([0.0, -0.0, 0.0]), -0.0)
    same(isofold.sum([-0.0]), -0.0)
    same(isofold.where(False, 1.0, 2), 2.0)
    for call in (lambda: isofold.take([1], [1]), lambda: isofold.histogram([1], weights=[0.5])):
        with pytest.raises(ValueError):
            call()
