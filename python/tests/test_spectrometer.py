"""`isofold.spectrometer` against NumPy's FFT, and against the command's bits."""

import itertools
import os

import numpy as np
import pytest
from commands import command, ctrl_c
from numpy.testing import assert_allclose, assert_array_equal

from isofold import spectrometer
from isofold.spectrometer import LOST, Spectrometer, integrate

HEAPS, HEAP, BLOCKS = 16, 256, 6
BLOCK_BYTES = HEAPS * (HEAP + 8)


def noise(*shape, dtype=np.int8):
    return np.random.default_rng(1).normal(3, 20, shape).astype(dtype)


def transforms(voltages, n, m, weights=1):
    """Record, frame, polarisation, channel."""
    frames = voltages[: len(voltages) // (n * m) * n * m].reshape(-1, m, n, voltages[0].size).swapaxes(2, 3)
    frames = frames * np.float64(weights)
    return np.fft.fftshift(np.fft.fft(frames), axes=-1) if np.iscomplexobj(frames) else np.fft.rfft(frames)


def powers(*arguments):
    return (np.abs(transforms(*arguments)) ** 2).sum(axis=1)


def assert_near(got, want):
    assert_allclose(got, want, rtol=1e-5, atol=1e-5 * np.abs(want).mean())


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("spectrometer") / "scan.dada"
    layout = ["-p", "Dual", "--block_size", BLOCK_BYTES, "--speadheap_size", HEAP, "--blocks", BLOCKS]
    signal = ["--half_period", 1024, "--diode", 0.5, "--loss", 0.05, "--offset", 4]
    command("spectrometer", "simulate", "-o", path, *layout, *signal)
    return path


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.float32])
def test_real_voltages_agree_with_numpy(device, dtype):
    voltages = noise(64 * 10 * 3 + 17, dtype=dtype)
    found = integrate(voltages, 64, 10, sample_rate=128e6, device=device)
    assert (len(found), found.products, found.device) == (3, ("P",), device.id)
    assert_near(found.spectra[:, :, 0], powers(voltages, 64, 10))
    assert not found.spectra[:, :, 1].any()
    assert_array_equal(found.samples, [[640, 0]] * 3)
    assert_allclose(found.frequency, np.fft.rfftfreq(64, 1 / 128))
    assert_allclose(found.time, np.arange(3) * 640 / 128e6)
    assert_near(found.mean_power()[:, 0], powers(voltages, 64, 30)[0] / 1920)
    assert_near(found.power()[:, :, 0], powers(voltages, 64, 10) / 640)


def test_stokes_parameters_of_complex_voltages_agree_with_numpy(device):
    pairs = noise(1000, 2, 2)
    voltages, hann = pairs @ [1, 1j], np.sin(np.pi * np.arange(40) / 40) ** 2
    x, y = transforms(voltages, 40, 25, hann / np.sqrt(np.mean(hann**2)))[0].swapaxes(0, 1)
    cross = 2 * x.conj() * y
    want = np.sum([abs(x) ** 2 + abs(y) ** 2, abs(x) ** 2 - abs(y) ** 2, cross.real, cross.imag], axis=1)
    for form in [pairs, voltages.astype(np.complex64)]:
        found = integrate(
            form, 40, stokes=True, window="hann", bandwidth=8, centre_frequency=100, device=device
        )
        assert_near(found.spectra[0, :, 0], want)
        assert_allclose(found.frequency, 100 + np.fft.fftshift(np.fft.fftfreq(40, 1 / 8)))


def test_the_layout_in_memory_changes_no_bit():
    voltages = noise(999, 2, dtype=np.float32)
    want = integrate(voltages, 32).spectra
    shifted = np.frombuffer(b"\0" + voltages.tobytes(), np.float32, offset=1).reshape(-1, 2)
    strided = np.repeat(voltages, 2, axis=0)[::2]
    for form in [np.asfortranarray(voltages), voltages.astype(">f4"), voltages.tolist(), strided, shifted]:
        assert_array_equal(integrate(form, 32).spectra, want)


