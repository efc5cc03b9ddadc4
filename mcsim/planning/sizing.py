"""A sizing, as users receive it."""

import pandas as pd
import xarray as xr

from mcsim.common.text_report import Report, as_html, as_text
from mcsim.errors import InputError
from mcsim.planning.prose.plan_summary import summary
from mcsim.runs.results.kinds import SIZING, require


def sizing_frame(sizing: xr.Dataset) -> pd.DataFrame:
    """A row for each size, from any dataset with a sizing's variables, such as a reloaded one."""
    others = {*sizing.dims} - {"n_readers", "n_cases"}
    return sizing.drop_dims(others).to_dataframe(["n_readers", "n_cases"]).reset_index()


class Sizing(xr.Dataset):
    """What `size` returns: an xarray Dataset that prints as tables.

    Attributes
    ----------
    cases_needed : xarray.DataArray
        Along ``n_readers``: the fewest cases that reach the target, or NaN if none do.
    n0_needed, n1_needed : xarray.DataArray
        How many of those are absent and present. A plan for an outcome has neither.
    cases_needed_low, cases_needed_high : xarray.DataArray
        From a pilot only: the 80% range that its sampling error allows.
    best : xarray.DataArray
        The best power or width that any number of cases gives.
    test : xarray.DataArray
        Along ``n_readers``: the name of the test that the study will make.
    power, width, variance : xarray.DataArray
        Along ``n_readers`` and ``n_cases``. There is no power without an effect or a margin.
    power_sensitivity, power_specificity, power_auc : xarray.DataArray
        With co-primary endpoints: the power of each, of which ``power`` is the product. The same
        names with ``_at_need`` give it at ``cases_needed``.
    detectable_effect : xarray.DataArray
        With `readers` and `cases` and no `effect`: the smallest effect that has the wanted power
        at each size, or NaN if none has. A pilot adds its ``_low`` and ``_high``.
    readers_needed : xarray.DataArray
        With `fixed_cases`, along ``n_cases``: the fewest readers that reach the target. A pilot
        adds its ``_low`` and ``_high``. ``cases_needed`` is then chosen among ``n_cases``.
    simulated_power, simulated_type_one_error : xarray.DataArray
        With `simulate`: at ``cases_needed``, each with its ``_se``, beside ``formula_power`` and
        ``formula_cases``. For a width they are ``simulated_width`` and ``simulated_coverage``.
    cheapest_readers, cheapest_cases, cheapest_prevalence, cheapest_groups : xarray.DataArray
        With `cost`, as is ``cheapest_cost``. The variables above are then for its groups and
        prevalence, as is ``cost_needed``. ``cost`` holds the least for all readers and groups.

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
    test: xr.DataArray
    power: xr.DataArray
    width: xr.DataArray
    variance: xr.DataArray
    detectable_effect: xr.DataArray
    readers_needed: xr.DataArray
    simulated_power: xr.DataArray
    simulated_power_se: xr.DataArray
    simulated_type_one_error: xr.DataArray
    cheapest_readers: xr.DataArray
    cheapest_cases: xr.DataArray
    cheapest_prevalence: xr.DataArray
    cheapest_groups: xr.DataArray
    cheapest_cost: xr.DataArray

    def _report(self) -> Report | None:
        """None once so much has been selected away that it is better shown as a dataset."""
        try:
            require(self, SIZING)
            return summary(self)
        except InputError, KeyError:
            return None

    def __str__(self) -> str:
        report = self._report()
        return as_text(report) if report else repr(self)

    def _repr_html_(self) -> str:
        report = self._report()
        return as_html(report) if report else super()._repr_html_()

    def to_frame(self) -> pd.DataFrame:
        """A row for each number of readers and of cases."""
        return sizing_frame(self)

    def to_json(self) -> str:
        """A record for each number of readers and of cases, as JSON."""
        table = self.to_frame()
        return table.to_json(orient="records", indent=2, double_precision=15)
