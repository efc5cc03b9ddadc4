"""Which scores are called positive, for the readers and for each algorithm."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mcsim.common.fields import real
from mcsim.errors import InputError, keyword, suggestion
from mcsim.studies.study import Study
from mcsim.studies.tables.cells import cell_text
from mcsim.studies.tables.reversal import selections
from mcsim.studies.tables.values import MOST_LEVELS

_LEAST_OVERLAP = 0.5  # of the range that two sets of scores span together, if on one scale
_LEAST_SPAN = 0.05  # of the others' range, for one reader on their scale
_OWN = "algorithm_threshold"


class Threshold(NamedTuple):
    cut: float
    """The lowest positive score, as the study holds its scores."""
    written: float | str | None = None
    """As the user gave it. None for yes-or-no reads."""
    is_highest: bool = False
    """Whether the scale was reversed, so that `written` is the highest positive score."""

    def in_words(self) -> str | None:
        """Such as "3 and up". None for yes-or-no reads."""
        if self.written is None:
            return None
        score = self.written if isinstance(self.written, str) else f"{self.written:.12g}"
        return f"{score} and {'below' if self.is_highest else 'up'}"


class Thresholds(NamedTuple):
    readers: Threshold
    algorithms: dict[str, Threshold]
    """By modality, the thresholds that differ from the readers'."""

    @property
    def cut(self) -> float:
        """The lowest positive score of the study that `applied` gives."""
        return self.readers.cut

    def of(self, modality: str) -> Threshold:
        return self.algorithms.get(modality, self.readers)

    @property
    def written_for_algorithms(self) -> float | str | None:
        """The algorithms' threshold, as the user gave it."""
        for own in self.algorithms.values():
            if own.written is not None:
                return own.written
        return self.readers.written

    def applied(self, study: Study) -> Study:
        """The study, or a part of it, for rates alone: an algorithm's scores become its calls."""
        if not self.algorithms:
            return study
        scores = study.scores.copy()
        below = self.cut - max(1, abs(self.cut))
        for index, name in enumerate(study.modalities):
            if name in self.algorithms:
                reads = (study.modality == index)[:, None] & ~np.isnan(scores)
                is_positive = scores[reads] >= self.algorithms[name].cut
                scores[reads] = np.where(is_positive, self.cut, below)
        return replace(study, scores=scores)


def numeric_threshold(threshold: Any, option: str = "threshold") -> float:
    try:
        return real(threshold)
    except ValueError as error:
        raise InputError(f"{keyword(option)}: {error}") from None


def thresholds_of(
    study: Study, threshold: Any = None, algorithm_threshold: Any = None
) -> Thresholds | None:
    """The thresholds for sensitivity and specificity, or None if the study is to have no rates.

    Parameters
    ----------
    study : Study
        A whole study, since a subgroup shows less of each scale.
    threshold : float or str, optional
        The readers'. It serves an algorithm too, if that is plainly on their scale.
    algorithm_threshold : float or str, optional
        That of each algorithm whose reads are not yes or no.
    """
    reader = study.scales[0][0]  # a modality on the readers' scale
    algorithms = [scale[0] for scale in study.scales[1:]]
    scoring = [index for index in algorithms if not study.is_yes_or_no(index)]
    if algorithm_threshold is not None:
        _refuse_idle(study, algorithms, scoring)
    if threshold is not None:
        if study.is_calls:
            whose = "the readers'" if scoring else "its"
            hint = f"; the algorithm's is {keyword(_OWN)}" if scoring else ""
            raise InputError(
                f"{study.name}: {whose} reads are yes or no, and need no "
                f"{keyword('threshold')}{hint}"
            )
        readers = _given(study, reader, threshold, "threshold")
    elif study.is_yes_or_no(reader):
        if scoring and algorithm_threshold is None and not study.is_worded_call:
            return None  # all are numbers, whose AUCs can be compared
        readers = _of_calls(study, reader)
    elif algorithm_threshold is None:
        return None
    else:
        raise InputError(
            f"{study.name}: {keyword(_OWN)} needs the readers' {keyword('threshold')} beside it"
        )
    own = {}
    for index in algorithms:
        name = study.modalities[index]
        if index not in scoring:
            own[name] = _of_calls(study, index)
        elif algorithm_threshold is not None:
            own[name] = _given(study, index, algorithm_threshold, _OWN)
        elif not _is_on_scale(study, index, reader):
            raise InputError(
                f"{study.name}: {name} scores {_span(study, index)} and the readers "
                f"{_span(study, reader)}, so their threshold cannot serve it; give its own as "
                f"{keyword(_OWN)}"
            )
    return Thresholds(readers, {name: one for name, one in own.items() if one != readers})


def _refuse_idle(study: Study, algorithms: list[int], scoring: list[int]) -> None:
    """Refuse an algorithm's threshold that would serve none of the `scoring` ones, or not all."""
    place = f"{study.name}: {keyword(_OWN)}"
    if not algorithms:
        raise InputError(
            f"{place}: there is no algorithm; name its reader as {keyword('algorithm')}"
        )
    if not scoring:
        raise InputError(f"{place}: the algorithm's reads are yes or no, and need none")
    for first in scoring:
        for second in scoring:
            if not _spans_alike(study, first, second):
                raise InputError(
                    f"{place}: {study.modalities[first]} scores {_span(study, first)} and "
                    f"{study.modalities[second]} {_span(study, second)}, so no one threshold "
                    "serves both; write the reads of one as 0 and 1"
                )


def _of_calls(study: Study, modality: int) -> Threshold:
    """The score that means yes: the second of two levels, or else 1."""
    return Threshold(2 if study.has_levels(modality) else 1)


