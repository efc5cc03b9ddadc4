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
from mcsim.runs.results.kinds import (
    EXPERIMENT,
    PREDICTION,
    RESULTS,
    SIZING,
    STORED_ANALYSIS,
    Kind,
    declare,
    kind_of,
    require,
)
from mcsim.runs.results.migration import migrated

FORMAT_VERSION = 3
_FIRST_MARKED = 3  # the first format in which a prediction has a resume state
_RESUME = "resume"
_SEAL = "seal"
_UNEDITED_SIZING = b"sizing"  # in place of a resume state
_HDF5 = b"\x89HDF"
_CLASSIC = b"CDF"


def _content_digest(result: xr.Dataset) -> int:
    """Changes with any variable's name, shape or values, and with a sizing's attributes."""
    digest = 0
    if kind_of(result) is SIZING:
        attributes = [result.attrs, *(variable.attrs for variable in result.variables.values())]
        digest = zlib.crc32(ascii([own for own in attributes if own]).encode())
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


def stamp(dataset: xr.Dataset, kind: Kind) -> None:
    """Have a new dataset say what it is, and in which format."""
    declare(dataset, kind)
    dataset.attrs["format_version"] = FORMAT_VERSION


def mark_fresh_sizing(sizing: xr.Dataset) -> None:
    """So that `save` can later tell whether the user has changed it."""
    stamp(sizing, SIZING)
    keep_resume(sizing, _UNEDITED_SIZING)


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


def _refuse_loss_of_sizing(path: PathLike, earlier: xr.Dataset, sizing: xr.Dataset) -> None:
    """A sizing that the user changed gives way only to a changed one with all of its names."""
    if resume_state(earlier):
        return
    if resume_state(sizing) or not _names(earlier) <= _names(sizing):
        raise InputError(f"{path}: holds your changes, which would be lost; {FORCE_ADVICE}")


def _names(dataset: xr.Dataset) -> set[object]:
    """Its variables and attributes, and the attributes of its variables."""
    variables = dataset.variables
    of_variables = ((name, key) for name, variable in variables.items() for key in variable.attrs)
    return {*variables, *dataset.attrs, *of_variables}


def _stored_at(path: PathLike) -> xr.Dataset | None:
    with suppress(InputError):
        dataset, _ = read(path)
        return dataset
    return None


def save(result: xr.Dataset, path: PathLike, *, force: bool = False) -> None:
    """Write a run, a prediction or a sizing, unless that would lose the user's work."""
    kind = require(result, *RESULTS, SIZING)
    earlier = None if force else _stored_at(path)
    if earlier is not None:
        if kind is SIZING and kind_of(earlier) is SIZING:
            _refuse_loss_of_sizing(path, earlier, result)
        elif kind in RESULTS and kind_of(earlier) in (kind, PREDICTION):
            refuse_loss(path, earlier, result)
            force = earlier.attrs["format_version"] == 1  # which has no seal to be known by
    state = resume_state(result)
    write(result, kind, {_RESUME: state} if state else {}, path, force)


def write(
    dataset: xr.Dataset, kind: Kind, groups: dict[str, bytes], path: PathLike, force: bool
) -> None:
    """Write a dataset and some groups of bytes, atomically and with a seal of this kind."""
    with writing(path, kind.name, force) as draft:
        try:
            netcdf.write(dataset, draft, groups | {_SEAL: blank_seal(kind.name).encode()})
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


def damaged(path: PathLike) -> InputError:
    return InputError(f"{path}: is damaged, or has been altered")


def read(path: PathLike) -> tuple[xr.Dataset, dict[str, bytes]]:
    """The dataset of any kind of saved result, under today's names, and the file's groups."""
    content = _read_bytes(path)
    seal = read_seal(content)
    is_sound = seal.intact if seal else netcdf.is_safe_to_open(content)
    if not is_sound:
        raise damaged(path)
    try:
        dataset, groups = netcdf.read(content)
    except (OSError, ValueError, RuntimeError, AttributeError, TypeError, KeyError) as error:
        raise damaged(path) from error
    if seal is None and _SEAL in groups:
        raise damaged(path)
    version = dataset.attrs.get("format_version")
    has_version = isinstance(version, int | np.integer)
    if has_version and dataset.attrs["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path}: has format version {version}; upgrade mcsim to open it")
    kind = kind_of(dataset)
    # Earlier versions left it to xarray to store a sizing, and gave it no format version.
    if kind is not SIZING and not (has_version and kind in (*RESULTS, STORED_ANALYSIS)):
        raise InputError(f"{path}: is NetCDF, but not an mcsim result")
    if kind in RESULTS:
        dataset = migrated(dataset)
    keep_resume(dataset, groups.get(_RESUME, b""))
    return dataset, groups


def load(path: PathLike) -> xr.Dataset:
    """Read a run or a prediction, and refuse any other kind of result."""
    result, _ = read(path)
    kind = kind_of(result)
    if kind is not None and kind not in RESULTS:
        raise InputError(f"{path}: holds mcsim's {kind.name}, and not a run or a prediction")
    return result


def _read_bytes(path: PathLike) -> bytes:
    file = real_path(path)
    try:
        if not file.is_file():
            raise InputError(f"{path}: there is no such file")
        with file.open("rb") as opened:
            start = opened.read(len(_HDF5))
            if not start.startswith((_HDF5, _CLASSIC)):
                raise InputError(f"{path}: is not a NetCDF result, or is damaged")
            return start + opened.read()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
