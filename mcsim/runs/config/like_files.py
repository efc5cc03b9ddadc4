"""`design: {like: FILE}`: the file's layout takes its place in the config, and gives the sizes."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError, ValidationInfo

from mcsim.common.fields import KeyProblem, Keys, existing_file, refuse_unknown, shown
from mcsim.common.problems import problems
from mcsim.errors import InputError
from mcsim.stats.real_layout import RealLayout
lazy from mcsim.studies.study import Study
lazy from mcsim.studies.tables.loading import load_study
lazy from mcsim.studies.tables.table_options import TableOptions

_BY_TOTAL = {"n_cases", "prevalence"}


def layout_of(study: Study) -> RealLayout:
    if len(study.truths) < 2:
        raise InputError(f"{study.name}: has cases of one truth only, and a design needs both")
    batch = study.batch
    name = Path(study.name).name
    return RealLayout.of(
        name, study.modalities, study.algorithm_names, batch.layout, batch.patients
    )


def _read(written: Any, info: ValidationInfo) -> RealLayout:
    """From a name, or a `file` with the options of its table, or a stored layout."""
    if isinstance(written, str):
        written = {"file": written}
    if not isinstance(written, dict):
        raise ValueError(f"must name a study's file, not {shown(written)}")
    options = {key: value for key, value in written.items() if key != "label"}
    if "table" in options:
        return RealLayout.model_validate(options)
    refuse_unknown(options, ["file", "algorithm", *TableOptions.model_fields])
    if "file" not in options:
        raise KeyProblem("this key is needed", "file")
    path = existing_file(options.pop("file"), info)
    algorithm = options.pop("algorithm", None)
    if isinstance(options.get("truth"), str):
        options["truth"] = existing_file(options["truth"], info)
    return layout_of(load_study(path, TableOptions.model_validate(options), algorithm).study)


def _as_layout(written: Any, info: ValidationInfo, keys: Keys) -> dict[str, Any]:
    try:
        return _read(written, info).describe()
    except ValidationError as error:
        inner, cause = problems(error)[0]
        raise KeyProblem(cause, *keys, *inner) from None
    except (InputError, ValueError) as error:
        raise KeyProblem(str(error), *keys, *getattr(error, "keys", ())) from None


def _with_layout(design: Any, info: ValidationInfo, *keys: str | int) -> Any:
    if not isinstance(design, dict) or design.get("like") is None:
        return design
    return design | {"like": _as_layout(design["like"], info, (*keys, "like"))}


def _on_axis(written: Any, info: ValidationInfo, index: int) -> Any:
    """A layout that is called by its file's name, unless it has a label."""
    if written is None:
        return None
    layout = _as_layout(written, info, ("sweep", "design.like", index))
    label = written.get("label") if isinstance(written, dict) else None
    return layout | {"label": label or layout["file"]}


def _sizes(design: Any) -> dict[str, int]:
    """Those of the real study that a design is like, if any."""
    if not isinstance(design, dict) or design.get("like") is None:
        return {}
    layout = {key: value for key, value in design["like"].items() if key != "label"}
    return RealLayout.model_validate(layout).sizes


def _lacking(sizes: dict[str, int], given: set[str]) -> dict[str, int]:
    """The sizes that are not given. A total alone has the real study's prevalence."""
    if not (sizes and given & _BY_TOTAL):
        return {key: size for key, size in sizes.items() if key not in given}
    total = sizes["n0"] + sizes["n1"]
    by_total: dict[str, Any] = {"n_cases": total, "prevalence": sizes["n1"] / total}
    offered = {"n_readers": sizes["n_readers"], **by_total, "k": sizes["k"]}
    return {key: size for key, size in offered.items() if key not in given}


def _common_sizes(design: Any, sweep: dict[str, Any]) -> dict[str, int]:
    """The sizes of the config's real study, or of all the swept ones if they are the same."""
    designs = sweep.get("design", [design])
    if "design.like" in sweep:
        designs = [{"like": own} for own in sweep["design.like"]]
    by_design = [_sizes(own) for own in designs]
    return by_design[0] if by_design and by_design.count(by_design[0]) == len(by_design) else {}


def with_layouts(data: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    """A config's data, whose sweep has lists of values, with every `like` read."""
    data = dict(data)
    if "design" in data:
        data["design"] = _with_layout(data["design"], info, "design")
    sweep = {} if data.get("sweep") is None else data["sweep"]
    if not isinstance(sweep, dict):
        return data
    sweep = dict(sweep)
    if "design" in sweep:
        designs = enumerate(sweep["design"])
        sweep["design"] = [_with_layout(own, info, "sweep", "design", at) for at, own in designs]
    if "design.like" in sweep:
        sweep["design.like"] = [
            _on_axis(own, info, at) for at, own in enumerate(sweep["design.like"])
        ]
    sizes = _common_sizes(data.get("design"), sweep)

    def completed(cell: Any, index: int) -> Any:
        if not isinstance(cell, dict):
            return cell
        if cell.get("design") is None:
            return cell | _lacking(sizes, {*cell, *sweep})
        design = _with_layout(cell["design"], info, "sweep", "cells", index, "design")
        return cell | {"design": design} | _lacking(_sizes(design), {*cell, *sweep})

    if "cells" in sweep:
        sweep["cells"] = [completed(cell, index) for index, cell in enumerate(sweep["cells"])]
    else:
        sweep |= {key: [size] for key, size in _lacking(sizes, {*sweep}).items()}
    return data | {"sweep": sweep} if sweep else data
