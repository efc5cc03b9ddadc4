"""A config that reproduces a pilot."""

import io
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from scipy.special import chdtri

from mcsim.common import limits
from mcsim.common.text_report import Report, as_html, as_text, formatted, labelled
from mcsim.errors import InputError, keyword
from mcsim.model.model import Model
from mcsim.planning.pilot import too_few_readers
from mcsim.planning.probed_terms import probed_moments
from mcsim.planning.twins.fitting import fitted
from mcsim.planning.twins.matching import matched
from mcsim.planning.twins.target import Target, pilot_target, with_scale
from mcsim.planning.twins.twin import Twin
from mcsim.simulation.predicting.prediction import closed_form
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimates import Estimates
from mcsim.stats.theory.normal_moments import Moments
from mcsim.stats.theory.terms import TEN
from mcsim.studies.analysis import Analysis
from mcsim.studies.analysis_request import Request
from mcsim.studies.found_design import account_sentences
from mcsim.studies.long_table import MERIT

_WIDEST_LINE = 1000  # so that a component keeps to one line


class Calibration(dict[str, Any]):
    """What `calibrate` returns: a config, as a dict that `run` and `size` take.

    It prints as the pilot's AUCs and variances beside the model's.

    Attributes
    ----------
    label : str
        The figure of merit that is compared: the AUC, or for marks the wAFROC or LROC area.
    comparison : dict
        For each modality and difference: ``pilot_auc``, ``model_auc``, ``pilot_variance`` and
        ``model_variance``.
    account : list of str
        What the pilot held, and what was left out.
    notes : list of str
        What the pilot could not determine.

    Examples
    --------
    >>> mcsim.calibrate("examples/pilot.csv")["sweep"]
    {'n_readers': 5, 'n0': 40, 'n1': 40, 'k': 1}
    """

    label: str
    comparison: dict[str, dict[str, float]]
    account: list[str]
    notes: list[str]

    def _report(self) -> Report:
        def column(key: str, style: str) -> list[str]:
            return [formatted(row[key], style) for row in self.comparison.values()]

        columns = {
            f"pilot's {self.label}": column("pilot_auc", ".4f"),
            f"model's {self.label}": column("model_auc", ".4f"),
            "pilot's variance": column("pilot_variance", ".3e"),
            "model's variance": column("model_variance", ".3e"),
        }
        table = labelled(f"A normal model of {self['name']}", self.comparison, columns)
        return [
            table,
            "\n".join(self.account),
            "\n".join(["What this pilot cannot determine:", *(f"- {note}" for note in self.notes)]),
        ]

    def __str__(self) -> str:
        return as_text(self._report())

    def _repr_html_(self) -> str:
        return as_html(self._report())

    def to_yaml(self) -> str:
        """The config, with the comparison above it as a comment."""
        printable = ("".join(filter(str.isprintable, line)) for line in str(self).splitlines())
        text = io.StringIO()
        text.writelines(f"# {line}".rstrip() + "\n" for line in printable)
        yaml = YAML(typ="safe", pure=True)
        yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
        yaml.width = _WIDEST_LINE
        yaml.dump(dict(self), text)
        return text.getvalue()


def calibrated(analysis: Analysis, chosen: list[int]) -> Calibration:
    """The config that reproduces the AUCs and variances of some modalities of a pilot."""
    study = analysis.study
    found = analysis["design"]
    if study.weights is not None or study.outcome is not None:
        lacking = f"outcome '{study.outcome}'" if study.weights is None else "sampling weights"
        raise InputError(f"{study.name}: cannot be calibrated, since a model has no {lacking}")
    if len(study.truths) < 2:
        raise InputError(
            f"{study.name}: has cases of one truth only, so no model of the AUC fits it"
        )
    if len(chosen) > limits.MODALITIES:
        raise InputError(
            f"{study.name}: a model has up to {limits.MODALITIES} modalities; choose some "
            f"with {keyword('modalities')}"
        )
    estimand = Request().for_study(study).estimand
    estimates = Estimates(study.batch_for(estimand), estimand)
    target = with_scale(pilot_target(study, estimates, chosen), study, chosen).as_simulated()
    if target.has_own_cases:  # a config could be run in any design
        raise too_few_readers(study.name, target.names)
    first, second = np.triu_indices(len(chosen))
    between = target.moments.coefficients[first != second]
    if len(np.unique(np.isnan(between), axis=0)) > 1:
        raise InputError(
            f"{study.name}: only some of its modalities share their readers and cases; choose two "
            f"with {keyword('modalities')}"
        )
    if found["n_groups"] > 1:
        grouped = target.design.model_copy(update={"groups": found["n_groups"]})
        target = replace(target, design=grouped)
    if target.scale.marks:
        twin = matched(study.name, target, jobs=None)
    else:
        twin = fitted(target, as_estimated=True)
    config = Calibration(name=PurePath(study.name).stem, model=twin.as_model())
    if design := target.design.model_dump(exclude_defaults=True):
        config["design"] = design
    config["sweep"] = target.cell._asdict()
    written = closed_form(Model.model_validate(config["model"]), Auc()) or probed_moments(
        study.name, config["model"], estimand, prevalence=None, jobs=None
    )
    config.label = estimand.label
    config.comparison = _comparison(analysis, target, written, twin.per_patient)
    config.account = account_sentences(found)
    config.notes = _notes(analysis, target, twin)
    return config


