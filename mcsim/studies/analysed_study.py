"""A study with what was asked of it and what was found. Every view of an analysis reads this."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mcsim.stats.estimands.estimand import Estimand, Fit
from mcsim.stats.estimands.of_calls import OF_CALLS
from mcsim.stats.hypothesis_test import Hypotheses, HypothesisTest
from mcsim.studies.analysis_request import Request
from mcsim.studies.calls import Calls
from mcsim.studies.check_result import StudyCheck
from mcsim.studies.direction import Reversal
from mcsim.studies.long_table import MERIT, Claim, Interaction, LongTable, Row
from mcsim.studies.named_readings import Fits, NamedReading, readings_of, with_fits
from mcsim.studies.study import Study
from mcsim.studies.thresholds import Thresholds


class AnalysedSubgroup(NamedTuple):
    name: str
    """Its column and value, such as "site A"."""
    reads: np.ndarray
    """A mask [row, case] of the whole study's scores."""
    analysis: AnalysedStudy


@dataclass(eq=False, repr=False)
class AnalysedStudy:
    study: Study
    request: Request
    thresholds: Thresholds | None
    table: LongTable
    design: dict[str, Any]
    """As `design_as_found` gives it."""
    reversal: Reversal | None
    has_merit: bool
    """Reads in words for yes and no have only rates, as have cases of one truth."""
    has_own_estimate: bool
    """Whether the method's estimate is another than the readers' mean."""
    remarks: list[str] = field(default_factory=list)
    """Notes that the table cannot tell, such as why a subgroup is missing from it."""
    subgroups: dict[str, AnalysedSubgroup] | None = None
    """By their keys in the table. None if there were none to look for."""
    interactions: list[Interaction] = field(default_factory=list)
    check: StudyCheck | None = None

    @property
    def estimand(self) -> Estimand:
        return self.request.estimand

    @property
    def test(self) -> HypothesisTest:
        return self.request.settled(self.estimand)

    def hypotheses(self, endpoint: str) -> Hypotheses:
        """The margin and the goal of an endpoint, by its key in the table."""
        return self.request.of(self.kind_of(endpoint))

    def kind_of(self, endpoint: str) -> str:
        return self.estimand.kind if endpoint == MERIT else endpoint

    def is_named(self, endpoint: str) -> bool:
        """Whether it was given a hypothesis of its own."""
        return self.kind_of(endpoint).casefold() in self.request.named_endpoints

    @property
    def is_pooled(self) -> bool:
        """Whether its estimates weigh busy readers more than the others."""
        method = self.test.built_in
        return self.has_own_estimate and method is not None and method.pools_reads

    @property
    def row_weights(self) -> np.ndarray:
        """[row]: how much each reading counts in the merit of its modality, in proportion."""
        layout = self.study.batch.layout
        method = self.test.built_in
        return method.row_weights(layout, self.estimand) if method else layout.share

    @cached_property
    def readings(self) -> list[NamedReading]:
        return readings_of(self.study, self.study.batch_for(self.estimand))

    @property
    def has_curve(self) -> bool:
        """Whether its merit has sites or cases of both truths, as a curve needs."""
        return bool(self.readings[0].absent.size and self.readings[0].present.size)

    @cached_property
    def fits(self) -> Fits:
        return with_fits(self.readings, self.estimand)

    def fits_of(self, row: Row) -> list[Fit]:
        """Those of the readings behind a reader's row of the merit."""
        if row.endpoint != MERIT or row.is_difference:
            return []
        names = row.contrast, row.reader
        return [fit for own, fit in self.fits if (own.modality, own.reader) == names]

    @property
    def cut(self) -> float | None:
        """The lowest of the readers' scores that is called positive."""
        return self.thresholds.cut if self.thresholds else None

    @property
    def shows_merit(self) -> bool:
        """The default merit of scores of 0 and 1 is just the mean of the two rates."""
        has_calls = bool(self.table.rates) and self.request.threshold is None
        is_asked_for = self.request.merit is not None or self.is_named(MERIT)
        return self.has_merit and (is_asked_for or not has_calls)

    @property
    def has_merit_of_highest_marks(self) -> bool:
        """Whether its merit takes no account of where the marks were."""
        return self.study.marks is not None and not self.estimand.needs_marks

    @property
    def shows_expansion(self) -> bool:
        return self.shows_merit and self.estimand.has_expansion and not self.request.fixed_cases

    @property
    def endpoints(self) -> dict[str, str]:
        """The main ones: for each one's name in a sentence, its key in the table."""
        shown = {self.estimand.label: MERIT} if self.shows_merit else {}
        for rate in self.table.rates:
            if rate not in OF_CALLS:
                shown.setdefault(rate.replace("_", " "), rate)
        return shown

    @property
    def measures_of_calls(self) -> dict[str, str]:
        """Likewise the predictive values and the accuracy, if it has them."""
        return {own.label: key for key, own in OF_CALLS.items() if key in self.table.rates}

    @property
    def reported(self) -> dict[str, str]:
        return self.endpoints | self.measures_of_calls

    @property
    def tested_endpoints(self) -> dict[str, str]:
        """Those that conclusions are drawn about: the main ones, and any other that was named."""
        others = self.measures_of_calls.items()
        return self.endpoints | {label: key for label, key in others if self.is_named(key)}

    @cached_property
    def calls(self) -> Calls | None:
        """None unless it has both rates."""
        if self.thresholds is None or not self.measures_of_calls:
            return None
        return Calls.of(self.study, self.thresholds)

    @property
    def n_differences(self) -> int:
        return len(self.table.differences(MERIT))

    @property
    def has_patients(self) -> bool:
        """Whether some patient has several cases."""
        return self.design["n_patients"] < self.design["n_cases"]

    @property
    def fixed_modalities(self) -> list[str]:
        """Those whose readers are not a sample."""
        names = self.study.modalities
        places = self.request.fixed_modalities(names, self.study.algorithm_names)
        return [names[place] for place in places]

    @property
    def groups(self) -> dict[str, AnalysedStudy]:
        """The analysis of each subgroup, by its key."""
        return {key: subgroup.analysis for key, subgroup in (self.subgroups or {}).items()}

    @property
    def named_groups(self) -> dict[str, AnalysedStudy]:
        """The same, by a name that says which column each is of."""
        if len(self.request.by) != 1:
            return self.groups
        (column,) = self.request.by
        return {f"{column} {value}": group for value, group in self.groups.items()}

    def positive_scores(self, modality: str) -> str | None:
        """Such as "3 and up". None if no threshold was needed."""
        return self.thresholds.of(modality).in_words() if self.thresholds else None

    def claims(self, row: Row) -> list[Claim]:
        """Those that were asked for: against the reference, or else in both directions."""
        return row.claims if self.request.reference is None else row.claims[:1]
