"""The page of a run or a prediction."""

import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.common.text_report import TextTable, labelled
from mcsim.common.wording import counted, joined
from mcsim.figures.sets import run_figures
from mcsim.reports.chosen_table import Choice, chosen_table
from mcsim.reports.page import Page, picture, short_name
from mcsim.reports.run_table import MOST_CELLS, run_summary
from mcsim.reports.simulated_designs import design_sentences
from mcsim.reports.simulated_tests import analysis_sentences
from mcsim.reports.table_words import degenerate_sentence, why_impossible
from mcsim.runs.results.agreement import FALSE_ALARM_RATE
from mcsim.runs.results.kinds import EXPERIMENT, kind_of
from mcsim.runs.results.selection import exists, judged
from mcsim.runs.results.stored_merits import estimands_of, full_labels
from mcsim.runs.results.stored_settings import designs_by_cell
from mcsim.stats.credits import references
from mcsim.stats.hypothesis_test import PAPER

_LONGEST_SETTING = 200  # letters; a distribution's table runs to thousands
_FOLDERS = re.compile(r'(?<=")(?:[A-Za-z]:)?/[^"]*/')  # of an absolute path in JSON
_EXPANSION = "Clarkson et al. (2006)"


def run_page(result: xr.Dataset) -> Page:
    summary = run_summary(result, MOST_CELLS)
    methods = run_methods(result)
    figures = run_figures(result).values()
    sections: dict[str, list[Any]] = {
        "Main measures": _main_measures(result),
        "Cells": [summary.excerpt, *summary.key, summary.cells, *summary.notes],
        "Coefficients": [summary.coefficients],
        "Further measurements": [*summary.further],
        "Figures": [picture(figure, caption) for figure, caption in figures],
        "Settings": [_settings(result)],
        "Methods": [methods, references(methods)],
    }
    noun = "Simulation" if _is_simulated(result) else "Prediction"
    answer = [sentence for sentence in (_answer(result), summary.verdict) if sentence]
    return Page(f"{noun}: {short_name(result.attrs['name'])}", answer, sections, {})


def _main_measures(result: xr.Dataset) -> list[Any]:
    """Only an analysis has others than those under Cells."""
    if "coverage" not in result:
        return []
    table = chosen_table(result, Choice()).first(MOST_CELLS)
    return [table, table.note]


def _of_possible(result: xr.Dataset, name: str) -> xr.DataArray:
    """A variable's values in the cells that can exist; in all, if a selection has left none."""
    possible = exists(result)
    values = result[name].broadcast_like(possible).transpose(*possible.dims).values
    return xr.DataArray(values[possible.values] if possible.any() else values)


def _is_simulated(result: xr.Dataset) -> bool:
    return kind_of(result) is EXPERIMENT


def _span(values: xr.DataArray, number_format: str = ",") -> str:
    """Such as "5" or "5 to 20"."""
    ends = (format(end.item(), number_format) for end in (values.min(), values.max()))
    return " to ".join(dict.fromkeys(ends))


def _cells(result: xr.Dataset) -> str:
    return counted(int(exists(result).sum()), "cell")


def _merit_names(result: xr.Dataset, as_estimated: bool = False) -> str:
    """Such as "AUC", or as it was estimated "empirical AUC". A sweep may have several."""
    names = []
    for label, estimand in full_labels(result).items():
        names.append(f"empirical {label}" if as_estimated and estimand.is_empirical else label)
    return joined(names, "or")


def _has_differences(result: xr.Dataset) -> bool:
    return "is_difference" in result.coords and bool(result["is_difference"].any())


def _answer(result: xr.Dataset) -> str | None:
    """None if the figure of merit failed so often that no cell has a variance."""
    variances = {"predicted": judged(result)[0]}
    if _is_simulated(result):
        variances = {"simulated": result["variance"]} | variances
    found = [
        f"{_span(values, '.2e')} as {how}"
        for how, values in variances.items()
        if np.isfinite(values).any()
    ]
    if not found:
        return None
    subject = f"the readers' mean {_merit_names(result)}"
    if _has_differences(result):
        subject += ", or of its difference between modalities,"
    return f"In {_cells(result)}, the variance of {subject} is {', and '.join(found)}."


