"""Results on disk: plain NetCDF-4. Nothing in a file is ever executed."""

import os
from pathlib import Path

import numpy as np
import xarray as xr

from mcsim.common.files import replacing
from mcsim.errors import InputError

FORMAT_VERSION = 1
_RESUME_GROUP = "resume"


def save(result: xr.Dataset, path: str | os.PathLike[str], *, resume: bytes = b"") -> None:
    """Write a result atomically. `resume` is what a run needs to extend it."""
    with replacing(path) as draft:
        result.to_netcdf(draft, engine="netcdf4")
        if resume:
            state = xr.Dataset({"state": ("byte", np.frombuffer(resume, np.uint8))})
            state.to_netcdf(draft, mode="a", group=_RESUME_GROUP, engine="netcdf4")


def load(path: str | os.PathLike[str]) -> xr.Dataset:
    """Read a result into memory, and close its file."""
    file = Path(path).expanduser().resolve()  # a local path, never a URL for netCDF4 to fetch
    if not file.is_file():
        raise InputError(f"{path}: there is no such file")
    try:
        result = xr.load_dataset(file, engine="netcdf4")
    except (OSError, ValueError, RuntimeError, AttributeError) as error:
        raise InputError(f"{path}: is not a NetCDF result, or is damaged") from error
    version = result.attrs.get("format_version")
    if not isinstance(version, int | np.integer) or "ten_term" not in result:
        raise InputError(f"{path}: is NetCDF, but not an mcsim result")
    if version > FORMAT_VERSION:
        raise InputError(f"{path}: has format version {version}; upgrade mcsim to open it")
    return result


def load_resume(path: Path) -> bytes:
    try:
        return xr.load_dataset(path, group=_RESUME_GROUP, engine="netcdf4").state.values.tobytes()
    except OSError:
        return b""
