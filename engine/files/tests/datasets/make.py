"""Writes the samples that the tests beside it read. Needs h5py and pyarrow.

Element i of each array, in C order, is i * i % 97 unless a comment says otherwise.
"""

from decimal import Decimal
from pathlib import Path
from typing import Any

import h5py  # type: ignore[import-untyped]
import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]

SAMPLES = Path(__file__).parent / "samples"
NUMBERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def values(dtype: str, *shape: int) -> Any:
    return (np.arange(np.prod(shape)) ** 2 % 97).astype(dtype).reshape(shape)


def write_hdf5(name: str, version: str) -> None:
    with h5py.File(SAMPLES / name, "w", libver=version) as file:
        for dtype in [*NUMBERS, "?"]:
            file[f"types/{np.dtype(dtype).name}"] = values(dtype, 7)
        file["big"] = values(">f8", 3, 4)
        file["scalar"] = np.float32(2.5)
        file["none"] = np.zeros((0, 3))
        grid = values("i4", 7, 9)
        checked = {"compression": "gzip", "shuffle": True, "fletcher32": True}
        file.create_dataset("gzip", data=grid, chunks=(3, 4), **checked)
        file.create_dataset("lzf", data=np.tile(values("i2", 97), 5), chunks=(300,), compression="lzf")
        file.create_dataset("roomy", data=grid, chunks=(3, 4), maxshape=(20, 30))
        file.create_dataset("growing", data=grid, chunks=(3, 4), maxshape=(7, None))
        file.create_dataset("endless", data=grid, chunks=(3, 4), maxshape=(None, None))
        file.create_dataset("holed", (6,), "i2", chunks=(2,), fillvalue=-5)[2:4] = [1, 2]
        file["packed"] = values("i2", 5)
        file["packed"].attrs["scale_factor"] = 0.25
        file["soft"] = h5py.SoftLink("/gzip")
        file["shortcut"] = h5py.SoftLink("types")
        file["types/root"] = file["/"]
        file["bad/dangling"] = h5py.SoftLink("/absent")
        file["bad/circle"] = h5py.SoftLink("circle")
        file["bad/outside"] = h5py.ExternalLink("other.h5", "/x")
        file["bad/text"] = np.array([b"one", b"two"])
        file["bad/records"] = np.zeros(2, [("time", "f8"), ("count", "i4")])
        file["bad/complex"] = np.zeros(2, complex)
        file.create_dataset("bad/vast", (2**40,), "f8", chunks=(2**20,))
        file.create_dataset("bad/filtered", (4,), "u1", compression=32001, allow_unknown_filter=True)


def write_matlab() -> None:
    path = SAMPLES / "matlab.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        arrays = {"double": values("f8", 2, 3), "logical": values("?", 1, 3).astype("u1")}
        for kind, array in {**arrays, "char": values("u2", 1, 3)}.items():
            file[kind] = array.T
            file[kind].attrs["MATLAB_class"] = np.bytes_(kind)
    with path.open("r+b") as raw:
        raw.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_parquet() -> None:
    columns = {np.dtype(dtype).name: values(dtype, 40) for dtype in [*NUMBERS, "?"]}
    holes = np.arange(40) % 30 == 7
    others = {
        "largest": pa.array([2**64 - 1] * 40, pa.uint64()),
        "price": pa.array([Decimal(int(n) - 50) / 100 for n in values("i4", 40)], pa.decimal128(20, 2)),
        "holed_int": pa.array(values("i2", 40), mask=holes),
        "holed_float": pa.array(values("f4", 40), mask=holes),
        "vacant": pa.array([None] * 40, pa.float64()),
        "text": ["a"] * 40,
        "when": values("datetime64[ns]", 40),
        "lists": [[1, 2]] * 40,
    }
    plain = {"store_schema": False, "write_statistics": False}
    pq.write_table(pa.table({**columns, **others}), SAMPLES / "types.parquet", row_group_size=25, **plain)

    codecs = ["none", "snappy", "gzip", "zstd", "lz4", "brotli"]
    encodings = {"delta": "DELTA_BINARY_PACKED", "split": "BYTE_STREAM_SPLIT", "plain": "PLAIN"}
    table = pa.table({name: values("i4", 300) for name in [*codecs, *encodings]})
    for name, version, checksums in [("pages1", "1.0", False), ("pages2", "2.0", True)]:
        pq.write_table(
            table,
            SAMPLES / f"{name}.parquet",
            compression={**dict.fromkeys(encodings, "none"), **{codec: codec for codec in codecs}},
            use_dictionary=codecs,
            column_encoding=encodings,
            data_page_version=version,
            write_page_checksum=checksums,
            row_group_size=200,
            max_rows_per_page=80,
            **plain,
        )


if __name__ == "__main__":
    write_hdf5("old.h5", "earliest")
    write_hdf5("new.h5", "latest")
    write_matlab()
    write_parquet()
