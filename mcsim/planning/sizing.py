"""`mcsim.size`: the power of a fully crossed study, and the cases that it needs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

import numpy as np
import xarray as xr
from pydantic import BeforeValidator

from mcsim.common import limits
from mcsim.common.fields import Probability, Spec, as_list, whole, within
from mcsim.common.problems import validated
from mcsim.errors import InputError
from mcsim.planning.basis import Basis, sizing_basis
from mcsim.planning.report import sizing_text
from mcsim.theory import power as formulas
from mcsim.theory.expansion import weights

_READERS = (3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20)
_CASES = (20, 50, 100, 150, 200, 300, 500, 1000)
_DEFAULT_WIDTH = 0.1
_SEARCHED = np.unique(np.geomspace(4, limits.CASES, 700).astype(int))
_Listed = BeforeValidator(lambda sizes: as_list(np.unique(sizes).tolist()))


class _Target(Spec):
    effect: Annotated[float, within(-1, 1)] | None
    power: Probability
    width: Probability | None
    alpha: Probability
    prevalence: Probability | None
    readers: Annotated[list[Annotated[int, whole(2, limits.READERS)]], _Listed]
    cases: Annotated[list[Annotated[int, whole(4, limits.CASES)]], _Listed]


def size(
    source: Any,
    *,
    effect: float | None = None,
    power: float = 0.8,
    width: float | None = None,
    alpha: float = 0.05,
    prevalence: float | None = None,
    readers: Any = _READERS,
    cases: Any = _CASES,
    modalities: Sequence[str] | None = None,
    **source_options: Any,
) -> xr.Dataset:
    """Power and interval width over readers and total cases, and the cases needed for a target.

    `source` is a pilot (as for `analyze`, with its `columns`, `sheet` and `encoding`), an analysis,
    a config (with `overrides`) or a result. The target is `power` to detect `effect`, by default
    the source's own difference, or else the full `width` of the interval.
    """
    settings = {"effect": effect, "power": power, "width": width, "alpha": alpha}
    target = validated(_Target, **settings, prevalence=prevalence, readers=readers, cases=cases)
    basis = sizing_basis(source, modalities, source_options)
    effect, width = (basis.difference if effect is None else target.effect), target.width
    if effect is None and width is None:
        width = _DEFAULT_WIDTH
    if width is None and not effect:
        raise InputError(
            f"{basis.name}: the difference to detect is 0; give an --effect or a --width"
        )
    if not (basis.alpha > 0).any():
        raise InputError(f"{basis.name}: shows no variance, so there is nothing to size from")
    planned = _Planned(basis, target.prevalence or basis.prevalence, abs(effect or 0), target.alpha)
    measure, sign = (planned.width, -1) if width else (planned.power, 1)
    goal, panel = width or target.power, np.array(target.readers)
    needed = np.array([_fewest(partial(measure, n), goal, sign) for n in panel])
    grid, dims = (panel[:, None], np.array(target.cases)), ("n_readers", "n_cases")
    n0, n1 = planned.split(needed)
    variables = {
        "variance": (dims, planned.variance_and_df(*grid)[0]),
        "width": (dims, planned.width(*grid)),
        **({"power": (dims, planned.power(*grid))} if effect else {}),
        "cases_needed": ("n_readers", needed),
        "n0_needed": ("n_readers", n0),
        "n1_needed": ("n_readers", n1),
        "best": ("n_readers", sign * (sign * measure(panel[:, None], _SEARCHED)).max(axis=1)),
        "alpha": ("alpha_term", basis.alpha.clip(0)),
    }
    attrs = {
        "name": basis.name,
        "contrast": basis.contrast,
        "measure": "width" if width else "power",
        "target": goal,
        "effect": planned.effect,
        "level": target.alpha,
        "prevalence": planned.prevalence,
        "zeroed": ", ".join(f"α{i + 1}" for i in np.flatnonzero(basis.alpha < -1e-14)),
    }
    coords = {"n_readers": panel, "n_cases": target.cases, "alpha_term": np.arange(1, 8)}
    result = xr.Dataset(variables, coords, attrs)
    return result.assign_attrs(report=sizing_text(result))


class _Planned:
    """The expected test of a study of `total` cases."""

    def __init__(self, basis: Basis, prevalence: float, effect: float, level: float) -> None:
        self._alpha = basis.alpha.clip(0)  # they are variances, whatever their estimates say
        self.prevalence, self.effect, self._level = prevalence, effect, level

    def split(self, total: Any) -> tuple[Any, Any]:
        present = np.clip(np.floor(total * self.prevalence + 0.5), 2, total - 2)
        return total - present, present

    def variance_and_df(self, n_readers: Any, total: Any) -> tuple[np.ndarray, np.ndarray]:
        terms = weights(n_readers, *self.split(total))[..., :7] * self._alpha
        variance = terms.sum(axis=-1)
        return variance, formulas.hillis_df(variance, terms[..., :3].sum(axis=-1), n_readers - 1)

    def power(self, n_readers: Any, total: Any) -> np.ndarray:
        return formulas.power(self.effect, *self.variance_and_df(n_readers, total), self._level)

    def width(self, n_readers: Any, total: Any) -> np.ndarray:
        return formulas.interval_width(*self.variance_and_df(n_readers, total), self._level)


def _fewest(measure: Callable[[np.ndarray], np.ndarray], goal: float, sign: int) -> float:
    """Power can fall again as cases take degrees of freedom away, so scan before refining."""
    if not (found := np.flatnonzero(sign * measure(_SEARCHED) >= sign * goal)).size:
        return np.nan
    totals = np.arange(_SEARCHED[max(found[0] - 1, 0)], _SEARCHED[found[0]] + 1)
    return totals[np.argmax(sign * measure(totals) >= sign * goal)]
