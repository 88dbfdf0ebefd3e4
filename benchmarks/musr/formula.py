"""A `.msr` file goes in; its objective comes out as source, for NumPy as an oracle and Numba as a peer."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.library import Array
from benchmarks.musr.msr import Msr

LIFETIME = 2.197019
NAMES = {"gamma_mu": 0.0135538817, "pi": np.pi, "exp": np.exp, "cos": np.cos, "log": np.log}
FUNCTIONS = {
    "asymmetry": "{}",
    "simplExpo": "exp(-{} * t)",
    "generExpo": "exp(-({} * t) ** {})",
    "simpleGss": "exp(-0.5 * ({} * t) ** 2)",
    "TFieldCos": "cos(pi / 180 * {} + 2 * pi * {} * t)",
}


@dataclass(frozen=True)
class Points:
    """A RUN block's fitted bins, with all that no parameter changes worked out."""

    t: Array
    y: Array
    weight: Array
    decay: Array

    @staticmethod
    def of(t: Array, y: Array, error: Array, msr: Msr) -> "Points":
        counts_in_a_unit = y.max() / error[y.argmax()] ** 2
        weight = np.full_like(y, 2 * counts_in_a_unit) if msr.likelihood else error**-2
        if not msr.likelihood and msr.runs[0]["fittype"] == ["0"]:
            weight[y == 0] *= counts_in_a_unit  # As musrfit weighs an empty bin.
        return Points(t, y, weight, np.exp(-t / LIFETIME))


@dataclass(frozen=True)
class Formula:
    """The model in terms of `t`, `decay` and a0, a1 ...; and each block's arguments in terms of `p`."""

    model: str
    arguments: list[list[str]]

    @staticmethod
    def of(msr: Msr) -> "Formula":
        words = list(dict.fromkeys(word for term in msr.theory for factor in term for word in factor[1:]))
        factors = (
            (FUNCTIONS[name].format(*(f"a{words.index(word)}" for word in own)) for name, *own in term)
            for term in msr.theory
        )
        theory, first = " + ".join(map(" * ".join, factors)), f"a{len(words)}"
        if msr.runs[0]["fittype"] == ["2"]:
            keys = ["alpha"]
            model = (
                f"(({first} + 1) * ({theory}) - ({first} - 1)) / (({first} + 1) - ({first} - 1) * ({theory}))"
            )
        else:
            keys, model = ["norm", "backgr.fit"], f"{first} * decay * (1 + {theory}) + a{len(words) + 1}"

        def spelled(word: str, run: dict[str, list[str]]) -> str:
            text = msr.functions.get(word, f"par{word}" if word.isdigit() else word)
            text = re.sub(r"map(\d+)", lambda found: "par" + run["map"][int(found[1]) - 1], text)
            return re.sub(r"par(\d+)", lambda found: f"p[{int(found[1]) - 1}]", text)

        return Formula(
            model, [[spelled(w, run) for w in words + [run[key][0] for key in keys]] for run in msr.runs]
        )


def plain_objective(msr: Msr, blocks: list[Points], values: Array) -> float:
    formula, total = Formula.of(msr), 0.0
    for block, arguments in zip(blocks, formula.arguments, strict=True):
        known: dict[str, Any] = {
            f"a{n}": eval(text, NAMES | {"p": values}) for n, text in enumerate(arguments)
        }
        m, y = eval(formula.model, NAMES | known | {"t": block.t, "decay": block.decay}), block.y
        terms = m - y + y * np.log(np.where(y > 0, y / m, 1)) if msr.likelihood else (m - y) ** 2
        total += float((block.weight * terms).sum())
    return total
