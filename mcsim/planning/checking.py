"""Checking a plan: its studies are simulated, and each is analysed as the real one will be."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from mcsim.errors import InputError, keyword
from mcsim.planning.basis import Endpoint
from mcsim.planning.planned import Planned
from mcsim.runs.config.config_loading import ConfigError, load_config
from mcsim.runs.config.schema import Config
from mcsim.runs.execution.dry_run import estimate_cost
from mcsim.runs.execution.experiment import run
from mcsim.stats.inference.suited import most_errors

_ERROR = 0.003  # the largest standard error of a share
_LARGEST_GAP, _NEAR_ENOUGH = 0.03, 0.01
_MOST_TRIES = 8
_MOST_GROWTH = 8  # of the formula's size
_ERRORS_FOR_CHANCE = 2


class Share(NamedTuple):
    value: float
    se: float


def _studies(share: float) -> int:
    """Enough, if the share is no nearer to a half than this."""
    return math.ceil(share * (1 - share) / _ERROR**2) + 1


def _config(
    planned: Planned, endpoint: Endpoint, value: float, sizes: tuple[int, int], studies: int
) -> Config:
    """Of the planned study, when the true value of its contrast is `value`."""
    twin = endpoint.twin().without_reader_effects() if planned.fixed_readers else endpoint.twin()
    means = endpoint.means_at(value)
    moved = twin.moved(means)
    if np.abs(moved.moments(means_only=True).means - means).max() > 1e-4:
        raise InputError(
            f"{planned.basis.name}: its ratings cannot give an AUC of {means.max():.3f}, so this "
            f"{keyword('effect')} cannot be simulated"
        )
    n0, n1 = (int(n) for n in planned.split(sizes[1]))
    if twin.is_rate:  # its own cases stand as the present ones, beside the fewest absent ones
        fewest = 4 * planned.design.groups * twin.per_patient / min(planned.design.workloads)
        n0, n1 = math.ceil(fewest), n1 if endpoint.name == "sensitivity" else n0
    design = planned.design.describe()
    if endpoint.name == "specificity":
        design |= {"paired_present": planned.design.paired_absent}
    config = {
        "seed": 1 + (endpoint.name == "specificity") + 2 * (value == planned.null),
        "replicates": studies,
        "model": moved.as_model(),
        "design": design,
        "merit": {"kind": "sensitivity", "threshold": 0} if twin.is_rate else None,
        "analysis": {
            "alpha": planned.level,
            "margin": planned.margin,
            "fixed_readers": planned.fixed_readers,
            "methods": [planned.method],
        },
        "sweep": {"n_readers": sizes[0], "n0": n0, "n1": n1, "k": planned.basis.readings},
    }
    try:
        return load_config(config)
    except ConfigError as error:
        raise InputError(
            f"a study of {sizes[0]:,} readers and {sizes[1]:,} cases cannot be checked by "
            f"simulation: {error.causes[0]}"
        ) from None


def _simulated(
    planned: Planned, endpoint: Endpoint, value: float, sizes: tuple[int, int], studies: int
) -> Any:
    """The result for the tested contrast."""
    result = run(_config(planned, endpoint, value, sizes, studies))
    return (result.isel(modality=-1) if planned.basis.is_difference else result).squeeze()


def _share(result: Any, name: str) -> Share:
    return Share(result[name].item(), result[f"{name}_se"].item())


def _studies_for_power(planned: Planned) -> int:
    return _studies(max(planned.target - _LARGEST_GAP, 0.5))


def _studies_for_errors(planned: Planned) -> int:
    return _studies(min(1.5 * planned.level, 0.5))


def expected_seconds(planned: Planned, n_readers: int, total: int) -> float:
    """Of `checked`, if the formula's size stands. A little of the work is timed."""
    studies = _studies_for_errors(planned)
    if not planned.for_width:
        studies += _studies_for_power(planned)
    seconds = 0.0
    for endpoint in planned.basis.endpoints:
        value = endpoint.contrast @ endpoint.planned.means
        cost = estimate_cost(_config(planned, endpoint, value, (n_readers, total), studies))
        seconds += cost.core_seconds / cost.workers
    return seconds


