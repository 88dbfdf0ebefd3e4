"""Every kind of array is read where it lies, or is refused with the reason."""

import array
import pickle
import tracemalloc

import numpy as np
import pytest
from support import Lender, noise, same

import isofold


class OldLender(Lender):
    def __init__(self, x):
        super().__init__(x)
        self.__dlpack__ = lambda stream=None: x.__dlpack__()


def peak_bytes(call):
    """NumPy reports its allocations to tracemalloc."""
    call()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_no_layout_is_copied(tmp_path):
    x = noise((1000, 1000))
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    views = [x.T, x[::-2, 1:], np.broadcast_to(x[0], x.shape), x.astype(">f4"), x.astype("f2"), mapped]
    for view, given in [*zip(views, views, strict=True), (x.T, Lender(x.T)), (x[::-1], OldLender(x[::-1]))]:
        same(isofold.sum(given), isofold.sum(np.array(view, "f4", order="C")))
        assert peak_bytes(lambda given=given: isofold.sum(given)) < 20_000


def test_what_numpy_would_make_an_array_of():
    misaligned = np.frombuffer(b"\0" + np.float64([1, 2]).tobytes(), offset=1)
    field = np.array([(0, 1.0), (0, 2.0)], dtype="i1,f8")["f1"]
    for given in [
        [1, 2],
        (1.0, 2.0),
        range(3),
        array.array("h", [1, 2]),
        bytearray([1, 2]),
        misaligned,
        field,
    ]:
        assert isofold.sum(given) == 3
    assert isofold.sum(np.uint8([2, 0, 255]).view(bool)) == 2


def test_numbers_are_weak_and_numpys_scalars_are_not():
    x = np.ones(2, "f4")
    types = [
        isofold.evaluate("x * k", x=x, k=k).dtype
        for k in (2.0, 2, np.float64(2), np.array(2.0), np.float16(2))
    ]
    assert types == ["f4", "f4", "f8", "f8", "f4"]


def test_every_float_of_16_bits_loads_as_float32(device):
    bits = np.arange(1 << 16, dtype=np.uint16)
    for halves in (bits.view("f2"), bits.byteswap().view(">f2"), Lender(bits.view("f2"))):
        same(isofold.evaluate("x", x=halves, device=device), bits.view("f2").astype("f4"))
    same(device.upload(bits.view("f2")).numpy(), bits.view("f2").astype("f4"))
    same(isofold.evaluate("x[-1] + y[-1]", x=bits, y=np.float16([0.5])), np.float32(65535.5))


def test_brain_floats_of_numpy(device):
    brain = pytest.importorskip("ml_dtypes").bfloat16
    bits = np.arange(1 << 16, dtype=np.uint16)
    same(isofold.evaluate("x", x=bits.view(brain), device=device), (bits.astype("u4") << 16).view("f4"))


def test_pandas():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"x": noise(10**6), "label": "a", 7: 0, "two words": 1})
    same(isofold.evaluate("sum(x)", frame), isofold.sum(frame["x"].to_numpy()))
    assert peak_bytes(lambda: isofold.sum(frame["x"])) < 20_000
    assert isofold.kernel(lambda table: np.sum(table["two words"]))(frame) == 10**6
    assert isofold.kernel(lambda k: np.sum(frame["two words"] * k))(2) == 2 * 10**6
    assert isofold.kernel(lambda table: np.sum(table.x * 0 + 2) / len(table))(frame) == 2
    assert isofold.nansum(pd.Series([True, None, True], dtype="boolean")) == 2
    missing = pd.Series([1, None, 2], dtype="Int64")
    assert np.isnan(isofold.sum(missing)) and isofold.nansum(missing) == 3
    with pytest.raises(TypeError, match="label holds object"):
        isofold.evaluate("sum(label)", frame)


def test_arrow():
    pa = pytest.importorskip("pyarrow")
    assert isofold.evaluate("nansum(x)", pa.table({"x": [1.0, None, 2.0]})) == 3
    assert np.isnan(isofold.sum(pa.array([1, None])))


@pytest.mark.parametrize(
    ("value", "error", "words"),
    [
        (np.ones(2, complex), TypeError, "x holds complex128"),
        (Lender(np.ones(2, complex)), TypeError, "x has DLPack's type 5"),
        (np.array(["a"]), TypeError, "x holds <U1"),
        (np.zeros(2, "M8[s]"), TypeError, "x holds datetime64"),
        (None, TypeError, "x is a NoneType"),
        ("1", TypeError, "x is a str"),
        ([[1], [1, 2]], ValueError, "x is no array"),
        (np.ma.array([1, 2], mask=[0, 1]), TypeError, "mask would be lost"),
        (np.ones((1, 1)).view(np.matrix), TypeError, "matrix"),
        (np.ones(1).view(type("Quantity", (np.ndarray,), {})), TypeError, "unit"),
        (np.ones([1] * 33), ValueError, "32"),
    ],
)
def test_other_values_are_refused(value, error, words):
    with pytest.raises(error, match=words):
        isofold.evaluate("sum(x)", x=value)


def test_an_uploaded_array_is_a_copy_that_describes_itself(device):
    x = noise((30, 20))
    resident = device.upload(x.T)
    want, x[...] = x.T.copy(), 0
    assert (resident.shape, resident.dtype, resident.ndim, resident.size) == ((20, 30), "f4", 2, 600)
    assert (len(resident), resident.device) == (20, device.id)
    resident.numpy()[...] = 0
    same(np.asarray(resident), want)
    same(np.from_dlpack(resident, device="cpu"), want)
    same(isofold.sum(resident), isofold.sum(want))
    assert pickle.loads(pickle.dumps(device)) == device


def test_what_a_device_lacks_has_an_error_of_its_own(gpu):
    if not gpu.id.startswith("opencl"):
        pytest.skip("the limit on arguments is OpenCL's")
    grids = {f"u{number}": np.ones(3) for number in range(2100)}
    with pytest.raises(isofold.UnsupportedError, match="too many arrays") as caught:
        isofold.iterate(";".join(f"{name} = {name}[1]" for name in grids), grids, device=gpu)
    assert isinstance(caught.value, isofold.DeviceError)
    assert type(pickle.loads(pickle.dumps(caught.value))) is isofold.UnsupportedError


def test_results_stay_on_the_gpu_and_numbers_compile_nothing(gpu):
    x = noise((300, 200))
    resident, scale = gpu.upload(x), isofold.kernel(lambda x, k: (x * k, np.sum(x)))
    scale(resident, 1.0)
    before = gpu.counters()
    scaled, total = scale(resident, 2.5)
    after = gpu.counters()
    assert [after[key] - before[key] for key in ("compilations", "disk_hits", "uploaded_bytes")] == [0, 0, 0]
    assert isinstance(scaled, isofold.Array) and type(total) is np.float32
    same(scaled.numpy(), x * 2.5)
    with pytest.raises(ValueError, match=r"lies on .*Device\.upload"):
        isofold.sum(resident, device="cpu")


def test_the_inventory_names_devices_that_open():
    found = isofold.devices()
    assert found.devices[0].id == "cpu" and "cpu:scalar" in repr(found)
    for missing in found.unavailable:
        with pytest.raises(isofold.DeviceError, match="unavailable"):
            isofold.Device(missing.backend)
