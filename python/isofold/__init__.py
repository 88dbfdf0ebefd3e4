"""Write a map, reduce or stencil kernel once, and get the same bits on a laptop and an H100.

>>> import numpy as np, isofold
>>> x = np.array([1.0, 2.5, 2.0])
>>> isofold.evaluate("sum((x - 2)**2)", x=x)
np.float64(1.25)
>>> @isofold.kernel
... def spread(x, centre):
...     return np.sum((x - centre) ** 2)
>>> spread(x, 2)
np.float64(1.25)

The tools are `isofold.musr`, `isofold.spectrometer`, `isofold.curves` and `isofold.amoeba`.
"""

import importlib as _importlib
import typing as _typing

from isofold import _numpy as _numpy
from isofold._control import loop, reduce
from isofold._cost import Cost
from isofold._functions import (
    abs,
    arange,
    arccos,
    arccosh,
    arcsin,
    arcsinh,
    arctan,
    arctan2,
    arctanh,
    cbrt,
    convolve,
    correlate,
    cos,
    cosh,
    derivative,
    erf,
    erfc,
    exp,
    exp2,
    expm1,
    fma,
    hypot,
    log,
    log1p,
    log2,
    log10,
    maximum,
    minimum,
    old,
    position,
    power,
    random,
    scatter_add,
    sin,
    sinh,
    sqrt,
    take,
    tan,
    tanh,
    where,
)
from isofold._inventory import DeviceInfo, Inventory, Unavailable, devices
from isofold._kernel import Kernel, kernel
from isofold._loops import Solution, iterate
from isofold._native import Array, Device, DeviceError, UnsupportedError
from isofold._native import __version__ as __version__
from isofold._pickles import publish as _publish
from isofold._programs import evaluate
from isofold._ranks import Ranks, whole
from isofold._reductions import (
    all,
    any,
    argmax,
    argmin,
    bincount,
    count_nonzero,
    dot,
    fsum,
    histogram,
    max,
    mean,
    min,
    nanargmax,
    nanargmin,
    nanfsum,
    nanmax,
    nanmean,
    nanmin,
    nanprod,
    nanstd,
    nansum,
    nanvar,
    norm,
    prod,
    ptp,
    std,
    sum,
    var,
)
from isofold._traced import Traced

__all__ = [
    "Array",
    "Cost",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "Inventory",
    "Kernel",
    "Ranks",
    "Solution",
    "Traced",
    "Unavailable",
    "UnsupportedError",
    "abs",
    "all",
    "any",
    "arange",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "argmax",
    "argmin",
    "bincount",
    "cbrt",
    "convolve",
    "correlate",
    "cos",
    "cosh",
    "count_nonzero",
    "derivative",
    "devices",
    "dot",
    "erf",
    "erfc",
    "evaluate",
    "exp",
    "exp2",
    "expm1",
    "fma",
    "fsum",
    "histogram",
    "hypot",
    "iterate",
    "kernel",
    "log",
    "log1p",
    "log2",
    "log10",
    "loop",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "nanargmax",
    "nanargmin",
    "nanfsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
    "norm",
    "old",
    "position",
    "power",
    "prod",
    "ptp",
    "random",
    "reduce",
    "scatter_add",
    "sin",
    "sinh",
    "sqrt",
    "std",
    "sum",
    "take",
    "tan",
    "tanh",
    "var",
    "where",
    "whole",
]
_publish(globals())

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """A tool is imported at its first use."""
        if name not in ("amoeba", "curves", "musr", "spectrometer"):
            raise AttributeError(f"module 'isofold' has no attribute {name!r}")
        return _importlib.import_module(f"isofold.{name}")


# This fills the tables that are made once. A `fork` meanwhile would leave its child waiting for them.
evaluate("sum(x)", x=[0.0])
