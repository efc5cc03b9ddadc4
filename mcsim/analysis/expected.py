"""The test that a study is expected to make, from the coefficients of its variance."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from mcsim.analysis.estimands.base import Estimand
from mcsim.analysis.inference import BoundedInference, Inference
from mcsim.data.design import Design
from mcsim.theory.expansion import PART_OF_TERM, READER_PART, by_readers


def variance_weights(weights: np.ndarray, fixed: np.ndarray) -> tuple[np.ndarray, ...]:
    """Split weights[..., pair of modalities, term] into those of the spread, of the rest of the
    tested variance, and of what is not tested since either modality's readers are `fixed`."""
    untested = weights * (PART_OF_TERM[: weights.shape[-1]] == READER_PART) * fixed[:, None]
    cases = np.where(fixed[:, None], weights - untested, by_readers(weights)[1])
    return weights - untested - cases, cases, untested


class Panel(NamedTuple):
    """The sizes that a contrast's test depends on. They may be arrays."""

    n_readers: Any
    cases: tuple[Any, Any]
    spread_df: Any
    is_difference: bool

    @classmethod
    def of(cls, design: Design, names: Sequence[str], contrast: np.ndarray, sizes: Any) -> Self:
        """For a study of so many readers, absent cases and present cases in all."""
        shares = [1 if paired else len(names) for paired in design.paired]
        n_readers, n0, n1 = (size / share for size, share in zip(sizes, shares, strict=True))
        used = [name for name, weight in zip(names, contrast, strict=True) if weight]
        panels = 1 if design.paired_readers else len(used)
        spread_df = panels * np.maximum(n_readers - 1, 1)
        return cls(
            1 if used == [design.algorithm] else n_readers, (n0, n1), spread_df, len(used) > 1
        )


def expected_test(
    mean: Any, spread: Any, cases: Any, panel: Panel, estimand: Estimand, per_patient: float = 1
) -> Inference:
    if panel.is_difference:
        return Inference(mean, spread, cases, panel.spread_df)
    matter = [panel.cases[truth] for truth in estimand.truths]
    patients = np.minimum(matter[0], matter[-1]) / per_patient
    sizes = panel.spread_df, panel.n_readers, patients
    return BoundedInference(mean, spread, cases, *sizes, is_rate=len(matter) == 1)
