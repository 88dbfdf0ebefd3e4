"""The little of a `.msr` file that the peers need, read without isofold; and the files that we generate."""

import re
from dataclasses import dataclass, field

import numpy as np

from benchmarks.library import Array

BLOCKS = ("FITPARAMETER", "THEORY", "FUNCTIONS", "GLOBAL", "RUN", "COMMANDS", "FOURIER", "PLOT", "STATISTIC")
PARAMETER = re.compile(r"^(\s*(\d+)\s+[A-Za-z]\S*\s+)\S+", re.MULTILINE)

Limits = tuple[float | None, float | None]


@dataclass
class Msr:
    """A file's text, and what its lines say."""

    text: str
    values: list[float] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    limits: list[Limits] = field(default_factory=list)
    theory: list[list[list[str]]] = field(default_factory=lambda: [[]])
    """Terms, of factors, of words."""
    functions: dict[str, str] = field(default_factory=dict)
    runs: list[dict[str, list[str]]] = field(default_factory=list)
    likelihood: bool = False

    def __post_init__(self) -> None:
        block, shared = "", dict[str, list[str]]()
        for line in self.text.splitlines()[1:]:
            words = re.split("[#(]", line)[0].split()
            if not words:
                continue
            if words[0] in BLOCKS:
                block = words[0]
                self.runs += [dict(shared)] * (block == "RUN")
            elif block == "FITPARAMETER":
                low, high = (None if word == "none" else float(word) for word in words[5:] or ["none"] * 2)
                self.values.append(float(words[2]))
                self.errors.append(abs(float(words[3])))
                self.limits.append((low, high))
            elif block == "THEORY" and words == ["+"]:
                self.theory.append([])
            elif block == "THEORY":
                self.theory[-1].append(words)
            elif block == "FUNCTIONS":
                self.functions[words[0]] = line.partition("=")[2].strip()
            elif block in ("GLOBAL", "RUN"):
                (self.runs[-1] if block == "RUN" else shared)[words[0]] = words[1:]
            self.likelihood |= words == ["MAX_LIKELIHOOD"]

    def start(self) -> Array:
        """Every free parameter five errors away, on a side that a seed picks."""
        sides = np.random.default_rng(1).choice([-5.0, 5.0], len(self.values))
        return np.array(self.values + sides * self.errors)

    def with_minos_from_start(self) -> str:
        """The file with the values of `start`, and with MINIMIZE and MINOS as its commands."""
        start = self.start()
        head, theory, tail = self.text.partition("THEORY")
        head = PARAMETER.sub(lambda line: f"{line[1]}{start[int(line[2]) - 1]:.12g}", head)
        tail = re.sub(r"^(HESSE|MINOS)\b.*\n", "", tail, flags=re.MULTILINE)
        return head + theory + tail.replace("\nMINIMIZE", "\nMINIMIZE\nMINOS")


def one_frequency(runs: int, detectors: int, bins: int, damping: str) -> str:
    """A chi-square fit. All share the field, a run has its rate, and a detector four parameters more."""
    parameters, blocks = [("Field", 1000.0, 0.01)], []
    for run in range(runs):
        parameters.append((f"Rate_{run}", 0.3 + 0.3 * run / runs, 0.004))
        rate = len(parameters)
        for detector in range(detectors):
            own = (
                ("Asym", 0.2, 0.002),
                ("Phase", 360 * detector / detectors, 0.5),
                ("N0", 2e3, 3),
                ("Bkg", 40, 0.5),
            )
            first = len(parameters) + 1
            parameters += [(f"{name}_{run}_{detector}", value, error) for name, value, error in own]
            blocks += [f"RUN run{run} NONE NONE WKM", f"map {rate} {first} {first + 1}", f"norm {first + 2}"]
            blocks += [f"backgr.fit {first + 3}", f"forward {detector + 1}"]
    return "\n".join(
        [
            "Simulated counts",
            "FITPARAMETER",
            *(
                f"{number} {name} {value} {error}"
                for number, (name, value, error) in enumerate(parameters, 1)
            ),
            *("THEORY", "asymmetry map2", f"{damping} map1", "TFieldCos map3 fun1"),
            *("FUNCTIONS", "fun1 = par1 * gamma_mu"),
            *("GLOBAL", "fittype 0", "t0 10", f"data 10 {bins + 10}", "fit 0 11", "packing 1"),
            *blocks,
            *("COMMANDS", "SCALE_N0_BKG FALSE", "MINIMIZE", ""),
        ]
    )
