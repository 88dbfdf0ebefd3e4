"""Checks that blimpy, astropy and NumPy find the right values, axes and times in the spectrometer's files.

Usage: python astronomy_agreement.py PATH_TO_ISOFOLD
"""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits  # type: ignore[import-untyped]
from astropy.time import Time  # type: ignore[import-untyped]
from blimpy import Waterfall  # type: ignore[import-untyped]
from numpy.typing import NDArray

Array = NDArray[Any]
# What was compared, what a reader found, what it should have, and by how much they may differ.
Check = tuple[str, Any, Any, Any]

# The records of every run cross midnight on a leap day.
START = "2024-02-29T23:59:59.75"
MJD = Time(START).mjd
MICROSECOND = 1e-6 / 86400
RATE = 1e6


@dataclass
class Isofold:
    program: Path
    folder: Path

    def run(self, words: str) -> None:
        command = [str(self.program), "spectrometer", *words.split(), "--device=cpu"]
        subprocess.run(command, cwd=self.folder, stdout=subprocess.DEVNULL, check=True)

    def simulate(self, words: str) -> Array:
        """Makes in.dada, and returns its payload."""
        self.run(f"simulate -o in.dada --start={START} --sample_rate={RATE} --blocks=2 {words}")
        return np.fromfile(self.folder / "in.dada", np.int8, offset=4096)

    def observe(self, words: str) -> None:
        self.run(f"{words} -o out.bp --out out.fil --out out.fits --out out.npz --log_level=error")

    def arrays(self) -> dict[str, Array]:
        with np.load(self.folder / "out.npz") as arrays:
            return dict(arrays)

    def tables(self) -> Any:
        with warnings.catch_warnings(action="error"):
            tables = fits.open(self.folder / "out.fits", memmap=False, lazy_load_hdus=False)
            tables.verify("exception")
        return tables


def detected(voltages: Array, length: int, frames: int, stokes: bool) -> Array:
    """Voltages by band, time and polarisation, as sums by record, band, product and channel."""
    bands, steps, polarisations = voltages.shape
    whole = voltages[:, : steps - steps % (length * frames)].reshape(bands, -1, frames, length, polarisations)
    if np.iscomplexobj(whole):
        z = np.fft.fftshift(np.fft.fft(whole, axis=3), 3)
    else:
        z = np.fft.rfft(whole, axis=3)
    products = list(np.moveaxis(abs(z) ** 2, -1, 0))
    if stokes:
        (xx, yy), cross = products, 2 * z[..., 0].conj() * z[..., 1]
        products = [xx + yy, xx - yy, cross.real, cross.imag]
    return np.asarray(np.sum(products, axis=3).transpose(2, 1, 0, 3))


