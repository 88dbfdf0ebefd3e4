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

# All is imported at its first use, so that the command starts without NumPy. Even `typing` would be felt.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from isofold._api import *  # noqa: F403
    from isofold._native import __version__ as __version__
else:
    _TOOLS = ("amoeba", "curves", "musr", "spectrometer")

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name in _TOOLS:
            return import_module(f"isofold.{name}")
        if not name.startswith("_") or name in ("__all__", "__version__"):
            api = import_module("isofold._api")
            globals().update({key: getattr(api, key) for key in [*api.__all__, "__all__", "__version__"]})
        if name not in globals():
            raise AttributeError(f"module 'isofold' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), *_TOOLS, "__version__"]


del TYPE_CHECKING
