"""`mcsim.save` and `mcsim.load`"""

from typing import Any

import xarray as xr

from mcsim.common.files import PathLike
from mcsim.errors import InputError
from mcsim.runs.results import storage
from mcsim.runs.results.kinds import ANALYSIS, PRODUCTS, SIZING, STORED_ANALYSIS, kind_of, require
lazy from mcsim.planning.sizing import Sizing
lazy from mcsim.studies.analysis import Analysis
lazy from mcsim.studies.analysis_file import Unregistered, from_stored, to_stored

_ANALYSIS_GROUP = "analysis"


def save(result: xr.Dataset | Analysis, path: PathLike, *, force: bool = False) -> None:
    """Write a run, a prediction, an analysis or a sizing as NetCDF-4, with a checksum.

    Parameters
    ----------
    result : xarray.Dataset, Analysis or Sizing
        From `run`, `predict`, `analyze`, `size` or `load`. A run can be extended from its file,
        unless its variables were changed. The file of an analysis holds the study's scores.
    path : str or path
        Where to write. A result of the same kind that mcsim wrote there is replaced, unless that
        would lose variables, attributes or changes of yours.
    force : bool
        Replace any other file too.

    Examples
    --------
    >>> mcsim.save(analysis, "pilot.nc")
    """
    require(result, *PRODUCTS)
    if isinstance(result, xr.Dataset):
        storage.save(result, path, force=force)
        return
    arrays, record = to_stored(result)
    storage.stamp(arrays, STORED_ANALYSIS)
    storage.write(arrays, ANALYSIS, {_ANALYSIS_GROUP: record}, path, force)


# Only the file says which kind it holds, and a union would make every caller narrow it.
def load(path: PathLike) -> Any:
    """Read a saved result into memory, once its checksum has been verified. No code is run.

    Parameters
    ----------
    path : str or path
        A file from `run` or `save`, of this version of mcsim or an earlier one.

    Returns
    -------
    xarray.Dataset, Analysis or Sizing
        What was saved, under today's names. Its file is closed.

    Examples
    --------
    >>> result = mcsim.run("configs/roe_metz.yaml", "small.nc", overrides={"replicates": 100})
    >>> mcsim.load("small.nc").identical(result)
    True
    """
    dataset, groups = storage.read(path)
    kind = kind_of(dataset)
    if kind is SIZING:
        sizing = Sizing(dataset.data_vars, dataset.coords, dataset.attrs)
        sizing.encoding = dataset.encoding
        return sizing
    if kind is not STORED_ANALYSIS:
        return dataset
    try:
        return from_stored(dataset, groups[_ANALYSIS_GROUP])
    except Unregistered as error:
        raise InputError(f"{path}: {error}") from error
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise storage.damaged(path) from error
