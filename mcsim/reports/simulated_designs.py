"""Who read what in a run's studies, and their patients, for a table's note and for its Methods."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import xarray as xr

from mcsim.common.fields import as_list
from mcsim.common.wording import joined, listed
from mcsim.model.normal_components import ClusteredCases
from mcsim.reports.swept_words import either, percentages
from mcsim.runs.results.selection import each, exists, grid_axes
from mcsim.runs.results.stored_settings import (
    designs_by_cell,
    designs_of,
    is_axis_of,
    stored_sections,
)
from mcsim.stats.design import Design
from mcsim.stats.hypothesis_test import Tense
from mcsim.stats.missing_reads import FEWEST_KEPT

_MOST_DESIGNS = 12  # that are described one by one
_NEAR_ENOUGH = 0.01  # a share of missing reads to its nominal one
_PAIRINGS = {"paired_readers", "paired_absent", "paired_present"}
_CLUSTERED = ClusteredCases.model_fields


def design_sentences(shown: xr.Dataset, tense: Tense) -> Iterator[str]:
    fewer_missing = missing_sentence(shown, tense)
    is_nominal = fewer_missing is not None
    designs = designs_of(shown)
    by_cell = designs_by_cell(shown)
    if by_cell and 1 < len(designs) <= _MOST_DESIGNS:
        phrases = [_phrase([own], is_nominal) + _cells_with(own, by_cell) for own in designs]
    else:
        phrases = [_phrase(alike, is_nominal) for alike in _alike(designs)]
    if len(phrases) == 1:
        yield f"The design {tense.was} {phrases[0]}."
    else:
        yield f"The designs {tense.were}: {'; '.join(phrases)}."
    if fewer_missing:
        yield fewer_missing
    yield from _patients(shown, designs, tense)


def _cells_with(design: Design, by_cell: dict[str, Design]) -> str:
    """Their labels in parentheses, but for those that are only the design's description."""
    described = re.compile(rf"{re.escape(design.description)}( \(\d+\))?")
    cells = [label for label, own in by_cell.items() if own == design]
    labels = [f"“{label}”" for label in cells if not described.fullmatch(label)]
    return f" ({listed(labels)})" if labels else ""


def _alike(designs: Sequence[Design]) -> list[list[Design]]:
    """In sets that differ only by their number of groups and their share of missing reads."""
    sets = defaultdict(list)
    for design in designs:
        kind = design.model_copy(update={"groups": min(design.groups, 2), "missing": 0})
        sets[kind].append(design)
    return list(sets.values())


def _phrase(alike: Sequence[Design], is_nominal: bool) -> str:
    """Such as "a split plot of 2 or 3 groups, with 30% of reads missing at random"."""
    design = alike[0]
    features = []
    if design.like:
        kind = f"that of the study in {design.like.file}"
        if design.patients:
            features.append("its patients")
    elif design.groups > 1:
        groups = either(own.groups for own in alike)
        kind = f"a {'crossover' if design.crossover else 'split plot'} of {groups} groups"
    elif not all(design.paired):
        kind = "unpaired"
    else:
        kind = "crossed"
    if not all(design.paired):
        features.append(Design(**design.model_dump(include=_PAIRINGS)).description)
    if min(design.workloads) < 1:
        shares = joined([f"{100 * share:g}%" for share in design.workloads])
        features.append(f"workloads of {shares} of the cases")
    if any(own.missing for own in alike):
        shares = percentages(own.missing for own in alike)
        features.append(f"{'nominally ' if is_nominal else ''}{shares} of reads missing at random")
    if design.algorithm is not None:
        features.append(f"an algorithm that reads every case of {design.algorithm}")
    if features:
        return f"{kind}, with {joined(features)}"
    return "fully crossed" if kind == "crossed" else kind


def missing_sentence(shown: xr.Dataset, tense: Tense) -> str | None:
    """How many reads are really missing, wherever that is not the nominal share."""
    if "missing_share" not in shown:
        return None
    axes = [axis for axis in grid_axes(shown) if is_axis_of("design", axis)]
    if designs_by_cell(shown) and "cell" in shown.dims:
        axes.append("cell")
    by_nominal: dict[float, list[float]] = defaultdict(list)
    for part in each(shown["missing_share"].where(exists(shown)).to_dataset(name="share"), axes):
        design, *others = designs_of(part.assign_attrs(shown.attrs))
        shares = np.ravel(part["share"])
        if design.missing and not others:
            by_nominal[design.missing] += shares[np.isfinite(shares)].tolist()
    clauses = []
    for nominal, real in sorted(by_nominal.items()):
        if any(abs(share - nominal) > _NEAR_ENOUGH for share in real):
            ends = dict.fromkeys(f"{end:.0%}" for end in (min(real), max(real)))
            clauses.append(f"{' to '.join(ends)} for a nominal {percentages([nominal])}")
    if not clauses:
        return None
    return (
        f"No reading {tense.was} cut below {FEWEST_KEPT} cases of a truth, and the share of reads "
        f"that {tense.were} really missing {tense.was} {joined(clauses)}."
    )


def _clustered_cases(model: dict[str, Any]) -> list[dict[str, Any]]:
    """A stored model's components that group cases into patients."""
    layers = model, *(model.get("modalities") or {}).values()
    cases = [layer.get("cases") for layer in layers if layer]
    kind = _CLUSTERED["kind"].default
    return [own for own in cases if isinstance(own, dict) and own.get("kind") == kind]


def _cases_of_a_patient(per_patient: Sequence[Any]) -> str:
    """Such as "1, 1 and 3 cases of a truth in turn"."""
    first, *others = {tuple(as_list(own)) for own in per_patient}
    sizes = set(first).union(*others)
    if len(sizes) > 1 and not others:
        return f"{listed([str(size) for size in first])} cases of a truth in turn"
    return f"{either(sizes)} {'case' if sizes == {1} else 'cases'} of a truth"


def _patients(shown: xr.Dataset, designs: Sequence[Design], tense: Tense) -> Iterator[str]:
    by_model = [_clustered_cases(model) for model in stored_sections(shown, "model")]
    components = [component for own in by_model for component in own]
    if not components:
        return
    if not all(by_model):
        yield f"Cases {tense.were} clustered in only some of the models."

    def values(key: str) -> list[Any]:
        return [own.get(key, _CLUSTERED[key].default) for own in components]

    if not all(design.patients for design in designs):  # a real study's take their place
        has_real = any(design.patients for design in designs)
        patients = "In the other designs, patients" if has_real else "Patients"
        both = values("both_truths")
        with_both = f", and {percentages(both)} of them with both truths" if any(both) else ""
        sizes = _cases_of_a_patient(values("per_patient"))
        yield f"{patients} {tense.were} simulated with {sizes}{with_both}."
    between = [own for own in values("correlation_between_truths") if own is not None]
    between_truths = f", and {either(between)} between truths" if between else ""
    yield (
        f"The correlation of the case effects within a patient {tense.was} "
        f"{either(values('correlation'))}{between_truths}."
    )