def _given(study: Study, modality: int, threshold: Any, option: str) -> Threshold:
    if study.modalities[modality] in study.partly_turned:
        raise InputError(
            f"{study.name}: {keyword(option)}: only some scores on its scale are reversed, and the "
            f"ends of the scale are not known. List its ratings as {keyword('levels')}, or turn "
            "those scores round in the table"
        )
    written: float | str
    if study.has_levels(modality):
        names = [level.casefold() for level in study.levels]
        wanted = cell_text(threshold)
        if wanted.casefold() not in names:
            hint = suggestion(wanted, study.levels)
            raise InputError(f"{keyword(option)}: '{wanted}' is none of the levels; {hint}")
        place = names.index(wanted.casefold())
        written = study.levels[place]
        cut = place + 1.0
    else:
        cut = _number(study, modality, threshold, option)
        written = cut
    is_highest = study.modalities[modality] in study.negated
    cut = _as_stored(-cut if is_highest else cut, study.scores_on_scale(modality))
    found = Threshold(cut, written, is_highest)
    is_positive = study.scores_on_scale(modality) >= found.cut
    # With cases of one truth, perfect readers do call them all alike.
    counts_every_mark = study.marks is not None and is_positive.any()
    if len(study.truths) == 2 and is_positive.all() == is_positive.any() and not counts_every_mark:
        whose = study.modalities[modality] if modality in study.algorithms else "the readers"
        raise InputError(
            f"{study.name}: {keyword(option)}: the scores of {whose} run {_span(study, modality)}, "
            f"so {found.in_words()} would call {'every' if is_positive.all() else 'no'} case "
            "positive"
        )
    _refuse_other_scales(study, modality, found, option)
    return found


def _refuse_other_scales(study: Study, modality: int, threshold: Threshold, option: str) -> None:
    """Refuse a modality or a reader whose scores are all called alike, and unlike the others'."""
    on_scale = np.isin(study.modality, next(own for own in study.scales if modality in own))
    for selection in selections(study):
        if not (selection.rows & on_scale).any() or not (~selection.rows & on_scale).any():
            continue
        own = study.scores_of(selection.rows & on_scale)
        others = study.scores_of(~selection.rows & on_scale)
        if not (own.size and others.size) or own.min() < threshold.cut <= own.max():
            continue
        if _is_another_scale(np.unique(own), np.unique(others)):
            raise InputError(
                f"{study.name}: {keyword(option)}: {selection.scores} all lie on one side of it, "
                "and seem to be on another scale than the rest. Write them on that scale, or if "
                f"they are an algorithm's, give {keyword('algorithm')} and {keyword(_OWN)}"
            )


def _is_another_scale(own: np.ndarray, others: np.ndarray) -> bool:
    """Whether some distinct scores, in rising order, are plainly not on the others' scale."""
    if len(others) <= MOST_LEVELS:
        return bool(len(own) > 2 and np.isin(own, others).mean() < 0.5)
    is_outside = np.mean((own < others[0]) | (own > others[-1])) > 0.5
    is_narrow = np.ptp(own) < _LEAST_SPAN * np.ptp(others)
    return len(own) > 2 and bool(is_outside or is_narrow)


def _number(study: Study, modality: int, threshold: Any, option: str) -> float:
    if not study.is_percent or np.abs(study.scores_on_scale(modality)).max() <= 1:
        return numeric_threshold(threshold, option)
    has_sign = isinstance(threshold, str) and threshold.strip().endswith("%")
    number = numeric_threshold(threshold.strip()[:-1] if has_sign else threshold, option)
    if 0 < number < 1 and not has_sign:
        raise InputError(
            f"{study.name}: {keyword(option)}: the scores are percentages, so give "
            f"{100 * number:g}% or {number:g}%, whichever is meant"
        )
    return number


def _as_stored(cut: float, scores: np.ndarray) -> float:
    """The cut, lowered to any score that equals it but for rounding to single precision."""
    with np.errstate(over="ignore"):
        is_same = (scores.astype(np.float32) == np.float32(cut)) & (scores != np.floor(scores))
    return float(scores[is_same].min(initial=cut))


def _span(study: Study, modality: int) -> str:
    """Words for the range of a modality's scale, such as "from 1 to 5"."""
    if study.has_levels(modality):
        return f"from {study.levels[0]} to {study.levels[-1]}"
    if study.is_calls and study.is_yes_or_no(modality):
        return "yes or no"
    scores = study.scores_on_scale(modality)
    if study.modalities[modality] in study.negated:
        scores = -scores
    return f"from {scores.min():g} to {scores.max():g}"


def _spans_alike(study: Study, first: int, second: int) -> bool:
    """Whether two scales are written alike, run the same way and cover much the same range."""
    if study.has_levels(first) != study.has_levels(second):
        return False
    if (study.modalities[first] in study.negated) != (study.modalities[second] in study.negated):
        return False
    if study.has_levels(first):
        return True
    both = [study.scores_on_scale(index) for index in (first, second)]
    lows = [scores.min() for scores in both]
    highs = [scores.max() for scores in both]
    overlap = min(highs) - max(lows)
    whole = max(highs) - min(lows)
    return bool(overlap >= _LEAST_OVERLAP * whole)


def _is_on_scale(study: Study, algorithm: int, reader: int) -> bool:
    """Whether a reader might have written the algorithm's scores. In doubt it is not."""
    if not _spans_alike(study, algorithm, reader):
        return False
    if study.has_levels(algorithm):
        return True
    own = study.scores_on_scale(algorithm)
    used = np.unique(study.scores_on_scale(reader))
    if len(used) <= MOST_LEVELS:
        return bool(np.isin(own, used).all())
    readers_use_fractions = (used % 1).any()
    return bool(readers_use_fractions or not (own % 1).any())
