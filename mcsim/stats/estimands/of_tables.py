"""An estimand that is computed from a reading's rating table."""

from collections.abc import Callable, Iterable
from typing import ClassVar, Self

import numpy as np

from mcsim.common import limits
from mcsim.errors import InputError
from mcsim.stats.estimands.estimand import BuiltInEstimand
from mcsim.stats.estimands.reading import Reading
from mcsim.stats.rating_tables import Categories, Tables


class TableEstimand(BuiltInEstimand):
    """A subclass defines `of_tables`. Its jackknife then needs each distinct table only once."""

    ranks_only: ClassVar[bool] = True
    measures_curve: ClassVar[bool] = True
    has_resampling_formulas: ClassVar[bool] = True

    def of_tables(self, tables: Tables) -> np.ndarray:
        """[table]: its value. NaN if a truth has no cases."""
        raise NotImplementedError

    def _of_all(self, pieces: Iterable[Tables]) -> np.ndarray:
        return np.concatenate([self.of_tables(tables) for tables in pieces])

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        return self.of_tables(Categories.of(absent, present).whole())

    def resampled(self, scores: np.ndarray, n0: int, counts: np.ndarray) -> np.ndarray:
        categories = Categories(scores, scores.argsort(), n0)
        return self._of_all(categories.resampled(counts)).reshape(len(scores), -1)

    def left_out(self, reading: Reading) -> np.ndarray:
        absent, present, _ = reading
        categories = Categories.of(absent.scores, present.scores)
        what = "categories of one reading, once neighbouring scores of one truth are joined,"
        if fault := limits.excess((categories.count, what, limits.CATEGORIES)):
            raise InputError(f"for the jackknife of the {self.label}, {fault}; round the scores")
        studies = absent.scores.shape[1]
        patient_of = np.concatenate([absent.patient_of, present.patient_of])
        if len(patient_of) >= absent.patients:  # the last patient stands for those not read
            tables = categories.without_each_patient(patient_of, absent.patients)
            return self._of_all(tables).reshape(studies, -1)
        tables, table_of_case = categories.without_each_case()
        values = np.empty((studies, absent.patients))
        values[:, patient_of] = self._of_all(tables)[table_of_case]
        values[:, -1] = self.of_tables(categories.whole())
        return values

    def believed_bias(self, found: np.ndarray, se: np.ndarray) -> np.ndarray:
        """A value may jump when a case goes, which the jackknife takes for a vast bias."""
        return found.clip(-se, se)

    def rescaled(self, convert: Callable[[float], float]) -> Self:
        return self
