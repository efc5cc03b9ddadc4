"""Scores that the user says are lower for signal present."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mcsim.common.wording import joined
from mcsim.errors import InputError, keyword, suggestion
from mcsim.studies.study import Study

NOTHING = "none"


class Selection(NamedTuple):
    """Some of a study's readings."""

    label: str
    """The name that the option `reverse` has for these readings."""
    scores: str
    """The words that a sentence has for their scores."""
    rows: np.ndarray
    """[row]: whether it is one of them."""


def selections(study: Study) -> list[Selection]:
    """Every selection that the option `reverse` can name, the wider kinds first."""
    modalities = {name: study.modality == i for i, name in enumerate(study.modalities)}
    readers = {name: study.reader == i for i, name in enumerate(study.readers)}
    found = [Selection("all", "the scores", np.ones(len(study.reader), bool))]
    for name, rows in modalities.items():
        found.append(Selection(f"modality={name}", f"the scores of {name}", rows))
    for name, rows in readers.items():
        found.append(Selection(f"reader={name}", f"the scores of reader {name}", rows))
    units = np.unique([study.modality, study.reader], axis=1).T
    for modality_index, reader_index in units:
        modality = study.modalities[modality_index]
        reader = study.readers[reader_index]
        label = f"modality={modality},reader={reader}"
        scores = f"the scores of reader {reader} with {modality}"
        found.append(Selection(label, scores, modalities[modality] & readers[reader]))
    return found


def covering(study: Study, rows: np.ndarray) -> list[Selection]:
    """A few selections that together hold just these rows."""
    left = rows.copy()
    found = []
    for selection in selections(study):
        if rows[selection.rows].all() and left[selection.rows].any():
            found.append(selection)
            left &= ~selection.rows
    return found


def with_reversed(study: Study, labels: Sequence[str]) -> Study:
    """The study, with the scores of these selections turned round.

    A scale that is reversed whole is negated, so that its threshold can be given as it was
    written. Where others use the scale the right way up, the scores are mirrored onto theirs.
    Only levels and calls have known ends, so other mirrored scores keep just their ranks.
    """
    rows = _rows_named(study, labels)
    scores = study.scores.copy()
    negated: set[str] = set()
    guessed: set[str] = set()
    mirrors: dict[str, float] = {}
    notes = list(study.notes)
    for modalities in study.scales:
        on_scale = np.isin(study.modality, modalities)
        turned = rows & on_scale
        if not turned.any():
            continue
        whose = joined([selection.scores for selection in covering(study, turned)])
        if rows[on_scale].all() and not study.is_yes_or_no(modalities[0]):
            scores[turned] = -scores[turned]
            negated.update(study.modalities[index] for index in modalities)
            notes.append(f"For {whose}, lower was taken to mean signal present.")
            continue
        if study.has_levels(modalities[0]):
            low = 1
            high = len(study.levels)
        elif study.is_yes_or_no(modalities[0]):
            low = 0
            high = 1
        else:
            low = np.nanmin(scores[on_scale])
            high = np.nanmax(scores[on_scale])
            guessed.update(study.modalities[index] for index in modalities)
        scores[turned] = low + high - scores[turned]
        mirrors |= {study.modalities[index]: float(low + high) for index in modalities}
        notes.append(f"Before anything else, {whose} were turned round on their scale.")
    return replace(
        study,
        scores=scores,
        notes=notes,
        reversed_rows=rows,
        negated=frozenset(negated),
        mirrors=mirrors,
        partly_turned=frozenset(guessed),
    )


def _rows_named(study: Study, labels: Sequence[str]) -> np.ndarray:
    rows = np.zeros(len(study.reader), bool)
    if NOTHING in labels:
        if len(labels) > 1:
            raise InputError(f"{keyword('reverse', NOTHING)} cannot stand beside another")
        return rows
    known = {selection.label: selection.rows for selection in selections(study)}
    for label in labels:
        if label not in known:
            raise InputError(
                f"{study.name}: {keyword('reverse')}: '{label}' names none of its scores; "
                f"{suggestion(label, known)}"
            )
        rows |= known[label]
    return rows
