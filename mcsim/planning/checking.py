"""Checking a plan: its studies are simulated, and each is analysed as the real one will be."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import xarray as xr

from mcsim.errors import InputError, keyword
from mcsim.planning.basis import Endpoint
from mcsim.planning.outcome_studies import outcome_seconds, simulated_outcomes
from mcsim.planning.planned import Planned
from mcsim.planning.twins.twin import Twin, counts_calls
from mcsim.runs.config.config_loading import ConfigError, load_config
from mcsim.runs.config.schema import Config
from mcsim.runs.execution.dry_run import estimate_cost
from mcsim.runs.execution.experiment import run
from mcsim.stats.batch import ABSENT
from mcsim.stats.hypothesis_test import Hypotheses
from mcsim.stats.inference.suited import most_errors

_ERROR = 0.003  # the largest standard error of a share
_LARGEST_GAP = 0.03  # between the formula's power and the simulated one, for the formula to stand
_NEAR_ENOUGH = 0.01  # to the power that is wanted
_MOST_TRIES = 8
_MOST_GROWTH = 8  # of the formula's size
_ERRORS_FOR_CHANCE = 2
_IDLE_PATIENTS = 4  # in each group, of the truth that a rate ignores


class Share(NamedTuple):
    """A simulated mean, and its Monte Carlo error."""

    value: float
    se: float


_UNKNOWN = Share(math.nan, math.nan)


class _Simulation(NamedTuple):
    """So many studies of one size."""

    planned: Planned
    n_readers: int
    total: int
    studies: int

    def config(self, endpoint: Endpoint, value: float) -> Config:
        """The config in which the endpoint's contrast has this true value."""
        planned = self.planned
        design = planned.design_for(self.n_readers).describe()
        if planned.design.like:  # the plan is for the basis's patients
            design["like"] = planned.design.like.without_patients().describe()
        cases = [int(n) for n in planned.split(self.total)]
        seed = 3 if value == planned.null(endpoint) else 1
        seed += endpoint.estimand.truths == [ABSENT]
        own = endpoint.own_model
        if own and not planned.test.fixed_readers:  # only a twin's reader effects can be taken out
            moved = own.moved(endpoint.means_at(value)).model
            model = moved.as_data()
            merit = own.measured
            per_patient = moved.per_patient
        else:
            twin = _moved_twin(planned, endpoint, value)
            model = twin.as_model()
            merit = twin.measured
            per_patient = twin.per_patient
            if twin.is_mirrored:
                cases.reverse()
                design["paired_present"] = planned.design.paired_absent
                if planned.design.like:
                    design["like"] = planned.design.like.with_absent_as_present().describe()
        if counts_calls(merit):
            idle = _IDLE_PATIENTS * planned.groups(self.n_readers) * per_patient
            cases[1 - merit.truths[0]] = math.ceil(idle / min(planned.design.workloads))
        n0, n1 = cases
        test = planned.test_of(endpoint)
        hypotheses = {name: getattr(test, name) for name in Hypotheses.model_fields}
        config = {
            "seed": seed,
            "replicates": self.studies,
            "model": model,
            "design": design,
            "merit": merit,
            "analysis": hypotheses | {"methods": [planned.test.method]},
            "sweep": {"n_readers": self.n_readers, "n0": n0, "n1": n1, "k": planned.basis.readings},
        }
        try:
            return load_config(config)
        except ConfigError as error:
            raise InputError(
                f"a study of {self.n_readers:,} readers and {self.total:,} cases cannot be checked "
                f"by simulation: {error.causes[0]}"
            ) from None

    def result(self, endpoint: Endpoint, value: float) -> xr.Dataset:
        """The result of that config, for the tested contrast alone."""
        if endpoint.outcome_model:
            size = self.n_readers, self.total
            return simulated_outcomes(self.planned, endpoint, *size, value, self.studies)
        result = run(self.config(endpoint, value), jobs=self.planned.jobs)
        if self.planned.basis.is_difference:
            result = result.isel(modality=-1)
        return result.squeeze()


def _moved_twin(planned: Planned, endpoint: Endpoint, value: float) -> Twin:
    """The endpoint's twin, moved so that its contrast has this true value."""
    twin = endpoint.twin()
    if planned.test.fixed_readers:
        twin = twin.without_reader_effects()
    means = endpoint.means_at(value)
    moved = twin.moved(means)
    if not moved.reaches(means):
        scores = "its ratings cannot" if twin.thresholds else "no normal model can"
        farthest = means[np.abs(moved.means() - means).argmax()]
        raise InputError(
            f"{planned.basis.name}: {scores} give {farthest:.3g} as the {endpoint.estimand.label}, "
            f"so this {keyword('effect')} cannot be simulated"
        )
    return moved


def _share(result: xr.Dataset, name: str) -> Share:
    return Share(result[name].item(), result[f"{name}_se"].item())


def _studies(share: float) -> int:
    """How many studies are enough for a share that is no nearer to a half than this."""
    return math.ceil(share * (1 - share) / _ERROR**2) + 1


def _studies_for_power(planned: Planned) -> int:
    return _studies(max(planned.target - _LARGEST_GAP, 0.5))


def _studies_for_errors(planned: Planned) -> int:
    return _studies(min(1.5 * planned.test.alpha, 0.5))


