"""The analysis of a real study, as users receive it."""

import json
from typing import Any, Literal, NotRequired, TypedDict, overload

from mcsim.common.tables import as_html, as_text
from mcsim.data.study import Study
from mcsim.studies.summary import summary


class Test(TypedDict):
    """None stands for what the study cannot estimate."""

    variance: float | None
    se: float | None
    df: float | None
    ci: list[float] | None


class Rate(Test):
    estimate: float
    p_value: NotRequired[float | None]
    hillis_ci: NotRequired[list[float] | None]


class Contrast(Test):
    p_value: float | None
    negative_variance: bool
    alpha: list[float | None]
    beta: list[float | None] | None
    delta: list[float | None] | None
    contributions: list[float | None]
    sensitivity: NotRequired[Rate]
    specificity: NotRequired[Rate]


class Reader(TypedDict):
    auc: float
    variance: float | None
    n0: int
    n1: int
    readings: int
    sensitivity: NotRequired[float]
    specificity: NotRequired[float]


class Modality(Contrast):
    auc: float
    hillis_ci: list[float] | None
    n_readers: int
    n0: int
    n1: int
    fixed_readers: bool
    readers: dict[str, Reader]


class OneSided(TypedDict):
    p_value: float | None
    p_holm: float | None


class Difference(Contrast):
    modalities: list[str]
    estimate: float
    p_holm: float | None
    non_inferiority: NotRequired[dict[str, OneSided]]


class Settings(TypedDict):
    alpha: float
    margin: float | None
    threshold: float | None
    fixed_readers: bool
    method: str


class Analysis(dict[str, Any]):
    """What `analyze` returns: nested dictionaries that print as tables.

    Attributes
    ----------
    modalities : dict
        By name, each modality's ``auc``, ``ci``, ``p_value``, coefficients and ``readers``.
    differences : list of dict
        For each pair of ``modalities``, the first less the second (``estimate``), and its test.
    notes : list of str
        What was left out, and what could not be estimated.

    Examples
    --------
    >>> analysis = mcsim.analyze("examples/pilot.csv")
    >>> analysis.modalities["new"]["auc"] == analysis["modalities"]["new"]["auc"]
    True
    """

    study: Study

    @overload  # type: ignore[override]
    def __getitem__(self, key: Literal["modalities"]) -> dict[str, Modality]: ...
    @overload
    def __getitem__(self, key: Literal["differences"]) -> list[Difference]: ...
    @overload
    def __getitem__(self, key: Literal["settings"]) -> Settings: ...
    @overload
    def __getitem__(self, key: Literal["notes"]) -> list[str]: ...
    @overload
    def __getitem__(self, key: Literal["source"]) -> str: ...
    def __getitem__(self, key: str) -> Any:
        return super().__getitem__(key)

    @property
    def modalities(self) -> dict[str, Modality]:
        return self["modalities"]

    @property
    def differences(self) -> list[Difference]:
        return self["differences"]

    @property
    def notes(self) -> list[str]:
        return self["notes"]

    def __str__(self) -> str:
        return as_text(summary(self))

    def _repr_html_(self) -> str:
        return as_html(summary(self))

    def to_json(self) -> str:
        """The analysis as strict JSON, in which an infinite df is the text "Infinity"."""
        plain = json.loads(json.dumps(self), parse_constant=str)
        return json.dumps(plain, indent=2)
