"""Checks that `isofold` reads HDF5 and Parquet files as h5py and pyarrow do, bit for bit.

Usage: python dataset_agreement.py PATH_TO_ISOFOLD
"""

import itertools
import json
import subprocess
import sys
import tempfile
from decimal import Decimal
from pathlib import Path
from typing import Any

import h5py  # type: ignore[import-untyped]
import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]

ISOFOLD = str(Path(sys.argv[1]).resolve())
TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
RANDOM = np.random.default_rng(1)


def run(*arguments: str, status: int = 0, piped: bytes = b"") -> str:
    done = subprocess.run([ISOFOLD, *arguments], capture_output=True, input=piped, check=False)
    assert done.returncode == status, (arguments, done.stderr)
    return (done.stderr if status else done.stdout).decode()


def sample(dtype: str, *shape: int) -> Any:
    """Values from the type's whole range, repeated so that they compress."""
    kind = np.dtype(dtype)
    pool = np.frombuffer(RANDOM.bytes(200 * kind.itemsize), kind)
    pool = np.arange(2).astype(kind) if kind.kind == "b" else pool[~np.isnan(pool)]
    return RANDOM.choice(pool, shape).astype(kind)


def agree(path: Path, expected: dict[str, Any]) -> int:
    out = path.parent / "out.npz"
    sources = [f"x{i}={path}:{key}" for i, key in enumerate(expected)]
    run("eval", ", ".join(f"x{i}" for i in range(len(expected))), *sources, "--out", str(out))
    with np.load(out) as results:
        for i, (key, array) in enumerate(expected.items()):
            wanted = np.asarray(array)
            wanted = wanted.astype("f4" if wanted.dtype.char == "e" else wanted.dtype.newbyteorder("="))
            found = results[f"x{i}"]
            assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape), (path, key, found.dtype)
            assert found.tobytes() == wanted.tobytes(), (path, key)
    return len(expected)