def expected_seconds(planned: Planned, n_readers: int, total: int) -> float:
    """How long `checked` will take, if the formula's size stands. A little of it is timed."""
    studies = _studies_for_errors(planned)
    if not planned.for_width:
        studies += _studies_for_power(planned)
    if not planned.basis.has_truths:
        return outcome_seconds(planned, n_readers, total, studies)
    simulation = _Simulation(planned, n_readers, total, studies)
    seconds = 0.0
    for endpoint in planned.basis.endpoints:
        config = simulation.config(endpoint, endpoint.planned_value)
        cost = estimate_cost(config, jobs=planned.jobs)
        seconds += cost.core_seconds / cost.workers
    return seconds


def simulated_power(planned: Planned, n_readers: int, total: int) -> Share:
    """The chance that every endpoint passes. More studies are run if its error is too large."""
    for studies in (_studies_for_power(planned), _studies(0.5)):
        simulation = _Simulation(planned, n_readers, total, studies)
        results = [simulation.result(e, planned.alternative(e)) for e in planned.basis.endpoints]
        power, *others = (_share(result, "rejection_rate") for result in results)
        for other in others:
            se = math.hypot(power.se * other.value, other.se * power.value)
            power = Share(power.value * other.value, se)
        if power.se <= _ERROR:
            break
    return power


def simulated_type_one_error(planned: Planned, n_readers: int, total: int) -> Share:
    """With two endpoints it is the larger one, since both must pass."""
    simulation = _Simulation(planned, n_readers, total, _studies_for_errors(planned))
    results = [simulation.result(own, planned.null(own)) for own in planned.basis.endpoints]
    return max(_share(result, "rejection_rate") for result in results)


def simulated_interval(planned: Planned, n_readers: int, total: int) -> tuple[Share, Share]:
    """The largest mean width, and the least coverage, of any endpoint."""
    simulation = _Simulation(planned, n_readers, total, _studies_for_errors(planned))
    results = [simulation.result(own, own.planned_value) for own in planned.basis.endpoints]
    width = max(_share(result, "interval_width") for result in results)
    coverage = min(_share(result, "coverage") for result in results)
    return width, coverage


def _probit(power: float) -> float:
    return NormalDist().inv_cdf(min(max(power, 1e-4), 1 - 1e-4))


def _formula_power(planned: Planned, n_readers: int, total: int) -> float:
    return planned.power(np.array([n_readers]), np.array([total])).item()


def _next_size(planned: Planned, n_readers: int, tried: dict[int, Share]) -> int:
    """The size that the formula gives for a target that makes up for its last error.

    It lies between the sizes that were too few and those that were enough.
    """
    last = list(tried)[-1]
    formula = _formula_power(planned, n_readers, last)
    corrected = _probit(formula) + _probit(planned.target) - _probit(tried[last].value)
    guess = planned.fewest_cases(np.array([n_readers]), NormalDist().cdf(corrected)).item()
    too_few = [size for size, power in tried.items() if power.value < planned.target]
    short = max(too_few, default=planned.least_cases - 1)
    enough = min(tried.keys() - too_few, default=None)
    if enough is None:
        return int(guess) if short < guess < 2 * short else 2 * short
    return int(guess) if short < guess < enough else (short + enough + 1) // 2


def settled(planned: Planned, n_readers: int, total: int) -> tuple[float, Share]:
    """The formula's size and its simulated power, unless simulation speaks against that size.

    It does if the power is over a point short of the target, or over three from the formula's.
    Sizes are then tried until simulation finds the power that is wanted. If it never does, the
    size is NaN, and the power is the best that was found.
    """
    tried = {total: simulated_power(planned, n_readers, total)}
    found = tried[total].value
    least = planned.target - _NEAR_ENOUGH
    if found >= least and abs(found - _formula_power(planned, n_readers, total)) <= _LARGEST_GAP:
        return total, tried[total]
    for _ in range(_MOST_TRIES):
        size = _next_size(planned, n_readers, tried)
        if size in tried or size > _MOST_GROWTH * total:
            break
        tried[size] = simulated_power(planned, n_readers, size)
        if abs(tried[size].value - planned.target) <= _NEAR_ENOUGH:
            break
    enough = [size for size, power in tried.items() if power.value >= least]
    if not enough:
        return math.nan, max(tried.values())
    return min(enough), tried[min(enough)]


def checked(planned: Planned, n_readers: int, total: float) -> dict[str, float]:
    """The variables that simulation adds for one number of readers.

    A size whose test or interval errs too often is withdrawn: it becomes NaN.
    """
    if planned.for_width:
        found = {"width": _UNKNOWN, "coverage": _UNKNOWN}
        if not math.isnan(total):
            found["width"], found["coverage"] = simulated_interval(planned, n_readers, int(total))
        errors = Share(1 - found["coverage"].value, found["coverage"].se)
    else:
        found = {"power": _UNKNOWN, "type_one_error": _UNKNOWN}
        if not math.isnan(total):
            total, found["power"] = settled(planned, n_readers, int(total))
        if not math.isnan(total):
            found["type_one_error"] = simulated_type_one_error(planned, n_readers, int(total))
        errors = found["type_one_error"]
    is_one_sided = planned.is_one_sided and not planned.for_width
    allowed = most_errors(planned.test_name(n_readers, total), planned.test.alpha, is_one_sided)
    if errors.value - _ERRORS_FOR_CHANCE * errors.se > allowed:
        total = math.nan
    values = {"cases_needed": total}
    for name, share in found.items():
        values[f"simulated_{name}"] = share.value
        values[f"simulated_{name}_se"] = share.se
    return values
