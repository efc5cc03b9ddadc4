"""`mcsim.size`: the power of a fully crossed study, and the cases that it needs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import BeforeValidator

from mcsim.common import limits
from mcsim.common.fields import Probability, Spec, as_list, whole, within
from mcsim.common.problems import validated
from mcsim.config.load import ConfigSource, Overrides
from mcsim.errors import InputError, keyword
from mcsim.planning.basis import Basis, Choices, sizing_basis
from mcsim.planning.planned import SEARCHED, Planned, fewest_cases
from mcsim.planning.result import Sizing
from mcsim.studies.result import Analysis

_READERS = (3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20)
_CASES = (20, 50, 100, 150, 200, 300, 500, 1000)
_DEFAULT_WIDTH, _DEFAULT_LEVEL = 0.1, 0.05
_EFFECT, _MARGIN, _WIDTH = map(keyword, ("effect", "margin", "width"))
_RANGE = {"cases_needed_low": 0.1, "cases_needed_high": 0.9}
_Listed = BeforeValidator(lambda sizes: as_list(np.unique(sizes).tolist()))


class _Request(Spec):
    effect: Annotated[float, within(-1, 1)] | None
    power: Probability
    width: Probability | None
    alpha: Probability | None
    margin: Probability | None
    fixed_readers: bool | None
    prevalence: Probability | None
    readings: Annotated[int, whole(1, limits.READINGS)] | None
    readers: Annotated[list[Annotated[int, whole(2, limits.READERS)]], _Listed]
    cases: Annotated[list[Annotated[int, whole(4, limits.CASES)]], _Listed]


def size(
    source: ConfigSource | pd.DataFrame | Analysis,
    *,
    effect: float | None = None,
    power: float = 0.8,
    width: float | None = None,
    alpha: float | None = None,
    margin: float | None = None,
    fixed_readers: bool | None = None,
    prevalence: float | None = None,
    readings: int | None = None,
    readers: int | Sequence[int] = _READERS,
    cases: int | Sequence[int] = _CASES,
    modalities: Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    overrides: Overrides = None,
) -> Sizing:
    """Plan a fully crossed study: its power, and the cases that it needs.

    Parameters
    ----------
    source : path, DataFrame, Analysis, dict, Config or xarray.Dataset
        A pilot study or its analysis, a config, or a result.
    effect : float, optional
        The true difference in AUC. By default a model's own, or 0 with a margin. A pilot's own is
        mostly noise, and is never used.
    power : float
        The power to reach.
    width : float, optional
        Reach this full width of the interval instead. For one modality it is 0.1 by default.
    alpha : float, optional
        The two-sided significance level. By default the source's, or else 0.05.
    margin : float, optional
        Show non-inferiority at this margin. By default that of an analysis.
    fixed_readers : bool, optional
        Conclude about the study's readers alone. By default as in an analysis.
    prevalence : float, optional
        The share of signal-present cases. By default the source's.
    readings : int, optional
        How often each reader reads each case. By default as in the source.
    readers, cases : int or sequence of int
        The numbers of readers, and of cases in all, to tabulate.
    modalities : sequence of str, optional
        One modality to size for, or two to compare. By default all of the source's.
    columns, sheet, encoding : optional
        For a pilot's table, as in `analyze`.
    overrides : dict, optional
        For a config, as in `load_config`.

    Returns
    -------
    Sizing

    Examples
    --------
    >>> int(mcsim.size("examples/pilot.csv", effect=0.05, readers=10).cases_needed[0])
    144
    """
    request = validated(
        _Request,
        effect=effect,
        power=power,
        width=width,
        alpha=alpha,
        margin=margin,
        fixed_readers=fixed_readers,
        prevalence=prevalence,
        readings=readings,
        readers=readers,
        cases=cases,
    )
    choices = Choices(modalities, request.readings, request.prevalence)
    options = {"columns": columns, "sheet": sheet, "encoding": encoding, "overrides": overrides}
    basis = sizing_basis(source, choices, {name: value for name, value in options.items() if value})
    planned = _planned_study(basis, request)
    has_power = bool(planned.effect or planned.margin)
    width = request.width or (None if has_power else _DEFAULT_WIDTH)
    result = _tabulate(planned, request, width, has_power)
    return result.assign_attrs(report=str(result))


def _planned_study(basis: Basis, request: _Request) -> Planned:
    """The test that the source analysed, except where the request says otherwise."""
    test = {**basis.test, **request.model_dump(exclude_none=True)}
    effect, margin = request.effect, test.get("margin")
    if margin is not None and not basis.is_difference:
        if request.margin is not None:
            raise InputError(f"{basis.name}: a {_MARGIN} needs two modalities to compare")
        margin = None  # the analysis tested it on differences alone
    if margin is not None:
        if (effect := effect or 0) <= -margin:
            raise InputError(f"an {_EFFECT} of {effect:g} is inferior by the whole {_MARGIN}")
    elif effect is None and basis.is_difference and basis.plausible is None:
        effect = abs(basis.mean)
    elif effect is not None:
        effect = abs(effect)
    wants_power = request.width is None and (basis.is_difference or effect is not None)
    if wants_power and margin is None and not effect:
        cause = "a pilot's own difference is mostly noise"
        if effect == 0:
            cause = "the difference to detect is 0"
        raise InputError(f"{basis.name}: {cause}; give an {_EFFECT} that matters, or a {_WIDTH}")
    if not basis.is_difference and (effect or 0) >= 0.5:
        raise InputError(
            f"one AUC is tested against 0.5, so an {_EFFECT} of {effect:g} is too large"
        )
    if not (basis.coefficients > 0).any():
        raise InputError(f"{basis.name}: shows no variance, so there is nothing to size from")
    level, fixed = test.get("alpha", _DEFAULT_LEVEL), test.get("fixed_readers", False)
    return Planned(basis, level, effect or 0, margin, fixed)


def _tabulate(planned: Planned, request: _Request, width: float | None, has_power: bool) -> Sizing:
    basis, readers = planned.basis, np.array(request.readers)

    def needed(study: Planned) -> np.ndarray:
        if width:
            return fewest_cases(lambda *sizes: study.width(*sizes) <= width, readers)
        return fewest_cases(lambda *sizes: study.power(*sizes) >= request.power, readers)

    totals = needed(planned)
    n0, n1 = planned.split(totals)
    by_readers = {"cases_needed": totals, "n0_needed": n0, "n1_needed": n1}
    if basis.plausible is not None:
        by_readers |= {name: needed(replace(planned, quantile=q)) for name, q in _RANGE.items()}
    if width:
        by_readers["best"] = planned.width(readers[:, None], SEARCHED).min(axis=1)
    else:
        by_readers["best"] = planned.power(readers[:, None], SEARCHED).max(axis=1)
    grid = readers[:, None], np.array(request.cases)
    by_size = {"variance": planned.test(basis.mean, *grid).variance, "width": planned.width(*grid)}
    if has_power:
        by_size["power"] = planned.power(*grid)
    variables = {
        **{name: (("n_readers", "n_cases"), values) for name, values in by_size.items()},
        **{name: ("n_readers", values) for name, values in by_readers.items()},
        "alpha": ("alpha_term", basis.coefficients.clip(0)),
    }
    attrs = {
        "name": basis.name,
        "contrast": basis.contrast,
        "measure": "width" if width else "power",
        "target": width or request.power,
        "effect": planned.effect,
        "margin": planned.margin or 0.0,
        "fixed_readers": int(planned.fixed_readers),
        "level": planned.level,
        "prevalence": basis.prevalence,
        "readings": basis.readings,
        "zeroed": ", ".join(f"α{i + 1}" for i in np.flatnonzero(basis.coefficients < -1e-14)),
    }
    coords = {"n_readers": readers, "n_cases": request.cases, "alpha_term": np.arange(1, 8)}
    return Sizing(variables, coords, attrs)
