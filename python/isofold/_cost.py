"""A traced function of parameters and data goes in; an objective for iminuit or SciPy comes out."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from isofold._functions import derivative
from isofold._kernel import Kernel
from isofold._native import Device
from isofold._programs import Placing
from isofold._ranks import Comm, Ranks
from isofold._trees import flatten, rebuild


class Cost:
    """A function to minimise, with its exact derivatives.

    The function's parameters that are given here as keywords are its data, and stay on the device. The others
    are fitted. Each method takes their values one by one, as iminuit gives them, or in one array, as SciPy
    does. A function with one such parameter may be given several values, and gets them as a tuple.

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
        # iminuit reads the names, and any limits, from here.
        self._parameters = {
            name: None
            for name, parameter in parameters.items()
            if name not in data
            and (parameter.kind != parameter.KEYWORD_ONLY or parameter.default is parameter.empty)
        }
        if not self._parameters:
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
        return tuple(self._parameters)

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
        if len(numbers) != len(self._parameters) and (len(self._parameters) > 1 or not numbers):
            raise TypeError(f"expected values for {', '.join(self._parameters)}, but got {len(numbers)}")
        return np.array(self._kernels[order](numbers, self._data), dtype=np.float64)

    def _trace(self, order: int, values: tuple[Any, ...], data: dict[str, Any]) -> tuple[Any, ...]:
        given = values if len(values) == len(self._parameters) else [values]
        cost = self._function(**dict(zip(self._parameters, given, strict=True)), **data)
        if isinstance(cost, tuple | list) or np.ndim(cost) != 0:
            raise ValueError("a cost must be one number; sum it over the data")
        slopes = [derivative(cost, value) for value in values] if order else []
        if order < 2:
            return (cost, *slopes)
        return tuple(
            derivative(slope, value) for row, slope in enumerate(slopes) for value in values[: row + 1]
        )


def _resident(data: dict[str, Any], device: Device) -> Any:
    """The data in a form that each call reads as it lies."""
    is_gpu = device.id.startswith(("cuda", "opencl"))

    def keep(leaf: Any) -> Any:
        if is_gpu and np.ndim(leaf) > 0:
            return device.upload(leaf)
        return np.asarray(leaf) if isinstance(leaf, list) else leaf

    leaves: list[Any] = []
    return rebuild(flatten(data, leaves), map(keep, leaves))
