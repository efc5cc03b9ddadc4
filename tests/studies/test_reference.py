"""Against what iMRMC, MRMCaov, RJafroc and exact integration give on public data."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mcsim
from mcsim.stats.theory.expansion import weights

TWO_MODALITIES = ["franken", "imrmc_example", "vandyke", "zanca_dataset14"]
CROSSED = ["nico_dataset09", "penedo_dataset08", "ruschin_dataset10", *TWO_MODALITIES]
INCOMPLETE = "derived_vandyke_missing derived_vandyke_splitplot kundel"


def near(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-13)


@pytest.fixture(scope="module")
def both(reference):
    published = json.loads((reference / "studies.json").read_text())
    return lambda name, **options: (
        mcsim.analyze(reference / f"data/{name}.csv", **options),
        published[name],
    )


def test_all_irm_files_match_exact_integration(reference):
    exact = pd.read_csv(reference / "roe_metz_exact.csv")
    assert len(exact) == 32
    for _, row in exact.iterrows():
        result = mcsim.predict(reference / "data/native/iMRMC/irm" / row["set"] / row["file"])
        assert result.mu.values[:2] == near([row.AUC_A, row.AUC_B])
        assert result.ten_term.values.ravel() == near([row.var_A, row.var_B, row.var_AminusB])
        a, b, ab = (
            row[[f"M{i}_{pair}" for i in (5, 7, 6, 4, 3, 2)]].values for pair in ("A", "B", "AB")
        )
        assert result.moment.values[:, 1:].ravel() == near([*a, *b, *(a + b - 2 * ab)])


@pytest.mark.parametrize("name", CROSSED)
def test_variances_and_coefficients_match_imrmc(both, name):
    ours, theirs = both(name)
    modalities = theirs["imrmc_R"]["modalities"]
    for modality, expected in modalities.items():
        found = ours["modalities"][modality]
        assert [found["auc"], found["variance"]] == near([expected["auc"], expected["var"]])
        assert found["alpha"] == near(list(expected["BCK"].values()))
        assert {r: own["variance"] for r, own in found["readers"].items()} == near(
            expected["reader_var"]
        )
    for found in ours["differences"]:
        expected = theirs["imrmc_R"]["differences"][" - ".join(found["modalities"])]
        assert [found["estimate"], found["variance"]] == near(
            [expected["estimate"], expected["var"]]
        )
        a, b = (np.array(list(modalities[m]["BCK"].values())) for m in found["modalities"])
        assert found["alpha"] == near(a + b - 2 * np.array(list(expected["BCK"].values())))


@pytest.mark.parametrize(
    "name, method", [*itertools.product(TWO_MODALITIES, ["unbiased", "jackknife", "DeLong"])]
)
def test_tests_match_mrmcaov(both, name, method):
    ours, theirs = both(name, method=method.lower())
    expected = theirs["mrmcaov"][method]
    pairs = zip(
        [*ours["modalities"].values(), *ours["differences"]],
        expected["means"] + expected["diffs"],
        strict=True,
    )
    for found, row in pairs:
        assert [found["se"], found["df"], *found.get("hillis_ci", found["ci"])] == near(
            [row[key] for key in ("StdErr", "df", "CI.Lower", "CI.Upper")]
        )
    assert ours["differences"][0]["p_value"] == near(expected["diffs"][0]["p-value"])


@pytest.mark.parametrize("name", INCOMPLETE.split())
def test_incomplete_studies_weigh_readers_as_mrmcaov_does(both, name):
    ours, theirs = both(name)
    means = [row["Estimate"] for row in theirs["mrmcaov"]["unbiased"]["means"]]
    assert [entry["auc"] for entry in ours["modalities"].values()] == near(means)
    for modality, expected in theirs["imrmc_R"]["modalities"].items():
        readers = ours["modalities"][modality]["readers"]
        assert {r: own["variance"] for r, own in readers.items()} == near(expected["reader_var"])


@pytest.mark.parametrize("file", ["RocData.imrmc", "dataset02.imrmc", "RocData.csv", "RocData.txt"])
def test_other_tools_files_of_van_dyke(reference, file):
    (found,) = mcsim.analyze(reference / "data/native/RJafroc" / file)["differences"]
    assert found["p_value"] == near(0.051161802350694785)


def test_imrmcs_own_dialect(reference):
    found = mcsim.analyze(reference / "data/native/iMRMC/input.imrmc")["modalities"]
    assert [(entry["n_readers"], entry["n0"], entry["n1"]) for entry in found.values()] == [
        (5, 40, 40)
    ] * 2


def test_a_plans_coefficients_give_rjafrocs_sizes_by_its_formula(reference):
    """That is a noncentral t, with the variances at the pilot's own AUCs."""
    sized = mcsim.size(reference / "data/vandyke.csv", effect=0.05, readers=5)
    readers = np.arange(5, 11)[:, None]
    cases = np.arange(50, 400)
    prevalence = sized.attrs["prevalence"]
    terms = weights(readers, (1 - prevalence) * cases, prevalence * cases)[..., :7]
    terms = terms * sized.alpha.values
    df = (readers - 1) * (terms.sum(axis=-1) / terms[..., 3:].sum(axis=-1)) ** 2
    power = stats.nct.sf(stats.t.isf(0.025, df), df, 0.05 / terms.sum(axis=-1) ** 0.5)
    needed = cases[(power >= 0.8).argmax(axis=1)]
    assert needed == pytest.approx([213, 170, 148, 134, 125, 119], rel=0.02)


