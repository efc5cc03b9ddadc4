"""The long table of an analysis as the documented dictionary, and as a frame."""

import copy
import dataclasses
from typing import Any

import pandas as pd

from mcsim.stats.estimands.estimand import Fit
from mcsim.stats.theory.terms import BETA, DELTA, SEVEN, Terms
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.co_primary import JointClaim, joint_claims
from mcsim.studies.long_table import MERIT, Interaction, Row
from mcsim.studies.prose.gaps import all_notes
from mcsim.studies.prose.phrases import merit_in_full

_Entry = dict[str, Any]
_CLAIM_COLUMNS = "p_non_inferior", "p_second_non_inferior"


def as_dictionary(analysis: AnalysedStudy) -> _Entry:
    """analysis.py declares its keys. A subgroup's analysis is already a dictionary."""
    table = analysis.table
    reversal = analysis.reversal
    dictionary = {
        "source": analysis.study.name,
        "settings": _settings(analysis),
        "design": copy.deepcopy(analysis.design),
        "modalities": {row.contrast: _modality(analysis, row) for row in table.modalities(MERIT)},
        "differences": [_difference(analysis, row) for row in table.differences(MERIT)],
        "omnibus": _omnibus(analysis),
        "looks_reversed": copy.deepcopy(reversal._asdict()) if reversal else None,
        "notes": all_notes(analysis),
    }
    if analysis.subgroups is not None:
        dictionary["groups"] = analysis.groups
        dictionary["interactions"] = [_interaction(analysis, own) for own in analysis.interactions]
    if joint := joint_claims(analysis):
        dictionary["co_primary"] = [_joint(analysis, own) for own in joint]
    if analysis.check is not None:
        dictionary["check"] = analysis.check.as_dictionary()
    return dictionary


def _interaction(analysis: AnalysedStudy, found: Interaction) -> _Entry:
    names = {"endpoint": analysis.kind_of(found.endpoint), "modalities": list(found.modalities)}
    return dataclasses.asdict(found) | names


def _joint(analysis: AnalysedStudy, joint: JointClaim) -> _Entry:
    whole = joint.whole
    return {
        "modality": whole.modality,
        "against": whole.other,
        "endpoints": list(dict.fromkeys(analysis.kind_of(key) for key, _ in joint.parts)),
        "p_value": whole.p_value,
        "p_holm": whole.p_holm,
        "is_shown": whole.is_shown(analysis.request.one_sided_level),
    }


def _settings(analysis: AnalysedStudy) -> _Entry:
    request = analysis.request
    settings = request.model_dump(
        mode="json", exclude={"method", "merit", "threshold", "algorithm_threshold"}
    )
    if len(request.by) < 2:
        settings["by"] = request.by[0] if request.by else None
    settings["fixed_cases"] = request.fixed_cases
    settings["threshold"] = None
    settings["algorithm_threshold"] = None
    if thresholds := analysis.thresholds:
        if request.threshold is not None:
            settings["threshold"] = thresholds.readers.written
        if request.algorithm_threshold is not None:
            settings["algorithm_threshold"] = thresholds.written_for_algorithms
    return settings | {
        "merit": request.estimand.describe() if analysis.has_merit else None,
        "merit_label": analysis.estimand.label if analysis.has_merit else None,
        "is_empirical": analysis.has_merit and analysis.estimand.is_empirical,
        "own_method": analysis.test.built_in is None,
        "own_estimate": analysis.has_own_estimate,
        "method": analysis.test.method_label,
    }


def _test(row: Row) -> _Entry:
    entry: _Entry = {
        "estimate": row.estimate,
        "variance": row.variance,
        "se": row.se,
        "df": row.df,
        "p_value": row.p_value,
        "ci": copy.copy(row.ci),
        "hillis_ci": copy.copy(row.hillis_ci),
        "test": row.test,
    }
    if row.is_difference:
        entry["hillis_p_value"] = row.hillis_p_value
    if row.goal:
        entry["goal"] = {"p_value": row.goal.p_value, "limit": row.goal.limit}
    if row.claims:
        return entry | {"non_inferiority": _claims(row)}
    return entry


