"""A `.msr` file goes in; a fit that can be run, looked at and saved comes out."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, TypedDict, Unpack

from isofold._native import Device, MusrFit, MusrSeries
from isofold._tools import StrPath, count, real_or_none, warn
from isofold.musr._data import Header
from isofold.musr._objective import Objective
from isofold.musr._result import Curve, Result, result_of


class Options(TypedDict, total=False):
    """The keywords of `Fit` and `Series`."""

    text: str | None
    constants: Literal["2022", "pre-2022"]
    corrected: bool
    estimate_n0: bool
    timeout: float | None
    device: str | Device | None
    threads: int | None


def _request(path: StrPath, options: Options) -> dict[str, Any]:
    if unknown := [name for name in options if name not in Options.__annotations__]:
        raise TypeError(f"there is no option {unknown[0]!r}; there are {', '.join(Options.__annotations__)}")
    if not isinstance(text := options.get("text"), str | None):
        raise TypeError(f"text must be a str, not a {type(text).__name__}")
    return {
        "path": os.fspath(path),
        "text": text,
        "constants": str(options.get("constants", "2022")),
        "corrected": bool(options.get("corrected")),
        "estimate_n0": bool(options.get("estimate_n0")),
        "timeout": real_or_none(options.get("timeout"), "timeout"),
        "device": options.get("device"),
        "threads": options.get("threads"),
    }


class Fit:
    """A `.msr` file with its data read, and its points on a device. Only `save` and `plot` write anything."""

    def __init__(self, path: StrPath, **options: Unpack[Options]) -> None:
        """Read a `.msr` file and the data that it names.

        text: the file's contents, if they are not on the disk. `path` then says where to seek data and to
            save.
        constants: "2022", or "pre-2022" for the muon's lifetime and gyromagnetic ratio of earlier releases of
            musrfit.
        corrected: whether to mend musrfit's defects, which are reproduced by default.
        estimate_n0: whether each free N0 starts from an estimate.
        timeout: the seconds after which `run` gives up. None, or 0 or less, means never.
        device, threads: by default the device that COMMANDS asks for, or else "auto".
        """
        self._native = MusrFit(_request(path, options))

    @property
    def path(self) -> Path:
        """That of the `.msr` file."""
        return Path(self._native.facts()["path"])

    @property
    def headers(self) -> list[Header]:
        """That of each RUN block's data."""
        return [Header(**fields) for fields in self._native.facts()["headers"]]

    @property
    def values(self) -> Mapping[str, float]:
        """Each parameter's present value: the file's, and then that of each `run` or `update`."""
        return MappingProxyType(dict(zip(self._native.facts()["names"], self._native.values(), strict=True)))

    def update(
        self, values: Mapping[str, float] | Iterable[tuple[str, float]] = (), /, **more: float
    ) -> None:
        """Give some parameters new values, by name. The next `run` starts from those."""
        present, given = dict(self.values), dict(values, **more)
        if unknown := [name for name in given if name not in present]:
            raise ValueError(f"there is no parameter {unknown[0]!r}; there are {', '.join(present)}")
        self._native.set_values(list((present | given).values()))

    @property
    def result(self) -> Result | None:
        """That of the last `run`, unless the values have been updated since."""
        fields = self._native.report()
        return None if fields is None else result_of(fields)

    def run(self) -> Result:
        """Run the COMMANDS block. A command that fails ends it, with a warning and the result's `failure`.

        After Ctrl-C, `values` are the best so far, and `result` is there if a minimum had been found.
        """
        result = result_of(self._native.run())
        warn([f"{self.path}: {result.failure}"] if result.failure else [])
        return result

    def evaluate(self) -> Result:
        """The objective at the present values, over the file's own fit ranges. No command is run."""
        return result_of(self._native.evaluate())

    def objective(self) -> Objective:
        """The objective for iminuit or SciPy, over the fit range of the last `run` or `evaluate`."""
        return Objective(self._native)

    def curves(
        self,
        *,
        packing: int | None = None,
        lifetime_corrected: bool = False,
        range: tuple[float, float] | None = None,
    ) -> list[Curve]:
        """Each RUN block's points as they are fitted, with the model at the present values.

        `packing` gives each point so many raw bins, and averages the model alike. `lifetime_corrected` shows
        a single histogram as an asymmetry. `range` is the first and last time, in place of the fit range.
        """
        if range is not None and not (len(range) == 2 and range[0] <= range[1]):
            raise ValueError(f"range must be a first and a last time, not {range}")
        size = None if packing is None else count(packing, "packing", least=1)
        return [Curve(**fields) for fields in self._native.curves(size, lifetime_corrected, range)]

    def plot(self, path: StrPath) -> None:
        """Write the figure of the PLOT and FOURIER blocks as SVG. A notebook shows it for the fit itself."""
        self._native.plot(path)

    def save(self) -> list[Path]:
        """Write `result` into the `.msr` file, as musrfit does, and give the paths that were written.

        The old text becomes the `.mlog`, and SAVE writes `NAME-mn2.output` beside them. A file that was
        edited meanwhile, or that differs from `text`, is left alone, and the result goes to
        `NAME-fitted.msr`.
        """
        paths, warnings = self._native.save()
        warn(warnings)
        return paths

    def _repr_svg_(self) -> str:
        return self._native.plot(None)

    def __repr__(self) -> str:
        return f"<isofold.musr.Fit of {str(self.path)!r}>"


class Series:
    """Fits one template to run after run, as `msr2data` does. A run that fails spoils no other."""

    def __init__(
        self,
        template: StrPath,
        *,
        start: Literal["previous", "template"] = "previous",
        **options: Unpack[Options],
    ) -> None:
        """Each fit starts from the last that converged, or from the template. The options are `Fit`'s."""
        self._native = MusrSeries(_request(template, options), start)

    def fit(self, run: int | StrPath) -> Fit:
        """Run the commands on a run's number, which replaces that in the RUN lines, or on a data file.

        The fit has its `result` and `headers`. Saving it writes a `.msr` file of its own, beside the
        template.
        """
        fit = Fit.__new__(Fit)
        fit._native = self._native.fit(run if isinstance(run, str | os.PathLike) else count(run, "run"))
        result = fit.result
        warn([f"{fit.path}: {result.failure}"] if result and result.failure else [])
        return fit
