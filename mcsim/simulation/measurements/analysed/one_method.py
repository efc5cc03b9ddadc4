"""How one method fares on each study. Each has a tally of its own, so others can be added later."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from mcsim.common.plugins.identity import digest
from mcsim.model.model import Model
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.measurement import METHOD, Measurement, Quantities
from mcsim.simulation.measurements.analysed import within_study
from mcsim.simulation.measurements.analysed.analysis_options import AnalysisOptions
from mcsim.simulation.measurements.analysed.outcomes import Outcome, outcome
from mcsim.simulation.measurements.analysed.stated_targets import stated_values, try_stated_values
from mcsim.simulation.measurements.analysed.true_values import (
    FURTHER_PANELS,
    TrueValue,
    case_samples,
    true_values,
    values_on_fixed_cases,
)
from mcsim.simulation.supply import Supply
from mcsim.simulation.variables import FOLDS
from mcsim.simulation.whole_studies import cost_with_covariances, scores_in_study, studies_in_batch
from mcsim.stats.design import Cell
from mcsim.stats.estimates import Estimates
from mcsim.stats.hypothesis_test import HypothesisTest
from mcsim.stats.inference.omnibus import omnibus_rejects
from mcsim.stats.methods.own_method import UserMethod

_USERS_NANOSECONDS = 5  # a score, for each call of a user's method

AT = Quantities(
    estimate=None,
    covariances=len(within_study.COVARIANCES),
    true_value=None,
    shared_error=None,  # of the true value
    outcomes=len(Outcome._fields),
)


@dataclass(frozen=True)
class OneMethod(Measurement):
    """Tests each contrast of each study, and notes the outcome."""

    paired_folds = FOLDS

    options: AnalysisOptions
    """Without the methods."""
    test: HypothesisTest

    @cached_property
    def _setting(self) -> list[Any]:
        return [type(self).__name__, self.design.identity(), self.estimand.identity()]

    @cached_property
    def identity(self) -> Any:
        options = self.options.identity()
        if not self._draws_resamples:
            del options["resamples"]
        method = self.users_method.identity() if self.users_method else self.test.method
        return [*self._setting, options, method]

    @cached_property
    def kin(self) -> Hashable:
        """A slow method has shorter chunks, and its chunks must not depend on its company."""
        return digest([self._setting, self.options.identity(), self.is_slow])

    @property
    def users_method(self) -> UserMethod | None:
        return self.test.method if isinstance(self.test.method, UserMethod) else None

    @property
    def _draws_resamples(self) -> bool:
        return self.test.built_in is not None and self.test.built_in.resamples == "at random"

    @property
    def is_slow(self) -> bool:
        return super().is_slow or self._draws_resamples or self.users_method is not None

    def fixed(self, model: Model) -> list[int]:
        return self.options.fixed_modalities(model.names, self.design.algorithms)

    def contrasts(self, model: Model) -> list[str]:
        """The names of those that the method is called for."""
        is_called = model.is_difference | (not self.test.is_for_differences_only)
        return list(compress(model.contrasts, is_called))

    def takes(self, cell: Cell) -> bool:
        """Whether it is called on this cell's studies at all."""
        return cell.k == 1 or not self.test.built_in or self.test.built_in.takes_complications

    def shape(self, model: Model) -> tuple[int, int]:
        return len(model.contrasts), AT.count

    def held_values(self, model: Model, cell: Cell) -> int:
        return scores_in_study(model, cell)

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        scores = scores_in_study(model, cell)
        samples = case_samples(model, self.estimand, self.fixed(model))
        if self.options.fixed_cases:
            samples = FURTHER_PANELS
        further = (drawing + 2 * self.estimand.nanoseconds * scores) * samples
        if self.users_method:
            calls = _USERS_NANOSECONDS * len(self.contrasts(model))
            return drawing + (self.estimand.nanoseconds + calls) * scores + further
        further += self._resampling_cost(scores, cell)
        if model.has_patients(self.design):
            further += 30 * scores
        return cost_with_covariances(self, drawing, model, cell) + further

    def _resampling_cost(self, scores: int, cell: Cell) -> float:
        cases = cell.n0 + cell.n1
        resamples = self.options.resamples if self._draws_resamples else 0
        if self.estimand.is_mean_of_successes:  # which has shortcuts
            return (0.5 * scores + 5 * cases) * resamples
        a_resample = (1 + self.estimand.nanoseconds) * scores
        if not (self.test.built_in and self.test.built_in.resamples == "patients"):
            return a_resample * resamples
        return a_resample * cases if self.estimand.is_computed_again else 20 * a_resample

    def _estimates(self, supply: Supply) -> Iterator[tuple[Estimates, slice]]:
        """Each batch, and which of the supply's studies it holds."""
        at_once = studies_in_batch(self, supply.model, supply.cell)
        ranks_only = self.estimand.ranks_only
        seed, *key = supply.key
        first = 0
        for batch, studies in supply.batches(self.design, at_once, ranks_only=ranks_only):
            stream = seed, METHOD, *key, supply.start + first
            estimates = Estimates(
                replace(batch, may_thin_pairs=True),
                self.estimand,
                self.options.alpha,
                self.options.resamples,
                stream,
            )
            yield estimates, slice(first, first + studies)
            first += studies

    def try_user_code(self, supply: Supply) -> None:
        method = self.users_method
        if method is None:
            return
        model = supply.model
        estimates, _ = next(self._estimates(supply))
        with method.code.watched():
            for name in self.contrasts(model):
                method.try_on(estimates.once(_for_users), model.contrasts[name], self.fixed(model))
        if method.true_value:
            try_stated_values(method.true_value, model, supply.cell, self.contrasts(model))

    def measure_kin(self, supply: Supply, kin: Sequence[Self]) -> Iterator[tuple[int, np.ndarray]]:
        """The methods of a cell share its draws, its true values and its covariances."""
        by_cell = defaultdict(list)
        for place, cell in enumerate(supply.nest.cells):
            by_cell[cell].append(place)
        distinct = replace(supply, nest=Nest(tuple(by_cell)))
        for cell, places in by_cell.items():
            of_cell = distinct.of(cell)
            usual = self._true_values(of_cell)
            for estimates, studies in self._estimates(of_cell):
                true = [own.padded(studies, estimates.batch.studies) for own in usual]
                covariances = None
                for place in places:
                    values = kin[place]._measured(estimates, true, of_cell)
                    if kin[place].test.built_in and self.estimand.is_mean_of_successes:
                        if covariances is None:
                            covariances = within_study.measured(supply.model, estimates.covariances)
                        values[:, AT["covariances"]] = covariances
                    yield place, values[..., : studies.stop - studies.start]

    def _true_values(self, supply: Supply) -> list[TrueValue]:
        if self.options.fixed_cases:
            return values_on_fixed_cases(self, supply)
        return true_values(self, supply, self.fixed(supply.model))

    def _measured(self, estimates: Estimates, usual: list[TrueValue], supply: Supply) -> np.ndarray:
        """[contrast, quantity, study], without the covariances."""
        model = supply.model
        studies = estimates.batch.studies
        if self.users_method:
            estimates = estimates.once(_for_users)
        found = {
            name: self.test.infer(estimates, model.contrasts[name], self.fixed(model))
            for name in self.contrasts(model)
            if self.takes(supply.cell)
        }
        omnibus = np.zeros(studies)
        if found and len(model.names) > 2:
            differences = [found[name] for name in compress(model.contrasts, model.is_difference)]
            omnibus[:] = omnibus_rejects(differences, estimates.batch.layout, self.test.alpha)

        values = np.zeros((*self.shape(model), studies))
        stated = self._stated(supply, studies)
        for index, (name, contrast) in enumerate(model.contrasts.items()):
            group = values[index]
            true = stated.get(name, usual[index])
            group[AT["estimate"]] = estimates.of(contrast)
            group[AT["true_value"]] = true.weights @ true.versions
            group[AT["shared_error"]] = true.shared_error
            noted = Outcome(*group[AT["outcomes"]])
            if name in found:
                null = self.options.null(self.estimand, model.is_difference[index])
                noted = outcome(found[name], group[AT["estimate"]], true, null, self.test.alpha)
            group[AT["outcomes"]] = noted._replace(omnibus_rejected=omnibus)
        # A study with no true value counts as failed. All methods must have the same studies.
        lacks_true_value = np.any([np.isnan(true.versions).any(axis=0) for true in usual], axis=0)
        values[:, AT["estimate"], lacks_true_value] = np.nan
        return values

    def _stated(self, supply: Supply, studies: int) -> dict[str, TrueValue]:
        """The true values that the user states for the method, by contrast."""
        if not (self.users_method and (stated := self.users_method.true_value)):
            return {}
        names = tuple(self.contrasts(supply.model))
        values = stated_values(stated, supply.model, supply.cell, names)
        return {
            name: TrueValue(np.full((1, studies), value), np.ones(1), shared_error=0)
            for name, value in zip(names, values, strict=True)
        }


def _for_users(estimates: Estimates) -> Estimates:
    """The same without the covariances, which would cost time and round the estimate otherwise."""
    if not estimates.estimand.is_mean_of_successes:
        return estimates
    return replace(estimates, needs_covariances=False, _computed={})
