"""A fit goes in; its objective comes out, as a function for iminuit or SciPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from isofold._native import MusrFit


class Objective:
    """Chi-square or maxLH as a function of a fit's free parameters. `Fit.objective` makes one.

    Each method takes their values one by one, as iminuit gives them, or in one array, as SciPy does. iminuit
    finds the names, limits, `errordef` and gradient by itself.
    """

    parameters: tuple[str, ...]
    """The names of the free parameters."""
    start: NDArray[np.float64]
    """Their values when this was made. The other parameters keep those of that moment."""
    steps: NDArray[np.float64]
    """Their first steps, which tell their scales."""
    bounds: tuple[tuple[float, float], ...]
    """Their limits, as SciPy takes them."""
    errordef: float
    """The rise that marks one error: 1, but 0.5 for a likelihood that is not `corrected`, as in musrfit."""
    ndata: int
    """How many points are fitted."""

    def __init__(self, fit: MusrFit) -> None:
        facts = fit.facts()
        self._fit, self._all, self._free = fit, np.array(fit.values()), np.flatnonzero(facts["steps"])
        self.parameters = tuple(facts["names"][number] for number in self._free)
        self.start, self.steps = self._all[self._free], np.array(facts["steps"])[self._free]
        limits = (facts["limits"][number] for number in self._free)
        self.bounds = tuple(
            (-np.inf if low is None else low, np.inf if high is None else high) for low, high in limits
        )
        self.errordef, self.ndata = facts["errordef"], facts["points"]
        self._parameters = dict(zip(self.parameters, self.bounds, strict=True))

    def __call__(self, *values: Any) -> float:
        return self._fit.objective(self._expanded(values))

    def grad(self, *values: Any) -> NDArray[np.float64]:
        """The exact derivative by each free parameter."""
        return self.value_and_grad(*values)[1]

    def value_and_grad(self, *values: Any) -> tuple[float, NDArray[np.float64]]:
        """Both from one pass over the data, for SciPy's `minimize(..., jac=True)`."""
        value, gradient = self._fit.gradient(self._expanded(values))
        return value, gradient[self._free]

    def _expanded(self, values: Sequence[Any]) -> NDArray[np.float64]:
        free, every = np.asarray(values, dtype=np.float64).ravel(), self._all.copy()
        if len(free) != len(self._free):
            raise TypeError(f"expected values for {', '.join(self.parameters)}, but got {len(free)}")
        every[self._free] = free
        return every
