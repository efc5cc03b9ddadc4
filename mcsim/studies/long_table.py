"""The numbers of an analysis: one table, with a row for each estimate.

The dictionary, the frame, the prose and the figures of an analysis are all views of it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

MERIT = "merit"
"""The endpoint that is the figure of merit. The others have their estimands' kinds as keys."""


@dataclass
class Claim:
    """The one-sided test that `modality` is not inferior to `other`, or that it meets a goal."""

    modality: str
    other: str | None
    """None for a goal."""
    limit: float | None = None
    """The limit of `modality`, less any `other`, on the side on which it would be worse."""
    p_value: float | None = None
    p_holm: float | None = None
    is_lower_better: bool = False

    @property
    def side(self) -> str:
        """That of its limit."""
        return "upper" if self.is_lower_better else "lower"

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

    # Of one modality with a goal.
    goal: Claim | None = None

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


def add_holm(tests: Sequence[Row | Claim], most_true: int) -> None:
    """Holm's adjustment, where no more than `most_true` of the hypotheses can be true."""
    made = [(test.p_value, test) for test in tests if test.p_value is not None]
    made.sort(key=lambda pair: pair[0])
    running = 0.0
    for rank, (p_value, test) in enumerate(made):
        hypotheses = min(len(made) - rank, most_true)
        running = max(running, min(1.0, hypotheses * p_value))
        test.p_holm = running


@dataclass
class Interaction:
    """The test that a modality's value, or a difference, is the same in a column's subgroups."""

    column: str
    endpoint: str
    modalities: tuple[str, ...]
    subgroups: list[str]
    """The values of the column that took part."""
    left_out: list[str]
    """Those that could not, for want of an interval."""
    p_value: float | None = None

    # With two subgroups: the first less the second.
    estimate: float | None = None
    ci: list[float] | None = None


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
