"""What a study may have that some methods cannot take."""

from collections.abc import Container
from typing import NamedTuple, Self

from mcsim.common.wording import joined
from mcsim.stats.batch import Batch


class Complications(NamedTuple):
    patients: bool = False
    weights: bool = False
    readings: bool = False
    fixed_readers: bool = False
    algorithm: bool = False
    lesions: bool = False

    @classmethod
    def of(cls, batch: Batch, fixed: Container[int] = ()) -> Self:
        """Those of a batch, in which the readers of the `fixed` modalities are not a sample."""
        return cls(
            patients=batch.patients is not None,
            weights=batch.is_weighted,
            readings=bool(batch.layout.readings.max() > 1),
            fixed_readers=any(modality in fixed for modality in range(batch.layout.n_modalities)),
        )

    def in_words(self) -> str:
        """Those that there are, to follow "cannot take"."""
        words = (
            "several cases a patient",
            "cases with weights",
            "repeated readings",
            "fixed readers",
            "an algorithm, or another modality with one fixed reader",
            "several lesions a case",
        )
        return joined([text for text, is_there in zip(words, self, strict=True) if is_there], "or")