def _comparison(
    analysis: Analysis, target: Target, model: Moments, per_patient: int
) -> dict[str, dict[str, float]]:
    """For each contrast, the pilot's AUC and variance beside the model's."""
    stated_variances = {row.contrast: row.variance for row in analysis.table.contrasts(MERIT)}
    if analysis.estimand != Request().for_study(analysis.study).estimand:
        stated_variances = {}
    rows = {}
    estimated = target.contributions(target.moments, 1, target.cases_a_patient).sum(axis=1)
    variances = target.contributions(model, per_patient).sum(axis=1)
    for contrast, by_terms, variance in zip(target.contrasts, estimated, variances, strict=True):
        label = " - ".join(
            name for name, weight in zip(target.names, contrast, strict=True) if weight
        )
        stated = stated_variances.get(label)
        rows[label] = {
            "pilot_auc": float(contrast @ target.moments.means),
            "model_auc": float(contrast @ model.means),
            "pilot_variance": float(by_terms) if stated is None else stated,
            "model_variance": float(variance),
        }
    return rows


def _notes(analysis: Analysis, target: Target, twin: Twin) -> list[str]:
    """What the pilot cannot determine."""
    df = max(target.cell.n_readers - 1, 1)
    low, high = df / chdtri(df, [0.1, 0.9])
    parts = target.contributions(target.moments, 1, target.cases_a_patient)
    notes = [
        f"How much readers differ, other than roughly: from {target.cell.n_readers} readers, "
        f"their mean square may be {low:.1f} to {high:.1f} times the estimate (an 80% range).",
        "The distribution of the scores. Only their order counts, so the model's are normal, and "
        "those of absent cases vary by 1 for one reader.",
    ]
    if twin.marks:
        notes.append(
            "How many suspicious sites go unmarked. The model's sites and threshold give about "
            "the pilot's shares of normal cases and of lesions with a mark. Weights are equal."
        )
    elif analysis.study.marks:
        notes.append(
            "Where marks lie. The model has one score a case, and its AUC stands for the pilot's "
            "area."
        )
    if target.cell.k == 1:
        notes.append(
            "How much of a reader's disagreement would repeat at a second reading. The model "
            "has it all as case_interaction, so do not use it with k above 1."
        )
    if len(target.names) > 1 and not target.design.algorithm:
        notes.append(
            "Whether one modality's scores vary more than another's. Here they vary alike."
        )
    if twin.thresholds:
        notes.append(
            "Each reader's own use of the ratings. All readers and modalities get the same "
            "thresholds."
        )
    if (parts[:, ~TEN.noise] < -0.01 * np.abs(parts).sum(axis=1, keepdims=True)).any():
        notes.append(
            "Parts of the variance whose estimates are negative. No model has such parts, "
            "so they are near 0 here."
        )
    if np.isnan(target.moments.coefficients).any():
        notes.append(
            f"What the modalities would have in common in any design but its own "
            f"({target.design.description})."
        )
    if twin.per_patient > 1:
        notes.append(
            f"Its patients' own sizes and mixed truths. The model's have {twin.per_patient} "
            f"cases of one truth."
        )
    if analysis["design"]["has_gaps"]:
        notes.append(
            "Its gaps are not copied, so the model's variances are those of a complete study."
        )
    return notes