def every_reader(isofold: Isofold, sums: Array, samples: Array, mhz: Array, lasts: float) -> Iterator[Check]:
    """`sums` go by record, band, product, gate and channel; `samples` by record and gate; `mhz` by band."""
    records, bands, products, gates, channels = sums.shape
    power, bound = sums / samples[:, None, None, :, None], 1e-5 * sums.max()
    seconds, least = lasts * np.arange(records), samples.min()

    layout = np.dtype([("sums", "<f4", (products, 2, channels)), ("counts", "<u8", (products, 2, 2))])
    native = np.fromfile(isofold.folder / "out.bp", layout, offset=4096).reshape(records, bands)
    yield "native spectra", native["sums"][:, :, :, :gates], sums, bound
    yield "native samples", native["counts"][:, -1, -1, :gates, 0], samples, 0

    arrays = isofold.arrays()
    banded = arrays["spectra"] if bands > 1 else arrays["spectra"][:, None]
    yield "npz spectra", banded, native["sums"], 0
    yield "npz saturated", arrays["saturated"].ravel(), native["counts"][:, :, 0, :, 1].ravel(), 0
    yield "npz samples", arrays["samples"].ravel(), native["counts"][:, :, 0, :, 0].ravel(), 0
    yield "npz frequency", arrays["frequency"].reshape(bands, -1), mhz, 1e-9
    yield "npz time", arrays["time"], seconds, 1e-12
    yield "npz mjd", arrays["mjd"], MJD + seconds / 86400, MICROSECOND
    yield "npz start", Time(str(arrays["start"])).mjd, MJD, MICROSECOND

    rows = isofold.tables()["SINGLE DISH"].data
    data = rows["DATA"].reshape(records, bands, gates, products, channels)
    yield "FITS DATA", data.swapaxes(2, 3), power, bound / least
    hz = rows["CRVAL1"] + rows["CDELT1"] * (np.arange(channels)[:, None] + 1 - rows["CRPIX1"])
    yield "FITS frequencies", hz.T[-bands * gates :: gates], mhz * 1e6, 1e-3
    yield "FITS CAL", rows["CAL"] == "T", np.arange(len(rows)) % gates == 1, 0
    yield "FITS NSAMPLES", rows["NSAMPLES"].reshape(records, bands, gates)[:, 0], samples, 0
    last = rows[bands * gates - 1 :: bands * gates]
    yield "FITS DURATION", last["DURATION"], np.full(records, lasts), 1e-15
    yield "FITS MJD", last["MJD"], MJD + seconds / 86400, MICROSECOND
    yield "FITS DATE-OBS", (Time(list(last["DATE-OBS"])) - Time(START)).sec, seconds - 5e-4, 5.001e-4

    order = np.argsort(-mhz.ravel())
    for gate, name in enumerate(["out.fil"] if gates == 1 else ["out.gate0.fil", "out.gate1.fil"]):
        waterfall = Waterfall(str(isofold.folder / name))
        header, wanted = waterfall.header, power[:, :, :, gate].swapaxes(1, 2).reshape(records, products, -1)
        yield f"{name} data", waterfall.data, wanted[..., order], bound / least
        yield f"{name} frequencies", waterfall.get_freqs(), mhz.ravel()[order], 1e-9
        yield f"{name} times", [header["tstart"], header["tsamp"]], [MJD, lasts], [MICROSECOND, 1e-15]


def plain_recordings(isofold: Isofold) -> Iterator[Check]:
    """Real and complex, upright and inverted, odd and even, against NumPy's transforms."""
    cases = [
        (1, 1, 0.5, 250, False),
        (1, 2, -0.5, 256, True),
        (2, 2, 1.0, 128, False),
        (2, 1, -1.0, 75, False),
    ]
    for parts, polarisations, width, length, stokes in cases:
        kind = "--complex" if parts == 2 else ""
        layout = f"--plain {kind} -p {polarisations} --bandwidth={width} --centre_frequency=320"
        numbers = isofold.simulate(f"{layout} --tone=9 --frequency=0.2 --lag=60").astype(float)
        voltages = (numbers.view(complex) if parts == 2 else numbers).reshape(1, -1, polarisations)
        isofold.observe(f"in.dada -n {length} -a 500 -f {'Stokes' if stokes else 'Power'} --histogram")
        sums = detected(voltages, length, 500, stokes)[:, :, :, None]
        cycles = np.fft.fftshift(np.fft.fftfreq(length)) if parts == 2 else 2 * np.fft.rfftfreq(length) - 0.5
        samples = np.full((len(sums), 1), 500 * length * polarisations)
        yield from every_reader(isofold, sums, samples, 320 + width * cycles[None], 500 * length / RATE)

        arrays, table = isofold.arrays(), isofold.tables()["HISTOGRAM"]
        yield "FITS histogram", table.data["COUNTS"], arrays["histogram"], 0
        yield "FITS levels", table.header["LEVEL0"] + np.arange(256), arrays["levels"], 0
        spread = np.average(arrays["levels"] ** 2, weights=arrays["histogram"][0])
        yield "the histogram's variance", spread, 20**2 + 9**2 / 2, 4


