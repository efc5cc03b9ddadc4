"""The numbers of an analysis: one table, with a row for each estimate.

The dictionary, the frame, the prose and the figures of an analysis are all views of it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

MERIT = "merit"
"""The endpoint that is the figure of merit. The other two are sensitivity and specificity."""


@dataclass
class Claim:
    """The one-sided test that `modality` is not inferior to `other`."""

    modality: str
    other: str
    limit: float | None = None
    """The lower limit of `modality` less `other`."""
    p_value: float | None = None
    p_holm: float | None = None

    def is_shown(self, one_sided_level: float) -> bool:
        """After Holm's adjustment, which does nothing where there are two modalities."""
        return self.p_holm is not None and self.p_holm < one_sided_level


@dataclass
class Row:
    """One estimate with its test. None stands for what does not apply or cannot be estimated."""

    endpoint: str
    modalities: tuple[str, ...]
    """One, or two for the first less the second, or none for the test that all are equal."""
    reader: str | None = None
    """None for the mean over readers."""
    subgroup: str | None = None
    """None for the whole study."""

    estimate: float | None = None
    variance: float | None = None
    se: float | None = None
    df: float | None = None
    ci: list[float] | None = None
    p_value: float | None = None
    p_holm: float | None = None
    test: str | None = None
    """The name of the test that made `ci` and `p_value`."""
    hillis_ci: list[float] | None = None
    hillis_p_value: float | None = None

    # Of a difference with a margin: the first modality against the second, and then the reverse.
    claims: list[Claim] = field(default_factory=list)

    # Of a mean over readers, if the estimand has the expansion. Both are by the term's name.
    coefficients: dict[str, float | None] = field(default_factory=dict)
    contributions: dict[str, float | None] = field(default_factory=dict)

    # Of one modality, or of one reader in it: the cases that were read, and how often.
    n0: int | None = None
    n1: int | None = None
    readings: int | None = None

    # Of the test that all modalities are equal, whose second degrees of freedom are `df`.
    f: float | None = None
    df1: int | None = None

    @property
    def contrast(self) -> str:
        return " - ".join(self.modalities)

    @property
    def is_difference(self) -> bool:
        return len(self.modalities) == 2

    @property
    def is_omnibus(self) -> bool:
        return not self.modalities


class LongTable:
    """Iterating gives every row. The other methods find those of the whole study."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._rows = list(rows)
        self._means: dict[str, dict[tuple[str, ...], Row]] = defaultdict(dict)
        self._readers: dict[tuple[str, tuple[str, ...]], dict[str, Row]] = defaultdict(dict)
        for row in self._rows:
            if row.subgroup is not None:
                continue
            if row.reader is None:
                self._means[row.endpoint][row.modalities] = row
            else:
                self._readers[row.endpoint, row.modalities][row.reader] = row

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)

    @property
    def rates(self) -> list[str]:
        """The endpoints other than the merit."""
        return [endpoint for endpoint in self._means if endpoint != MERIT]

    def mean(self, endpoint: str, *modalities: str) -> Row:
        """The row of a modality, or of the difference of two."""
        return self._means[endpoint][modalities]

    def omnibus(self, endpoint: str) -> Row:
        return self._means[endpoint][()]

    def contrasts(self, endpoint: str) -> list[Row]:
        """The row of each modality, and then that of each difference."""
        return [row for row in self._means[endpoint].values() if not row.is_omnibus]

    def modalities(self, endpoint: str) -> list[Row]:
        return [row for row in self.contrasts(endpoint) if not row.is_difference]

    def differences(self, endpoint: str) -> list[Row]:
        return [row for row in self.contrasts(endpoint) if row.is_difference]

    def readers(self, mean: Row) -> dict[str, Row]:
        """By reader, the rows behind that of a modality or a difference."""
        return self._readers.get((mean.endpoint, mean.modalities), {})

    def with_subgroups(self, tables: dict[str, LongTable]) -> LongTable:
        more = [replace(row, subgroup=key) for key, table in tables.items() for row in table]
        return LongTable([*self, *more])

    def of_subgroup(self, key: str) -> LongTable:
        """The subgroup's rows, as those of a study of its own."""
        return LongTable(replace(row, subgroup=None) for row in self if row.subgroup == key)