def random_dataset(file: Any, name: str) -> None:
    axes = RANDOM.integers(1, 5)
    shape = tuple(int(n) for n in RANDOM.integers(1, [2000, 60, 16, 8][axes - 1], axes))
    chunks = tuple(int(RANDOM.choice([n, int(RANDOM.integers(1, n + 1))])) for n in shape)
    most = tuple([n, n, 3 * n, None][RANDOM.integers(4)] for n in shape)
    data = sample(RANDOM.choice(["<", ">"]) + RANDOM.choice(TYPES), *shape)
    filters = {
        "compression": [None, "gzip", "lzf"][RANDOM.integers(3)],
        "shuffle": bool(RANDOM.integers(2)),
        "fletcher32": bool(RANDOM.integers(2)),
    }
    fill = data.flat[0] if RANDOM.integers(2) else None
    dataset = file.create_dataset(
        name, shape, data.dtype, chunks=chunks, maxshape=most, fillvalue=fill, **filters
    )
    part = tuple(slice(None if RANDOM.integers(4) else n // 2) for n in shape)
    dataset[part] = data[part]
    if RANDOM.integers(4) == 0:
        dataset.resize([max(1, n - 3) for n in shape])


def special_datasets(file: Any) -> None:
    for dtype, order in itertools.product(TYPES, "<>"):
        name = np.dtype(dtype).name + ("_big" if order == ">" else "")
        file[f"plain/{name}"] = sample(order + dtype, 5, 3)
        file[f"scalar/{name}"] = sample(order + dtype)
    file["mapped"] = sample("f8", 300, 100)
    file["enum"] = np.array([0, 7, 7], h5py.enum_dtype({"off": 0, "on": 7}, "i2"))
    file["named_type"] = np.dtype(">f4")
    file.create_dataset("named", data=sample("f4", 9), dtype=file["named_type"])
    file.create_dataset("unwritten", (4, 5), "f4", fillvalue=1.5)
    file.create_dataset("empty", (0, 5), "f4", maxshape=(None, 5))
    file.create_dataset("one_chunk", data=sample("f4", 50), chunks=(50,), compression="gzip")
    file.create_dataset(
        "threads", data=sample("f4", 1500, 700), chunks=(128, 100), compression=1, shuffle=True
    )
    file.create_dataset("scaled", data=sample("i2", 500).astype("i4"), scaleoffset=0)
    file.create_dataset("szip", data=sample("u1", 40, 64).astype("i2"), compression="szip")
    # More chunks than one batch, under each kind of index.
    for name, most in [("fixed", (140, 300)), ("growing", (130, None)), ("endless", (None, None))]:
        file.create_dataset(f"many/{name}", data=sample("u2", 130, 290), chunks=(1, 2), maxshape=most)
    for name in ["compact", "implicit"]:
        options = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        if name == "compact":
            options.set_layout(h5py.h5d.COMPACT)
        else:
            options.set_chunk((2, 3))
            options.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        space = h5py.h5s.create_simple((5, 7), (5, 7) if name == "compact" else (9, 20))
        h5py.h5d.create(file.id, name.encode(), h5py.h5t.STD_I32LE, space, options)
        file[name][...] = sample("i4", 5, 7)


def check_hdf5(folder: Path) -> int:
    count = 0
    formats: list[dict[str, Any]] = [
        {"libver": "earliest"},
        {"libver": "v108", "track_order": True, "userblock_size": 1024},
        {"libver": ("v110", "v110")},
        {"libver": "latest"},
    ]
    for options in formats:
        path = folder / "data.h5"
        with h5py.File(path, "w", **options) as file:
            special_datasets(file)
            for number in range(150):
                random_dataset(file, f"random/{number}")
            file["relative"] = h5py.SoftLink("plain")
            file["wide"] = np.ones(2, np.longdouble)
            file["null"] = h5py.Empty("f4")
            layout = h5py.VirtualLayout((3,), "f8")
            layout[:] = h5py.VirtualSource(file["mapped"])[0, :3]
            file.create_virtual_dataset("virtual", layout)
        refusals = {"wide": "16 bytes", "null": "no shape", "virtual": "virtual dataset"}
        with h5py.File(path) as file:
            names = ["relative/int8"]
            file.visit(names.append)
            datasets = [name for name in names if isinstance(file[name], h5py.Dataset)]
            count += agree(path, {f"/{name}": file[name][()] for name in datasets if name not in refusals})
        for name, cause in refusals.items():
            assert cause in run("eval", name, str(path), status=2), name
    return count


def column(array: Any) -> Any:
    if pa.types.is_decimal(array.type):
        return np.array([np.nan if value is None else float(value) for value in array.to_pylist()])
    if array.null_count and not pa.types.is_floating(array.type):
        array = array.cast(pa.float64(), safe=False)
    values = array.to_numpy()
    return np.where(np.isnan(values), np.nan, values).astype(values.dtype) if array.null_count else values


def agree_with_pyarrow(path: Path, names: list[str]) -> int:
    table = pq.read_table(path)
    return agree(path, {name: column(table[name]) for name in names})


def check_parquet(folder: Path) -> int:
    rows, path, count = 40_000, folder / "data.parquet", 0
    columns = {}
    for dtype in TYPES:
        name = np.dtype(dtype).name
        columns[name] = pa.array(sample(dtype, rows))
        columns[f"{name}_holed"] = pa.array(sample(dtype, rows), mask=RANDOM.random(rows) < 0.2)
    columns["last_null"] = pa.array(np.arange(rows), mask=np.arange(rows) == rows - 1)
    columns["distinct"] = pa.array(RANDOM.random(rows))
    for digits, scale in [(9, 2), (18, 7), (38, 25)]:
        pool = [Decimal(f"{int(x * 10**digits)}e-{scale}") for x in RANDOM.uniform(-0.9, 0.9, 99)]
        columns[f"decimal{digits}"] = pa.array([*pool, None] * (rows // 100), pa.decimal128(digits, scale))
    # Columns that cannot be read come first, and must do no harm.
    table = pa.table({"text": ["a"] * rows, "pair": [{"a": 1, "b": [2]}] * rows, **columns})
    required = pa.schema([field.with_nullable(table[field.name].null_count > 0) for field in table.schema])
    integers = [name for name in columns if "int" in name and name != "distinct"]
    floats = [name for name in columns if "float" in name]
    encodings = dict.fromkeys(integers, "DELTA_BINARY_PACKED") | dict.fromkeys(floats, "BYTE_STREAM_SPLIT")
    styles: list[dict[str, Any]] = [
        {"row_group_size": 7001, "dictionary_pagesize_limit": 10_000, "write_page_checksum": True},
        {"data_page_version": "2.0", "data_page_size": 3000, "store_decimal_as_integer": True},
        {"use_dictionary": False, "write_statistics": False, "write_page_index": True},
        {"use_dictionary": False, "column_encoding": encodings, "data_page_version": "2.0"},
        {"version": "2.4", "flavor": "spark", "row_group_size": 300},
    ]
    for number, (codec, style) in enumerate(
        itertools.product(["none", "snappy", "gzip", "zstd", "lz4"], styles)
    ):
        pq.write_table(table.cast(required) if number % 2 else table, path, compression=codec, **style)
        count += agree_with_pyarrow(path, list(columns))
    pq.write_table(table.slice(0, 0), path)
    count += agree_with_pyarrow(path, integers)
    parts = table.append_column("run", pa.array(np.arange(rows) % 3))
    pq.write_to_dataset(parts, folder / "parts", partition_cols=["run"])
    count += agree_with_pyarrow(folder / "parts", list(columns))
    loose = {"000000_0": [1, 2], "2020/01/a.parquet": [3], "b.parquet.gzip": [None, None], "more/c.pq": [4]}
    for name, cells in loose.items():
        (folder / "loose" / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"v": cells}), folder / "loose" / name)
    return count + agree_with_pyarrow(folder / "loose", ["v"])


def check_commands(folder: Path) -> None:
    """Bare files, pipes and loops."""
    hdf5, parquet, out = folder / "grid.h5", folder / "table.parquet", folder / "out.npy"
    grid = np.arange(30.0).reshape(5, 6)
    with h5py.File(hdf5, "w") as file:
        file.create_dataset("run/u", data=grid, compression="gzip")
        file["title"] = "not a number"
    pq.write_table(pa.table({"Mass (kg)": [1.5, 2.0], "name": ["a", "b"]}), parquet)
    for source, piped in [(str(hdf5), b""), ("-", hdf5.read_bytes())]:
        report = run("eval", "sum(run_u) + sum(Mass_kg)", source, str(parquet), "--json", piped=piped)
        assert json.loads(report)["results"][0]["value"] == 438.5
    run("iterate", "u = u[0,1]", f"u={hdf5}:/run/u", "--boundary", "wrap", "--out", str(out))
    assert np.array_equal(np.load(out), np.roll(grid, -1, 1))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"{check_hdf5(folder)} datasets agree with h5py")
        print(f"{check_parquet(folder)} columns agree with pyarrow")
        check_commands(folder)


if __name__ == "__main__":
    main()
