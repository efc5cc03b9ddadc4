"""Which test suits a figure of merit, a contrast and its readers."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from mcsim.analysis.bounded import Arm, HillisDifference, KornGraubard, ScoreTest
from mcsim.analysis.cautious import CautiousT
from mcsim.analysis.estimands.base import Estimand
from mcsim.analysis.inference import Inference

_LEAST_FOR_HILLIS = 3  # random readers in each modality


class Sample(NamedTuple):
    """What one modality's estimate rests on. The fields may be arrays."""

    random_readers: Any
    """Infinite if the readers are fixed."""
    patients: Mapping[int, Any]
    """The effective number, for each truth that matters."""


def suits_hillis(samples: Sequence[Sample]) -> Any:
    """Whether his test holds its level for this contrast."""
    if len(samples) == 1:
        return False
    first, second = (sample.random_readers for sample in samples)
    return (np.minimum(first, second) >= _LEAST_FOR_HILLIS) & np.isfinite(first + second)


def suited_test(
    plain: Inference,
    estimand: Estimand,
    samples: Sequence[Sample],
    modalities: Callable[[], Sequence[Inference]],
    bias: Any = 0.0,
) -> Inference:
    """For one modality or a difference. `modalities` gives a difference's two, where needed."""
    parts = plain.estimate, plain.spread, plain.cases, plain.spread_df
    random_readers = reduce(np.minimum, [sample.random_readers for sample in samples])
    patients = fewest_patients(samples, estimand)
    cautious = *parts, random_readers, patients, bias
    is_hillis = np.all(suits_hillis(samples))
    if not np.isfinite(estimand.bounds).all():
        return plain if is_hillis else CautiousT(*cautious, covariances=plain.covariances)
    if len(samples) == 1:
        arm = _arm(plain, samples[0], estimand)
        return KornGraubard(*cautious, estimand.bounds, (arm,), covariances=plain.covariances)

    def score_test() -> ScoreTest:
        arms = (_arm(*own, estimand) for own in zip(modalities(), samples, strict=True))
        return ScoreTest(*cautious, estimand.bounds, tuple(arms), covariances=plain.covariances)

    if is_hillis:
        return HillisDifference(*parts, score_test, covariances=plain.covariances)
    return score_test()


def fewest_patients(samples: Sequence[Sample], estimand: Estimand) -> Any:
    counts = [sample.patients[truth] for sample in samples for truth in estimand.truths]
    return reduce(np.minimum, counts)


def _arm(modality: Inference, sample: Sample, estimand: Estimand) -> Arm:
    low, high = estimand.bounds
    telling = [sample.patients[t] * estimand.telling_shares[t] for t in estimand.truths]
    return Arm(
        share=np.clip((modality.estimate - low) / (high - low), 0, 1),
        variance=modality.test_variance / (high - low) ** 2,
        random_readers=sample.random_readers,
        patients=fewest_patients([sample], estimand),
        telling=reduce(np.minimum, telling),
        case_worth=estimand.case_worth,
    )
