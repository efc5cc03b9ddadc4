"""Datasets to NetCDF-4 and back, with HDF5's and xarray's hazards kept out."""

import hashlib
import os
import subprocess
import sys
import unicodedata
from pathlib import Path
from urllib.parse import quote

import numpy as np
import xarray as xr

from mcsim.common.interrupts import uninterrupted

# Only drafts that no one else knows are opened by path, and some file systems cannot lock.
os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")

_TRUE_NAME = "mcsim_name"
_LONGEST_NAME = 200  # bytes

# HDF5 can loop for ever or crash on a damaged file, and neither can be caught in this process.
_PROBE = """
import faulthandler, sys, netCDF4
content = sys.stdin.buffer.read()
faulthandler.dump_traceback_later(3 + len(content) / 5e6, exit=True)
with netCDF4.Dataset("probe", memory=content) as file:
    for group in (file, *file.groups.values()):
        vars(group), [(vars(variable), variable[...]) for variable in group.variables.values()]
"""


def _storable(name: str) -> str:
    """NetCDF refuses some names, such as those with a slash, and alters others."""
    plain = name.isprintable() and "/" not in name and unicodedata.is_normalized("NFC", name)
    if plain and name == name.strip() and len(name.encode()) <= _LONGEST_NAME:
        return name
    escaped = quote(name, safe="", errors="replace")
    if len(escaped) > _LONGEST_NAME:
        return f"{escaped[:100]}-{hashlib.sha256(escaped.encode()).hexdigest()[:16]}"
    return escaped


def write(dataset: xr.Dataset, path: Path, groups: dict[str, bytes]) -> None:
    """Each of `groups` becomes a group with one variable of bytes, `state`."""
    storable = {name: _storable(str(name)) for name in dataset.coords}
    renamed = {name: stored for name, stored in storable.items() if stored != name}
    dataset = dataset.copy()
    for name in renamed:
        dataset[name].attrs[_TRUE_NAME] = name
    with uninterrupted():  # an interrupt inside xarray leaves its lock held, and closing then hangs
        dataset.rename(renamed).to_netcdf(path, engine="netcdf4")
        for group, content in groups.items():
            state = xr.Dataset({"state": ("byte", np.frombuffer(content, np.uint8))})
            state.to_netcdf(path, mode="a", group=group, engine="netcdf4")


def is_safe_to_open(content: bytes) -> bool:
    """Whether a process of its own can read the whole file within seconds."""
    command = [sys.executable, "-P", "-c", _PROBE]
    return subprocess.run(command, input=content, capture_output=True).returncode == 0


def read(content: bytes) -> tuple[xr.Dataset, dict[str, bytes]]:
    """The dataset, and the `state` of each group that has one."""
    import netCDF4  # after the setting above

    with uninterrupted(), netCDF4.Dataset("result", memory=content) as file:
        groups = {
            name: np.ma.getdata(group.variables["state"][:]).tobytes()
            for name, group in file.groups.items()
            if "state" in group.variables
        }
        dataset = xr.open_dataset(xr.backends.NetCDF4DataStore(file)).load()
    dataset.set_close(None)
    true_names = {}
    for name, values in dataset.coords.items():
        if _TRUE_NAME in values.attrs:
            true_names[name] = values.attrs.pop(_TRUE_NAME)
    return dataset.rename(true_names), groups
