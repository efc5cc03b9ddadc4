"""What a method declares of itself. Analysis, reports, simulation and sizing read only this."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.plain import Inference
from mcsim.stats.layout import Layout


@dataclass(frozen=True)
class Method:
    """A way from a batch of studies and a contrast to an estimate, its variance and its test."""

    infer: Callable[[Estimates, np.ndarray, Container[int]], Inference]
    description: str
    """Completes "Variances came from" in a paper or a protocol. It may cite its `sources`."""
    sources: dict[str, str]
    """Full references, by the citations that its texts use."""
    variances: str | None = None
    """Names its variances in the title of a table, to follow "with"."""
    credit_for_patients: str | None = None
    """The citation for how it keeps a patient's cases together, if that is published."""
    needs_successes: bool = False
    """Whether it suits only an estimand that is a mean of successes."""
    resamples: Literal["patients", "at random"] | None = None
    """What it computes an estimand again for: the study without each patient, or random draws."""
    pair_terms: int | None = None
    """How often its variance counts the expansion's terms for pairs of cases. None if the expansion
    does not predict its variance, which is then not Hillis's and cannot be sized."""
    takes_complications: bool = True
    """Whether it suits a study with any `Complications`, such as patients or fixed readers."""
    pools_reads: bool = False
    """Whether busy readers weigh more in its estimate, which is then not the readers' mean."""
    reproduces: str | None = None
    """The program whose test it makes unchanged, and so is not held to mcsim's limits of error."""

    def __call__(
        self, estimates: Estimates, contrast: np.ndarray, fixed: Container[int] = ()
    ) -> Inference:
        """For a modality or a difference. The readers of `fixed` modalities are not a sample."""
        return self.infer(estimates, contrast, fixed)

    @property
    def follows_expansion(self) -> bool:
        return self.pair_terms is not None

    def row_weights(self, layout: Layout, estimand: Estimand) -> np.ndarray:
        """[row]: how much each reading counts in the estimate of its modality, in proportion."""
        return layout.workload[estimand.truths].prod(axis=0) if self.pools_reads else layout.share

    def suits(self, estimand: Estimand) -> bool:
        is_plain_mean = estimand.is_mean_of_successes and not estimand.needs_resampling
        return is_plain_mean or not self.needs_successes

    def repeats(self, estimand: Estimand, patients: int, draws: int) -> int:
        """How often it computes the estimand again, for want of a formula."""
        if self.resamples is None or not estimand.is_computed_again:
            return 0
        return patients if self.resamples == "patients" else draws
