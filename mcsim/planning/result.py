"""A sizing, as users receive it."""

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.common.tables import Report, Table, as_html, as_text, labelled
from mcsim.errors import InputError
from mcsim.results.kinds import SIZING, require


class Sizing(xr.Dataset):
    """What `size` returns: an xarray Dataset that prints as tables.

    Attributes
    ----------
    cases_needed, n0_needed, n1_needed : xarray.DataArray
        Along ``n_readers``: the fewest cases that reach the target, or NaN if none do.
    cases_needed_low, cases_needed_high : xarray.DataArray
        From a pilot only: the 80% range that its sampling error allows.
    best : xarray.DataArray
        The best power or width that any number of cases gives.
    power, width, variance : xarray.DataArray
        Along ``n_readers`` and ``n_cases``. There is no power without an effect or a margin.

    Examples
    --------
    >>> sizing = mcsim.size("examples/pilot.csv", effect=0.05)
    >>> float(sizing.power.sel(n_readers=10, n_cases=300)) > 0.8
    True
    """

    __slots__ = ()

    cases_needed: xr.DataArray
    n0_needed: xr.DataArray
    n1_needed: xr.DataArray
    cases_needed_low: xr.DataArray
    cases_needed_high: xr.DataArray
    best: xr.DataArray
    power: xr.DataArray
    width: xr.DataArray
    variance: xr.DataArray

    def _report(self) -> Report | None:
        """None once so much has been selected away that it is better shown as a dataset."""
        try:
            require(self, SIZING)
            return _summary(self)
        except (InputError, KeyError):
            return None

    def __str__(self) -> str:
        report = self._report()
        return as_text(report) if report else repr(self)

    def _repr_html_(self) -> str:
        report = self._report()
        return as_html(report) if report else super()._repr_html_()

    def to_json(self) -> str:
        """A record for each number of readers and of cases, as JSON."""
        table = self.drop_dims("alpha_term").to_dataframe().reset_index()
        return table.to_json(orient="records", indent=2, double_precision=15)


def aim(sizing: xr.Dataset) -> str:
    """What the power is for."""
    effect, margin = sizing.attrs["effect"], sizing.attrs["margin"]
    if margin:
        return f"to show non-inferiority within {margin:g}, at a true difference of {effect:.4g}"
    return f"to detect {effect:.4g}"


def _grid(sizing: xr.Dataset) -> Table:
    attrs = sizing.attrs
    title = f"Full width of the {100 * (1 - attrs['level']):g}% interval"
    if attrs["measure"] == "power":
        sides, level = ("one", attrs["level"] / 2) if attrs["margin"] else ("two", attrs["level"])
        title = f"Power {aim(sizing)}, {sides}-sided at {level:g}"
    by_cases = zip(sizing["n_cases"].values, sizing[attrs["measure"]].values.T, strict=True)
    columns = {str(cases): [f"{value:.3f}" for value in values] for cases, values in by_cases}
    rows = (f"{readers:3} readers" for readers in sizing["n_readers"].values)
    return labelled(f"{title}, by total cases", rows, columns)


def _answer(row: pd.Series, measure: str) -> str:
    total = row["cases_needed"]
    answer = f"{total:,.0f} ({row['n0_needed']:,.0f} absent + {row['n1_needed']:,.0f} present)"
    if np.isnan(total):
        answer = f"no number of cases is enough; the best {measure} is {row['best']:.3f}"
    low, high = (row.get(f"cases_needed_{end}", np.nan) for end in ("low", "high"))
    if not np.isnan(low):
        answer += f"; range {low:,.0f} to {'out of reach' if np.isnan(high) else f'{high:,.0f}'}"
    return answer


def _summary(sizing: xr.Dataset) -> Report:
    attrs, needs = sizing.attrs, sizing.drop_dims(["n_cases", "alpha_term"], errors="ignore")
    what = f" for {attrs['contrast']}" if attrs["contrast"] else ""
    readings = f"{attrs['readings']} reading{'s' * (attrs['readings'] > 1)} of each case"
    heading = (
        f"{attrs['name']}{what}\nA fully crossed study: {attrs['prevalence']:.0%} signal present, "
        f"{readings}, {'fixed' if attrs['fixed_readers'] else 'random'} readers"
    )
    answers = [f"Cases needed for a {attrs['measure']} of {attrs['target']:g}"]
    for readers, row in needs.to_dataframe().iterrows():
        answers.append(f"{readers:3} readers: {_answer(row, attrs['measure'])}")
    notes = []
    if "cases_needed_low" in sizing:
        notes.append("The range holds the true need 80% of the time, given the pilot's own error.")
    if sizing["cases_needed"].isnull().any():
        notes.append("Where no number of cases is enough, add readers.")
    if attrs["zeroed"]:
        notes.append(f"The estimates of {attrs['zeroed']} were negative, and are taken as 0.")
    return [heading, _grid(sizing), "\n".join(answers), "\n".join(notes)]
