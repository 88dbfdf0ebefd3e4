"""The muSR peers: a Numba objective, iminuit on top of it, and a CuPy kernel."""

import time
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from benchmarks.library import Array
from benchmarks.machine import Machine
from benchmarks.musr.formula import LIFETIME, NAMES, Formula
from benchmarks.musr.msr import Msr
from benchmarks.musr.ours import Case, Fit
from benchmarks.rows import Contender, Side

Objective = Callable[[Array], float]

BLOCK = """
def block(data, first, last, {names}):
    times, values = data[0, first:last], data[1, first:last]
    weights, decays = data[2, first:last], data[3, first:last]
    total = 0.0
    for i in range(last - first):
        t, y, decay = times[i], values[i], decays[i]
        m = {model}
        total += weights[i] * {term}
    return total
"""
TERMS = {False: "(m - y) ** 2", True: "(m - y + (y * log(y / m) if y > 1e-9 else 0.0))"}


@cache
def compiled(machine: Machine, case: Case) -> tuple[Fit, Objective]:
    """One compiled call for all the blocks, with the muon's decay worked out beforehand."""
    jit, fit = machine.package("numba").njit(fastmath=True, error_model="numpy"), Fit(machine, case)
    formula, space = Formula.of(case.msr), dict[str, Any](NAMES)
    names = ", ".join(f"a{number}" for number in range(len(formula.arguments[0])))
    exec(BLOCK.format(names=names, model=formula.model, term=TERMS[case.msr.likelihood]), space)
    space["block"] = jit(space["block"])
    ends = np.cumsum([0] + [block.t.size for block in fit.points])
    calls = (
        f"block(data, {ends[n]}, {ends[n + 1]}, {', '.join(own)})" for n, own in enumerate(formula.arguments)
    )
    whole = jit(eval("lambda p, data: " + " + ".join(calls), space))
    data = np.hstack([np.array([block.t, block.y, block.weight, block.decay]) for block in fit.points])
    whole(case.msr.start(), data)
    return fit, lambda values: whole(values, data)


def numba_objective(case: Case) -> Contender:
    def start(machine: Machine) -> Side:
        (fit, objective), values = compiled(machine, case), case.msr.start()
        return Side(lambda: objective(values), fit.bins, lambda: fit.error(values, objective(values)))

    return Contender("Numba `fastmath`", start)


def minuit(machine: Machine, msr: Msr, objective: Objective, *, minos: bool = False) -> Any:
    """A fit with musrfit's settings, from five errors away."""
    fitter = machine.package("iminuit").Minuit(objective, msr.start())
    fitter.errordef, fitter.limits = 0.5 if msr.likelihood else 1.0, msr.limits
    fitter.errors, fitter.fixed = [error or 1 for error in msr.errors], [error == 0 for error in msr.errors]
    fitter.migrad(ncall=10**7)
    return fitter.minos() if minos else fitter


def iminuit_with_minos(case: Case) -> Contender:
    def start(machine: Machine) -> Side:
        fit, objective = compiled(machine, case)

        def run() -> Any:
            return minuit(machine, case.msr, objective, minos=True)

        def error() -> float:
            found = run()
            return fit.shortfall(np.array(found.values), found.fval)

        return Side(run, fit.bins, error)

    return Contender("iminuit and Numba, the fit alone", start)


def iminuit_estimated(case: Case) -> Contender:
    """The whole takes minutes. So MIGRAD's calls are counted on our objective, and timed on Numba's."""

    def start(machine: Machine) -> Side:
        (fit, objective), values = compiled(machine, case), case.msr.start()
        found = minuit(machine, case.msr, lambda values: fit.objective(values.copy()))

        def clock() -> float:
            before = time.perf_counter()
            for _ in range(3):
                objective(values)
            return float((time.perf_counter() - before) / 3 * found.nfcn)

        return Side(clock, fit.bins, lambda: fit.shortfall(np.array(found.values), found.fval), clock=clock)

    return Contender("iminuit and Numba, calls times their time", start)


def cupy_chi_square(case: Case) -> Contender:
    """The Gaussian one-frequency model in one kernel that reads the counts alone, and then a sum."""

    def start(machine: Machine) -> Side:
        machine.device("cuda")
        cupy, fit, values = machine.package("cupy"), Fit(machine, case), case.msr.start()
        formula, times = Formula.of(case.msr), fit.points[0].t
        own = np.array([[eval(text, NAMES | {"p": values}) for text in block] for block in formula.arguments])
        counts, arguments = cupy.asarray([block.y for block in fit.points]), cupy.asarray(own)
        step = (times[-1] - times[0]) / (times.size - 1)
        term = cupy.ElementwiseKernel(
            "float64 y, raw float64 all",
            "float64 term",
            f"""const double *a = &all[(unsigned)i / {times.size} * 6];
            double t = {times[0]:.17g} + (unsigned)i % {times.size} * {step:.17g};
            double angle = {np.pi / 180} * a[2] + {2 * np.pi} * a[3] * t;
            double wave = a[0] * exp(-0.5 * a[1] * a[1] * t * t) * cos(angle);
            double m = a[4] * exp(t * {-1 / LIFETIME}) * (1 + wave) + a[5];
            term = (m - y) * (m - y) / max(y, 1.0);""",
        )
        terms = cupy.empty_like(counts)

        def run() -> float:
            return float(term(counts, arguments, terms).sum())

        return Side(run, fit.bins, lambda: fit.error(values, run()))

    return Contender("CuPy", start)
