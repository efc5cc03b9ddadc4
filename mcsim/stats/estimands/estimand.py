"""What every estimand offers, to simulated and real studies alike."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mcsim.common.fields import Spec
from mcsim.common.wording import joined
from mcsim.errors import InputError
from mcsim.stats.batch import ABSENT, PRESENT, Batch
from mcsim.stats.covariances.influence import Influence
from mcsim.stats.covariances.of_units import Covariances
from mcsim.stats.covariances.pairs import AUC_TERMS, CaseTerms
from mcsim.stats.estimands.reading import Reading, scores_read
from mcsim.stats.marks import Marks, Sites
from mcsim.stats.theory.binormal import Binormal
from mcsim.stats.theory.normal_moments import Moments, NormalForm, RatingScales

_SCORES_AT_ONCE = 1 << 18
_COUNTS_AT_ONCE = 1 << 21


def _by_cases_read(scores: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each distinct mask of the cases read, and the rows that have it."""
    read = ~np.isnan(scores)
    rows = defaultdict(list)
    for row, mask in enumerate(read):
        rows[mask.tobytes()].append(row)
    return [(read[alike[0]], np.array(alike)) for alike in rows.values()]


def _by_size(held: np.ndarray, n0: int) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """Group the resamples by their numbers of absent and present cases, from held[resample, case].

    Yields each group's resamples, their cases [resample, place], and how many of those are absent.
    """
    sizes = np.stack([held[:, :n0].sum(axis=1), held.sum(axis=1)], axis=1)
    for absent, total in np.unique(sizes, axis=0):
        alike = np.flatnonzero((sizes == (absent, total)).all(axis=1))
        cases = np.tile(np.arange(held.shape[1]), len(alike)).repeat(held[alike].ravel())
        yield alike, cases.reshape(len(alike), total), absent


type CaseWeights = tuple[np.ndarray, np.ndarray] | None
"""Those of a reading's absent cases and of its present ones, unless all are equal."""


