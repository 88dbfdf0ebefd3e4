"""Arrays of voltages go in, whole or in pieces; spectra come out."""

import threading
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from isofold._native import SpectrometerStream
from isofold._tools import count, warn
from isofold.spectrometer._options import Options, request_for
from isofold.spectrometer._spectra import Spectra, spectra_of
from isofold.spectrometer._voltages import Blocks, Layout, Voltages, checked_gates

_USUAL_BLOCK = 1 << 20


class Spectrometer:
    """Takes one stream of voltages in pieces. Where it is cut changes no bit of the spectra."""

    def __init__(
        self, fft_length: int, naccumulate: int, *, block: int | None = None, **options: Unpack[Options]
    ) -> None:
        """The arguments are those of `integrate`. The first piece settles the type and polarisations."""
        self._request = request_for(fft_length, naccumulate, options)
        self._block = None if block is None else count(block, "block", least=1)
        self._overlap = (int(options.get("taps", 1)) - 1) * int(fft_length)
        self._record = int(fft_length) * int(naccumulate)
        self._open: tuple[Layout, Blocks | None, SpectrometerStream, dict[str, Any]] | None = None
        self._samples, self._lock = 0, threading.Lock()
        self._closed_because: str | None = None

    def push(self, voltages: ArrayLike, gates: ArrayLike | None = None) -> Spectra:
        """Take the next samples, and give the records that are then complete, which may be none.

        With gates, a record waits for the end of its block. A piece that is refused changes nothing.
        """
        with self._lock:
            self._add(Voltages(voltages), gates, is_whole=False)
            return self._take(is_last=False)

    def finish(self) -> Spectra:
        """End the stream, and give its last records and the histogram. An unfinished record is dropped."""
        with self._lock:
            return self._take(is_last=True)

    def _add(self, voltages: Voltages, gates: ArrayLike | None, is_whole: bool) -> None:
        if self._closed_because is not None:
            raise ValueError(self._closed_because)
        states = None if gates is None else checked_gates(gates, len(voltages))
        heap = None if states is None or len(states) == 0 else len(voltages) // len(states)
        if self._open is None:
            if states is not None and heap is None:
                raise ValueError("the first piece is empty, so it does not show the samples for each gate")
            self._open = self._opened(voltages, heap, is_whole)
        layout, blocks, *_ = self._open
        if voltages.layout != layout:
            raise ValueError(f"these voltages are {voltages.layout}, and the earlier ones {layout}")
        if (blocks is None) != (states is None):
            raise ValueError("either every piece has gates, or none has")
        if blocks is not None and heap not in (None, blocks.heap):
            raise ValueError(
                f"this piece has {heap} samples for each gate, and the earlier ones {blocks.heap}"
            )
        self._samples += len(voltages)
        self._send(voltages.pieces() if blocks is None or states is None else blocks.add(voltages, states))

    def _opened(
        self, voltages: Voltages, heap: int | None, is_whole: bool
    ) -> tuple[Layout, Blocks | None, SpectrometerStream, dict[str, Any]]:
        layout, blocks = voltages.layout, None
        if heap is not None:
            if self._block is not None and self._block % heap:
                raise ValueError(
                    f"block is {self._block}, but must be a multiple of the {heap} samples for each gate"
                )
            blocks = Blocks(layout, heap, max((self._block or _USUAL_BLOCK) // heap, 1))
        elif self._block is not None:
            raise ValueError("block has no meaning without gates")
        sizes = None if blocks is None else (blocks.block_bytes, blocks.heap_bytes)
        total = len(voltages) * layout.step_bytes if is_whole else None
        stream, fixed = self._request.stream(*layout, sizes, total)
        warn(fixed.pop("warnings"))
        return layout, blocks, stream, fixed

    @property
    def _records(self) -> int:
        """Those that the samples so far fill."""
        return max(self._samples - self._overlap, 0) // self._record

    def _send(self, pieces: Iterable[NDArray[np.uint8]]) -> None:
        assert self._open is not None
        self._closed_because = "the spectrometer was interrupted within a piece, so its stream cannot go on"
        for piece in pieces:
            self._open[2].push(piece, self._records)
        self._closed_because = None

    def _take(self, is_last: bool) -> Spectra:
        if self._closed_because is not None or self._open is None:
            raise ValueError(self._closed_because or "no voltages have been pushed")
        _, blocks, stream, fixed = self._open
        if is_last:
            self._send([] if blocks is None else blocks.rest())
            self._closed_because, self._open = "the spectrometer has finished its stream", None
        return spectra_of(fixed | stream.take(self._records, is_last))


def integrate(
    voltages: ArrayLike,
    fft_length: int,
    naccumulate: int | None = None,
    *,
    gates: ArrayLike | None = None,
    block: int | None = None,
    **options: Unpack[Options],
) -> Spectra:
    """The spectra of an array of voltages.

    voltages: int8, int16, floats or complex numbers, of the shape (time,) or (time, polarisation). Complex
        integers have the shape (time, polarisation, 2). The arithmetic is float32.
    fft_length, naccumulate: the samples of a frame, and the frames of a record, by default all. An unfinished
        last record is dropped.
    gates: 0 where the noise diode is off, 1 where it is on, or LOST. Each stands for an equal share of the
        samples, and longer shares are quicker.
    block: where a gate has no sample of its own, it gets its mean over the block before. That is so many
        samples, by default the whole shares in 2**20. Only real integers have such baselines; others get 0.

    The other keywords are `Options`.
    """
    samples = Voltages(voltages)
    if naccumulate is None:
        frames = len(samples) // count(fft_length, "fft_length", least=2)
        naccumulate = max(frames - count(options.get("taps", 1), "taps") + 1, 1)
    spectrometer = Spectrometer(fft_length, naccumulate, block=block, **options)
    if len(samples) < (needed := spectrometer._overlap + spectrometer._record):
        raise ValueError(f"voltages have {len(samples)} samples, and one record takes {needed}")
    spectrometer._add(samples, gates, is_whole=True)
    return spectrometer.finish()
