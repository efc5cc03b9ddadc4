"""What a user asks of a sizing."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from mcsim.common import limits
from mcsim.common.fields import (
    NonNegative,
    Positive,
    Probability,
    Spec,
    Text,
    as_list,
    real,
    whole,
    within,
)
from mcsim.errors import InputError, keyword, suggestion
from mcsim.stats.by_endpoint import ByEndpoint, HypothesesByEndpoint, by_endpoint
from mcsim.stats.design import MOST_MISSING
from mcsim.stats.real_layout import RealLayout

_Listed = BeforeValidator(lambda sizes: as_list(np.unique(sizes).tolist()))
_Share = Annotated[float, within(0, 1)]

type EndpointName = Literal["auc", "sensitivity", "specificity", "both", "ppv", "npv", "accuracy"]


class Prices(Spec):
    reader: NonNegative = 0
    case: NonNegative = 0
    read: NonNegative = 0
    present: NonNegative = 0
    """What a signal-present case costs on top."""


class Assumptions(Spec):
    """What a user may assume with no pilot. docs/planning.md explains the fields."""

    reader_sd: Annotated[float, within(0, 0.3)] | None = None
    effect_sd: Annotated[float, within(0, 0.3)] | None = None
    r1: _Share | None = None
    r2: _Share | None = None
    r3: _Share | None = None
    sensitivity: Probability | None = None
    specificity: Probability | None = None


class SizeRequest(HypothesesByEndpoint):
    """The arguments of `mcsim.size`, which explains them. What is not given is the source's."""

    effect: Annotated[ByEndpoint, by_endpoint(real)] = None
    power: Probability | None = None
    width: Positive | None = None
    endpoint: EndpointName | None = None
    better: Literal["higher", "lower"] | None = None
    merit: Any = None
    """An estimand, which has been validated as for an analysis."""
    threshold: Any = None
    algorithm: Text | None = None
    algorithm_threshold: Any = None
    reference: Text | None = None
    modalities: Annotated[list[Text], BeforeValidator(as_list)] | None = None
    design: (
        Literal["crossed", "crossover", "unpaired-cases", "unpaired-readers", "unpaired"] | None
    ) = None
    groups: Annotated[int, whole(1, limits.PAIRED_ROWS)] | None = None
    missing: Annotated[float, within(0, MOST_MISSING)] | None = None
    like: RealLayout | None = None
    readings: Annotated[int, whole(1, limits.READINGS)] | None = None
    per_patient: Annotated[int, whole(1, 1000)] | None = None
    correlation: _Share | None = None
    prevalence: Probability | None = None
    readers: Annotated[list[Annotated[int, whole(1, limits.READERS)]], _Listed] | None = None
    cases: Annotated[list[Annotated[int, whole(4, limits.CASES)]], _Listed] | None = None
    auc: Annotated[float, within(0.5, 1, ends=False)] | None = None
    variability: Literal["low", "moderate", "high"] | None = None
    assume: Assumptions | None = None
    simulate: bool = False
    cost: Prices | None = None
    jobs: Any = None
    """It has been validated as for a run."""

    @property
    def asks_detectable_effect(self) -> bool:
        """Whether it gives the size of a study, and leaves the effect open."""
        is_open = self.effect is None and self.width is None and self.cost is None
        return is_open and bool(self.readers and self.cases)

    def applied_to(self, source: HypothesesByEndpoint, is_difference: bool) -> HypothesesByEndpoint:
        """A source's hypotheses, with those that were given here in their place.

        Its margin is for a difference alone, and its goal for one modality alone.
        """
        fields = HypothesesByEndpoint.model_fields
        stated = {name: getattr(source, name) for name in fields}
        stated["goal" if is_difference else "margin"] = None
        given = {name: getattr(self, name) for name in self.model_fields_set & fields.keys()}
        return HypothesesByEndpoint.model_construct(**stated | given)

    def chosen(self, source: str, names: list[str], most: int = 2) -> list[int]:
        """The places among `names` of the one or two modalities to size for, in order."""
        chosen = self.modalities or names
        if self.reference is not None and len(chosen) == 1 and self.reference not in chosen:
            chosen = [*chosen, self.reference]
        if unknown := [modality for modality in chosen if modality not in names]:
            hint = suggestion(unknown[0], filter(None, names))
            raise InputError(f"{source}: has no modality '{unknown[0]}'; {hint}")
        if len(chosen) > most or len(set(chosen)) < len(chosen):
            raise InputError(
                f"{source}: choose one or two of {', '.join(names)} with {keyword('modalities')}"
            )
        return sorted(map(names.index, chosen))
