"""The analysis of a real study, as users receive it, and the keys of its dictionaries."""

import json
from typing import Any, ClassVar, Literal, NotRequired, TypedDict, overload

import pandas as pd

from mcsim.common.text_report import as_html, as_text
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.prose.study_summary import summary
from mcsim.studies.roc_table import roc_frame
from mcsim.studies.views import as_dictionary, as_frame


class Test(TypedDict):
    """None stands for what the study cannot estimate."""

    variance: float | None
    se: float | None
    df: float | None
    ci: list[float] | None
    hillis_ci: list[float] | None
    test: str | None
    """What made `ci` and `p_value`: docs/inference.md lists the names."""


class OneSided(TypedDict):
    limit: float | None
    """That of this modality, less any other, on the side on which it would be worse."""
    p_value: float | None
    p_holm: NotRequired[float | None]


class Rate(Test):
    estimate: float
    p_holm: NotRequired[float | None]
    non_inferiority: NotRequired[dict[str, OneSided]]
    p_value: NotRequired[float | None]
    hillis_p_value: NotRequired[float | None]
    goal: NotRequired[OneSided]


class Contrast(Test):
    """For yes-or-no reads in words, or cases of one truth, only the rates are not None."""

    estimate: float
    p_value: float | None
    negative_variance: bool
    alpha: list[float | None]
    beta: list[float | None] | None
    delta: list[float | None] | None
    contributions: list[float | None]
    sensitivity: NotRequired[Rate]
    specificity: NotRequired[Rate]
    ppv: NotRequired[Rate]
    npv: NotRequired[Rate]
    accuracy: NotRequired[Rate]
    lesion_sensitivity: NotRequired[Rate]
    false_marks_per_case: NotRequired[Rate]


class ReaderEstimate(TypedDict):
    estimate: float
    variance: float | None
    ci: list[float] | None
    sensitivity: NotRequired[float]
    sensitivity_ci: NotRequired[list[float] | None]
    specificity: NotRequired[float]
    specificity_ci: NotRequired[list[float] | None]
    ppv: NotRequired[float | None]
    ppv_ci: NotRequired[list[float] | None]
    npv: NotRequired[float | None]
    npv_ci: NotRequired[list[float] | None]
    accuracy: NotRequired[float]
    accuracy_ci: NotRequired[list[float] | None]


class CallCounts(TypedDict):
    """Of reads, with no weights."""

    true_positive: int
    false_negative: int
    false_positive: int
    true_negative: int


class ChangedCalls(TypedDict):
    """From a difference's second modality to its first, where a reader read a case in both."""

    pairs: int
    to_positive: int
    to_negative: int


class FittedCurve(TypedDict):
    """The parameters are None if the ratings are degenerate."""

    a: float | None
    b: float | None
    d_a: NotRequired[float | None]
    c: NotRequired[float | None]
    log_likelihood: float | None
    degenerate: str | None
    """The rule that gave degenerate ratings their curve: undetermined, step or chance."""


class Reader(ReaderEstimate):
    fits: NotRequired[list[FittedCurve]]
    """With a fitted merit: one for each reading."""
    auc: NotRequired[float]
    counts: NotRequired[CallCounts]
    n0: int
    n1: int
    readings: int


class Modality(Contrast):
    auc: NotRequired[float]
    goal: NotRequired[OneSided]
    counts: NotRequired[CallCounts]
    n_readers: int
    n0: int
    n1: int
    fixed_readers: bool
    positive: str | None
    """The scores that its rates take as positive, such as "3 and up"."""
    readers: dict[str, Reader]


class Difference(Contrast):
    modalities: list[str]
    readers: dict[str, ReaderEstimate]
    hillis_p_value: float | None
    p_holm: float | None
    non_inferiority: NotRequired[dict[str, OneSided]]
    changed_calls: NotRequired[dict[Literal["present", "absent"], ChangedCalls]]


class CoPrimary(TypedDict):
    modality: str
    against: str | None
    endpoints: list[str]
    p_value: float | None
    p_holm: float | None
    is_shown: bool


class SubgroupTest(TypedDict):
    column: str
    endpoint: str
    modalities: list[str]
    subgroups: list[str]
    left_out: list[str]
    p_value: float | None
    estimate: float | None
    ci: list[float] | None


