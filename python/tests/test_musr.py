"""`isofold.musr` against NumPy, iminuit and SciPy, and against the command's bits."""

import pickle
import re
import shutil
from dataclasses import astuple

import numpy as np
import pytest
from commands import command, ctrl_c, example
from numpy.testing import assert_allclose, assert_array_equal

from isofold import DeviceError, musr


@pytest.fixture(scope="module")
def magnet(tmp_path_factory):
    return example("musr", tmp_path_factory) / "magnet.msr"


@pytest.fixture(scope="module")
def sparse(tmp_path_factory):
    return example("musr-gauss-likelihood", tmp_path_factory) / "sparse.msr"


@pytest.fixture
def copy(magnet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(magnet.parent, tmp_path / "copy") / magnet.name


def commanded(path, *commands, **options):
    """The fit, with other commands."""
    text = re.sub(r"COMMANDS\n(.+\n)+", "COMMANDS\n" + "\n".join(commands) + "\n", path.read_text())
    return musr.Fit(path, text=text, **options)


def without_date(path):
    return re.sub(r"STATISTIC.*", "", path.read_text())


def test_histograms_are_those_that_the_command_exports(magnet, tmp_path):
    data = magnet.with_name("magnet_0042.nemu")
    command("musr", "export", data, "--packing", 7, "--out", tmp_path / "want.npz")
    run = musr.read_run(data)
    assert (run.header.format, list(run.histograms)) == ("WKM", [1, 2])
    assert musr.Fit(magnet).headers == [run.header]
    with np.load(tmp_path / "want.npz") as want:
        for number, histogram in run.histograms.items():
            times, counts = histogram.packed(7)
            assert_allclose(times, want[f"time_{number}"], rtol=1e-12)
            assert_array_equal(counts, want[f"counts_{number}"])


def test_a_fit_and_its_files_have_the_bits_of_the_command(copy, device):
    own = shutil.copytree(copy.parent, copy.parent.with_name("own")) / copy.name
    want = command("musr", "fit", copy, "-k", "--plot", "want.svg", "--device", "cpu")
    fit = musr.Fit(own, device=device)
    got = fit.run()
    assert (got.objective, got.value, got.ndf, got.converged) == (
        want["objective"],
        want["value"],
        want["ndf"],
        True,
    )
    assert (got.failure, got.device) == (None, device.id)
    assert got.numerics == want["numerics"] == musr.NUMERICS
    for parameter, wanted in zip(got.parameters, want["parameters"], strict=True):
        minos = wanted["minos"] and tuple(wanted["minos"])
        assert astuple(parameter)[:4] == (wanted["name"], wanted["value"], wanted["error"], minos)
    assert list(fit.values.values()) == got.values.tolist() == pickle.loads(pickle.dumps(got)).values.tolist()
    assert_allclose(np.sqrt(np.diag(got.covariance)), np.nan_to_num(got.errors))
    assert_array_equal(np.diag(got.correlation), [not parameter.fixed for parameter in got.parameters])
    ((names, points),) = got.contours
    assert (names, points.tolist()) == (("Fraction", "Rate_L"), want["contours"][0]["points"])
    assert re.search(r"Alpha +1.06 +fixed", repr(got))

    assert [path.name for path in fit.save()] == ["magnet.msr", "magnet.mlog", "magnet-mn2.output"]
    assert without_date(own) == without_date(copy)
    assert own.with_suffix(".mlog").read_bytes() == copy.with_suffix(".mlog").read_bytes()
    fit.plot("got.svg")
    assert (
        (copy.parents[1] / "got.svg").read_text()
        == fit._repr_svg_()
        == (copy.parents[1] / "want.svg").read_text()
    )


def test_the_curve_is_the_theory_and_its_residuals_are_chi_square(magnet):
    fit = musr.Fit(magnet)
    fit.update({"Alpha": 1.0}, Rate_L=0.2)
    (curve,), p = fit.curves(), fit.values
    t = curve.x
    precession = np.exp(-p["Rate_T"] * t) * np.cos(2 * np.pi * p["Frequency"] * t)
    want = p["Asym"] * (p["Fraction"] * precession + (1 - p["Fraction"]) * np.exp(-0.2 * t))
    assert curve.kind == "asymmetry"
    assert_allclose(curve.model, want, atol=1e-12)
    assert np.sum(curve.residuals**2) == pytest.approx(fit.evaluate().value, rel=1e-12)
    (coarse,) = fit.curves(packing=200, range=(1, 3))
    assert 1 <= coarse.x[0] < coarse.x[-1] <= 3
    assert np.diff(coarse.x)[0] > np.diff(t)[0]


def test_the_gradient_is_that_of_the_objective(sparse, device):
    fit = musr.Fit(sparse, device=device)
    objective = fit.objective()
    value, gradient = objective.value_and_grad(objective.start)
    assert value == objective(*objective.start) == pytest.approx(fit.evaluate().value, rel=1e-14)
    nudges = np.diag(1e-4 * objective.steps)
    rises = [
        (objective(objective.start + nudge) - objective(objective.start - nudge)) / 2 for nudge in nudges
    ]
    assert_allclose(nudges @ gradient, rises, rtol=1e-4, atol=1e-8)
    assert (objective.errordef, musr.Fit(sparse, corrected=True).objective().errordef) == (0.5, 1)


def test_iminuit_finds_the_same_minimum_and_errors(magnet):
    iminuit = pytest.importorskip("iminuit")
    fit = musr.Fit(magnet)
    objective, want = fit.objective(), fit.run()
    minuit = iminuit.Minuit(objective, *objective.start).migrad().hesse().minos()
    assert (minuit.valid, minuit.ndof, list(minuit.limits)) == (True, want.ndf, list(objective.bounds))
    assert minuit.fval == pytest.approx(want.value, abs=1e-3)
    assert minuit.ngrad > 0
    for name in objective.parameters:
        assert minuit.values[name] == pytest.approx(want[name].value, abs=0.05 * want[name].error)
        assert (minuit.merrors[name].lower, minuit.merrors[name].upper) == pytest.approx(
            want[name].minos, rel=0.03
        )
    free = np.flatnonzero(np.isfinite(want.errors))
    assert_allclose(want.correlation[np.ix_(free, free)], minuit.covariance.correlation(), atol=0.02)


def test_scipy_finds_the_same_minimum(magnet):
    optimize = pytest.importorskip("scipy.optimize")
    fit = musr.Fit(magnet)
    objective = fit.objective()
    found = optimize.minimize(objective.value_and_grad, objective.start, jac=True, bounds=objective.bounds)
    fit.update(zip(objective.parameters, found.x, strict=True))
    assert fit.evaluate().value == pytest.approx(fit.run().value, abs=1e-3)


def test_scans_and_sectors_are_arrays_and_numbers(magnet):
    fit = commanded(magnet, "MINIMIZE", "SCAN 2 5 0.2 0.3", "SECTOR 2")
    result = fit.run()
    ((name, points),), (sector,), (curve,) = result.scans, result.sectors, fit.curves()
    assert (name, sector.end, sector.blocks[0].value) == ("Asym", 2, sector.value)
    assert sector.value == pytest.approx(np.sum(curve.residuals[: sector.blocks[0].points] ** 2))
    fit.update(Asym=points[-1, 0])
    assert points[-1, 1] == pytest.approx(fit.evaluate().value)


def test_a_series_has_the_bits_of_the_command(tmp_path_factory):
    template = example("musr-series", tmp_path_factory) / "vortex.msr"
    command("musr", "series", template, "101,103", "--out", template.with_name("want.csv"))
    want = np.genfromtxt(template.with_name("want.csv"), delimiter=",", names=True, usecols=range(12))
    series = musr.Series(template)
    first = series.fit(101)
    with pytest.raises(FileNotFoundError, match="999"):
        series.fit(999)
    fits = [first, series.fit(np.int64(103))]
    assert [fit.result["Field"].value for fit in fits] == want["Field_fit"].tolist()
    assert [fit.headers[0].temperatures[0] for fit in fits] == want["temperature"].tolist()
    assert fits[1].save()[0].name == "vortex-103.msr"


def test_a_failed_command_is_a_warning_and_a_result(magnet):
    with pytest.warns(UserWarning, match="MINOS .* it needs a minimum"):
        result = commanded(magnet, "MINOS").run()
    assert (result.converged, result.covariance, result.correlation) == (False, None, None)
    with pytest.warns(UserWarning, match="time limit"):
        musr.Fit(magnet, timeout=1e-9).run()


@pytest.mark.parametrize("timeout", [0, -1])
def test_a_timeout_of_0_or_less_is_none(magnet, timeout):
    assert musr.Fit(magnet, timeout=timeout, device="cpu").run().converged


def test_ctrl_c_keeps_a_minimum_and_nothing_less(magnet):
    endless = ["SCAN 2 1000 0.2 0.3"] * 900
    for first, is_kept in [("MINIMIZE", True), ("HESSE", False)]:
        fit = commanded(magnet, first, *endless, device="cpu")
        with ctrl_c():
            fit.run()
        assert (fit.result is not None) == is_kept


def test_saving_loses_nothing(copy):
    fit, before = commanded(copy, "MINIMIZE"), copy.read_bytes()
    with pytest.raises(ValueError, match=r"call run\(\) first"):
        fit.save()
    fit.run()
    with pytest.warns(UserWarning, match="magnet-fitted"):
        assert fit.save() == [copy.with_name("magnet-fitted.msr")]
    fit.update(Asym=0.1)
    with pytest.raises(ValueError, match=r"call run\(\) first"):
        fit.save()
    copy.with_name("link.svg").symlink_to(copy)
    with pytest.raises(ValueError, match="would replace the input"):
        fit.plot(copy.with_name("link.svg"))
    with pytest.raises(FileNotFoundError, match="nowhere"):
        fit.plot("nowhere/plot.svg")
    assert copy.read_bytes() == before


def test_the_device_that_the_file_asks_for_has_no_stand_in(magnet):
    try:
        assert commanded(magnet, "CUDA", "MINIMIZE").evaluate().device.startswith("cuda")
    except DeviceError as error:
        assert "COMMANDS asks for CUDA" in str(error)
    assert commanded(magnet, "CUDA", "MINIMIZE", device="cpu").evaluate().device.startswith("cpu")


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda path: musr.Fit(path.with_name("missing.msr")), FileNotFoundError, r"missing\.msr"),
        (
            lambda path: musr.Fit(path.parent / "far" / "x.msr", text=path.read_text()),
            FileNotFoundError,
            "line",
        ),
        (
            lambda path: musr.Fit(path, text=path.read_text().replace("internFld", "odd")),
            ValueError,
            "line .*odd",
        ),
        (lambda path: musr.Fit(path, constants=1999), ValueError, "'pre-2022'"),
        (lambda path: musr.Fit(path, timeout=float("nan")), ValueError, "timeout"),
        (lambda path: musr.Fit(path, correct=True), TypeError, "no option 'correct'"),
        (lambda path: musr.Fit(path).update(asym=1), ValueError, "no parameter 'asym'"),
        (lambda path: musr.Fit(path).update(Asym=np.nan), ValueError, "Asym cannot be NaN"),
        (lambda path: musr.Fit(path).objective()(1, 2), TypeError, "but got 2"),
        (lambda path: musr.Fit(path).curves(packing=0), ValueError, "packing"),
        (lambda path: musr.Fit(path).curves(range=(2, 1)), ValueError, "range"),
        (lambda path: musr.read_run(path.with_name("missing.bin")), FileNotFoundError, r"missing\.bin"),
        (lambda path: musr.read_run(path.with_name("magnet_0042.nemu"), "MUD"), ValueError, "WKM, not MUD"),
    ],
)
def test_bad_input_is_refused(magnet, call, kind, words):
    with pytest.raises(kind, match=words):
        call(magnet)