def simulated_power(planned: Planned, n_readers: int, total: int) -> Share:
    endpoints = planned.basis.endpoints
    for studies in (_studies_for_power(planned), _studies(0.5)):  # if the first fell short
        results = (
            _simulated(planned, e, planned.alternative, (n_readers, total), studies)
            for e in endpoints
        )
        values, errors = np.transpose([_share(result, "rejection_rate") for result in results])
        error = float(np.linalg.norm(errors * (values[::-1] if endpoints[1:] else 1)))
        if error <= _ERROR:
            break
    return Share(values.prod(), error)


def simulated_type_one_error(planned: Planned, n_readers: int, total: int) -> Share:
    """With two endpoints it is the larger one, since both must pass."""
    studies = _studies_for_errors(planned)
    results = (
        _simulated(planned, e, planned.null, (n_readers, total), studies)
        for e in planned.basis.endpoints
    )
    return max(_share(result, "rejection_rate") for result in results)


def simulated_interval(planned: Planned, n_readers: int, total: int) -> tuple[Share, Share]:
    """The mean width and the coverage."""
    studies = _studies_for_errors(planned)
    results = [
        _simulated(planned, e, e.contrast @ e.planned.means, (n_readers, total), studies)
        for e in planned.basis.endpoints
    ]
    return max(_share(r, "interval_width") for r in results), min(
        _share(r, "coverage") for r in results
    )


def _probit(power: float) -> float:
    return NormalDist().inv_cdf(min(max(power, 1e-4), 1 - 1e-4))


def _next_size(planned: Planned, n_readers: int, tried: dict[int, Share]) -> int:
    """What the formula gives for a target that makes up for its last error. It lies between the
    sizes that were too few and enough."""
    readers = np.array([n_readers])
    last = list(tried)[-1]
    formula = planned.power(readers, np.array([last])).item()
    target = NormalDist().cdf(
        _probit(formula) + _probit(planned.target) - _probit(tried[last].value)
    )
    guess = planned.fewest_cases(readers, target).item()
    least = sum(planned.least_sizes[1:])
    short = max([n for n in tried if tried[n].value < planned.target], default=least - 1)
    enough = min([n for n in tried if tried[n].value >= planned.target], default=None)
    if enough is None:
        return int(guess) if short < guess < 2 * short else 2 * short
    return int(guess) if short < guess < enough else (short + enough + 1) // 2


def settled(planned: Planned, n_readers: int, total: int) -> tuple[float, Share]:
    """The formula's size and its simulated power, unless the formula is over three points off.

    Sizes are then tried until simulation finds the power that is wanted. If it never does, the
    size is NaN, and the power is the best that was found.
    """
    tried = {total: simulated_power(planned, n_readers, total)}
    formula = planned.power(np.array([n_readers]), np.array([total])).item()
    if abs(tried[total].value - formula) <= _LARGEST_GAP:
        return total, tried[total]
    for _ in range(_MOST_TRIES):
        size = _next_size(planned, n_readers, tried)
        if size in tried or size > _MOST_GROWTH * total:
            break
        tried[size] = simulated_power(planned, n_readers, size)
        if abs(tried[size].value - planned.target) <= _NEAR_ENOUGH:
            break
    enough = [size for size, power in tried.items() if power.value >= planned.target - _NEAR_ENOUGH]
    return (min(enough), tried[min(enough)]) if enough else (math.nan, max(tried.values()))


def checked(planned: Planned, n_readers: int, total: float) -> dict[str, float]:
    """The variables that simulation adds for one number of readers.

    A size whose test or interval errs too often is withdrawn: it becomes NaN.
    """
    unknown = Share(math.nan, math.nan)
    measure, other, errors = unknown, unknown, unknown
    if not math.isnan(total) and planned.for_width:
        measure, other = simulated_interval(planned, n_readers, int(total))
        errors = Share(1 - other.value, other.se)
    elif not math.isnan(total):
        total, measure = settled(planned, n_readers, int(total))
        if not math.isnan(total):
            other = errors = simulated_type_one_error(planned, n_readers, int(total))
    is_one_sided = bool(planned.margin) and not planned.for_width
    allowed = most_errors(planned.test(n_readers, total), planned.level, is_one_sided)
    if errors.value - _ERRORS_FOR_CHANCE * errors.se > allowed:
        total = math.nan
    names = ["width", "coverage"] if planned.for_width else ["power", "type_one_error"]
    values = {"cases_needed": total}
    for name, share in zip(names, (measure, other), strict=True):
        values |= {f"simulated_{name}": share.value, f"simulated_{name}_se": share.se}
    return values
