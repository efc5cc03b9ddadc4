"""The terms of the expansion, by name.

Coefficients and weights are arrays with one entry for each term along their last axis. A `Terms`
says which terms those are, so that no code counts places.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np


class Part(IntEnum):
    """A part of the variance. Each term belongs to one."""

    CASE = 0
    READER = 1
    INTERACTION = 2
    NOISE = 3


PART_NAMES = ("case", "reader", "reader×case", "noise")

STRANGER, SIBLING, SAME_CASE = range(3)
"""How two cases are related. Siblings are two cases of one patient."""

type Pattern = tuple[int, int]
"""How the absent cases of two comparisons are related, and how their present cases are."""

_UNRELATED: Pattern = (STRANGER, STRANGER)
_PAPER_PATTERNS: tuple[Pattern, ...] = (
    (SAME_CASE, STRANGER),
    (STRANGER, SAME_CASE),
    (SAME_CASE, SAME_CASE),
)
_SIBLING_PATTERNS: tuple[Pattern, ...] = (
    (SIBLING, STRANGER),
    (STRANGER, SIBLING),
    (SIBLING, SAME_CASE),
    (SAME_CASE, SIBLING),
    (SIBLING, SIBLING),
)
PATTERNS = np.array([_UNRELATED, *_PAPER_PATTERNS, *_SIBLING_PATTERNS])
"""[pattern, truth]. The paper has the first four."""


class Term(NamedTuple):
    name: str
    part: Part
    pattern: Pattern = _UNRELATED

    @property
    def truths(self) -> tuple[int, ...]:
        """The truths whose numbers of cases divide its weight."""
        return tuple(truth for truth, relation in enumerate(self.pattern) if relation != STRANGER)


@dataclass(frozen=True)
class Terms:
    """Some terms, in the order in which an array holds them."""

    members: tuple[Term, ...]

    def __len__(self) -> int:
        return len(self.members)

    def __add__(self, other: Terms) -> Terms:
        return Terms(self.members + other.members)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(term.name for term in self.members)

    @cached_property
    def parts(self) -> np.ndarray:
        """[term]: the part that it belongs to."""
        return np.array([term.part for term in self.members])

    @property
    def case(self) -> np.ndarray:
        """[term]: whether it belongs to the part for cases. The next three are like it."""
        return self.parts == Part.CASE

    @property
    def reader(self) -> np.ndarray:
        return self.parts == Part.READER

    @property
    def interaction(self) -> np.ndarray:
        return self.parts == Part.INTERACTION

    @property
    def noise(self) -> np.ndarray:
        return self.parts == Part.NOISE

    @cached_property
    def divided_by(self) -> np.ndarray:
        """[truth, term]: whether the number of cases of that truth divides its weight."""
        return np.transpose([term.pattern for term in self.members]) != STRANGER

    def places(self, wanted: Terms) -> list[int]:
        """Where each of the wanted terms lies among these."""
        return [self.members.index(term) for term in wanted.members]

    def pick(self, wanted: Terms, values: np.ndarray) -> np.ndarray:
        """The entries for the wanted terms, from values[..., term] for these."""
        return values[..., self.places(wanted)]

    @cached_property
    def exchanged(self) -> list[int]:
        """[term]: the place of the term that it becomes if the truths change places."""
        kinds = [(term.part, term.pattern) for term in self.members]
        return [kinds.index((part, (present, absent))) for part, (absent, present) in kinds]

    @cached_property
    def onto_ten(self) -> np.ndarray:
        """[term, 10]: a matrix that adds each term to the one of the ten that it shrinks like."""
        kinds = [(term.part, term.truths) for term in TEN.members]
        places = [kinds.index((term.part, term.truths)) for term in self.members]
        return np.eye(len(TEN))[places]


def _family(names: str, part: Part) -> Terms:
    named = zip(names.split(), _PAPER_PATTERNS, strict=True)
    return Terms(tuple(Term(name, part, pattern) for name, pattern in named))


def _for_siblings(part: Part) -> Terms:
    numbered = enumerate(_SIBLING_PATTERNS, start=1)
    return Terms(tuple(Term(f"{PART_NAMES[part]} {i}", part, pattern) for i, pattern in numbered))


CASE_TERMS = _family("α1 α2 α3", Part.CASE)
READER_TERM = Terms((Term("α4", Part.READER),))
ONE_READING = _family("α5 α6 α7", Part.INTERACTION)
"""At one reading, nothing tells the interaction from the noise, so each is a β plus a δ."""
BETA = _family("β1 β2 β3", Part.INTERACTION)
DELTA = _family("δ1 δ2 δ3", Part.NOISE)

SEVEN = CASE_TERMS + READER_TERM + ONE_READING
"""Eq. 28."""
TEN = CASE_TERMS + READER_TERM + BETA + DELTA
"""Eqs. 121–124, for repeated readings."""
THIRTEEN = SEVEN + BETA + DELTA
"""Every coefficient that a result reports."""
WITH_SIBLINGS = (
    TEN + _for_siblings(Part.CASE) + _for_siblings(Part.INTERACTION) + _for_siblings(Part.NOISE)
)
"""For patients with several cases. docs/theory.md gives the formula."""
THREE = Terms(
    (
        Term("case", Part.CASE),
        Term("reader and reader×case", Part.READER),
        Term("noise", Part.NOISE),
    )
)
"""Eq. 116, which holds for any estimand."""

REPORTED = {"alpha": SEVEN, "beta": BETA, "delta": DELTA}
"""The names under which results hold the thirteen."""


def terms_for(per_patient: int) -> Terms:
    """The terms of a mean of successes, with so many cases a patient."""
    return TEN if per_patient == 1 else WITH_SIBLINGS


def averaged(ten: np.ndarray, readings: float) -> np.ndarray:
    """α1..α7 for the mean of several readings, from coefficients[..., 10]."""
    unchanged = TEN.pick(CASE_TERMS + READER_TERM, ten)
    of_readings = TEN.pick(BETA, ten) + TEN.pick(DELTA, ten) / readings
    return np.concatenate([unchanged, of_readings], axis=-1)


def thirteen_of(ten: np.ndarray) -> np.ndarray:
    """All reported coefficients, from coefficients[..., 10]."""
    return np.concatenate([averaged(ten, readings=1), TEN.pick(BETA + DELTA, ten)], axis=-1)


THIRTEEN_FROM_TEN = thirteen_of(np.eye(len(TEN))).T