def operating_points(
    absent: np.ndarray, present: np.ndarray, weights: CaseWeights = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One reading's distinct scores from the highest down, and the FPF and the TPF at each."""
    cuts, places = np.unique(np.concatenate([absent, present]), return_inverse=True)

    def share_reaching(own: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        totals = np.bincount(own, weights, len(cuts))[::-1].cumsum()
        shares = totals / totals[-1]
        # Rounding errors must not decide on which side of an upright step a round FPF lies.
        return shares if weights is None else shares.round(12)

    by_truth = np.split(places, [len(absent)])
    fpf, tpf = map(share_reaching, by_truth, weights or (None, None), strict=True)
    return cuts[::-1], fpf, tpf


def empirical_curve(
    absent: np.ndarray, present: np.ndarray, fpf: np.ndarray, weights: CaseWeights = None
) -> np.ndarray:
    """The TPF at each `fpf`, on straight lines between the `operating_points`."""
    _, false_calls, true_calls = operating_points(absent, present, weights)
    return np.interp(fpf, np.append(0, false_calls), np.append(0, true_calls))


class Fit(NamedTuple):
    """The model that an estimand fitted to one reading."""

    parameters: dict[str, float | None]
    degenerate: str | None = None
    """If the scores are degenerate, a word for the rule that gave them a value."""
    explanation: str | None = None
    """That rule, as a clause."""
    is_hooked: bool = False
    """Whether its hook takes much from the area that the operating points enclose."""


class Estimand:
    """What is computed from each reading. It declares here all that other code may know of it."""

    kind: str
    """Its name in a config."""
    title: ClassVar[str | None] = None
    """Its name in a sentence, if that is not its kind."""
    sources: ClassVar[dict[str, str]] = {}
    """The works that define it: full references, by their citations."""
    is_empirical: ClassVar[bool] = False
    """Whether it is counted from the scores, with no model of them, as a paper should say."""
    ranks_only: ClassVar[bool] = False
    """Whether the order of a reading's scores is all that matters to it."""
    measures_curve: ClassVar[bool] = False
    """Whether it is a measure of the ROC curve, so that its true value ignores the prevalence."""
    needs_graded_scores: ClassVar[bool] = False
    """Whether it reads a curve between operating points, which a yes or a no cannot give."""
    jackknife_procedure: ClassVar[str] = ""
    """A sentence for a paper, if its jackknife is not the plain one."""
    can_degenerate: ClassVar[bool] = False
    """Whether some scores get their value from a special rule. It then has `is_degenerate`."""
    is_wilcoxon: ClassVar[bool] = False
    """Whether it is the share of pairs in the right order, which samplers count as they draw."""
    has_threshold: ClassVar[bool] = False
    """Whether it depends only on which scores reach its `threshold`."""
    is_mean_of_successes: ClassVar[bool] = False
    """Whether it has `influence` and `covariances`. Otherwise its covariances are resampled."""
    is_mean_count: ClassVar[bool] = False
    """Whether each case of its one truth gives a count, and not a share."""
    needs_resampling: ClassVar[bool] = False
    """Whether, though it has `influence`, it is a ratio or compares a sample with itself."""
    needs_marks: ClassVar[bool] = False
    """Whether it has `sites`. Any other estimand of marks is of each case's highest one."""
    needs_forced_marks: ClassVar[bool] = False
    """Whether each read must have just one mark."""
    is_simulated_from_marks: ClassVar[bool] = False
    """Whether it is the estimand of a model with `marks`."""
    has_expansion: ClassVar[bool] = False
    """Whether the paper's coefficients, moments and bounds are reported for it."""
    has_crossed_sums: ClassVar[bool] = False
    """Whether its covariances in a crossed study are `CrossedCovariances`, which are cheap."""
    has_resampling_formulas: ClassVar[bool] = False
    """Whether it has `left_out`, and a `resampled` of its own that sorts each row once at most."""
    takes_weights: ClassVar[bool] = False
    """Whether it honours the weights of a batch's cases, in `weighted` and in any `influence` and
    `covariances`. Otherwise a weighted batch is refused."""
    terms: ClassVar[CaseTerms] = AUC_TERMS
    """The terms of its covariances over cases, which say what truths it depends on."""
    least_cases: ClassVar[int] = 1
    """The fewest cases of each truth that give it a value."""
    nanoseconds: ClassVar[float] = 5.0
    """Its rough cost for each score."""
    is_slow: ClassVar[bool] = False
    """Whether it may take a hundred times as long as drawing the scores."""
    curve_name: ClassVar[str] = "empirical ROC curve"
    """What its `curve` is called."""

    @property
    def label(self) -> str:
        return self.title or self.kind.replace("_", " ")

    @property
    def full_label(self) -> str:
        """Its label with any parameters, for the places where a reader meets it first."""
        parameters = [f"{key} = {value}" for key, value in self.describe().items() if key != "kind"]
        return f"{self.label} ({', '.join(parameters)})" if parameters else self.label

    @property
    def procedure(self) -> str:
        """Sentences for a paper on how it is computed, where its name and sources do not say."""
        return ""

    @property
    def definition(self) -> list[str]:
        """The sentences that define it in a paper."""
        sentences = []
        if self.sources:
            sentences.append(f"The {self.label} was defined as in {joined([*self.sources])}.")
        if self.procedure:
            sentences.append(self.procedure)
        return sentences

    @property
    def result_key(self) -> str | None:
        """A further key under which an analysis holds its estimates, beside `estimate`."""
        return None

    @property
    def case_worth(self) -> int:
        """How many trials a case counts as, in a study that is too good to show its variance."""
        return 1

    @property
    def slowness(self) -> float:
        """How many times fewer studies can be afforded than with a usual estimand."""
        return max(self.nanoseconds / Estimand.nanoseconds, 1)

    @property
    def truths(self) -> list[int]:
        """The truths whose cases it depends on."""
        return sorted(set().union(*self.terms))

    @property
    def is_computed_again(self) -> bool:
        """Whether each resample or left-out patient costs a call of `values`, which is slow."""
        return not (self.is_mean_of_successes or self.has_resampling_formulas)

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf, math.inf

    @property
    def is_higher_better(self) -> bool:
        """Whether skill raises it, as a margin and a plan assume."""
        return True

    @property
    def telling_shares(self) -> tuple[float, float]:
        """The share of each truth's cases that its value rests on."""
        return 1.0, 1.0

    @property
    def chance(self) -> float:
        """Its value for a reader who guesses. NaN if that is not known."""
        return math.nan

    @property
    def failure(self) -> str:
        """What has happened to a reading whose value is NaN."""
        return "the figure of merit has no value"

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        """[study], from one reading's scores [case, study]. NaN where it fails."""
        raise NotImplementedError

    @property
    def fpf_range(self) -> tuple[float, float]:
        """The false-positive fractions between which it measures its curve."""
        return 0.0, 1.0

    def curve(self, absent: np.ndarray, present: np.ndarray, fpf: np.ndarray) -> np.ndarray:
        """The true-positive fraction at each `fpf`, from one reading's scores [case]."""
        return empirical_curve(absent, present, fpf)

    @property
    def curve_axes(self) -> tuple[str, str]:
        return "false-positive fraction", "true-positive fraction"

    def sites(self, marks: Marks) -> Sites:
        """If it `needs_marks`: the scores that it is computed from."""
        raise NotImplementedError

    @property
    def of_scores(self) -> Estimand | None:
        """The like estimand of a study with one score a case, if there is one."""
        return self

    def fit(self, absent: np.ndarray, present: np.ndarray) -> Fit | None:
        """The model behind its value, if it has one, from one reading's scores [case]."""
        return None

    @property
    def empirical(self) -> Estimand:
        """The same measure of the empirical curve, if it has a `fit`."""
        return self

    def is_degenerate(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        """[study]: whether a special rule gives one reading's scores [case, study] their value."""
        return np.zeros(absent.shape[1], bool)

    def at_threshold(self, threshold: float) -> Estimand:
        """If it `has_threshold`, the same estimand at another."""
        raise NotImplementedError

    def normal_moments(
        self, form: NormalForm, scales: RatingScales, pairs: np.ndarray
    ) -> Moments | None:
        """Its means and coefficients in a normal model, if they have a closed form."""
        return None

    def of_binormal(self, scores: Binormal) -> np.ndarray:
        """[reader]: its value on infinitely many cases. NaN if it has no formula."""
        return np.full(scores.means.shape[1], math.nan)

    def rescaled(self, convert: Callable[[float], float]) -> Estimand | None:
        """The same estimand of scores that `convert` has shifted and scaled, if there is one.

        It saves turning simulated draws back into the model's own units.
        """
        return None

    def covariances(self, batch: Batch) -> Covariances:
        """Each reader's estimate, with unbiased covariances over cases and noise."""
        raise NotImplementedError

    def influence(self, batch: Batch) -> Influence:
        """Each case's successes, from which DeLong's method and the jackknife work."""
        raise NotImplementedError

    def direction_fault(self) -> str | None:
        """Why nothing can be called inferior or better by it, if that is so."""
        if self.is_higher_better:
            return None
        return (
            f"{self.label} falls as readers get better, and higher values are taken as better; "
            "let the function return its negative, or 1 less it"
        )

    def check_weights(self, batch: Batch) -> None:
        """Refuse a batch whose weights it would ignore."""
        if batch.is_weighted and not self.takes_weights:
            raise InputError(f"the cases have weights, which the {self.label} cannot take")

    def of_rows(self, batch: Batch) -> np.ndarray:
        """[row, study]: its value for every reading of a batch."""
        if batch.is_weighted:
            scores = batch.score_rows()
            each_once = np.ones((scores.shape[1], 1))
            return self.of_resamples(batch, scores, each_once).reshape(batch.studies, -1).T
        return np.array(
            [
                self.values(scores_read(batch, row, ABSENT), scores_read(batch, row, PRESENT))
                for row in range(len(batch.absent))
            ]
        )

    def without_each_patient(self, batch: Batch) -> np.ndarray:
        """[study, row, patient]: the row's value without the patient. NaN if too few are left."""
        shape = batch.studies, len(batch.absent), batch.n_patients
        if self.has_resampling_formulas:
            self.check_weights(batch)
            by_row = np.empty((len(batch.absent), batch.studies, batch.n_patients))
            for row, values in enumerate(by_row):
                reading = Reading.of(batch, row)
                # With the default mode, NumPy would write to a buffer first.
                self.left_out(reading).take(reading.numbers, axis=1, out=values, mode="clip")
            return by_row.swapaxes(0, 1)
        values = np.empty(shape)
        patient = np.concatenate(batch.patient_of)
        scores = batch.score_rows()  # one call serves all studies: they leave out the same cases
        pieces = math.ceil(len(patient) * batch.n_patients / _COUNTS_AT_ONCE)
        for left_out in np.array_split(np.arange(batch.n_patients), pieces):
            counts = (patient[:, None] != left_out).astype(float)
            found = self.of_resamples(batch, scores, counts)
            values[..., left_out] = found.reshape(*shape[:2], -1)
        return values

    def left_out(self, reading: Reading) -> np.ndarray:
        """[study, patient]: a reading's value without each of its patients, in N log N at most."""
        raise NotImplementedError

    def believed_bias(self, found: np.ndarray, se: np.ndarray) -> np.ndarray:
        """How much to allow for of the bias that resampling found in readings' values."""
        return found

    def of_resamples(self, batch: Batch, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """As `resampled`, for some `score_rows` of a batch, and with any weights that it has."""
        n0 = batch.absent.shape[1]
        if batch.unequal_weights is None:
            return self.resampled(scores, n0, counts)
        self.check_weights(batch)
        return self.weighted(scores, n0, counts, batch.unequal_weights)

    def resampled(self, scores: np.ndarray, n0: int, counts: np.ndarray) -> np.ndarray:
        """[row, resample]: its values on resamples of the cases. NaN if one holds too few.

        `scores` is [row, case], with the n0 absent cases first and NaN if unread.
        counts[case, resample] says how often each resample holds each case.
        """
        copies = counts.T.astype(int)
        if self.takes_weights and not np.array_equal(copies, counts.T):
            raise NotImplementedError("to take weights, define `weighted` or `resampled`")
        found = np.full((len(scores), counts.shape[1]), np.nan)
        for read, rows in _by_cases_read(scores):
            for resamples, cases, absent in _by_size(copies * read, n0):
                size = cases.shape[1]
                if min(absent, size - absent) < self.least_cases:
                    continue
                step = max(1, _SCORES_AT_ONCE // cases.size)
                for part in np.split(rows, range(step, len(rows), step)):
                    drawn = scores[part].take(cases, axis=1).reshape(-1, size).T
                    values = self.values(drawn[:absent], drawn[absent:])
                    found[part[:, None], resamples] = values.reshape(len(part), -1)
        return found

    def weighted(
        self, scores: np.ndarray, n0: int, counts: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """As `resampled`, with weights[case]. By default a weight is a count that need not be
        whole, which an estimand's own `resampled` must then allow."""
        return self.resampled(scores, n0, counts * weights[:, None])

    def describe(self) -> dict[str, Any]:
        """Its `kind` and its parameters, as a config gives them."""
        raise NotImplementedError

    def identity(self) -> Any:
        """Plain data that changes whenever the values would."""
        raise NotImplementedError


class BuiltInEstimand(Spec, Estimand):
    """An estimand that a config names by its kind, with its parameters as fields."""

    @classmethod
    def kind_with(cls, parameters: Any) -> str:
        """The kind that these parameters stand for, if they are those of a variant."""
        return cls.model_fields["kind"].default

    def __call__(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Its `values` with the cases last, so that a subclass can serve as a user's function."""
        return self.values(absent.T, present.T)
