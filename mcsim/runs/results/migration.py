"""Results of earlier formats, under today's names. Their numbers stay as they were computed."""

import xarray as xr

_FIRST_WITH_TRUE_VALUES = 3


def migrated(result: xr.Dataset) -> xr.Dataset:
    """`format_version` is kept, since it says what the numbers mean."""
    if "method" in result.coords and result.attrs["format_version"] == 2:
        return result.rename(method="estimator")
    return result


def earlier_meaning(result: xr.Dataset) -> str | None:
    """What a reader of this result must know, if some of its variables mean another thing today."""
    version = result.attrs.get("format_version", _FIRST_WITH_TRUE_VALUES)
    if version >= _FIRST_WITH_TRUE_VALUES or "coverage" not in result:
        return None
    return (
        f"This result has format {version}, which judged every method against the mean and the "
        "variance of mcsim's estimate.\nRun it again to judge each against the population's value "
        "and the variance of its own estimate."
    )