def _claims(row: Row) -> _Entry:
    return {
        claim.modality: {"p_value": claim.p_value, "limit": claim.limit, "p_holm": claim.p_holm}
        for claim in row.claims
    }


def _rate(row: Row) -> _Entry:
    entry = _test(row)
    if row.is_difference:
        entry["p_holm"] = row.p_holm
    elif not row.goal:
        del entry["p_value"]
    return entry


def _of_terms(values: dict[str, float | None], terms: Terms) -> list[float | None]:
    return [values.get(name) for name in terms.names]


def _if_any(values: list[float | None]) -> list[float | None] | None:
    return values if any(value is not None for value in values) else None


def _contrast(analysis: AnalysedStudy, row: Row) -> _Entry:
    """What the entries of modalities and of differences have in common."""
    entry = _test(row) | {
        "negative_variance": row.variance is not None and row.variance < 0,
        "alpha": _of_terms(row.coefficients, SEVEN),
        "beta": _if_any(_of_terms(row.coefficients, BETA)),
        "delta": _if_any(_of_terms(row.coefficients, DELTA)),
        "contributions": _of_terms(row.contributions, SEVEN),
    }
    for rate in analysis.table.rates:
        entry[rate] = _rate(analysis.table.mean(rate, *row.modalities))
    return entry


def _readers(analysis: AnalysedStudy, mean: Row) -> dict[str, _Entry]:
    table = analysis.table
    entries: dict[str, _Entry] = {
        name: {"estimate": row.estimate, "variance": row.variance, "ci": copy.copy(row.ci)}
        for name, row in table.readers(mean).items()
    }
    for rate in table.rates:
        for name, row in table.readers(table.mean(rate, *mean.modalities)).items():
            entries[name][rate] = row.estimate
            entries[name][f"{rate}_ci"] = copy.copy(row.ci)
    return entries


def _under_result_key(analysis: AnalysedStudy, row: Row) -> _Entry:
    key = analysis.estimand.result_key
    return {key: row.estimate} if key else {}


def _fit(fit: Fit) -> _Entry:
    return {**fit.parameters, "degenerate": fit.degenerate}


def _counts(analysis: AnalysedStudy, row: Row) -> _Entry:
    if analysis.calls is None:
        return {}
    return {"counts": analysis.calls.counts(row.contrast, row.reader)._asdict()}


def _changes(analysis: AnalysedStudy, row: Row) -> _Entry:
    if analysis.calls is None:
        return {}
    by_truth = analysis.calls.changes(*row.modalities)
    return {"changed_calls": {truth: own._asdict() for truth, own in by_truth.items()}}


def _modality(analysis: AnalysedStudy, mean: Row) -> _Entry:
    readers = _readers(analysis, mean)
    for name, row in analysis.table.readers(mean).items():
        counts = {"n0": row.n0, "n1": row.n1, "readings": row.readings}
        readers[name] = _under_result_key(analysis, row) | readers[name] | counts
        readers[name] |= _counts(analysis, row)
        if fits := analysis.fits_of(row):
            readers[name]["fits"] = [_fit(fit) for fit in fits]
    return {
        **_under_result_key(analysis, mean),
        **_contrast(analysis, mean),
        **_counts(analysis, mean),
        "n_readers": len(readers),
        "n0": mean.n0,
        "n1": mean.n1,
        "fixed_readers": mean.contrast in analysis.fixed_modalities,
        "readers": readers,
        "positive": analysis.positive_scores(mean.contrast),
    }


def _difference(analysis: AnalysedStudy, mean: Row) -> _Entry:
    return {
        "modalities": list(mean.modalities),
        **_contrast(analysis, mean),
        **_changes(analysis, mean),
        "readers": _readers(analysis, mean),
        "p_holm": mean.p_holm,
    }