def test_a_reader_who_lacks_one_modality_leaves_the_coefficients_of_the_others(reference):
    table = pd.read_csv(reference / "data/vandyke.csv")
    lacking = table[(table.reader != 4) | (table.modality != 2)]
    whole, without, gap = (
        mcsim.size(part, width=0.1, readers=8, cases=150)["variance"].item()
        for part in (table, table[table.reader != 4], lacking)
    )
    assert gap == pytest.approx(without, rel=0.02) and gap > 1.15 * whole


@pytest.mark.parametrize("name", INCOMPLETE.split())
def test_jackknife_errors_of_incomplete_studies_match_mrmcaov(both, name):
    ours, theirs = both(name, method="jackknife")
    expected = theirs["mrmcaov"]["jackknife"]
    assert [m["se"] for m in ours["modalities"].values()] == near(
        [m["StdErr"] for m in expected["means"]]
    )
    if len(expected["diffs"]) == 1:
        assert ours["differences"][0]["se"] == near(expected["diffs"][0]["StdErr"])


@pytest.mark.parametrize("name", CROSSED + INCOMPLETE.split())
def test_imrmc_and_mle_match_the_r_package(both, name):
    ours, theirs = both(name, method="imrmc")
    biased, _ = both(name, method="mle")
    expected = theirs["imrmc_R"]["modalities"] | (theirs["imrmc_R"].get("differences") or {})
    rows = ours.table.contrasts("merit")
    assert [row.contrast for row in rows] == list(expected)
    for row, other, entry in zip(
        rows, biased.table.contrasts("merit"), expected.values(), strict=True
    ):
        assert row.estimate == other.estimate == near(entry.get("auc", entry.get("estimate")))
        assert [row.variance, other.variance] == near([entry["var"], entry["varMLE"]])
        if entry["var"] < 0:
            assert row.df is row.p_value is row.ci is None
            continue
        assert [row.df, row.p_value] == near([entry["dfBDG"], entry["pBDG"]])
        assert row.ci == near(entry["ciBDG"])
        if entry["dfBDG"] % 1:  # and so is not the floor; both variances have one denominator
            assert other.df == near(entry["dfBDG"] * (entry["varMLE"] / entry["var"]) ** 2)


@pytest.mark.parametrize("method", ["jackknife", "DeLong"])
def test_the_published_interval_is_mrmcaovs(both, method):
    ours, theirs = both("vandyke", method=method.lower(), interval="hillis")
    for found, row in zip(
        ours.modalities.values(), theirs["mrmcaov"][method]["means"], strict=True
    ):
        assert found["ci"] == near([row["CI.Lower"], row["CI.Upper"]])
