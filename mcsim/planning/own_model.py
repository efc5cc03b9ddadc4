"""A config's own model, moved to the true values of a plan.

Only a normal model's terms can be moved by a formula. Any other model is moved itself, and then
predicted and simulated as it stands.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import elementwise

from mcsim.errors import InputError, keyword
from mcsim.model.distributions.in_roles import DistributedCases
from mcsim.model.imaging.observers import Observer
from mcsim.model.model import Model
from mcsim.model.normal_components import NormalCases
from mcsim.model.pipeline import pipelines
from mcsim.planning.prevalence_dependence import held_at
from mcsim.planning.probed_terms import USUAL_STUDIES, drawn_scores
from mcsim.planning.twins.rating_scale import usual_sd
from mcsim.planning.twins.twin import counts_calls
from mcsim.runs.config.config_loading import load_config
from mcsim.runs.config.schema import Config
from mcsim.simulation.job import Job
from mcsim.simulation.performance import Performance
from mcsim.simulation.predicting.prediction import closed_form
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.estimand import Estimand

_PROBED_STUDY = Cell(10, 100, 100)  # for whose variances the probes are made precise
_CASES = 160  # of each truth, in a reading whose value is taken
_FEW_READERS = 512  # on whom a shift is searched for
_MANY_READERS = 32_768  # who give a mean AUC to about 0.0003
_MOST_DOUBLINGS = 8
_TOLERANCE = 1e-4  # of a shift, in the scores' standard deviations


def can_be_moved(model: Model, estimand: Estimand) -> bool:
    """Whether each modality's accuracy can be changed alone. That of images cannot."""
    parts = model.all_components
    if any(isinstance(part, Observer) or part.values_per_case > 1 for part in parts):
        return False
    if counts_calls(estimand):
        return all(model.rating_scales) or not any(model.rating_scales)
    cases = [layer.cases for layer in model.own_layers] if model.modalities else [model.cases]
    return all(isinstance(own, NormalCases | DistributedCases | None) for own in cases)


@dataclass(frozen=True)
class OwnModel:
    """Some modalities of a config whose model `can_be_moved`.

    A modality is moved by its separation. That leaves absent scores as they are, so for a rate all
    of its scores are moved instead.
    """

    config: Config
    names: tuple[str, ...]
    estimand: Estimand
    prevalence: float | None = None
    """The prevalence at which the estimand is taken, if its value depends on that."""
    _found: dict[tuple[float, ...], Config] = field(default_factory=dict, init=False)

    @property
    def stands_alone(self) -> bool:
        """Whether its model has no modalities but these. One cannot be taken out of several."""
        return len(self.names) > 1 or not self.config.model.modalities

    @property
    def measured(self) -> Estimand:
        """What stands for its estimand. A rate's unrated scores become calls, of 0 or 1."""
        if counts_calls(self.estimand) and not any(self.config.model.rating_scales):
            return self.estimand.at_threshold(1)
        return self.estimand

    def reversed(self) -> Self:
        return replace(self, names=self.names[::-1])

    def moved(self, means: np.ndarray) -> Config:
        """A config whose model gives these modalities these true values."""
        key = tuple(means.tolist())
        if key not in self._found:
            self._found[key] = self._shifted(self._shifts_for(means))
        return self._found[key]

    def _shifts_for(self, means: np.ndarray) -> np.ndarray:
        """The search is made on few readers, and then again with what many say of their error."""
        rough = self._search(means)
        error = self._means(rough, _FEW_READERS) - self._means(rough, _MANY_READERS)
        return self._search(means + error) if error.any() else rough

    def _search(self, means: np.ndarray) -> np.ndarray:
        unit = self._score_unit()

        def gaps(steps: np.ndarray, places: np.ndarray) -> np.ndarray:
            """Each modality's value depends on its own shift alone, so one draw serves all."""
            found = np.empty(steps.size)
            due = np.arange(steps.size)
            while len(due):
                chosen, first = np.unique(places.flat[due], return_index=True)
                shifts = np.zeros(len(means))
                shifts[chosen] = unit * steps.flat[due[first]]
                found[due[first]] = (self._means(shifts, _FEW_READERS) - means)[chosen]
                due = np.delete(due, first)
            return found.reshape(steps.shape)

        args = (np.arange(len(means)),)
        around = elementwise.bracket_root(gaps, -0.5, 0.5, args=args, maxiter=_MOST_DOUBLINGS)
        if not around.success.all():
            raise InputError(
                f"{self.config.name}: no separation gives {means[around.success.argmin()]:.3g} as "
                f"the {self.estimand.label}, so this {keyword('effect')} cannot be planned for"
            )
        tolerances = {"xatol": _TOLERANCE}
        return (
            unit * elementwise.find_root(gaps, around.bracket, args=args, tolerances=tolerances).x
        )

    def _score_unit(self) -> float:
        """Roughly the standard deviation of the scores, before any are rated."""
        model = self.config.model
        if any(model.rating_scales):
            return float(np.ptp(np.concatenate([*filter(None, model.rating_scales)]))) or 1.0
        if model.marks:
            return pipelines(model)[0].score_unit
        absent, _ = drawn_scores(model.as_data(), _PROBED_STUDY, 2, self.config.seed)
        return usual_sd(np.concatenate(absent))

    def _means(self, shifts: np.ndarray, readers: int) -> np.ndarray:
        """[modality]: by formula if there is one, and otherwise over the same readers each time."""
        config = self._shifted(shifts)
        chosen = [config.model.names.index(name) for name in self.names]
        if exact := closed_form(config.model, self.measured):
            return exact.means[chosen]
        estimand = held_at(self.measured, self.prevalence)
        performance = Performance(Design(), estimand)
        job = Job(config.model, Cell(1, _CASES, _CASES), performance, config.seed or 0)
        values = np.hstack([performance.of_one_cell(own) for own in job.supplies(0, readers)])
        return np.nanmean(values[chosen], axis=1)

    def _shifted(self, shifts: np.ndarray) -> Config:
        model = self.config.model
        data = _copied(model.as_data())
        _write_separations(model, data)
        layers = data["modalities"] or {"": data}
        by_name = dict(zip(self.names, shifts.tolist(), strict=True))
        for (name, layer), scale in zip(layers.items(), model.rating_scales, strict=True):
            shift = by_name.get(name, 0.0)
            if counts_calls(self.estimand):
                cuts = scale or [self.estimand.describe()["threshold"]]
                layer["thresholds"] = [cut - shift for cut in cuts]
            else:
                cases = layer.setdefault("cases", {"variance": 0})
                cases["separation"] = (cases.get("separation") or 0.0) + shift
        if len(self.names) > 1:
            data["modalities"] = {name: layers[name] for name in self.names}
        return load_config(
            {
                "name": self.config.name,
                "seed": self.config.seed,
                "replicates": USUAL_STUDIES,
                "model": data,
                "sweep": _PROBED_STUDY._asdict(),
            }
        )


def _copied(data: Any) -> Any:
    """Nested dictionaries anew, around the same live objects."""
    if not isinstance(data, dict):
        return data
    return {key: _copied(value) for key, value in data.items()}


def _write_separations(model: Model, data: dict[str, Any]) -> None:
    """Put each modality's whole separation into its own cases, in place of any `auc`."""
    if model.unrated_form is None:
        return
    layers = (data["modalities"] or {"": data}).values()
    if "cases" in data:
        data["cases"] |= {"auc": None, "separation": None}
    for layer, separation in zip(layers, model.unrated_form.separation.tolist(), strict=True):
        layer.setdefault("cases", {"variance": 0}).update(auc=None, separation=separation)
