"""Writes the small NeXus files beside this script, with the HDF libraries themselves.

Usage: python make_nexus.py (needs h5py, pyhdf and NumPy)
"""

import contextlib
from pathlib import Path
from typing import Any

import h5py  # type: ignore[import-not-found, import-untyped, unused-ignore]
import numpy as np
from pyhdf import HDF, SD, V  # type: ignore[import-not-found, import-untyped, unused-ignore]

# Each array by its path, with its attributes.
Arrays = dict[str, tuple[Any, dict[str, Any]]]

# The same formula as `counts` in ../main.rs.
COUNTS = np.array([[(h * 1000 + b * b * 7) % 997 for b in range(40)] for h in range(1, 5)], np.int32)
COMMON: Arrays = {
    "title": ("Cu in a field", {}),
    "sample/name": ("Cu", {}),
    "sample/temperature": (np.array([4.2], np.float32), {"units": "Kelvin"}),
    "sample/magnetic_field": (np.array([0.07], np.float32), {"units": "Tesla"}),
}
VERSION_1: Arrays = COMMON | {
    "number": (np.array([77], np.int32), {}),
    "histogram_data_1/counts": (COUNTS, {"t0_bin": 5, "first_good_bin": 8, "last_good_bin": 39}),
    "histogram_data_1/resolution": (np.array([16000], np.int32), {"units": "picoseconds"}),
}
VERSION_2: Arrays = COMMON | {
    "run_number": (np.array([77], np.int32), {}),
    # Two periods of two spectra.
    "detector_1/counts": (COUNTS.reshape(2, 2, -1), {"first_good_bin": 8, "last_good_bin": 39}),
    "detector_1/histogram_resolution": (np.array([16], np.float32), {"units": "nano.second"}),
    "instrument/detector_1/time_zero_bin": (np.array([5, 6], np.int32), {}),
}


def write_hdf5(name: str, entry: str, arrays: Arrays, layout: str, **storage: Any) -> None:
    with h5py.File(name, "w", libver=layout) as file:
        for path, (value, attributes) in arrays.items():
            options = storage if path.endswith("counts") else {}
            file.create_dataset(f"{entry}/{path}", data=value, **options).attrs.update(attributes)


def write_hdf4(name: str, storage: str) -> None:
    file = HDF.HDF(name, HDF.HC.WRITE | HDF.HC.CREATE | HDF.HC.TRUNC)
    arrays, tree = SD.SD(name, SD.SDC.WRITE), V.V(file)
    groups = {"": tree.create("run")}
    groups[""]._class = "NXentry"
    for path, (value, attributes) in VERSION_1.items():
        parent, _, leaf = path.rpartition("/")
        if parent not in groups:
            groups[parent] = tree.create(parent)
            groups[""].insert(groups[parent])
        values = np.frombuffer(value.encode(), "S1") if isinstance(value, str) else value
        kind = {"S": SD.SDC.CHAR8, "i": SD.SDC.INT32, "f": SD.SDC.FLOAT32}[values.dtype.kind]
        grows = leaf == "counts" and storage == "linked"
        array = arrays.create(leaf, kind, (SD.SDC.UNLIMITED, 40) if grows else values.shape)
        if leaf == "counts" and storage == "deflate":
            array.setcompress(SD.SDC.COMP_DEFLATE, 6)
        array[: len(values)] = values
        for key, attribute in attributes.items():
            setattr(array, key, attribute)
        groups[parent].add(HDF.HC.DFTAG_NDG, array.ref())
        array.endaccess()
    for group in groups.values():
        group.detach()
    tree.end()
    arrays.end()
    file.close()


if __name__ == "__main__":
    # HDF4 stores the path that it was given.
    with contextlib.chdir(Path(__file__).parent):
        for way in ["plain", "deflate", "linked"]:
            write_hdf4(f"v1_hdf4_{way}.nxs", way)
        write_hdf5("v1_hdf5.nxs", "run", VERSION_1, "earliest")
        times = np.arange(41, dtype=np.float32) * np.float32(0.016)
        timed = VERSION_1 | {"histogram_data_1/raw_time": (times, {"units": "microseconds"})}
        write_hdf5("v1_hdf5_times.nxs", "run", timed, "earliest")
        for layout in ["earliest", "latest"]:
            packing = {"chunks": (1, 2, 25), "compression": "gzip", "shuffle": True}
            write_hdf5(f"v2_{layout}.nxs", "raw_data_1", VERSION_2, layout, **packing)