def _settings(result: xr.Dataset) -> TextTable:
    """The stored config, which is read as data alone: validating it would run its plug-ins."""
    (flat,) = pd.json_normalize(json.loads(result.attrs["config"])).to_dict("records")
    if designs_by_cell(result):  # each on a line of its own, so that none is cut off
        cells = flat.pop("sweep.cells")
        flat |= {f"sweep.cells[{index}]": cell for index, cell in enumerate(cells)}
    values = []
    for value in flat.values():
        text = _FOLDERS.sub("", json.dumps(value, ensure_ascii=False)).replace('"', "")
        values.append(textwrap.shorten(text, _LONGEST_SETTING, placeholder=" …"))
    title = "The config. A key that is also swept shows its first value."
    return labelled(title, flat, {"value": values}, heading="key")


def run_methods(result: xr.Dataset) -> str:
    return " ".join(_methods(result))


def _methods(result: xr.Dataset) -> Iterator[str]:
    yield from _studies(result)
    merit = _merit_names(result, as_estimated=True)
    yield f"Each reader's {merit} was averaged with equal weights."
    estimands = estimands_of(result, only_shown=True)
    yield from dict.fromkeys(sentence for own in estimands for sentence in own.definition)
    if "jackknife" in result.coords.get("estimator", ()):
        yield from filter(None, dict.fromkeys(own.jackknife_procedure for own in estimands))
    if degenerate := degenerate_sentence(result):
        yield degenerate
    yield from _prediction(result)
    if _is_simulated(result):
        yield (
            "The variance over the simulated studies was compared with that prediction, with "
            "tolerances that a correct model exceeds in some cell at most 1 time in "
            f"{1 / FALSE_ALARM_RATE:,.0f}."
        )
        if "failed_studies" in result and result["failed_studies"].any():
            yield (
                "Studies in which a reading had no finite value were left out, and their cells "
                "were not judged."
            )
    if "coverage" in result:
        yield from analysis_sentences(result)
    if version := json.loads(result.attrs.get("versions", "{}")).get("mcsim"):
        yield f"The software was mcsim {version}."


def _studies(result: xr.Dataset) -> Iterator[str]:
    def of_each(size: str, thing: str) -> str:
        values = _of_possible(result, size)
        return f"{_span(values)} {thing}{'' if values.max() == 1 else 's'}"

    sizes = [
        of_each("n_readers", "reader"),
        of_each("n0", "signal-absent case"),
        of_each("n1", "signal-present case"),
    ]
    if _of_possible(result, "k").max() > 1:
        sizes.append(f"{of_each('k', 'reading')} of a case")
    yield f"Studies had {joined(sizes)}, and followed the model under Settings."
    yield from design_sentences(result, PAPER)
    if _is_simulated(result):
        yield from _replicates(result)
    if not exists(result).all():
        yield f"Studies that cannot exist were left out: {why_impossible(result)}."


def _replicates(result: xr.Dataset) -> Iterator[str]:
    contrasts = result["ten_term"].sizes.get("modality", 1)
    groups = int(exists(result).sum()) // contrasts  # of cells that share their studies
    if contrasts == 1:
        where = " in one cell" if groups == 1 else f" in each of {_cells(result)}"
    else:
        where = "" if groups == 1 else f" at each of {groups:,} points of the sweep"
    studies = _span(_of_possible(result, "replicates"))
    yield f"The run simulated {studies} studies{where}, from the seed {result.attrs['seed']}."
    if contrasts > 1:
        yield "The cells of the modalities and of their differences share those studies."


def _prediction(result: xr.Dataset) -> Iterator[str]:
    extension = ""
    if "clustered_variance" in result:
        extension = ", which mcsim extends to several cases a patient"
    elif not result.attrs["fully_crossed"]:
        extension = ", which mcsim extends to designs that are not fully crossed"
    yield (
        "The variance of the readers' mean was predicted by the expansion of "
        f"{_EXPANSION}{extension}."
    )
    probes = _of_possible(result, "pilot_studies")
    if not probes.any():
        yield "The terms were computed in closed form."
        return
    where = "The terms" if probes.all() else "Where they had no closed form, the terms"
    yield f"{where} were estimated from up to {int(probes.max()):,} separate simulated studies."
