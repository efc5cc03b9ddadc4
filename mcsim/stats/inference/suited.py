"""Which test suits a figure of merit, a contrast and its readers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from mcsim.stats.covariances.of_units import without_rounding
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.inference.bounded import Arm, KornGraubard, ScoreTest
from mcsim.stats.inference.cautious import CautiousT, HillisDifference
from mcsim.stats.inference.counts import Gamma
from mcsim.stats.inference.plain import Inference

_ROUNDING = 1e-12  # weights that add up to 1 may miss it, and equal values then differ
_READERS_FOR_HILLIS = 3  # random ones in each modality
_PATIENTS_FOR_HILLIS = 10  # of each truth that matters, in each modality


class Sample(NamedTuple):
    """What one modality's estimate rests on. The fields may be arrays."""

    readers: Any
    is_fixed: Any
    counted: Mapping[int, Any]
    """The number of patients of each truth that matters."""
    patients: Mapping[int, Any]
    """Their effective number, which is less if they weigh unequally."""
    reads: Mapping[int, Any]
    """The effective number of reads."""

    @property
    def random_readers(self) -> Any:
        """The number of readers, or infinity if they are fixed, since they then add no doubt."""
        return np.where(self.is_fixed, np.inf, self.readers)


def suits_hillis(samples: Sequence[Sample], estimand: Estimand) -> Any:
    """Whether Hillis's test holds its level for this contrast."""
    if len(samples) == 1:
        return False
    first, second = (sample.random_readers for sample in samples)
    has_readers = (np.minimum(first, second) >= _READERS_FOR_HILLIS) & np.isfinite(first + second)
    counts = [sample.counted[truth] for sample in samples for truth in estimand.truths]
    return has_readers & (reduce(np.minimum, counts) >= _PATIENTS_FOR_HILLIS)


def most_errors(test: str, level: float, is_one_sided: bool) -> float:
    """The type I error beyond which a test has broken its promise: at the usual level, 3.5% for a
    margin, 8% for Hillis's test and 7% for any other."""
    if is_one_sided:
        return 1.4 * level / 2
    return (1.6 if test == "hillis" else 1.4) * level


def suited_test(
    plain: Inference,
    estimand: Estimand,
    samples: Sequence[Sample],
    modalities: Callable[[], Sequence[Inference]],
    bias: Any = 0.0,
) -> Inference:
    """The test for one modality or a difference, on the estimate and the variance of `plain`.

    `samples` has one entry for each modality. `modalities` gives a difference's two on their own,
    and is called only if they are needed.
    """
    if len(samples) > 1 and np.isfinite(estimand.bounds).all():
        is_rounding = np.abs(plain.estimate) < _ROUNDING * np.ptp(estimand.bounds)
        plain = replace(plain, estimate=np.where(is_rounding, 0, plain.estimate))
    parts = plain.estimate, plain.spread, plain.cases, plain.spread_df
    random_readers = reduce(np.minimum, [sample.random_readers for sample in samples])
    patients = fewest_patients(samples, estimand)
    cautious = *parts, random_readers, patients, bias

    def cautious_test() -> CautiousT:
        if estimand.is_mean_count and len(samples) == 1:
            (reads,) = (samples[0].reads[truth] for truth in estimand.truths)
            return Gamma(*cautious, reads, covariances=plain.covariances)
        if not np.isfinite(estimand.bounds).all():
            return CautiousT(*cautious, covariances=plain.covariances)
        if len(samples) == 1:
            arm = _arm(plain, samples[0], estimand)
            return KornGraubard(*cautious, estimand.bounds, (arm,), covariances=plain.covariances)
        both = zip(modalities(), samples, strict=True)
        arms = tuple(_arm(modality, sample, estimand) for modality, sample in both)
        return ScoreTest(*cautious, estimand.bounds, arms, covariances=plain.covariances)

    if np.all(suits_hillis(samples, estimand)) and np.any(plain.test_variance != 0):
        return HillisDifference(*parts, cautious_test, covariances=plain.covariances)
    return cautious_test()


def fewest_patients(samples: Sequence[Sample], estimand: Estimand) -> Any:
    counts = [sample.patients[truth] for sample in samples for truth in estimand.truths]
    return reduce(np.minimum, counts)


def _arm(modality: Inference, sample: Sample, estimand: Estimand) -> Arm:
    low, high = estimand.bounds
    telling = [sample.patients[t] * estimand.telling_shares[t] for t in estimand.truths]
    reads = [sample.reads[t] * estimand.telling_shares[t] for t in estimand.truths]
    return Arm(
        share=np.round((modality.estimate - low) / (high - low), 14).clip(0, 1),
        variance=without_rounding(modality.test_variance / (high - low) ** 2),
        readers=sample.readers,
        random_readers=sample.random_readers,
        patients=fewest_patients([sample], estimand),
        telling=reduce(np.minimum, telling),
        case_worth=estimand.case_worth,
        reads=reduce(np.minimum, reads),
        most_trials=reads[0] if len(reads) == 1 else np.inf,
    )
