"""Results on disk: plain NetCDF-4, with a checksum. Nothing in a file is ever executed."""

import zlib
from contextlib import suppress

import numpy as np
import xarray as xr

from mcsim.common.files import FORCE_ADVICE, PathLike, drafting, real_path, writing
from mcsim.common.seals import blank_seal, read_seal
from mcsim.errors import InputError
from mcsim.runs.results import netcdf
from mcsim.runs.results.additions import additions
from mcsim.runs.results.kinds import EXPERIMENT, PREDICTION, kind_of, require
from mcsim.runs.results.migration import migrated

FORMAT_VERSION = 3
_FIRST_MARKED = 3  # the first format in which a prediction has a resume state
_RESUME, _SEAL = "resume", "seal"
_HDF5 = b"\x89HDF"
_CLASSIC = b"CDF"


def _content_digest(result: xr.Dataset) -> int:
    """Changes with any variable's name, shape or values."""
    digest = 0
    for name, variable in sorted(result.variables.items(), key=lambda item: str(item[0])):
        digest = zlib.crc32(ascii((name, variable.shape)).encode(), digest)
        if variable.dtype.kind in "iuf":
            digest = zlib.crc32(np.ascontiguousarray(variable.values, np.float64).data, digest)
        else:
            digest = zlib.crc32(ascii(variable.values.tolist()).encode(), digest)
    return digest


def keep_resume(result: xr.Dataset, state: bytes) -> None:
    """Attach what a run needs to extend this result. It also marks the result as unedited."""
    result.encoding[_RESUME] = _content_digest(result), state


def resume_state(result: xr.Dataset) -> bytes:
    """Empty once the variables have been changed, since extending would then undo the changes."""
    digest, state = result.encoding.get(_RESUME, (None, b""))
    return state if digest == _content_digest(result) else b""


def _is_edited(result: xr.Dataset) -> bool:
    """Whether its variables were changed. Earlier formats kept no sign of that in a prediction."""
    can_tell = kind_of(result) is EXPERIMENT or result.attrs["format_version"] >= _FIRST_MARKED
    return can_tell and not resume_state(result)


def refuse_loss(path: PathLike, earlier: xr.Dataset, result: xr.Dataset | None = None) -> None:
    """Refuse to replace the user's work in `earlier` with this result, or with a fresh one."""
    kept = [] if result is None else additions(result)
    if lost := [addition for addition in additions(earlier) if addition not in kept]:
        raise InputError(f"{path}: holds your {lost[0]}, which would be lost; {FORCE_ADVICE}")
    is_fresh = result is None or bool(resume_state(result))
    if is_fresh and _is_edited(earlier):
        raise InputError(f"{path}: holds your changes, which would be lost; {FORCE_ADVICE}")


def _stored_at(path: PathLike) -> xr.Dataset | None:
    with suppress(InputError):
        return load(path)
    return None


def save(result: xr.Dataset, path: PathLike, *, force: bool = False) -> None:
    """Write a result as NetCDF-4, atomically and with a checksum.

    Parameters
    ----------
    result : xarray.Dataset
        From `run`, `predict` or `load`. Unless its variables were changed, a run can extend it.
    path : str or path
        Where to write. A result that mcsim wrote there is replaced, unless that would lose
        variables, attributes or changes of yours.
    force : bool
        Replace any other file too.

    Examples
    --------
    >>> mcsim.save(mcsim.predict("configs/roe_metz.yaml"), "predicted.nc")
    """
    kind = require(result, EXPERIMENT, PREDICTION).name
    groups = {_RESUME: resume_state(result), _SEAL: blank_seal(kind).encode()}
    earlier = None if force else _stored_at(path)
    if earlier is not None and kind_of(earlier) in (kind_of(result), PREDICTION):
        refuse_loss(path, earlier, result)
        force = earlier.attrs["format_version"] == 1  # which has no seal to be known by
    with writing(path, kind, force) as draft:
        try:
            netcdf.write(result, draft, {name: state for name, state in groups.items() if state})
        except (TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{path}: NetCDF cannot hold this result: {error}") from error


def rehearse(outline: xr.Dataset, path: PathLike) -> None:
    """Write and read a result's labels and attributes, to find early what would stop its save."""
    with drafting(path) as draft:
        cause = "it would alter a name or a swept value"
        try:
            netcdf.write(outline, draft, {})
            if netcdf.read(draft.read_bytes())[0].identical(outline):
                return
        except (TypeError, ValueError, AttributeError) as error:
            cause = str(error)
    raise InputError(f"{path}: NetCDF cannot hold this config's result: {cause}")


def load(path: PathLike) -> xr.Dataset:
    """Read a result into memory, once its checksum has been verified.

    Parameters
    ----------
    path : str or path
        A file from `run` or `save`, of this version of mcsim or an earlier one.

    Returns
    -------
    xarray.Dataset
        The result, under today's names. Its file is closed.

    Examples
    --------
    >>> result = mcsim.run("configs/roe_metz.yaml", "small.nc", overrides={"replicates": 100})
    >>> mcsim.load("small.nc").identical(result)
    True
    """
    content, damaged = _read_bytes(path), InputError(f"{path}: is damaged, or has been altered")
    seal = read_seal(content)
    if not (seal.intact if seal else netcdf.is_safe_to_open(content)):
        raise damaged
    try:
        result, groups = netcdf.read(content)
    except (OSError, ValueError, RuntimeError, AttributeError, TypeError, KeyError) as error:
        raise damaged from error
    if seal is None and _SEAL in groups:
        raise damaged
    version = result.attrs.get("format_version")
    if isinstance(version, int | np.integer) and version > FORMAT_VERSION:
        raise InputError(f"{path}: has format version {version}; upgrade mcsim to open it")
    if not isinstance(version, int | np.integer) or kind_of(result) not in (EXPERIMENT, PREDICTION):
        raise InputError(f"{path}: is NetCDF, but not an mcsim result")
    result = migrated(result)
    keep_resume(result, groups.get(_RESUME, b""))
    return result


def _read_bytes(path: PathLike) -> bytes:
    file = real_path(path)
    try:
        if not file.is_file():
            raise InputError(f"{path}: there is no such file")
        with file.open("rb") as opened:
            if not (start := opened.read(4)).startswith((_HDF5, _CLASSIC)):
                raise InputError(f"{path}: is not a NetCDF result, or is damaged")
            return start + opened.read()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
