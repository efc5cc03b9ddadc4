"""An analysis as arrays and JSON for a file, and back. Neither holds any code.

A user's merit or method is kept by its name alone, so what is loaded cannot compute with it.
"""

import dataclasses
import json
from typing import Any

import numpy as np
import xarray as xr
from pydantic import TypeAdapter

from mcsim.common.plugins.user_code import UserCode
from mcsim.errors import InputError, keyword
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.estimands.estimand import BuiltInEstimand
from mcsim.stats.estimands.own_estimand import UserFunction
from mcsim.stats.marks import Marks
from mcsim.stats.methods import METHODS
from mcsim.stats.methods.own_method import UserMethod
from mcsim.studies.analysed_study import AnalysedStudy, AnalysedSubgroup
from mcsim.studies.analysis import Analysis
from mcsim.studies.analysis_request import Request
from mcsim.studies.check_result import CheckedRate, StudyCheck
from mcsim.studies.direction import Reversal
from mcsim.studies.long_table import Claim, Interaction, LongTable, Row
from mcsim.studies.study import Study
from mcsim.studies.thresholds import Threshold, Thresholds
from mcsim.studies.views import as_dictionary

_Record = dict[str, Any]
_ARRAYS = {
    "scores": ("reading", "case"),
    "modality": ("reading",),
    "reader": ("reading",),
    "reversed_rows": ("reading",),
    "truth": ("case",),
    "patient": ("case",),
    "weights": ("case",),
}
"""The fields of a study that are arrays, with their dimensions."""
_FACTS: dict[str, Any] = {
    field.name: field.type
    for field in dataclasses.fields(Study)
    if field.name not in _ARRAYS and field.name not in ("account", "marks")
}
"""Its other fields, with their types. The design has its account."""
_OF_MARKS = {
    "lesion_case": "lesion",
    "lesion_weight": "lesion",
    **dict.fromkeys(("row", "case", "lesion", "score"), "mark"),
}
"""The fields of its marks that the scores do not give, with their dimensions."""
_RECORDS = Claim, Interaction, StudyCheck, CheckedRate
_HOLDS_CODE = {"merit", "method"}


class Unregistered(ValueError):
    """A file names an estimand or a method that this mcsim lacks."""


def to_stored(analysis: Analysis) -> tuple[xr.Dataset, bytes]:
    """The study's arrays, and all the rest as JSON."""
    parts = analysis, *analysis.groups.values()
    if any(_as_json(part) != _as_json(as_dictionary(part)) for part in parts):
        raise InputError(
            "this analysis has been changed, and a file holds only what mcsim found; "
            "its to_json() has your changes"
        )
    study = analysis.study
    arrays = xr.Dataset()
    for name, dims in _ARRAYS.items():
        if getattr(study, name) is not None:
            arrays[name] = dims, getattr(study, name)
    if study.marks is not None:
        for name, dim in _OF_MARKS.items():
            arrays[f"marks_{name}"] = dim, getattr(study.marks, name)
        arrays["marks_are_forced"] = study.marks.is_forced
    subgroups = None
    if analysis.subgroups is not None:
        subgroups = [
            {"key": key, "name": subgroup.name, **_findings(subgroup.analysis)}
            for key, subgroup in analysis.subgroups.items()
        ]
    if analysis.subgroups:
        masks = [subgroup.reads for subgroup in analysis.subgroups.values()]
        arrays["subgroup_reads"] = ("subgroup", *_ARRAYS["scores"]), np.array(masks)
        arrays["subgroup_reads"].encoding["zlib"] = True
    record = {
        "study": {name: getattr(study, name) for name in _FACTS},
        "request": _request_record(analysis.request),
        "thresholds": _thresholds_record(analysis.thresholds),
        "table": [vars(row) for row in analysis.table],
        "subgroups": subgroups,
        "interactions": analysis.interactions,
        "check": analysis.check,
        **_findings(analysis),
    }
    return arrays, _as_json(record).encode()


def from_stored(arrays: xr.Dataset, text: bytes) -> Analysis:
    """Undo `to_stored`."""
    record = json.loads(text)
    facts = {
        name: TypeAdapter(_FACTS[name]).validate_python(value)
        for name, value in record["study"].items()
    }
    held: _Record = {name: arrays[name].values for name in _ARRAYS if name in arrays}
    if "marks_score" in arrays:
        held["marks"] = Marks(
            read=~np.isnan(held["scores"]),
            is_forced=bool(arrays["marks_are_forced"]),
            **{name: arrays[f"marks_{name}"].values for name in _OF_MARKS},
        )
    study = Study(**facts, **held)
    table = LongTable(TypeAdapter(list[Row]).validate_python(record["table"]))
    request = _request_from(record["request"])
    asked = {
        "request": request.for_study(study) if study.outcome else request,
        "thresholds": _thresholds_from(record["thresholds"]),
    }
    subgroups: dict[str, AnalysedSubgroup] | None = None
    if record["subgroups"] is not None:
        subgroups = {}
        for place, own in enumerate(record["subgroups"]):
            reads = arrays["subgroup_reads"].values[place]
            part = study.part(own["name"], reads)
            rows = table.of_subgroup(own["key"])
            analysis = Analysis(study=part, table=rows, **asked, **_findings_from(own))
            subgroups[own["key"]] = AnalysedSubgroup(own["name"], reads, analysis)
    return Analysis(
        study=study,
        table=table,
        subgroups=subgroups,
        interactions=TypeAdapter(list[Interaction]).validate_python(record.get("interactions", [])),
        check=TypeAdapter(StudyCheck | None).validate_python(record.get("check")),
        **asked,
        **_findings_from(record),
    )


