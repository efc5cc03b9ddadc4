"""The design of a real study, as it was found."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mcsim.common.wording import counted, listed, named
from mcsim.studies.study import Study
from mcsim.studies.tables.account import Account

_MOST_BLOCKS = 8
_FEW_MISSING = 0.1


def _blocks(study: Study, read: np.ndarray) -> list[dict[str, Any]]:
    """Readers who read the same cases in the same modalities. `read` is [unit, case]."""
    layout = study.batch.layout
    by_cases: dict[tuple[bytes, int], list[int]] = {}
    for unit, row in enumerate(layout.first_row):
        by_cases.setdefault((read[unit].tobytes(), layout.reader[row]), []).append(unit)
    blocks: dict[Any, dict[str, Any]] = {}
    for (cases, reader), units in by_cases.items():
        modalities = [study.modalities[m] for m in layout.modality[layout.first_row[units]]]
        block = {"readers": [], "modalities": modalities, "n_cases": int(read[units[0]].sum())}
        blocks.setdefault((cases, *modalities), block)["readers"].append(study.readers[reader])
    return list(blocks.values())


def _cases_of_each(owner: np.ndarray, read: np.ndarray) -> np.ndarray:
    """[owner, case]: what each reader or modality read, from owner[unit] and read[unit, case]."""
    return np.array([read[owner == one].any(axis=0) for one in np.unique(owner)])


def _kind(study: Study, read: np.ndarray, missing_share: float) -> dict[str, Any]:
    """The kind of design in words, its number of groups, and whether its gaps follow no rule."""
    layout = study.batch.layout
    modality = layout.modality[layout.first_row]
    human = ~np.isin(modality, list(study.algorithms))
    read = read[human]
    reader = layout.unit_reader[human]
    by_reader = _cases_of_each(reader, read)
    by_modality = _cases_of_each(modality[human], read)
    case_sets = np.array(list({cases.tobytes(): cases for cases in by_reader}.values()))
    kinds = []
    groups = 1
    if len(by_modality) > 1 and len(np.unique(reader)) == len(reader):
        kinds.append("other readers in each modality")
    if len(by_modality) > 1 and by_modality.sum(axis=0).max() == 1:
        kinds.append("other cases in each modality")
    elif len(case_sets) > 1 and case_sets.sum(axis=0).max() == 1:
        groups = len(case_sets)
        kinds.append(f"a split plot of {groups} groups")
    elif len(by_reader) < len(reader) and read.sum() == by_reader.sum():
        kinds.append("a crossover, in which a reader sees each case in one modality")
    is_crossed = not kinds and bool(read.all()) and len(reader) == len(by_reader) * len(by_modality)
    has_gaps = not (kinds or is_crossed)
    if is_crossed:
        kinds.append("fully crossed")
    elif has_gaps:
        kinds.append("crossed, with gaps" if missing_share < _FEW_MISSING else "incomplete")
    kind = ", with ".join(kinds)
    return {"kind": kind, "is_crossed": is_crossed, "has_gaps": has_gaps, "n_groups": groups}


def _account(study: Study, cases: int, reads: int) -> dict[str, Any]:
    account = study.account or Account(cases, reads)
    return {
        "found": {"cases": account.cases_found, "reads": account.reads_found},
        "left_out": [part._asdict() for part in account.left_out],
        "used": {"cases": cases, "reads": reads},
    }


def _before_split(study: Study) -> dict[str, int]:
    count = len({study.split_from.get(name, name) for name in study.modalities})
    return {"n_before_split": count} if count < len(study.modalities) else {}


def _marks(study: Study) -> dict[str, int]:
    if study.marks is None:
        return {}
    if study.marks.is_forced:  # whose marks are just its reads
        return {"n_lesions": study.marks.n_lesions}
    return {
        "n_lesions": study.marks.n_lesions,
        "n_marks": len(study.marks.score),
        "n_false_marks": int(np.sum(study.marks.lesion < 0)),
    }


def design_as_found(study: Study) -> dict[str, Any]:
    batch = study.batch
    layout = batch.layout
    rows = np.hstack(layout.read)
    read = np.logical_or.reduceat(rows, layout.first_row)
    readers = len(np.unique(layout.reader))
    algorithms = len(study.algorithms)
    humans = len(np.unique(layout.reader[~np.isin(layout.modality, list(study.algorithms))]))
    units_if_crossed = (len(study.modalities) - algorithms) * humans + algorithms
    crossed = units_if_crossed * read.shape[1]
    missing = crossed - int(read.sum())
    return {
        **_kind(study, read, missing / crossed),
        "n_modalities": len(study.modalities),
        **_before_split(study),
        "n_readers": readers,
        "n_algorithms": algorithms,
        "n_cases": read.shape[1],
        "n0": batch.absent.shape[1],
        "n1": batch.present.shape[1],
        **_marks(study),
        **({} if study.outcome is None else {"outcome": study.outcome}),
        "n_patients": batch.n_patients,
        "n_reads": int(rows.sum()),
        "readings": int(layout.readings.max()),
        "missing": missing,
        "blocks": _blocks(study, read),
        "account": _account(study, read.shape[1], int(rows.sum())),
        "left_out": [*study.notes, *study.passed_over],
        "handling": list(study.notes),
    }


def _counts(design: Mapping[str, Any]) -> str:
    truths = f"{design['n0']:,} without the target condition and {design['n1']:,} with it"
    if not design["n0"]:
        truths = "all with the target condition"
    elif not design["n1"]:
        truths = "none with the target condition"
    reads = counted(design["n_reads"], "read")
    if "n_marks" in design:
        lesions = counted(design["n_lesions"], "lesion")
        truths = f"{design['n0']:,} without lesions, and {design['n1']:,} with {lesions}"
        reads += (
            f" and {counted(design['n_marks'], 'mark')}, {design['n_false_marks']:,} of them false"
        )
    cases = counted(design["n_cases"], "case")
    if "outcome" not in design:
        cases += f" ({truths})"
    if design["n_patients"] < design["n_cases"]:
        cases += f" of {counted(design['n_patients'], 'patient')}"
    modalities = counted(design.get("n_before_split", design["n_modalities"]), "modality")
    if design["readings"] > 1:
        modalities += f", up to {design['readings']} times"
    readers = counted(design["n_readers"], "reader")
    return f"{readers} read {cases} in {modalities}: {reads}."


def account_sentences(design: Mapping[str, Any]) -> list[str]:
    """What was used, and what was left out."""
    return [_counts(design), *design["left_out"]]


def design_sentences(design: Mapping[str, Any]) -> list[str]:
    """The design in brief, then what was left out, then who read what."""
    return [_in_brief(design), *design["left_out"], *_who_read_what(design)]


def _in_brief(design: Mapping[str, Any]) -> str:
    verb = "has" if design["kind"].startswith("other") else "is"
    text = f"{_counts(design)} The design {verb} {design['kind']}."
    if design["missing"]:
        text += f" A fully crossed one would have {counted(design['missing'], 'more read')}."
    if "n_before_split" in design:
        text += (
            " The algorithm counts as a reader, and its reads are set apart from the others', "
            f"which makes {design['n_modalities']} modalities in the analysis."
        )
    elif design["n_algorithms"]:
        text += " An algorithm counts as a reader with a modality of its own."
    return text


def _who_read_what(design: Mapping[str, Any]) -> list[str]:
    blocks = design["blocks"]
    if len(blocks) == 1:
        return []
    if len(blocks) > _MOST_BLOCKS:
        counts = [block["n_cases"] for block in blocks]
        if min(counts) == max(counts):
            return [f"In a modality, each reader read {counted(counts[0], 'case')}."]
        return [f"In a modality, a reader read from {min(counts):,} to {max(counts):,} cases."]
    sentences = []
    for block in blocks:
        noun = "Readers" if len(block["readers"]) > 1 else "Reader"
        cases = counted(block["n_cases"], "case")
        if design["n_modalities"] > 1:
            cases += f" in {listed([*map(named, block['modalities'])])}"
        sentences.append(f"{noun} {listed(block['readers'])}: {cases}.")
    return sentences
