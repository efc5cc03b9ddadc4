"""What a simulation of a study's own analysis found."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

type ErrorKind = Literal["interval", "difference", "margin", "goal"]
"""An interval that misses the true value, or a false claim by one of the three tests."""
type Verdict = Literal["holds", "too often", "cautious"]


@dataclass
class CheckedRate:
    """How often one interval or test erred in simulated studies like this one."""

    endpoint: str
    """Its name in a sentence."""
    modalities: list[str]
    error: ErrorKind
    nominal: float
    rate: float
    se: float
    too_low: float
    """The share of intervals that lay wholly below the true value."""
    too_high: float
    failed: float
    """The share of studies that gave no interval."""
    studies: int
    verdict: Verdict


@dataclass
class StudyCheck:
    rates: list[CheckedRate]
    model: list[str]
    """Sentences on how the model compares with the study."""
    unlike: list[str]
    """The endpoints and differences whose standard error the model is far from."""
    not_captured: list[str]
    """What the study may have, and the model has not."""
    unchecked: list[str]
    """Sentences on what was not simulated, and why."""

    def as_dictionary(self) -> dict[str, Any]:
        return asdict(self)
