"""A traced function of parameters and data goes in; an objective for iminuit or SciPy comes out."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from isofold._adapt import is_instance, snapshot
from isofold._functions import derivative
from isofold._kernel import Kernel
from isofold._native import Device
from isofold._programs import Placing
from isofold._ranks import Comm, Ranks
from isofold._traced import vector
from isofold._trees import flatten, rebuild


class Cost:
    """A function to minimise, with its exact derivatives.

    The function's parameters that are given here as keywords are its data, and are copied to the device. The
    others are fitted. Each method takes their values one by one, as iminuit gives them, or in one array, as
    SciPy does. A function with one such parameter may be given several values, and gets them as an array.

    >>> cost = Cost(lambda slope, x, y: np.sum((y - slope * x) ** 2), x=[1.0, 2.0], y=[2.0, 5.0])
    >>> cost.value_and_grad([2.0])
    (1.0, array([-4.]))
    """

    def __init__(
        self,
        function: Callable[..., Any],
        /,
        *,
        errordef: float = 1.0,
        device: str | Device | None = None,
        threads: int | None = None,
        comm: Comm | None = None,
        **data: Any,
    ) -> None:
        """`errordef` is 1 for a chi-square, and 0.5 for a negative log-likelihood.

        With `comm`, each rank gives its own part of the data, and all run the same minimiser.
        """
        parameters = inspect.signature(function).parameters
        if unknown := [name for name in data if name not in parameters]:
            raise TypeError(f"the function has no parameter {unknown[0]!r}")
        self._fitted = {
            name: parameter
            for name, parameter in parameters.items()
            if name not in data and parameter.kind != parameter.VAR_KEYWORD
            if parameter.kind != parameter.KEYWORD_ONLY or parameter.default is parameter.empty
        }
        if not self._fitted:
            raise TypeError("every parameter of the function is data, so nothing is left to fit")
        self.errordef = errordef
        self._function = function
        self._device = Device(device, threads) if comm is None else Ranks(comm).device(device, threads)
        placing: Placing = (
            {"device": self._device} if comm is None else {"device": self._device, "comm": comm}
        )
        self._data = _resident(data, self._device)
        self._kernels = [Kernel(functools.partial(self._trace, order), **placing) for order in range(3)]

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of those that are fitted."""
        return tuple(self._fitted)

    @property
    def _parameters(self) -> dict[str, Any]:
        """iminuit reads the names from here, with the limits that their annotations give."""
        util = sys.modules.get("iminuit.util")
        limits = util.describe(self._function, annotations=True) if util else {}
        return {
            name: limits.get(name) for name, one in self._fitted.items() if one.kind != one.VAR_POSITIONAL
        }

    def __call__(self, *values: Any) -> float:
        return float(self._run(0, values)[0])

    def grad(self, *values: Any) -> NDArray[np.float64]:
        """The derivative by each parameter."""
        return self._run(1, values)[1:]

    def value_and_grad(self, *values: Any) -> tuple[float, NDArray[np.float64]]:
        """Both from one pass over the data, for SciPy's `minimize(..., jac=True)`."""
        both = self._run(1, values)
        return float(both[0]), both[1:]

    def hess(self, *values: Any) -> NDArray[np.float64]:
        """The matrix of second derivatives."""
        lower = self._run(2, values)
        count = int(np.sqrt(2 * len(lower)))
        rows, columns = np.tril_indices(count)
        matrix = np.empty((count, count))
        matrix[rows, columns] = matrix[columns, rows] = lower
        return matrix

    def _run(self, order: int, values: Sequence[Any]) -> NDArray[np.float64]:
        # As NumPy's scalars they make the arithmetic float64, which a minimiser needs, also on float32 data.
        numbers = tuple(np.asarray(values, dtype=np.float64).ravel())
        if len(numbers) != len(self._fitted) and (len(self._fitted) > 1 or not numbers):
            raise TypeError(f"expected values for {', '.join(self._fitted)}, but got {len(numbers)}")
        is_vector = len(self._fitted) == 1 and (len(values) > 1 or np.ndim(values[0]) > 0)
        return np.array(self._kernels[order](numbers, is_vector, self._data), dtype=np.float64)

    def _trace(self, order: int, values: tuple[Any, ...], is_vector: bool, data: Any) -> tuple[Any, ...]:
        if any(one.kind == one.VAR_POSITIONAL for one in self._fitted.values()):
            cost = self._function(*values, **data)
        else:
            given = [vector(values)] if is_vector else values
            cost = self._function(**dict(zip(self._fitted, given, strict=True)), **data)
        if isinstance(cost, tuple | list) or np.size(cost) != 1:
            raise ValueError("a cost must be one number; sum it over the data")
        cost = np.reshape(cost, ())
        slopes = [derivative(cost, value) for value in values] if order else []
        if order < 2:
            return (cost, *slopes)
        return tuple(
            derivative(slope, value) for row, slope in enumerate(slopes) for value in values[: row + 1]
        )


def _resident(data: dict[str, Any], device: Device) -> Any:
    """A copy of the data, which each call reads where it lies."""
    is_gpu = device.id.startswith(("cuda", "opencl"))

    def keep(leaf: Any) -> Any:
        if is_gpu and np.ndim(leaf) > 0:
            return device.upload(leaf)
        return snapshot(leaf, "the data")

    def keep_all(value: Any) -> Any:
        if is_instance(value, "pandas", "DataFrame"):
            return value.copy()
        leaves: list[Any] = []
        return rebuild(flatten(value, leaves), map(keep, leaves))

    return {name: keep_all(value) for name, value in data.items()}
