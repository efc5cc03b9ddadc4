"""Co-primary hypotheses, which are shown only if every one of them is."""

from typing import NamedTuple

from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.long_table import MERIT, Claim, add_holm


class JointClaim(NamedTuple):
    whole: Claim
    """Its p is the largest of the parts', so they need no adjustment (Berger, 1982)."""
    parts: list[tuple[str, Claim]]
    """Each with the key of its endpoint."""


def joint_claims(analysis: AnalysedStudy) -> list[JointClaim]:
    """One for each comparison that was asked for, or with goals alone for each modality."""
    request = analysis.request
    if len(request.named_endpoints) < 2:
        return []
    keys = [key for key in analysis.reported.values() if analysis.is_named(key)]
    table = analysis.table
    goals = [(key, row.goal) for key in keys for row in table.modalities(key) if row.goal]
    margins = [
        (key, claim)
        for key in keys
        for row in table.differences(key)
        for claim in analysis.claims(row)
    ]
    compared = dict.fromkeys((claim.modality, claim.other) for _, claim in margins or goals)
    found = []
    for modality, other in compared:
        parts = [
            (key, claim)
            for key, claim in [*margins, *goals]
            if claim.modality == modality and claim.other in (other, None)
        ]
        p_values = [claim.p_value for _, claim in parts if claim.p_value is not None]
        has_all = len(p_values) == len(parts) and len(keys) == len(request.named_endpoints)
        p_value = max(p_values) if has_all else None
        found.append(JointClaim(Claim(modality, other, p_value=p_value), parts))
    # The two directions of one pair are the two sides of one test.
    is_one_test = len(table.differences(MERIT)) == 1 or not margins
    add_holm([joint.whole for joint in found], 1 if is_one_test else len(found))
    return found
