"""The keywords that say what to compute go in; a checked request comes out."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict

import numpy as np

from isofold._native import Device, SpectrometerRequest
from isofold._tools import as_array, count, real_or_none


class Options(TypedDict, total=False):
    """The keywords of `integrate`, `Spectrometer` and `read`.

    stokes: I, Q, U and V, in place of each polarisation's power.
    window: "hann" or "hamming".
    taps: from 2 to 64 for a polyphase filterbank, which has a window of its own.
    whole_frames: drops the frames that straddle a switch of the diode or a loss.
    kurtosis, histogram: add spectral kurtosis, and the counts of the digitiser's values.
    tcal: the diode's temperature in kelvin, or one for each polarisation. It gives the system temperature.
    sample_rate, centre_frequency, bandwidth: in Hz, MHz and MHz. They label the axes, and change no spectrum.
    device, threads: where it runs.
    """

    stokes: bool
    window: Literal["hann", "hamming"] | None
    taps: int
    whole_frames: bool
    kurtosis: bool
    histogram: bool
    tcal: float | Sequence[float] | None
    sample_rate: float | None
    centre_frequency: float | None
    bandwidth: float | None
    device: str | Device | None
    threads: int | None


def request_for(fft_length: int, naccumulate: int, options: Options) -> SpectrometerRequest:
    if unknown := [name for name in options if name not in Options.__annotations__]:
        raise TypeError(f"there is no option {unknown[0]!r}; there are {', '.join(Options.__annotations__)}")
    asked: dict[str, Any] = {**dict.fromkeys(Options.__annotations__), **options}
    asked |= {name: bool(asked[name]) for name in ("stokes", "whole_frames", "kurtosis", "histogram")}
    asked["fft_length"], asked["naccumulate"] = (
        count(fft_length, "fft_length"),
        count(naccumulate, "naccumulate"),
    )
    asked["taps"] = count(options.get("taps", 1), "taps")
    asked["window"] = str(asked["window"])
    for name in ("sample_rate", "centre_frequency", "bandwidth"):
        asked[name] = real_or_none(asked[name], name)
    if asked["tcal"] is not None:
        kelvin = as_array(asked["tcal"], "tcal").astype(np.float64)
        if kelvin.shape not in ((), (1,), (2,)) or not (np.isfinite(kelvin) & (kelvin > 0)).all():
            raise ValueError(f"tcal must be one or two temperatures above 0, not {asked['tcal']}")
        asked["tcal"] = np.broadcast_to(kelvin, 2).tolist()
    return SpectrometerRequest(asked)
