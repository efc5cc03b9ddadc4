"""How the analysis of each simulated study fared."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from mcsim.errors import InputError, keyword, suggestion
from mcsim.figures import slices, style
from mcsim.figures.finishing import KEY, Look, canvas, key, one_legend, styled, title_of_all
from mcsim.figures.impossible import mark_impossible
from mcsim.figures.style import GREY, points
from mcsim.runs.results.chosen_measures import RELATIVE, Measure, measure, offered
from mcsim.runs.results.selection import each, names_given
from mcsim.runs.results.stored_settings import analyses_of, is_axis_of
from mcsim.simulation.measurements import Analysed

_USUAL = "estimator_bias", "negative_share", "coverage", "rejection_rate"
_X_MARGIN = 0.12  # the methods stand side by side, and the outer ones must not be clipped
_WIDEST_STEP = 0.08  # inches between two methods
_SHARE_OF_A_PLACE = 0.65  # that the methods take, along names


@styled
def calibration(
    result: xr.Dataset,
    axes: Any = None,
    *,
    along: str | None = None,
    measures: str | Sequence[str] = _USUAL,
    **look: Unpack[Look],
) -> Figure:
    """How each method's variances, intervals and tests fared, for the first difference or modality.

    Parameters
    ----------
    result : xarray.Dataset
        From `mcsim.run`, with `analysis`.
    axes : matplotlib Axes, optional
        One for each measure, to draw on. By default those of a new figure.
    along : str, optional
        The axis of the sweep to draw along. By default the longest.
    measures : sequence of str
        The variables of `analysis` to draw, a panel each, such as estimator_mse, too_low_share or
        interval_width. The bias and the error of the variance are relative to the true variance.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> analysed = mcsim.run("configs/two_modalities.yaml", overrides={"replicates": 500})
    >>> figure = figures.calibration(analysed)
    """
    slices.require_result(result, [own for own in Analysed.variables if own.name == "coverage"])
    names = _drawable(result, names_given("measures", measures))
    left_out = ""
    if "modality" in result.dims and along != "modality":
        result, left_out = _first_contrast(result)
    along = along or slices.main_axis(result)
    part, note = slices.keeping(result, along)
    columns = next(count for count in (3, 2, 1) if len(names) % count == 0)
    rows = len(names) // columns
    figure, panels = canvas(axes, rows, columns, height=0.6 + 1.7 * rows, sharex=True)
    shown = [measure(part, name) for name in names]
    named = max(shown, key=lambda own: own.value.size)  # the first that has every method
    for index, (ax, own) in enumerate(zip(panels, shown, strict=True)):
        _panel(ax, part, along, own, names_methods=own is named)
        if index < len(panels) - columns:
            ax.set_xlabel("")
    title_of_all(slices.title(result, note, left_out))
    if len(panels) > 1:
        one_legend()
    return figure


def _first_contrast(result: xr.Dataset) -> tuple[xr.Dataset, str]:
    """The first difference or else the first modality, and a note if there are more of its kind."""
    differences = np.flatnonzero(result["is_difference"])
    kind = "differences" if differences.size else "modalities"
    places = differences if differences.size else np.arange(result.sizes["modality"])
    note = f"(only the first of {len(places)} {kind})" if len(places) > 1 else ""
    return result.isel(modality=places[:1]), note


def _drawable(result: xr.Dataset, names: list[str]) -> list[str]:
    """The measures of these names, which must have one value for each cell and method."""
    known = [
        name
        for name, variable in offered(result).items()
        if variable in Analysed.variables and set(variable.dims) <= {"estimator"}
    ]
    for name in names or [""]:  # no measure at all gets the same advice
        if name not in known:
            raise InputError(f"{keyword('measures')}: '{name}' is none; {suggestion(name, known)}")
    return [RELATIVE.get(name, name) for name in names]


def _panel(ax: Any, part: xr.Dataset, along: str, shown: Measure, names_methods: bool) -> None:
    ax.set_xmargin(_X_MARGIN)
    x = slices.positions(ax, part[along])
    factor = 100 if shown.in_percent else 1
    numbers = xr.Dataset({"value": shown.value, "se": 0 * shown.value})
    if shown.se is not None:
        numbers["se"] = shown.se
    methods = list(each(factor * numbers, {"estimator"} & set(numbers.dims)))
    names = _method_names(numbers)
    step = min(1, 8 / len(x), 4 / len(methods)) / 40  # inches, so that no method hides another
    if not slices.is_numeric(part[along]):  # where a shift cannot be misread as another value
        place_width = ax.bbox.width / ax.figure.dpi / len(x)
        step = min(_WIDEST_STEP, _SHARE_OF_A_PLACE * place_width / len(methods))
    for index, method in enumerate(methods):
        label = names[index] if names_methods else None
        drawn = points(ax, x, method["value"], method["se"], index, label=label, markersize=3)
        inches = (index - (len(methods) - 1) / 2) * step
        shift = ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)
        for artist in drawn.get_children():
            artist.set_transform(ax.transData + shift)
    _draw_nominal(ax, x, part, along, shown.name)
    if shown.name == "rejection_rate" and "formula_power" in part and part["formula_power"].count():
        power = 100 * part["formula_power"]
        ax.plot(x, power, "_", markersize=10, color=GREY, label="formula", gid=KEY)
    mark_impossible(ax, x, part, along)
    if shown.name in ("negative_share", "failure_share"):  # which are often 0 throughout
        top = max(ax.get_ylim()[1], 1)
        ax.set_ylim(-top / 15, top)
    words = shown.words.label or style.text(shown.words.heading, 24)
    ax.set_ylabel(f"{words}, %" if shown.in_percent else words)


def _method_names(part: xr.Dataset) -> list[str]:
    if "estimator" not in part.coords:
        return ["simulated"]
    return style.distinct_texts(np.ravel(part["estimator"]), 24)


def _levels(part: xr.Dataset, along: str) -> tuple[np.ndarray, np.ndarray]:
    """At each place along x, in percent: the level of its intervals, and that of its test.

    Both are NaN where the result no longer says which of its swept values they had.
    """
    is_difference = bool(np.any(part.coords.get("is_difference", False)))
    places = each(part, [along]) if is_axis_of("analysis", along) else [part]
    levels = []
    for place in places:
        possible = set()
        for test in analyses_of(place):
            is_one_sided = (test.margin if is_difference else test.goal) is not None
            possible.add((test.alpha, test.one_sided_level if is_one_sided else test.alpha))
        levels.append(possible.pop() if len(possible) == 1 else (np.nan, np.nan))
    of_intervals, of_tests = 100 * np.broadcast_to(levels, (part.sizes[along], 2)).T
    return of_intervals, of_tests


def _draw_nominal(ax: Any, x: np.ndarray, part: xr.Dataset, along: str, name: str) -> None:
    """A line at what a perfect method would give, for the measures that have such a value."""
    of_intervals, of_tests = _levels(part, along)
    by_measure = {
        "coverage": 100 - of_intervals,
        "rejection_rate": of_tests,
        "omnibus_rejection_rate": of_intervals,
        "too_low_share": of_intervals / 2,
        "too_high_share": of_intervals / 2,
    }
    if name.endswith("_bias"):
        ax.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    if name not in by_measure or np.isnan(by_measure[name]).any():
        return
    nominal = by_measure[name]
    if np.ptp(nominal) > 0:
        ax.plot(x, nominal, color=GREY, linewidth=0.6, zorder=0)
    else:
        ax.axhline(nominal[0], color=GREY, linewidth=0.6, zorder=0)
    key(ax, "nominal", linewidth=0.6)