def gated_stream(isofold: Isofold) -> Iterator[Check]:
    """Both gates, with the diode, the tone and the losses that the simulator was given."""
    isofold.simulate("-p 2 --diode=0.25 --half_period=8192 --loss=0.02 --tone=3 --frequency=0.25 --lag=60")
    isofold.observe("in.dada -n 64 -a 4096 -f Stokes --kurtosis --tcal=5,10")
    arrays, rows = isofold.arrays(), isofold.tables()[1].data
    mhz = 1399.75 + np.arange(33)[None] / 64
    yield from every_reader(isofold, arrays["spectra"][:, None], arrays["samples"], mhz, 64 * 4096 / RATE)
    yield "FITS EXPOSURE", rows["EXPOSURE"], arrays["samples"].ravel() / 2 / RATE, 1e-15

    i, q, u, v = (arrays["spectra"] / arrays["samples"][:, None, :, None])[..., 1:-1].mean(-1).swapaxes(0, 1)
    off, on = np.moveaxis(np.array([i + q, i - q]) / 2, [2, 1], [0, 1])
    yield "Tsys by its formula", arrays["tsys"], [5, 10] * off / (on - off), 1e-6
    yield "Tsys as simulated", arrays["tsys"].mean(0), [20, 40], [1.5, 3]
    yield "kelvin per unit", arrays["kelvin_per_unit"], [5, 10] / (on - off), 1e-9
    yield "phase", arrays["diode_phase"], np.degrees(np.arctan2(np.diff(v), np.diff(u)))[:, 0], 1e-6
    yield "kurtosis of noise", arrays["kurtosis"][..., 1:16].mean(), 1, 0.02
    yield "FITS KURTOSIS", rows["KURTOSIS"].reshape(-1, 2, 2, 33).swapaxes(1, 2), arrays["kurtosis"], 0
    for column, name in [("TSYS", "tsys"), ("KPERUNIT", "kelvin_per_unit"), ("CALPHASE", "diode_phase")]:
        yield f"FITS {column}", rows[column][1::2], arrays[name], 0


def adjoining_bands(isofold: Isofold) -> Iterator[Check]:
    """The coarse channels of a GUPPI recording, in an inverted band, with a name that needs quoting."""
    numbers = np.random.default_rng(1).integers(-99, 99, (3, 4096, 2, 2), np.int8)
    layout = {"BLOCSIZE": numbers.size, "OBSNCHAN": 3, "NPOL": 4, "NBITS": 8, "OVERLAP": 0, "TBIN": 1 / RATE}
    sky = {"OBSFREQ": 800.0, "OBSBW": -3.0, "CHAN_BW": -1.0, "TELESCOP": "GBT", "SRC_NAME": "Tycho's SN"}
    where = {"RA_STR": "00:25:21.5", "DEC_STR": "-00:08:30.0"}
    when = {"STT_IMJD": 60369, "STT_SMJD": 86399, "STT_OFFS": 0.75, "PKTIDX": 0}
    cards = fits.Header(layout | sky | where | when).tostring(padding=False)
    (isofold.folder / "in.raw").write_bytes(cards.encode() + numbers.tobytes())
    isofold.observe("in.raw -n 32 -a 16 -f Stokes")
    sums = detected(numbers.astype(float).view(complex)[..., 0], 32, 16, True)[:, :, :, None]
    mhz = np.array([[801], [800], [799]]) - np.fft.fftshift(np.fft.fftfreq(32))
    yield from every_reader(isofold, sums, np.full((8, 1), 1024), mhz, 512 / RATE)

    table, header = isofold.tables()[1].header, Waterfall(str(isofold.folder / "out.fil")).header
    degrees = [15 * (25 / 60 + 21.5 / 3600), -8.5 / 60]
    yield "FITS position", [table["CRVAL3"], table["CRVAL4"]], degrees, 1e-9
    yield "filterbank position", [header["src_raj"].degree, header["src_dej"].degree], degrees, 1e-9
    names = {table["OBJECT"], header["source_name"], str(isofold.arrays()["source"])}
    yield "names", names == {"Tycho's SN"} and header["telescope_id"] == 6, True, 0


def agrees(got: Any, want: Any, bound: Any) -> bool:
    got, want = np.asarray(got, float), np.asarray(want, float)
    return bool(got.shape == want.shape and got.size and np.all(abs(got - want) <= bound))


def main(isofold: Isofold) -> int:
    verdicts = [
        (f"{check.__name__}: {name}", agrees(*values))
        for check in [plain_recordings, gated_stream, adjoining_bands]
        for name, *values in check(isofold)
    ]
    wrong = [name for name, same in verdicts if not same]
    print(*wrong, f"{len(verdicts)} results compared, {len(wrong)} differ", sep="\n")
    return int(bool(wrong) or len(verdicts) < 130)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Isofold(Path(sys.argv[1]).resolve(), Path(scratch))))
