"""The order of ratings in words, where the words themselves settle it."""

import re
from collections.abc import Sequence

from mcsim.studies.tables.cells import is_number

_DEGREES = {
    0: "none|no|absent|normal|negative|[-–—−]",
    1: "very low|minimal|trace|slight",
    2: "low|mild",
    3: "medium|moderate|intermediate",
    4: "high|severe|marked",
    5: "very high|very severe|extreme",
}
_SURENESS = {1: "possibly|maybe", 2: "probably|likely", 3: "(definitely|certainly)?"}
_SIDES = {
    -1: "absent|normal|negative|benign|no|not",
    1: "present|abnormal|positive|malignant|yes",
}
_CONFIDENCE = {0: "unsure|uncertain|equivocal|indeterminate"} | {
    side * sureness: f"({adverb}) ?({words})"
    for side, words in _SIDES.items()
    for sureness, adverb in _SURENESS.items()
}


def in_rising_order(names: Sequence[str]) -> list[str] | None:
    """Ratings from the lowest to the highest, or None if their order would be a guess.

    `names` must be in natural order, which is kept if they all begin with numbers.
    """
    if all(map(is_number, names)):
        return list(names)
    for scale in (_DEGREES, _CONFIDENCE):
        ranked = {
            rank: name
            for name in names
            for rank, pattern in scale.items()
            if re.fullmatch(pattern, name.casefold())
        }
        if len(ranked) == len(names):
            return [ranked[rank] for rank in sorted(ranked)]
    return None
