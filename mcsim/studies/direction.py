"""Scores that are plainly lower for signal present, as when 1 is yes and 2 is no."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from mcsim.common.wording import joined
from mcsim.errors import InputError, keyword
from mcsim.studies.study import Study
from mcsim.studies.tables.reversal import NOTHING, covering, selections
from mcsim.studies.thresholds import Thresholds

_FALSE_ALARMS = 0.01  # at most, in studies whose readers all guess
_HIGHEST_AUC = 0.4
_LEAST_SHARE = 0.8  # of a selection's readings that must lie below chance
_RIGHT_WAY_UP = 2  # standard errors above chance


class Reversal(NamedTuple):
    scores: list[str]
    """The scores that look reversed, as a sentence names them."""
    auc: float
    """The mean AUC of their readings."""
    settings: dict[str, Any]
    """The keywords that would read the study the right way up."""

    def in_words(self) -> str:
        """The text holds keywords, which each interface words."""
        whose = joined(self.scores)
        options = " and ".join(keyword(name, value) for name, value in self.settings.items())
        return (
            f"{whose[0].upper()}{whose[1:]} look reversed: they are lower for signal-present "
            f"cases, with a mean AUC of {self.auc:.3f}. To read them the other way round, give "
            f"{options}."
        )


def apparent_reversal(
    study: Study, thresholds: Thresholds | None = None, looks: int = 1
) -> Reversal | None:
    """The scores that look reversed, if any do and the user has not vouched for them.

    The chance of a false alarm is shared among so many `looks`, such as a study's subgroups.
    """
    stated = study.reversed_rows
    if len(study.truths) < 2 or (stated is not None and not stated.any()):
        return None
    aucs, evidence = _below_chance(study)
    if aucs.min() > _HIGHEST_AUC:
        return None
    candidates = [selection.rows for selection in selections(study) if selection.rows.any()]
    tests = len({rows.tobytes() for rows in candidates})
    highest_z = scipy.special.ndtri(_FALSE_ALARMS / (tests * looks))
    is_right_way_up = _z(evidence) > _RIGHT_WAY_UP
    found = np.zeros(len(aucs), bool)
    for rows in candidates:
        is_low = aucs[rows].mean() <= _HIGHEST_AUC and np.mean(aucs[rows] < 0.5) >= _LEAST_SHARE
        if not is_low or is_right_way_up[rows].any():
            continue
        if _z(evidence[rows].sum(axis=0)) < highest_z:
            found |= rows
    if not found.any():
        return None
    wanted = found if stated is None else found ^ stated
    labels = [selection.label for selection in covering(study, wanted)] or [NOTHING]
    settings = {"reverse": labels[0] if len(labels) == 1 else labels}
    return Reversal(
        [selection.scores for selection in covering(study, found)],
        float(aucs[found].mean()),
        settings | _same_divide(study, thresholds, found),
    )


def refuse_reversed(study: Study) -> None:
    """Raise an `InputError` that says how to read a pilot whose scores look reversed.

    Parameters
    ----------
    study : Study
        The pilot.
    """
    if (found := apparent_reversal(study)) is not None:
        raise InputError(f"{study.name}: {found.in_words()}")


def _below_chance(study: Study) -> tuple[np.ndarray, np.ndarray]:
    """Each row's AUC, and what each patient adds to that AUC less ½: [row, patient]."""
    scores = study.scores
    if study.marks is not None and not study.marks.is_forced:
        scores = study.marks.mean_scores()  # what was left unmarked is lowest either way
    ranks = pd.DataFrame(scores.T).rank().to_numpy().T
    is_read = ~np.isnan(ranks)
    cases = is_read.sum(axis=1, keepdims=True)
    present = (is_read & (study.truth == 1)).sum(axis=1, keepdims=True)
    # The AUC less ½ is the sum of centred ranks times centred truths, over the number of pairs.
    centred_ranks = np.nan_to_num(ranks - (cases + 1) / 2)
    centred_truths = study.truth - present / cases.clip(1)
    by_case = centred_ranks * centred_truths / (present * (cases - present)).clip(1)
    by_patient = pd.DataFrame(by_case.T).groupby(study.patient).sum().to_numpy().T
    return 0.5 + by_case.sum(axis=1), by_patient


def _z(evidence: np.ndarray) -> np.ndarray:
    """The sum over patients, in the standard errors that it has if scores tell nothing."""
    se = np.sqrt((evidence**2).sum(axis=-1))
    return evidence.sum(axis=-1) / np.where(se > 0, se, 1)


def _same_divide(study: Study, thresholds: Thresholds | None, rows: np.ndarray) -> dict[str, Any]:
    """Where a whole scale is turned, the threshold that divides its scores as the user's does."""
    if thresholds is None:
        return {}
    found: dict[str, Any] = {}
    for scale in study.scales:
        own = thresholds.of(study.modalities[scale[0]])
        is_turned = rows[np.isin(study.modality, scale)].all()
        if not is_turned or own.written is None or study.is_yes_or_no(scale[0]):
            continue
        scores = study.scores_on_scale(scale[0])
        if (scores >= own.cut).all():
            continue
        score = float(scores[scores < own.cut].max())
        written = -score if own.is_highest else score
        option = "algorithm_threshold" if scale[0] in study.algorithms else "threshold"
        if study.has_levels(scale[0]):
            found[option] = study.levels[int(written) - 1]
        else:
            found[option] = int(written) if written.is_integer() else written
    return found