def _omnibus(analysis: AnalysedStudy) -> _Entry | None:
    def entry(endpoint: str) -> _Entry:
        row = analysis.table.omnibus(endpoint)
        return {
            "f": row.f,
            "df1": row.df1,
            "df2": row.df,
            "hillis_p_value": row.hillis_p_value,
            "p_value": row.p_value,
            "test": row.test,
        }

    if len(analysis.study.modalities) == 1:
        return None
    return entry(MERIT) | {rate: entry(rate) for rate in analysis.table.rates}


def as_frame(analysis: AnalysedStudy) -> pd.DataFrame:
    """The rows of the endpoints that are reported, less the columns that none of them fills."""
    parts: dict[str | None, AnalysedStudy] = {None: analysis}
    parts.update(analysis.groups.items())
    labels = {
        (subgroup, endpoint): label
        for subgroup, part in parts.items()
        for label, endpoint in part.reported.items()
    }
    records = []
    for row in analysis.table:
        part = parts[row.subgroup]
        label = labels.get((row.subgroup, row.endpoint))
        repeats_the_difference = row.is_omnibus and len(part.study.modalities) == 2
        if label is None or repeats_the_difference:
            continue
        names = {
            "group": row.subgroup or "",
            "endpoint": label,
            "modality": "all equal" if row.is_omnibus else row.contrast,
            "reader": row.reader or "",
        }
        records.append(names | (_omnibus_columns(row) if row.is_omnibus else _columns(part, row)))
    for found in analysis.interactions:
        low, high = found.ci or (None, None)
        records.append(
            {
                "group": f"interaction with {found.column}",
                "endpoint": labels[None, found.endpoint],
                "modality": " - ".join(found.modalities),
                "reader": "",
                "estimate": found.estimate,
                "ci_low": low,
                "ci_high": high,
                "p_value": found.p_value,
            }
        )
    frame = pd.DataFrame(records).dropna(axis=1, how="all")
    in_full = merit_in_full(analysis)
    if in_full != analysis.estimand.label:
        is_merit = frame["endpoint"] == analysis.estimand.label
        frame["merit_in_full"] = is_merit.map({True: in_full, False: ""})
    return frame if analysis.groups else frame.drop(columns="group")


def _columns(analysis: AnalysedStudy, row: Row) -> _Entry:
    low, high = row.ci or (None, None)
    columns = {
        "estimate": row.estimate,
        "ci_low": low,
        "ci_high": high,
        "se": row.se,
        "df": row.df,
        "p_value": row.p_value,
        "p_holm": row.p_holm,
        "test": row.test,
    }
    for column, claim in zip(_CLAIM_COLUMNS, analysis.claims(row), strict=False):
        columns[column] = claim.p_value
        if analysis.n_differences > 1:
            columns[f"{column}_holm"] = claim.p_holm
    if row.goal:
        columns["p_goal"] = row.goal.p_value
    if analysis.calls is not None and row.endpoint in analysis.measures_of_calls.values():
        columns["prevalence"] = analysis.request.prevalence
        if analysis.request.prevalence is None and row.reader is None and not row.is_difference:
            place = analysis.study.modalities.index(row.contrast)
            columns["prevalence"] = analysis.calls.prevalence(place)
    if row.endpoint == "accuracy" and not row.is_difference:
        columns |= _counts(analysis, row)["counts"]
    return columns | _fit_columns(analysis.fits_of(row))


def _fit_columns(fits: list[Fit]) -> _Entry:
    """A reader with several readings has no one set of parameters."""
    if len(fits) == 1:
        return _fit(fits[0])
    rules = dict.fromkeys(fit.degenerate for fit in fits if fit.degenerate)
    return {"degenerate": ", ".join(rules) or None}


def _omnibus_columns(row: Row) -> _Entry:
    columns: _Entry = {"p_value": row.p_value, "test": row.test}
    if row.test != "bonferroni":  # whose p does not come from F
        columns |= {"f": row.f, "df1": row.df1, "df": row.df}
    return columns
