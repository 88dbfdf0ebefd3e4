"""A recording's files go in; its spectra come out."""

import os
from collections.abc import Iterable
from typing import Any, Literal, Unpack

from isofold._tools import StrPath, count, warn
from isofold.spectrometer._options import Options, request_for
from isofold.spectrometer._spectra import Spectra, spectra_of


def read(
    files: StrPath | Iterable[StrPath],
    fft_length: int,
    naccumulate: int,
    *,
    bands: Iterable[int] | None = None,
    nbits: int | None = None,
    input_polarizations: Literal[1, 2] | None = None,
    block_size: int | None = None,
    speadheap_size: int | None = None,
    nsidechannelitems: int | None = None,
    selected_sidechannel: int | None = None,
    selected_bit: int | None = None,
    lost_bit: int | None = None,
    **options: Unpack[Options],
) -> Spectra:
    """The spectra of a DADA, VDIF or GUPPI raw file, or of one observation's files in any order.

    Each record sums `naccumulate` frames of `fft_length` samples, and an unfinished last one is dropped. The
    files are read piece by piece, so only the spectra need fit in memory. `bands` picks VDIF threads or
    channels, or GUPPI coarse channels. The other named keywords are the command's flags, for what a header
    lacks; the rest are `Options`.
    """
    paths = [os.fspath(path) for path in ([files] if isinstance(files, str | os.PathLike) else files)]
    chosen = [count(band, "a band") for band in ([] if bands is None else bands)]
    if not paths or (bands is not None and not chosen):
        raise ValueError(f"{'bands' if paths else 'files'} is empty")
    if input_polarizations not in (None, 1, 2):
        raise ValueError(f"input_polarizations must be 1 or 2, not {input_polarizations!r}")
    given = {
        "nbits": nbits,
        "input_polarizations": input_polarizations,
        "block_size": block_size,
        "speadheap_size": speadheap_size,
        "nsidechannelitems": nsidechannelitems,
        "selected_sidechannel": selected_sidechannel,
        "selected_bit": selected_bit,
        "lost_bit": lost_bit,
    }
    flags: dict[str, Any] = {"bands": chosen}
    for name, value in given.items():
        flags[name] = None if value is None else count(value, name, bits=6 if name.endswith("_bit") else 63)
    arrays, warnings = request_for(fft_length, naccumulate, options).read(paths, flags)
    warn(warnings)
    return spectra_of(arrays)
