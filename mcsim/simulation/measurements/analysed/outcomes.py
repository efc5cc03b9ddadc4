"""What is noted of a method on each study."""

from typing import Any, NamedTuple

import numpy as np

from mcsim.simulation.measurements.analysed.true_values import TrueValue
from mcsim.stats.hypothesis_test import Null
from mcsim.stats.inference.plain import Inference


class Outcome(NamedTuple):
    """How one method fared. Each field is an array over studies, and 0 where it is unknown."""

    known: Any
    """Whether it gave an estimate and a variance."""
    variance: Any
    variance_squared: Any
    negative: Any
    constrained_variance: Any
    """The one that its test uses."""
    has_own_estimate: Any
    """Whether its estimate differs from mcsim's."""
    error: Any
    error_squared: Any
    has_interval: Any
    width: Any
    covered: Any
    too_low: Any
    too_high: Any
    rejected: Any
    omnibus_rejected: Any = 0
    """Whether it found that not all modalities are equal. All contrasts have the same."""


def outcome(
    found: Inference, usual: np.ndarray, true_value: TrueValue, null: Null, level: float
) -> Outcome:
    """What a method `found` on a batch, set against the true value. `usual` is mcsim's estimate."""
    low, high = found.margin_interval(level) if null.is_one_sided else found.interval(level)
    known = np.isfinite(found.variance) & np.isfinite(found.estimate)
    has_interval = known & np.isfinite(low) & np.isfinite(high) & (low <= high)
    low = np.where(has_interval, low, np.nan)
    high = np.where(has_interval, high, np.nan)
    rejected = low > null.value
    if not null.is_one_sided:
        rejected |= high < null.value
    variance = np.where(known, found.variance, 0)
    differs = ~(np.abs(found.estimate - usual) <= 1e-12 + 1e-9 * np.abs(usual))

    # These are [version, study], until the weights sum them.
    true = true_value.versions
    weights = true_value.weights
    error = np.where(known, found.estimate - true, 0)
    return Outcome(
        known=known,
        variance=variance,
        variance_squared=variance**2,
        negative=variance < 0,
        constrained_variance=np.where(known, found.test_variance, 0),
        has_own_estimate=known & differs,
        error=weights @ error,
        error_squared=weights @ error**2,
        has_interval=has_interval,
        width=np.where(has_interval, high - low, 0),
        covered=weights @ ((low <= true) & (true <= high)),
        too_low=weights @ (high < true),
        too_high=weights @ (low > true),
        rejected=rejected,
    )
