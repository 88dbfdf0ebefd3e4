"""Arrays of voltages and gates go in; the bytes of a plain or a gated stream come out, a piece at a time."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from isofold._tools import as_array

LOST = -1
"""The gate of samples that belong to neither state of the diode."""

# Ctrl-C is heard between pieces. A copy is made in smaller ones, which stay in the cache.
_LENT_BYTES, _COPIED_BYTES = 1 << 26, 1 << 22
_LOST_WORD = 1 << 3


class Layout(NamedTuple):
    """What all the pieces of a stream have in common."""

    dtype: str
    is_complex: bool
    polarisations: int

    @property
    def step_bytes(self) -> int:
        """Those of one sample of every polarisation."""
        return np.dtype(self.dtype).itemsize * (1 + self.is_complex) * self.polarisations

    def __str__(self) -> str:
        return (
            f"{'complex' if self.is_complex else 'real'} {self.dtype} in {self.polarisations} polarisation(s)"
        )


class Voltages:
    """An array of samples, checked."""

    def __init__(self, voltages: Any) -> None:
        array = as_array(voltages, "voltages")
        kind, shape = array.dtype.kind, array.shape
        if kind not in "fc" and array.dtype.name not in ("int8", "int16"):
            raise TypeError(
                f"voltages must be int8, int16, floats or complex numbers, not {array.dtype}; see `astype`"
            )
        if (
            shape[1:] not in ((), (1,), (2,)) and (kind == "c" or shape[1:] not in ((1, 2), (2, 2)))
        ) or not shape:
            raise ValueError(
                f"voltages have the shape {shape}; time must be the first axis, then perhaps "
                "1 or 2 polarisations, and then perhaps the real and the imaginary part"
            )
        self._array = array = array[:, None] if array.ndim == 1 else array
        if array.ndim == 3:
            self.parts = [array[..., 0], array[..., 1]]
        else:
            self.parts = [array.real, array.imag] if kind == "c" else [array]
        self.layout = Layout(
            array.dtype.name if kind == "i" else "float32", len(self.parts) == 2, array.shape[1]
        )

    def __len__(self) -> int:
        return len(self._array)

    def pieces(self) -> Iterator[NDArray[np.uint8]]:
        """The bytes of a plain recording. They are the array's own, if it has their type and order."""
        layout = self.layout
        is_lent = self._array.flags.c_contiguous and self.parts[0].dtype == layout.dtype
        step = (_LENT_BYTES if is_lent else _COPIED_BYTES) // layout.step_bytes
        for start in range(0, len(self), step):
            piece = self._array[start : start + step]
            if not is_lent:
                piece = np.empty((len(piece), layout.polarisations, len(self.parts)), layout.dtype)
                for number, part in enumerate(self.parts):
                    piece[..., number] = part[start : start + step]
            yield piece.reshape(-1).view(np.uint8)


def checked_gates(gates: Any, samples: int) -> NDArray[Any]:
    states = as_array(gates, "gates")
    if states.dtype.kind not in "biu" and states.size > 0:
        raise TypeError(f"gates must be bools or integers, not {states.dtype}")
    if states.ndim != 1 or (samples == 0) != (len(states) == 0) or samples % max(len(states), 1):
        raise ValueError(
            f"gates have the shape {states.shape}, and need one axis that divides the {samples} samples"
        )
    if states.dtype.kind != "b" and (wrong := np.flatnonzero((states < LOST) | (states > 1))).size > 0:
        raise ValueError(f"gates[{wrong[0]}] is {states[wrong[0]]}, but must be 0, 1 or LOST, which is -1")
    return states


class Blocks:
    """Packs a gated stream. A block has the polarisations' heaps in turn, and then a side word for each."""

    def __init__(self, layout: Layout, heap: int, heaps: int) -> None:
        """A heap has so many samples, and a block so many heaps of each polarisation."""
        payload = heaps * heap * layout.step_bytes
        self.heap, self.heap_bytes = heap, heap * layout.step_bytes // layout.polarisations
        self.block_bytes = payload + 8 * heaps * layout.polarisations
        self._layout, self._heaps, self._payload, self._filled = layout, heaps, payload, 0

    @functools.cached_property
    def _block(self) -> NDArray[np.uint8]:
        # It is made only once the spectrometer has accepted the sizes.
        return np.zeros(self.block_bytes, np.uint8)

    @property
    def _words(self) -> NDArray[np.uint64]:
        return self._block[self._payload :].view("<u8").reshape(self._heaps, -1)

    def add(self, voltages: Voltages, gates: NDArray[Any]) -> Iterator[NDArray[np.uint8]]:
        """Each block that becomes whole, which is valid until the next."""
        dtype, _, polarisations = self._layout
        samples = self._block[: self._payload].view(dtype).reshape(self._heaps, polarisations, self.heap, -1)
        done = 0
        while done < len(gates):
            now = min(len(gates) - done, self._heaps - self._filled)
            room, states = slice(self._filled, self._filled + now), gates[done : done + now]
            for number, part in enumerate(voltages.parts):
                taken = part[done * self.heap : (done + now) * self.heap]
                samples[room, :, :, number] = taken.reshape(now, self.heap, polarisations).swapaxes(1, 2)
            self._words[room] = np.where(states < 0, _LOST_WORD, states)[:, None]
            done, self._filled = done + now, room.stop % self._heaps
            if self._filled == 0:
                yield self._block

    def rest(self) -> Iterator[NDArray[np.uint8]]:
        """An unfinished block, filled up with lost heaps."""
        if self._filled > 0:
            self._words[self._filled :] = _LOST_WORD
            yield self._block
