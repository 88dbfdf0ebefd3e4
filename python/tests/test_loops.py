"""Stencil loops, as text and as functions, against NumPy."""

import numpy as np
import pytest
from support import noise, same

import isofold


def relax(u):
    return (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1]) / 4


def relaxed(u):
    new = u.copy()
    new[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
    return new


@pytest.mark.parametrize("every", [1, 7])
def test_both_forms_stop_where_numpy_does(device, every):
    start = noise((20, 17))
    u, sweeps, change = start, 0, np.inf
    while sweeps % every or not change < 1e-4:
        new = relaxed(u)
        u, sweeps, change = new, sweeps + 1, np.abs(new - u).max()
    forms = [
        (relax, lambda u: np.max(abs(u - isofold.old(u))) < 1e-4),
        (relax, "max(abs(u - old(u))) < 1e-4"),
        ("u = (u[-1,0] + u[1,0] + u[0,-1] + u[0,1]) / 4", "max(abs(u - old(u))) < 1e-4"),
    ]
    for step, until in forms:
        solution = isofold.iterate(step, u=start, until=until, check_every=every, device=device)
        assert (solution.converged, solution.iterations, solution.residual) == (True, sweeps, change)
        assert solution.device == device.id
        same(solution["u"], u)


def test_several_fields_scalars_and_constants(device):
    speed, start = np.linspace(0.1, 0.4, 30), noise(30, "f8")

    def wave(u, p, t, dt=0.5):
        return 2 * u - p + speed * (u[-1] - 2 * u + u[1]), u, t + dt

    u = p = start
    for _ in range(6):
        u, p = 2 * u - p + speed * (np.roll(u, 1) - 2 * u + np.roll(u, -1)), u
    got = isofold.iterate(
        wave, {"u": start, "unused": "x"}, p=start, t=0.0, max_iter=6, boundary="wrap", device=device
    )
    same(got["u"], u)
    same(got["p"], p)
    assert (got["t"], got.stop, got.converged, sorted(got.arrays)) == (3, "limit", False, ["p", "t", "u"])


def test_temporaries_serve_the_test_and_can_be_kept():
    def step(u, rate):
        r = (isofold.correlate(u, [1, 0, 1]) / 2 - u) * rate
        return {"u": u + r, "r": r}

    start = np.array([0.0, 0, 0, 3])
    got = isofold.iterate(
        step, u=start, rate=1.0, until=lambda r, u: isofold.norm(r) / u.size < 1e-9, keep="r"
    )
    assert got.converged and got.residual == np.linalg.norm(got["r"]) / 4
    np.testing.assert_allclose(got["u"], [0, 1, 2, 3], atol=1e-7)


def test_a_step_takes_settings_and_changes_its_own_temporaries_in_place():
    def step(u, p, mode, rounds):
        total = u[-1]
        for _ in range(rounds):
            total += u[1]
        return np.polyval(p, total) if mode == "on" else u

    got = isofold.iterate(step, u=[1.0, 2, 3], p=[1.0, 0, 1], mode="on", rounds=2)
    same(got["u"], [1.0, 50, 3])


def test_boundaries_and_a_given_shape():
    got = isofold.iterate("u = u[-1,0] + u[0,1] + 1", u=0, shape=(2, 2), boundary=["constant:5", "nearest"])
    same(got["u"], [[6, 6], [1, 1]])
    same(isofold.iterate("u = u[1]", u=np.float16([1, 2]), boundary="wrap")["u"], np.float32([2, 1]))


def test_a_callback_watches_and_stops(device):
    seen = []

    def watch(state):
        seen.append((state.iterations, state["u"][0], state.values[0]))
        return state["u"][0] > 5

    got = isofold.iterate(
        "u += 1; sum(u)", u=np.zeros(2), max_iter=1e6, callback=watch, callback_every=3, device=device
    )
    assert (seen, got.stop, got.iterations) == ([(3, 3, 6), (6, 6, 12)], "callback", 6)
    with pytest.raises(ZeroDivisionError):
        isofold.iterate("u += 1", u=np.zeros(2), callback=lambda state: 1 / 0, device=device)


def test_resident_fields_stay(gpu):
    start = noise((9, 9))
    got = isofold.iterate(relax, u=gpu.upload(start))["u"]
    assert isinstance(got, isofold.Array)
    same(got, relaxed(start))


@pytest.mark.parametrize(
    ("step", "options", "error", "words"),
    [
        (relax, {}, ValueError, r"(?s)too many axes|test_loops\.py"),
        (lambda u, f: u, {}, TypeError, "nothing is given for `f`"),
        (lambda u: None, {}, TypeError, "must return"),
        (lambda u: (u, u), {}, ValueError, "2 values"),
        (lambda u: {"a; u": u}, {}, ValueError, "cannot assign"),
        (lambda u: u[1], {"until": lambda u: u[0, 0] > 0}, ValueError, r"(?s)in the test.*test_loops\.py"),
        ("u = u[1]", {"until": lambda u: u}, TypeError, "text"),
        ("u = u[1]", {"boundary": "periodic"}, ValueError, "wrap"),
        ("u = u[1]", {"max_iter": -1}, ValueError, "max_iter"),
        ("u = u[1]", {"check_every": 0}, ValueError, "check_every"),
        ("u = u[1]", {"maxiter": 9}, TypeError, "`maxiter` is no option"),
        (lambda u, dt=1: u * dt, {"Dt": 2}, TypeError, "`Dt` is no option"),
        (lambda u, n: (u + 1 if n < 2 else u, n + 1), {"n": 0}, TypeError, "`n` changes"),
        (
            lambda u, n: (u, n + 1),
            {"n": 0, "until": lambda u, n: n > 2 and u.any()},
            TypeError,
            "`n` changes",
        ),
        ("u = u[1]", {"keep": "r"}, ValueError, "`r`"),
    ],
)
def test_mistakes_are_explained(step, options, error, words):
    with pytest.raises(error, match=words):
        isofold.iterate(step, u=np.ones(5), **options)