@pytest.mark.parametrize("share", [1, 24])
def test_each_gate_is_filled_with_its_mean_of_the_block_before(device, share):
    voltages = noise(2400, 2)
    gates = np.random.default_rng(2).choice([0, 0, 1, 1, LOST], 2400 // share)
    found = integrate(voltages, 48, 10, gates=gates, block=1080, device=device)
    for gate in (0, 1):
        is_kept, filled, baseline = np.repeat(gates, share) == gate, voltages.astype(float), 0
        for start in range(0, 2400, 1080):
            block, kept = filled[start : start + 1080], is_kept[start : start + 1080]
            block[~kept], baseline = baseline, block[kept].mean(axis=0)
        # The last block is short, and its samples must count all the same.
        assert_near(found.spectra[:, :, gate], powers(filled, 48, 10))
        assert_array_equal(found.samples[:, gate], 2 * is_kept.reshape(5, -1).sum(axis=1))


@pytest.mark.parametrize("is_gated", [False, True])
def test_pieces_give_the_bits_of_the_whole(device, is_gated):
    voltages, gates = noise(8 * 500, 2), np.arange(500) // 30 % 2 == 1
    options = {"taps": 3, "kurtosis": True, "histogram": True, "block": 8 * 70 if is_gated else None}
    want = integrate(voltages, 32, 7, gates=gates if is_gated else None, device="cpu", **options)
    stream, parts = Spectrometer(32, 7, device=device, **options), []
    for start, end in itertools.pairwise([0, 1, 1, 29, 300, 301, 500]):
        parts.append(stream.push(voltages[8 * start : 8 * end], gates[start:end] if is_gated else None))
    parts.append(stream.finish())
    assert (len(parts[0]), len(want)) == (0, (4000 - 64) // (32 * 7))
    for name in ["spectra", "samples", "kurtosis"]:
        assert_array_equal(np.concatenate([getattr(part, name) for part in parts]), getattr(want, name))
    counts = [[np.sum(own == level) for level in want.levels] for own in voltages.T]
    assert_array_equal([parts[-1].histogram, want.histogram], [counts, counts])
    with pytest.raises(ValueError, match="has finished"):
        stream.push(voltages)


def test_a_recording_and_its_arrays_give_the_npz_of_the_command(recording, device, tmp_path):
    flags = [
        "-n",
        128,
        "-a",
        24,
        "-f",
        "Stokes",
        "--kurtosis",
        "--histogram",
        "--tcal",
        "2,3",
        "--device",
        "cpu",
    ]
    facts = command("spectrometer", recording, *flags, "-o", tmp_path / "want.npz")
    options = {"stokes": True, "kurtosis": True, "histogram": True, "tcal": (2, 3), "device": device}
    found = spectrometer.read(recording, 128, 24, **options)
    with np.load(tmp_path / "want.npz") as want:
        assert len(want) > 20
        for name in set(want) - {"version"}:
            assert_array_equal(getattr(found, name), want[name], name)
    assert found.overall_tsys.tolist() == [own["tsys"] for own in facts["calibration"]]

    blocks = np.fromfile(recording, np.int8, offset=4096).reshape(BLOCKS, BLOCK_BYTES)
    voltages = blocks[:, : HEAPS * HEAP].reshape(-1, 2, HEAP).swapaxes(1, 2).reshape(-1, 2)
    words = np.bitwise_or.reduce(blocks[:, HEAPS * HEAP :: 8].reshape(-1, 2), axis=1)
    gates = np.where(words & 8, LOST, words & 1)
    assert set(gates) == {0, 1, LOST}
    again = integrate(voltages, 128, 24, gates=gates, block=HEAPS * HEAP // 2, **options)
    for name in ["spectra", "samples", "kurtosis", "histogram", "tsys"]:
        assert_array_equal(getattr(again, name), getattr(found, name), name)


def test_faults_of_a_recording_are_named(recording, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing\.dada"):
        spectrometer.read([tmp_path / "missing.dada"], 128, 24)
    with pytest.raises(ValueError, match=r"scan\.dada: it is too short"):
        spectrometer.read(recording, 128, 1000)
    with pytest.raises(ValueError, match="but `nbits` gives 16"):
        spectrometer.read(recording, 128, 24, nbits=16)
    with pytest.raises(IsADirectoryError):
        spectrometer.read(tmp_path, 128, 24)
    with pytest.raises(ValueError, match="files is empty"):
        spectrometer.read([], 128, 24)
    (tmp_path / "cut.dada").write_bytes(recording.read_bytes()[:-100])
    with pytest.warns(UserWarning) as caught:
        assert len(spectrometer.read(tmp_path / "cut.dada", 128, 16)) == BLOCKS - 1
    assert "the last block is cut off" in str(caught[-1].message)


@pytest.mark.filterwarnings("error")
def test_frequencies_in_the_wrong_unit_draw_warnings():
    voltages, right = noise(256), {"sample_rate": 32e6, "centre_frequency": 1420, "bandwidth": 16}
    integrate(voltages, 64, 4, **right)
    with pytest.warns(UserWarning, match="centre frequency .* given in Hz") as caught:
        integrate(voltages, 64, 4, **right | {"centre_frequency": 1420e6})
    assert [warning.filename for warning in caught] == [__file__]
    stream = Spectrometer(64, 4, **right | {"bandwidth": 16e6})
    with pytest.warns(UserWarning, match="real samples a second span 16 MHz"):
        stream.push(voltages)
    assert len(stream.push(voltages)) == 1


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_ctrl_c_ends_the_wait_for_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "silent")
    with (tmp_path / "silent").open("r+b", buffering=0), ctrl_c():
        spectrometer.read(tmp_path / "silent", 128, 24)


def test_a_stream_does_not_go_on_after_ctrl_c_within_a_piece():
    stream, endless = Spectrometer(1024, 1 << 30, device="cpu"), np.broadcast_to(np.int8(1), 1 << 45)
    with ctrl_c():
        stream.push(endless)
    with pytest.raises(ValueError, match="interrupted"):
        stream.push(endless[:10])


def test_a_piece_that_does_not_match_changes_nothing():
    stream, voltages = Spectrometer(8, 4), noise(32)
    stream.push(voltages[:16], [0, 1])
    for piece, words in [
        ((voltages.astype(np.int16), [0] * 4), "real int16 in 1"),
        ((voltages,), "every piece has gates"),
        ((voltages, [0, 1]), "16 samples for each gate"),
    ]:
        with pytest.raises(ValueError, match=words):
            stream.push(*piece)
    stream.push(voltages[16:], [1, 1])
    assert_array_equal(stream.finish().spectra, integrate(voltages, 8, gates=[0, 1, 1, 1]).spectra)


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"voltages": noise(2, 64)}, ValueError, "time must be the first axis"),
        ({"voltages": np.float32(1)}, ValueError, "time must be the first axis"),
        ({"voltages": np.zeros(64, np.uint8)}, TypeError, "not uint8"),
        ({"fft_length": 128}, ValueError, "64 samples, and one record takes 128"),
        ({"fft_length": 8.0}, TypeError, "fft_length must be an integer"),
        ({"naccumulate": -1}, ValueError, "naccumulate must be at least"),
        ({"gates": [0, 1, 0]}, ValueError, "divides the 64 samples"),
        ({"gates": [0, 2]}, ValueError, r"gates\[1\] is 2"),
        ({"gates": [0.0, 1.0]}, TypeError, "gates must be bools or integers"),
        ({"gates": [0, 1], "block": 48}, ValueError, "multiple of the 32"),
        ({"gates": [0, 1], "block": 1 << 60}, ValueError, "limit"),
        ({"block": 32}, ValueError, "without gates"),
        ({"stokes": True}, ValueError, "two polarisations"),
        ({"window": "kaiser"}, ValueError, "'hann'"),
        ({"tcal": -1}, ValueError, "tcal"),
        ({"sample_rate": 0}, ValueError, "`sample_rate` is 0"),
        ({"bandwidth": "8 MHz"}, TypeError, "bandwidth must be a plain number"),
        ({"windows": "hann"}, TypeError, "no option 'windows'"),
    ],
)
def test_bad_input_is_refused(options, kind, words):
    with pytest.raises(kind, match=words):
        integrate(**{"voltages": noise(64), "fft_length": 8} | options)