class Settings(TypedDict):
    alpha: float
    margin: float | dict[str, float] | None
    goal: float | dict[str, float] | None
    prevalence: float | None
    outcome: str | None
    better: str | None
    fixed_cases: bool
    threshold: float | str | None
    fixed_readers: bool
    algorithm: str | None
    algorithm_threshold: float | str | None
    method: str
    interval: str | None
    own_method: bool
    own_estimate: bool
    merit: dict[str, Any] | None
    merit_label: str | None
    is_empirical: bool
    reference: str | None
    by: str | list[str] | None


class Omnibus(TypedDict):
    f: float | None
    df1: int | None
    df2: float | None
    hillis_p_value: float | None
    p_value: float | None
    test: str | None
    sensitivity: NotRequired[Omnibus]
    specificity: NotRequired[Omnibus]
    ppv: NotRequired[Omnibus]
    npv: NotRequired[Omnibus]
    accuracy: NotRequired[Omnibus]


class Block(TypedDict):
    readers: list[str]
    modalities: list[str]
    n_cases: int


class Counts(TypedDict):
    cases: int
    reads: int


class LeftOut(Counts):
    why: str


class Account(TypedDict):
    found: Counts
    left_out: list[LeftOut]
    used: Counts


class FoundDesign(TypedDict):
    kind: str
    is_crossed: bool
    has_gaps: bool
    n_groups: int
    n_modalities: int
    n_before_split: NotRequired[int]
    """How many modalities there were, if setting an algorithm apart has made more."""
    n_algorithms: int
    n_readers: int
    n_cases: int
    n0: int
    n1: int
    n_lesions: NotRequired[int]
    n_marks: NotRequired[int]
    n_false_marks: NotRequired[int]
    outcome: NotRequired[str]
    n_patients: int
    n_reads: int
    readings: int
    missing: int
    blocks: list[Block]
    account: Account
    left_out: list[str]
    handling: list[str]


class LooksReversed(TypedDict):
    scores: list[str]
    auc: float
    settings: dict[str, Any]


class Analysis(AnalysedStudy, dict[str, Any]):
    """What `analyze` returns: nested dictionaries that print as tables.

    Attributes
    ----------
    modalities : dict
        By name, each modality's ``auc``, ``ci``, ``p_value``, coefficients and ``readers``.
    differences : list of dict
        For each pair of ``modalities``, the first less the second (``estimate``), and its test.
    notes : list of str
        What was left out, and what could not be estimated. The other keys are ``design``,
        ``looks_reversed``, ``omnibus``, ``settings``, ``source`` and, where they were asked for,
        ``co_primary``, ``groups``, ``interactions`` and ``check``.

    Examples
    --------
    >>> analysis = mcsim.analyze("examples/pilot.csv")
    >>> analysis.modalities["new"]["auc"] == analysis["modalities"]["new"]["auc"]
    True
    """

    kind_name: ClassVar[str] = "analysis"

    def __init__(self, *args: Any, **fields: Any) -> None:
        AnalysedStudy.__init__(self, *args, **fields)
        self.update(as_dictionary(self))

    @overload  # type: ignore[override]
    def __getitem__(self, key: Literal["modalities"]) -> dict[str, Modality]: ...
    @overload
    def __getitem__(self, key: Literal["differences"]) -> list[Difference]: ...
    @overload
    def __getitem__(self, key: Literal["settings"]) -> Settings: ...
    @overload
    def __getitem__(self, key: Literal["design"]) -> FoundDesign: ...
    @overload
    def __getitem__(self, key: Literal["omnibus"]) -> Omnibus | None: ...
    @overload
    def __getitem__(self, key: Literal["looks_reversed"]) -> LooksReversed | None: ...
    @overload
    def __getitem__(self, key: Literal["groups"]) -> dict[str, Analysis]: ...
    @overload
    def __getitem__(self, key: Literal["interactions"]) -> list[SubgroupTest]: ...
    @overload
    def __getitem__(self, key: Literal["co_primary"]) -> list[CoPrimary]: ...
    @overload
    def __getitem__(self, key: Literal["check"]) -> dict[str, Any]: ...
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

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        """For IPython's terminal, which would list the whole dictionary."""
        printer.text(str(self))

    def to_frame(self) -> pd.DataFrame:
        """Every estimate and its interval: a row for each modality, difference and reader."""
        return as_frame(self)

    def to_roc_frame(self) -> pd.DataFrame:
        """Each reading's operating points and ROC curve, and each modality's mean curve."""
        return roc_frame(self)

    def to_json(self) -> str:
        """The analysis as strict JSON, in which an infinite df is the text "Infinity"."""
        plain = json.loads(json.dumps(self), parse_constant=str)
        return json.dumps(plain, indent=2)