def _as_json(data: Any) -> str:
    return json.dumps(data, default=_plain)


def _plain(value: Any) -> Any:
    """What JSON lacks. An object among the parameters of a user's merit is kept as its text."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, frozenset):
        return sorted(value)
    return vars(value) if isinstance(value, _RECORDS) else str(value)


def _findings(analysis: AnalysedStudy) -> _Record:
    """What a study and each of its subgroups has of its own, besides its rows."""
    return {
        "design": analysis.design,
        "reversal": analysis.reversal._asdict() if analysis.reversal else None,
        "has_merit": analysis.has_merit,
        "has_own_estimate": analysis.has_own_estimate,
        "remarks": analysis.remarks,
    }


def _findings_from(record: _Record) -> _Record:
    return {
        "design": record["design"],
        "reversal": Reversal(**record["reversal"]) if record["reversal"] else None,
        "has_merit": record["has_merit"],
        "has_own_estimate": record["has_own_estimate"],
        "remarks": record["remarks"],
    }


def _thresholds_record(thresholds: Thresholds | None) -> _Record | None:
    if thresholds is None:
        return None
    algorithms = {name: own._asdict() for name, own in thresholds.algorithms.items()}
    return {"readers": thresholds.readers._asdict(), "algorithms": algorithms}


def _thresholds_from(record: _Record | None) -> Thresholds | None:
    if record is None:
        return None
    algorithms = {name: Threshold(**own) for name, own in record["algorithms"].items()}
    return Thresholds(Threshold(**record["readers"]), algorithms)


def _request_record(request: Request) -> _Record:
    record: _Record = {"options": request.model_dump(exclude=_HOLDS_CODE, exclude_defaults=True)}
    if isinstance(request.merit, UserFunction):
        merit = request.merit
        record["own_merit"] = {
            "name": merit.label,
            "bounds": merit.bounds,
            "described": merit.describe(),
        }
    elif request.merit is not None and request.outcome is None:
        record["merit"] = request.merit.describe()
    if isinstance(request.method, UserMethod):
        record["own_method"] = request.method.label
        record["own_method_traits"] = {
            "has_label": request.method.has_label,
            "differences_only": request.method.differences_only,
            "takes_patients": request.method.takes_patients,
        }
    elif request.method is not None:
        record["method"] = request.method
    return record


def _request_from(record: _Record) -> Request:
    """The merit and the method are not validated as a call's are, which would load a named file."""
    options = {key: value for key, value in record["options"].items() if key not in _HOLDS_CODE}
    merit: BuiltInEstimand | UserFunction | None = None
    if "own_merit" in record:
        merit = _NamedMerit(**record["own_merit"])
    elif "merit" in record:
        kind = _registered(record["merit"]["kind"], ESTIMANDS, "figure of merit")
        merit = ESTIMANDS[kind].model_validate(record["merit"])
    method: str | UserMethod | None = None
    if "own_method" in record:
        method = UserMethod(UserCode.from_object(_not_stored, name=record["own_method"]))
        traits = record.get("own_method_traits", {})
        method.has_label = bool(traits.get("has_label"))
        method.differences_only = bool(traits.get("differences_only"))
        method.takes_patients = bool(traits.get("takes_patients"))
    elif "method" in record:
        method = _registered(record["method"], METHODS, "method")
    return Request.model_validate(options).model_copy(update={"merit": merit, "method": method})


def _registered(name: str, registry: _Record, role: str) -> str:
    if name not in registry:
        raise Unregistered(f"was analysed with the {role} '{name}', which this mcsim lacks")
    return name


def _not_stored(*arguments: Any, **keywords: Any) -> None:
    """Stands in for a user's function."""
    raise InputError("a saved analysis holds no function of yours; analyse the study again")


class _NamedMerit(UserFunction):
    """A user's merit in a loaded analysis, which can be described but not computed."""

    def __init__(self, name: str, bounds: list[float], described: _Record) -> None:
        super().__init__(UserCode.from_object(_not_stored, name=name))
        low, high = bounds
        self._saved_bounds = low, high
        self._described = described

    @property
    def bounds(self) -> tuple[float, float]:
        return self._saved_bounds

    def describe(self) -> _Record:
        return dict(self._described)

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        raise InputError(
            f"a saved analysis holds the name of your figure of merit {self.label}, and not its "
            f"code; analyse the study again, or choose an {keyword('endpoint')}"
        )
