"""From a study to the rows of its long table."""

import itertools
from collections.abc import Iterator

import numpy as np

from mcsim.stats.batch import ABSENT, PRESENT
from mcsim.studies.analysis_request import Request
from mcsim.studies.estimator import Compared, Estimator, units_of
from mcsim.studies.long_table import MERIT, Claim, Row, add_holm
from mcsim.studies.study import Study


def _pairs(study: Study, reference: str | None) -> list[Compared]:
    """The differences to report. A subgroup may lack the reference, and then has none."""
    places = range(len(study.modalities))
    if reference is None:
        return list(itertools.combinations(places, 2))
    if reference not in study.modalities:
        return []
    of_reference = study.modalities.index(reference)
    return [(place, of_reference) for place in places if place != of_reference]


def _add_holm_to_claims(differences: list[Row], reference: str | None) -> None:
    """Without a reference, both directions of every pair are one family. Only one of two
    modalities can be inferior to the other, so the pairs bound its true hypotheses."""
    forward = [row.claims[0] for row in differences]
    backward = [row.claims[1] for row in differences]
    families = [forward + backward] if reference is None else [forward, backward]
    for family in families:
        add_holm(family, len(differences))


class EndpointRows:
    """Makes the rows of one endpoint. Without an `estimator`, they hold no numbers but counts."""

    def __init__(
        self, study: Study, request: Request, endpoint: str, estimator: Estimator | None
    ) -> None:
        self._study = study
        self._layout = study.batch.layout
        self._request = request
        self._endpoint = endpoint
        self._estimator = estimator
        kind = request.estimand.kind if endpoint == MERIT else endpoint
        self._hypotheses = request.of(kind)
        self._is_lower_better = request.is_lower_better(kind)
        self._singles = [(place,) for place in range(len(study.modalities))]

    def __iter__(self) -> Iterator[Row]:
        """Each modality and each difference, followed by its readers; then the omnibus test."""
        pairs = _pairs(self._study, self._request.reference)
        means = {compared: self._mean(compared) for compared in [*self._singles, *pairs]}
        differences = [means[pair] for pair in pairs]
        add_holm(differences, len(differences))
        if self._hypotheses.margin is not None:
            _add_holm_to_claims(differences, self._request.reference)
        for compared, mean in means.items():
            yield mean
            yield from self._readers(compared)
        if len(self._singles) > 1:
            row = self._blank(())
            if self._estimator:
                self._estimator.fill_omnibus(row)
            yield row

    @property
    def has_own_estimate(self) -> bool:
        """Whether the method's estimate is another than the readers' mean."""
        estimator = self._estimator
        if estimator is None:
            return False
        compared: list[Compared] = list(self._singles)
        if estimator.test.is_for_differences_only:
            compared = _pairs(self._study, self._request.reference)
        return not all(map(estimator.gives_mean, compared))

    def _blank(self, compared: Compared, reader: str | None = None) -> Row:
        names = tuple(self._study.modalities[place] for place in compared)
        return Row(self._endpoint, names, reader)

    def _count_cases(self, row: Row, readings: np.ndarray) -> None:
        """`readings` is a mask of the study's rows."""
        row.n0 = int(self._layout.read[ABSENT][readings].any(axis=0).sum())
        row.n1 = int(self._layout.read[PRESENT][readings].any(axis=0).sum())

    def _claim(self, modality: str, other: str | None) -> Claim:
        return Claim(modality, other, is_lower_better=self._is_lower_better)

    def _mean(self, compared: Compared) -> Row:
        row = self._blank(compared)
        if not row.is_difference:
            self._count_cases(row, self._layout.modality == compared[0])
            if self._hypotheses.goal is not None:
                row.goal = self._claim(row.contrast, None)
        elif self._hypotheses.margin is not None:
            first, second = row.modalities
            row.claims = [self._claim(first, second), self._claim(second, first)]
        if self._estimator:
            self._estimator.fill_mean(row, compared)
        return row

    def _readers(self, compared: Compared) -> list[Row]:
        layout = self._layout
        rows = []
        for unit in units_of(self._study, compared)[0]:
            row = self._blank(compared, self._study.readers[layout.unit_reader[unit]])
            if not row.is_difference:
                self._count_cases(row, layout.unit == unit)
                row.readings = int(layout.readings[unit])
            rows.append(row)
        if self._estimator and rows:
            self._estimator.fill_readers(rows, compared)
        return rows
