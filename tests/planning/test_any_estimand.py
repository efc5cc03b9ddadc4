"""Sizing a figure of merit that is no mean of successes."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from scipy.special import expit
from support import ROOT, TWO_MODALITIES, cli, config, errors_off, predict, run

import mcsim
from mcsim.planning import checker, checking
from mcsim.planning.prose.protocol import protocol_paragraph
from mcsim.runs.execution.workers import LocalPool
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.estimands.estimand import BuiltInEstimand

PILOT = pd.read_csv(ROOT / "examples/pilot.csv")
PARTIAL = {"kind": "partial_auc", "max_fpf": 0.2}
D_PRIME = {"kind": "d_prime"}
OWN = {"cases": {"variance": 0.1}, "readers": {"variance": 0.005, "case_interaction": 0.4}}


def model(first, second):
    """With these separations."""
    return {
        "cases": {"separation": second, "variance": 0.3},
        "readers": {"variance": 0.02, "case_interaction": 0.2},
        "modalities": {
            "A": OWN | {"cases": {"variance": 0.1, "separation": first - second}},
            "B": OWN,
        },
    }


def gap(absent, present):
    return present.mean(axis=-1) - absent.mean(axis=-1)


def shortfall(absent, present):
    return -gap(absent, present)


class Height(BuiltInEstimand):
    """It declares nothing but its values."""

    kind: str = "height"

    def values(self, absent, present):
        return expit((present.mean(axis=0) - absent.mean(axis=0)) / absent.std(axis=0))


@pytest.mark.parametrize("merit", [PARTIAL, D_PRIME, gap])
@pytest.mark.parametrize("modality", [None, "new"])
def test_at_the_pilots_size_the_variance_is_that_of_its_analysis(merit, modality):
    """The readers differ enough that no term is negative."""
    wide = TWO_MODALITIES | {"readers": {"variance": 0.3, "case_interaction": 0.2}}
    wide["modalities"] = {
        name: {"cases": {"variance": 0.3}, "readers": {"variance": 0.2}} for name in ("new", "old")
    }
    analysis = mcsim.analyze(mcsim.sample(config(wide, 8, 50, 30)), merit=merit)
    entry = analysis.modalities[modality] if modality else analysis.differences[0]
    sized = mcsim.size(analysis, modalities=modality, width=0.1, readers=8, cases=80)
    assert not sized.attrs["zeroed"] and sized.attrs["method"] == "jackknife"
    assert sized["variance"].item() == pytest.approx(entry["variance"])


def test_each_truth_has_its_own_terms():
    """A difference of means has the variance σ0²/N0 + σ1²/N1, and here σ1² is 9 times σ0²."""
    uneven = {"cases": {"separation": 1, "variance": [1, 9]}, "readers": {"variance": 1e-9}}
    plan = {"merit": gap, "width": 1, "readers": 3, "cases": 100, "prevalence": 0.8}
    for source in (mcsim.sample(config(uneven, 2, 300, 300)), config(uneven, replicates=2000)):
        assert mcsim.size(source, **plan)["variance"] == pytest.approx(1 / 20 + 9 / 80, rel=0.15)


@pytest.mark.slow
def test_copies_of_each_case_need_twice_the_cases():
    copies = pd.concat(PILOT.assign(patient=PILOT.case, case=side) for side in "LR")
    plan = {"merit": PARTIAL, "effect": 0.03, "readers": 10}
    single = mcsim.size(PILOT, cases=100, **plan)
    assert mcsim.size(copies, cases=200, **plan).power.item() == pytest.approx(single.power.item())


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("merit", "separations"), [(PARTIAL, (2.1, 1.45)), (D_PRIME, (2.0, 1.45))], ids=str
)
def test_the_formula_is_within_four_points(merit, separations):
    sized = mcsim.size(config(model(*separations), n0=6, merit=merit), readers=6)
    n0 = int(sized.n0_needed.item())
    n1 = int(sized.n1_needed.item())
    sizes = [n0 * 2 // 3, n0], [n1 * 2 // 3, n1]
    found = run(model(*separations), 6, *sizes, merit=merit, analysis=True, replicates=1500)
    found = found.sel(modality="A - B")
    right = found.sel(n0=n0, n1=n1)
    too_few = found.isel(n0=0, n1=0)
    assert abs(right.rejection_rate - 0.8) < 0.04
    assert errors_off(too_few.rejection_rate, 0.8 - 0.04, too_few.rejection_rate_se) > 4


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("merit", "chance", "start"), [(PARTIAL, 0.02, 1.3), (D_PRIME, 0, 2)], ids=str
)
def test_terms_are_moved_to_those_of_the_moved_model(merit, chance, start, monkeypatch):
    monkeypatch.setattr("mcsim.planning.checker.Checker.wants", lambda *_: False)
    plan = {"merit": merit, "modalities": "A", "readers": 8, "cases": 100, "prevalence": 0.5}
    there = mcsim.size(config(model(0.7, 0.7)), width=0.1, **plan)
    ((value,),) = json.loads(there.attrs["true_values"]).values()
    moved = mcsim.size(config(model(start, start)), effect=value - chance, **plan)
    unmoved = mcsim.size(config(model(start, start)), width=0.1, **plan)
    assert moved["variance"].item() == pytest.approx(there["variance"].item(), rel=0.08)
    assert unmoved["variance"].item() != pytest.approx(there["variance"].item(), rel=0.12)
    assert f"from {chance} in" in str(moved)


def test_every_way_of_naming_a_merit_gives_one_plan():
    plan = {"effect": 0.5, "readers": 10, "cases": 100}
    expected = mcsim.size(mcsim.analyze(PILOT, merit=D_PRIME), **plan)
    assert expected.identical(mcsim.size(PILOT, merit="d_prime", **plan))
    assert expected.identical(mcsim.size(mcsim.analyze(PILOT, merit=gap), merit=D_PRIME, **plan))
    few = {"replicates": 1000}
    expected = mcsim.size(config(TWO_MODALITIES, merit=D_PRIME, **few), **plan)
    assert expected.equals(mcsim.size(predict(TWO_MODALITIES, merit=D_PRIME, **few), **plan))
    assert expected.equals(mcsim.size(predict(TWO_MODALITIES, **few), merit=D_PRIME, **plan))


@pytest.mark.parametrize("source", [mcsim.analyze(PILOT), config(TWO_MODALITIES), None])
def test_a_rate_as_a_merit_is_that_endpoint(source):
    plan = {"effect": 0.05, "readers": 10, "cases": 100, "auc": None if source else 0.8}
    threshold = 3 if isinstance(source, mcsim.Analysis) else 1
    expected = mcsim.size(source, endpoint="specificity", threshold=threshold, **plan)
    merit = {"kind": "specificity", "threshold": threshold}
    assert expected.identical(mcsim.size(source, merit=merit, **plan))


def test_with_no_pilot_the_standard_lies_on_the_binormal_curve():
    sized = mcsim.size(auc=0.85, merit="d_prime", effect=0.3, readers=10)
    new, standard = json.loads(sized.attrs["true_values"])["d′"]
    assert standard == pytest.approx(1.466, rel=0.01) and new - standard == pytest.approx(0.3)
    assert "Clarkson" not in protocol_paragraph(sized)


def test_the_page_names_the_merit_and_credits_its_variances():
    flags = "--merit", json.dumps(PARTIAL), "--margin", 0.03, "--reference", "standard"
    cli("size", ROOT / "examples/pilot.csv", *flags, "--readers", 10, "--report", "p.html")
    page = Path("p.html").read_text("utf-8")
    assert re.search(r"mean empirical partial AUC[^,]*, as in Dodd and Pepe \(2003\)", page)
    assert "max_fpf" not in page
    assert "is taken as 0.1389 with both" in page
    assert "Power estimation for multireader ROC methods" in page and "Gallas" not in page
    assert "tested against standard, one-sided at 0.025" in page and "Farrington" in page


def test_a_margin_with_no_bounds_has_no_score_test():
    paragraph = protocol_paragraph(mcsim.size(PILOT, merit="d_prime", margin=0.6, readers=10))
    assert "must also pass a t test" in paragraph and "Farrington" not in paragraph


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (PILOT, {"merit": PARTIAL, "effect": 0.2}, "partial AUC lies between 0 and 0.2"),
        (PILOT, {"merit": PARTIAL, "margin": 0.3}, "margin: must be below 0.2"),
        (PILOT, {"merit": PARTIAL, "width": 0.3}, "width: must be below 0.2"),
        (PILOT, {"merit": PARTIAL, "modalities": "new", "effect": 0.19}, "tested against 0.02"),
        (PILOT, {"merit": gap, "modalities": "new", "effect": 1}, "for a reader who guesses"),
        (PILOT, {"merit": gap, "modalities": "new"}, "no bounds that would suggest a width"),
        (PILOT, {"merit": PARTIAL, "endpoint": "auc"}, "or an endpoint to size for, not both"),
        (PILOT, {"merit": PARTIAL, "threshold": 3}, "for the rates, not both"),
        (PILOT, {"merit": "d_prim"}, "did you mean 'd_prime'"),
        (mcsim.analyze(PILOT, method="delong"), {"merit": gap}, "delong is for a mean of succ"),
        (mcsim.analyze(PILOT), {"merit": lambda a, p: gap(a, p) / 0}, "returned NaN or infinity"),
        (None, {"auc": 0.8, "merit": gap, "effect": 0.1}, "depends on the units of the scores"),
        (PILOT, {"merit": shortfall, "effect": 1}, "shortfall falls as readers get better"),
        (config(TWO_MODALITIES), {"merit": shortfall}, "falls as readers get better"),
        (None, {"auc": 0.8, "merit": shortfall}, "falls as readers get better"),
        (None, {"auc": 0.9, "merit": PARTIAL, "effect": 0.1}, "outside 0 to 0.2"),
    ],
)
def test_what_has_no_meaning_is_refused(source, options, message):
    with pytest.raises(mcsim.InputError, match=message):
        mcsim.size(source, **options)


@pytest.mark.slow
@pytest.mark.parametrize(("merit", "effect"), [(PARTIAL, 0.05), (gap, 16), ("height", 0.1)])
def test_simulation_agrees_with_the_formula_in_the_pilots_own_units(monkeypatch, merit, effect):
    monkeypatch.setitem(ESTIMANDS, "height", Height)
    monkeypatch.setenv("NCPUS", "1")  # so that no worker has to import this file
    monkeypatch.setattr(checking, "_ERROR", 0.013)
    monkeypatch.setattr(checking, "_LARGEST_GAP", 0.3)
    monkeypatch.setattr(checking, "_NEAR_ENOUGH", 0.3)
    pilot = mcsim.sample(config(model(1.2, 1), 8, 60, 60))
    pilot["score"] *= 40
    sized = mcsim.size(pilot, merit=merit, effect=effect, readers=6, simulate=True)
    row = sized.squeeze("n_readers")
    assert abs(row.simulated_power - row.formula_power) < 0.04 + 2 * row.simulated_power_se
    assert row.simulated_type_one_error < 0.05 + 4 * row.simulated_type_one_error_se


@pytest.mark.parametrize(
    "source", [{"source": config(TWO_MODALITIES)}, {"source": PILOT}, {"auc": 0.8}]
)
@pytest.mark.slow
def test_jobs_limits_every_pool(monkeypatch, source):
    asked = []
    start = LocalPool.__init__

    def noting(pool, jobs):
        asked.append(jobs)
        start(pool, 1)

    monkeypatch.setattr(LocalPool, "__init__", noting)
    monkeypatch.setattr(checking, "_ERROR", 0.1)
    monkeypatch.setattr(checker, "_FEW_READS", 0)
    mcsim.size(**source, merit=D_PRIME, width=0.8, readers=8, simulate=True, jobs=3)
    assert len(asked) > 3 and set(asked) == {3}


def test_a_bad_number_of_jobs_is_refused_though_no_worker_is_needed():
    assert "--jobs must be from 1" in cli("size", "--auc", 0.8, "--jobs", 0).output


def test_a_figure_for_one_number_of_readers_has_only_that_tick():
    axes = mcsim.figures.power(mcsim.size(PILOT, effect=0.05, readers=8)).axes[0]
    low, high = axes.get_ylim()
    assert [tick for tick in axes.get_yticks() if low <= tick <= high] == [8]


def test_one_modality_that_is_moved_from_its_source_is_simulated():
    source = config(model(3, 3), merit=D_PRIME, replicates=1000)
    plan = {"readers": 5, "prevalence": 0.5, "effect": 0.9, "jobs": 1}
    alone = mcsim.size(source, modalities="A", **plan)
    assert alone.simulated_power.item() > 0.8 - 3 * alone.simulated_power_se.item()
    assert "simulated_power" not in mcsim.size(source, **plan)
