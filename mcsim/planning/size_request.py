"""What a user asks of a sizing."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from mcsim.common import limits
from mcsim.common.fields import NonNegative, Probability, Spec, Text, as_list, whole, within
from mcsim.errors import InputError, keyword, suggestion

_Listed = BeforeValidator(lambda sizes: as_list(np.unique(sizes).tolist()))
_Share = Annotated[float, within(0, 1)]


class Prices(Spec):
    reader: NonNegative = 0
    case: NonNegative = 0
    read: NonNegative = 0
    present: NonNegative = 0
    """What a signal-present case costs on top."""


class Assumptions(Spec):
    """docs/planning.md explains each."""

    reader_sd: Annotated[float, within(0, 0.3)] | None = None
    effect_sd: Annotated[float, within(0, 0.3)] | None = None
    r1: _Share | None = None
    r2: _Share | None = None
    r3: _Share | None = None
    sensitivity: Probability | None = None
    specificity: Probability | None = None


class SizeRequest(Spec):
    """`mcsim.size` explains each. None stands for the source's."""

    effect: Annotated[float, within(-1, 1)] | None = None
    power: Probability | None = None
    width: Probability | None = None
    alpha: Probability | None = None
    margin: Probability | None = None
    endpoint: Literal["auc", "sensitivity", "specificity", "both"] | None = None
    threshold: Any = None
    fixed_readers: bool | None = None
    algorithm: Text | None = None
    algorithm_threshold: Any = None
    reference: Text | None = None
    modalities: Annotated[list[Text], BeforeValidator(as_list)] | None = None
    design: (
        Literal["crossed", "crossover", "unpaired-cases", "unpaired-readers", "unpaired"] | None
    ) = None
    groups: Annotated[int, whole(1, limits.PAIRED_ROWS)] | None = None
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

    def chosen(self, source: str, names: list[str], most: int = 2) -> list[int]:
        """One modality, or the two of a difference, in the source's order."""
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

    def endpoints(self, source: str, has_threshold: bool, truths: list[int]) -> list[str]:
        """By default the rates if there is a threshold, and otherwise the AUC."""
        rates = [
            rate for truth, rate in ((1, "sensitivity"), (0, "specificity")) if truth in truths
        ]
        if self.endpoint is None:
            return rates if has_threshold else ["auc"]
        if self.endpoint == "auc" and self.threshold is not None:
            raise InputError(
                f"the AUC has no {keyword('threshold')}; leave it out, or choose another "
                f"{keyword('endpoint')}"
            )
        if self.endpoint != "auc" and not has_threshold:
            raise InputError(f"{keyword('endpoint', self.endpoint)} needs a {keyword('threshold')}")
        if len(truths) < 2 and self.endpoint not in rates:
            raise InputError(f"{source}: has cases of one truth only, and so only a {rates[0]}")
        return rates if self.endpoint == "both" else [self.endpoint]
