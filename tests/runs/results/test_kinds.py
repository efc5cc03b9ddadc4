"""Every function that takes a result either works on what it is given, or says what it needs."""

import contextlib
import functools

import pytest
import xarray as xr
from support import ROOT, TWO_MODALITIES, config, predict, run

import mcsim
from mcsim import figures
from mcsim.runs.results import kinds

PILOT = ROOT / "examples/pilot.csv"


@functools.cache
def whole():
    return run(TWO_MODALITIES, [2, 3], 8, [6, 8], analysis=True, decompose=True, replicates=100)


THINGS = {
    "prediction": predict,
    "merit": lambda: run(merit={"kind": "sensitivity", "threshold": 1}, replicates=100),
    "sizing": lambda: mcsim.size(PILOT, effect=0.05),
    "one row of a sizing": lambda: mcsim.size(PILOT, effect=0.05).sel(n_readers=5),
    "analysis": lambda: mcsim.analyze(PILOT),
    "gallery": lambda: mcsim.sample_images(ROOT / "configs/observers/channelised.yaml", 1),
    "terms": lambda: mcsim.linear_terms(config(replicates=100)),
    "one cell": lambda: whole().isel(modality=0, n_readers=0, n0=0, n1=0, k=0),
    "one size": lambda: whole().sel(n0=8),
    "a dropped size": lambda: whole().sel(n0=8, drop=True),
    "a difference": lambda: whole().sel(modality=["A - B"]),
    "no cells": lambda: whole().isel(n1=[]),
    "one component": lambda: whole().sel(component="case"),
    "some terms": lambda: whole().isel(term=[0, 1], alpha_term=[0]),
    "two variables": lambda: whole()[["variance", "ten_term"]],
    "one variable": lambda: whole()["variance"],
    "no attributes": lambda: whole().drop_attrs(),
    "empty dataset": xr.Dataset,
    "config": lambda: mcsim.load_config(config(replicates=100)),
    "nothing": lambda: None,
}
DRAWING = [name for name in figures.__all__ if name not in ("page", "save")]
FUNCTIONS = {
    **{name: getattr(figures, name) for name in DRAWING},
    **{name: getattr(mcsim, name) for name in ("table", "verdict", "floors", "broken_constraints")},
    **{
        name: getattr(mcsim, name)
        for name in ("fit_coefficients", "load_config", "analyze", "load")
    },
    "size": lambda thing: mcsim.size(thing, effect=0.05, prevalence=0.5, readers=5),
    "prevalence_form": lambda thing: mcsim.prevalence_form(thing, 40, 0.5),
    "best_split": lambda thing: mcsim.best_split(thing, 40),
    "export": lambda thing: mcsim.export(thing, "out.csv"),
    "save": lambda thing: mcsim.save(thing, "out.nc"),
    "figures.save": lambda thing: figures.save(thing, "out"),
    "plot": mcsim.plot,
}


@pytest.mark.parametrize("name", THINGS)
@pytest.mark.slow
def test_no_call_raises_a_raw_exception(name):
    thing = THINGS[name]()
    raw = {}
    for function, call in FUNCTIONS.items():
        try:
            call(thing)
        except mcsim.InputError:
            continue
        except Exception as error:
            raw[function] = repr(error)[:100]
    assert not raw


@pytest.mark.parametrize("name", THINGS)
@pytest.mark.slow
def test_nor_does_a_report(name):
    with contextlib.suppress(mcsim.InputError):
        mcsim.report(THINGS[name](), "out.html")


def test_a_dataset_is_of_the_kind_that_it_declares():
    with_variance = predict().assign(variance=1.0)
    with_variance.attrs.pop(kinds.KIND_ATTRIBUTE, None)
    assert kinds.kind_of(with_variance) is kinds.EXPERIMENT  # as formats 1 and 2 are told apart
    kinds.declare(with_variance, kinds.PREDICTION)
    assert kinds.kind_of(with_variance) is kinds.PREDICTION
    sizing = THINGS["sizing"]().assign(ten_term=1.0)
    assert kinds.kind_of(sizing) is kinds.SIZING


@pytest.mark.parametrize(
    ("function", "thing", "message"),
    [
        ("verdict", "prediction", "needs a result of mcsim.run, not a prediction"),
        ("table", "gallery", "or a sizing, not a gallery"),
        ("load_config", "sizing", "or a prediction, not a sizing"),
        ("roc", "one variable", "needs an analysis from mcsim.analyze, not a single variable"),
        ("calibration", "prediction", "run with `analysis: true`"),
        ("moments", "merit", "only the AUC has coefficients"),
        ("terms", "some terms", "every value of 'term'"),
    ],
)
def test_the_message_says_what_was_expected(function, thing, message):
    with pytest.raises(mcsim.InputError, match=message):
        FUNCTIONS[function](THINGS[thing]())
