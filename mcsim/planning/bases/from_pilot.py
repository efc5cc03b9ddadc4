"""A basis from the analysis of a pilot."""

from functools import cache
from typing import Any

import numpy as np

from mcsim.common.wording import counted
from mcsim.errors import InputError, keyword
from mcsim.planning.basis import Basis, Endpoint, estimand_of, sized_method, the_only
from mcsim.planning.pilot import case_counts, rows_of, usual_readings, without_negatives
from mcsim.planning.pilot_error import plausible_coefficients
from mcsim.planning.size_request import SizeRequest
from mcsim.planning.twins.fitting import fitted
from mcsim.planning.twins.target import Target, as_rate, pilot_target, with_scale
from mcsim.planning.twins.twin import Twin
from mcsim.stats.covariances.one_shot import common_readers
from mcsim.stats.methods.by_name import method_label
from mcsim.stats.methods.own_method import UserMethod
from mcsim.stats.theory.expansion import pair_factors
from mcsim.stats.theory.terms import averaged
from mcsim.studies.analysis import Analysis
from mcsim.studies.direction import refuse_reversed
from mcsim.studies.found_design import account_sentences
from mcsim.studies.study import Study
from mcsim.studies.thresholds import Thresholds, thresholds_of


def pilot_basis(analysis: Analysis, request: SizeRequest) -> Basis:
    whole = analysis.study
    merit = analysis.request.merit
    if request.algorithm not in (None, analysis.request.algorithm):
        raise InputError(
            f"{whole.name}: was analysed without this {keyword('algorithm')}; pass its table"
        )
    refuse_reversed(whole)
    asked = analysis.request.method
    if isinstance(asked, UserMethod):
        asked = f"the function {method_label(asked)}"
    method = sized_method(whole.name, [] if asked is None else [asked])
    if merit and merit.kind != "auc" and request.endpoint is None:
        if merit.kind not in ("sensitivity", "specificity"):
            raise InputError(
                f"{whole.name}: was analysed for {merit.kind}, and only the AUC, sensitivity and "
                f"specificity can be sized; choose an {keyword('endpoint')}"
            )
        request = request.model_copy(update={"endpoint": merit.kind})
    thresholds = _thresholds(analysis, request)
    cut = thresholds.cut if thresholds else None
    names = request.endpoints(whole.name, cut is not None, whole.truths)
    study = thresholds.applied(whole) if thresholds and "auc" not in names else whole
    chosen = _best_first(study, request.chosen(study.name, study.modalities), names, cut)
    layout = study.batch.layout
    rows = rows_of(layout, [index for index in chosen if index not in study.algorithms] or chosen)
    readings = request.readings or the_only(study.name, usual_readings(layout, rows), "readings")
    if readings > 1 and not all(
        layout.readings[layout.units_of(m)].max() > 1 or m in study.algorithms for m in chosen
    ):
        raise InputError(
            f"{study.name}: has no repeated readings in each modality, so it cannot tell what "
            f"{readings} readings would gain"
        )
    targets = [pilot_target(study, estimand_of(name, cut), chosen) for name in names]
    (n0, n1), target = case_counts(study, chosen), targets[0]
    if len(study.truths) == 1 and request.prevalence:
        raise InputError(
            f"{study.name}: has cases of one truth only, so leave {keyword('prevalence')} out"
        )
    return Basis(
        study.name,
        target.names,
        [
            _endpoint(name, cut, own, study, chosen, readings)
            for name, own in zip(names, targets, strict=True)
        ],
        target.design,
        readings,
        prevalence=request.prevalence or n1 / (n0 + n1),
        test={**analysis["settings"], "method": method},
        origin=f"The variances were estimated from a pilot study of "
        f"{counted(target.cell.n_readers, 'reader')} "
        f"and {counted(int(n0 + n1), 'case')}, as in Gallas (2006) and Clarkson et al. (2006).",
        is_pilot=True,
        cases_a_patient=target.cases_a_patient,
        account=tuple(account_sentences(analysis["design"])),
        checksums=study.checksums,
    )


def _thresholds(analysis: Analysis, request: SizeRequest) -> Thresholds | None:
    """The analysis's, except for those that the request gives."""
    given = request.model_dump(include={"threshold", "algorithm_threshold"}, exclude_none=True)
    if not given:
        return analysis.thresholds
    settings = {**analysis["settings"], **given}
    return thresholds_of(analysis.study, settings["threshold"], settings["algorithm_threshold"])


def _best_first(study: Study, chosen: list[int], endpoints: list[str], cut: Any) -> list[int]:
    """An order that the scores settle, and not the names. Of equals, the steadier is first."""
    found = [estimand_of(name, cut).covariances(study.batch) for name in endpoints]

    def rank(modality: int) -> tuple[float, float]:
        values = np.array([own.values[own.layout.units_of(modality), 0] for own in found])
        return round(-values.mean(), 12), values.var()

    return sorted(chosen, key=rank)


def _endpoint(
    name: str, cut: float | None, target: Target, study: Study, chosen: list[int], readings: int
) -> Endpoint:
    estimand, layout = estimand_of(name, cut), study.batch.layout

    @cache
    def twin() -> Twin:
        return fitted(
            with_scale(target, study, chosen)
            if name == "auc"
            else as_rate(target, estimand.truths[0])
        )

    signs = np.array([1.0, -1])[: len(chosen)]
    zeroed = np.flatnonzero(
        averaged(pair_factors(signs) @ target.moments.coefficients, readings) < -1e-14
    )
    if not target.design.crossed:  # then one panel's error stands for that of the whole
        signs = np.eye(len(chosen))[int(target.names[0] == target.design.algorithm)]
    contrast = np.zeros(layout.n_modalities)
    contrast[chosen] = signs
    ten = pair_factors(signs) @ np.nan_to_num(target.moments.coefficients)
    as_read = averaged(
        ten, 1 / layout.share[rows_of(layout, np.flatnonzero(contrast).tolist())].mean()
    )
    planned, readers = averaged(ten, readings), common_readers(layout, contrast)
    others = plausible_coefficients(
        estimand.influence(study.batch), contrast, readers, as_read, planned
    )
    return Endpoint(
        name, without_negatives(target.moments), twin, tuple(zeroed), (planned.clip(0), others)
    )
