"""A traced cost function, with SciPy and iminuit."""

from typing import Annotated

import numpy as np
import pytest
from support import noise

import isofold

T = np.linspace(0, 5, 5000)
Y = 3 * np.exp(-0.7 * T) + 0.1 * noise(5000)


def chi2(a, k, t, y, sigma):
    return np.sum(((y - a * np.exp(-k * t)) / sigma) ** 2)


def test_derivatives_are_those_worked_by_hand(device):
    cost, (a, k) = isofold.Cost(chi2, t=T, y=Y, sigma=0.1, device=device), (2.5, 0.5)
    decay = np.exp(-k * T)
    rest, slopes = Y - a * decay, np.array([decay, -a * T * decay])
    bends = np.array([[0 * T, -T * decay], [-T * decay, a * T * T * decay]])
    assert cost.parameters == ("a", "k")
    assert (
        cost(a, k) == cost([a, k]) == cost.value_and_grad([a, k])[0] == pytest.approx(chi2(a, k, T, Y, 0.1))
    )
    np.testing.assert_allclose(cost.grad(a, k), -200 * slopes @ rest, rtol=1e-12)
    np.testing.assert_allclose(cost.hess(a, k), 200 * (slopes @ slopes.T - bends @ rest), rtol=1e-12)
    assert list(cost.grad(a, k)) == list(isofold.Cost(chi2, t=T, y=Y, sigma=0.1, device="cpu").grad(a, k))


def test_equal_values_are_different_parameters():
    cost = isofold.Cost(lambda a, b, c: a * b * b)
    assert list(cost.grad(2, 2, 2)) == [4, 8, 0]


def test_one_parameter_may_be_a_vector():
    matrix = np.array([[1.0, 2], [3, 4]])
    cost = isofold.Cost(lambda p: (2 * p)[0] + np.sum(p**2) + np.sum(matrix @ p) + np.dot(p[1:], p[1:]))
    assert (cost([1, 3]), list(cost.grad([1, 3])), cost.hess(1, 3).tolist()) == (
        43,
        [8, 18],
        [[2, 0], [0, 4]],
    )
    for function in (lambda p: p[0] ** 2, lambda p: p**2, lambda *p: p[0] ** 2):
        assert isofold.Cost(function).value_and_grad([3]) == (9, [6])


def test_the_data_is_copied_on_every_device(device):
    y = np.ones(3)
    cost = isofold.Cost(lambda a, y: np.sum(a * y), y=y, device=device)
    y *= 4
    assert cost(2) == 6


def test_smooth_functions_have_no_kink_where_their_spelling_branches():
    special = pytest.importorskip("scipy.special")
    cases = [
        (lambda a: np.logaddexp(0, a), 0, 0.5, 0.25),
        (lambda a: np.sinc(a), 0, 0, -(np.pi**2) / 3),
        (lambda a: np.sinc(a), 1e-9, 0, -(np.pi**2) / 3),
        (lambda a: special.xlogy(a, 2.0), 0, np.log(2), 0),
        (lambda a: special.expit(a), -800, 0, 0),
        (lambda a: special.expit(a), 0, 0.25, 0),
    ]
    for function, at, slope, bend in cases:
        cost = isofold.Cost(function)
        assert (cost.grad(at)[0], cost.hess(at)[0, 0]) == pytest.approx((slope, bend), abs=1e-8)


def test_iminuit_finds_limits_in_annotations():
    def bounded(a: Annotated[float, 2:5], centre):
        return (a - centre) ** 2

    fit = pytest.importorskip("iminuit").Minuit(isofold.Cost(bounded, centre=0.2), a=3).migrad()
    assert fit.values["a"] == pytest.approx(2, abs=1e-3)


def test_scipy(device):
    optimize = pytest.importorskip("scipy.optimize")
    want = optimize.curve_fit(lambda t, a, k: a * np.exp(-k * t), T, Y, [1, 1])[0]
    cost = isofold.Cost(lambda p, t, y: chi2(*p, t, y, 1), t=T, y=Y.astype("f4"), device=device)
    quasi = optimize.minimize(cost.value_and_grad, [1, 1], jac=True)
    newton = optimize.minimize(cost, [1, 1], jac=cost.grad, hess=cost.hess, method="trust-exact")
    np.testing.assert_allclose([quasi.x, newton.x], [want, want], rtol=1e-6)


def test_iminuit_finds_the_names_and_the_gradient():
    iminuit = pytest.importorskip("iminuit")
    ours = iminuit.Minuit(isofold.Cost(chi2, t=T, y=Y, sigma=0.1), a=1, k=1).migrad().hesse()
    plain = iminuit.Minuit(lambda a, k: chi2(a, k, T, Y, 0.1), a=1, k=1).migrad().hesse()
    assert ours.valid and ours.ngrad > 0
    np.testing.assert_allclose(ours.values, plain.values, rtol=1e-4)
    np.testing.assert_allclose(ours.errors, plain.errors, rtol=1e-2)
    assert (
        iminuit.Minuit(isofold.Cost(lambda p: (p[0] - 1) ** 2 + p[1] ** 2, errordef=0.5), [3, 3]).errordef
        == 0.5
    )


def test_mistakes_are_explained():
    with pytest.raises(TypeError, match="no parameter 'x'"):
        isofold.Cost(chi2, x=T)
    with pytest.raises(TypeError, match="values for a, k, but got 3"):
        isofold.Cost(chi2, t=T, y=Y, sigma=1)(1, 2, 3)
    with pytest.raises(ValueError, match="one number"):
        isofold.Cost(lambda a, t: a * t, t=T)(1)
