"""What a user's method may declare and ask for, the constrained variance and the omnibus test."""

import numpy as np
import pytest
from scipy import stats
from support import NORMAL, TWO_MODALITIES, as_table, config, errors_off, made_up_study, run, write

import mcsim
from mcsim.reports.simulated_tests import analysis_sentences
from mcsim.stats.batch import Batch
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands import Auc
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.omnibus import omnibus_rejects
from mcsim.stats.methods.unbiased import unbiased
from mcsim.studies.prose.methods_text import methods_paragraph

THREE = NORMAL | {"modalities": {name: {"cases": {"variance": 0.2}} for name in "ABC"}}


def constant(absent, present, contrast):
    return {"variance": 0.002}


def of_differences(absent, present, contrast, patients):
    assert contrast.sum() == 0
    return {"variance": len(np.unique(np.concatenate(patients))) / 1000}


def double_reading(absent, present, contrast):
    """The first two readers' scores are averaged."""
    pair = [scores[:, :, :2, 0].mean(axis=2) for scores in (absent, present)]
    parts = [np.einsum("smc,m->sc", own, contrast) for own in mcsim.placements(*pair)]
    variance = sum(own.var(axis=1, ddof=1) / own.shape[1] for own in parts)
    return {"estimate": parts[0].mean(axis=1), "variance": variance}


def of_two(model):
    variance = np.add(model["cases"]["variance"], np.divide(model["noise"]["variance"], 2))
    return stats.norm.cdf(model["cases"]["separation"] / np.sqrt(variance.sum()))


def test_double_reading_is_judged_against_its_own_true_value():
    stating = {"kind": double_reading, "true_value": of_two, "label": "two & both"}
    model = {"cases": NORMAL["cases"], "noise": {"variance": 2}}
    options = {"analysis": {"methods": [stating, double_reading]}, "replicates": 1000}
    result = run(model, 2, 60, 60, axes={"model.cases.separation": [1, 2]}, **options).squeeze()
    stated = result.sel(estimator="two & both")
    unstated = result.sel(estimator="double_reading")
    np.testing.assert_allclose(stated.true_value, stats.norm.cdf(np.array([1, 2]) / 2.6**0.5))
    np.testing.assert_allclose(unstated.true_value, result.mu)
    assert errors_off(stated.point_bias, 0, stated.point_bias_se) < 4
    assert errors_off(unstated.point_bias, 0, unstated.point_bias_se) > 4
    assert errors_off(stated.coverage, 0.94, stated.coverage_se) < 4
    assert (unstated.coverage < 0.8).all()
    claims = [text for text in analysis_sentences(result) if "stated for" in text]
    assert len(claims) == 1 and "two & both" in claims[0]
    assert "two & both" in mcsim.table(result)


@pytest.mark.parametrize(
    "given, expected",
    [({"A": 0.7, "B": 0.9}, [0.7, 0.9, -0.2]), ({"A": 0.7, "B": 0.9, "A - B": 0}, [0.7, 0.9, 0])],
)
def test_true_values_by_name(given, expected):
    analysis = {"methods": [{"kind": constant, "true_value": given}]}
    result = run(TWO_MODALITIES, replicates=16, analysis=analysis).squeeze()
    np.testing.assert_allclose(result.true_value, expected)
    np.testing.assert_allclose(result.point_bias, result.auc_mean - expected)


@pytest.mark.parametrize(
    "model, traits, options, words",
    [
        (TWO_MODALITIES, {"true_value": 0.9}, {}, "one number cannot serve"),
        (TWO_MODALITIES, {"true_value": {"A": 0.9}}, {}, "no value for B"),
        (TWO_MODALITIES, {"true_value": {"B - A": 0.9}}, {}, "no modality or difference 'B - A'"),
        (NORMAL, {"true_value": "high"}, {}, "true_value.*must be a number"),
        (NORMAL, {"true_value": lambda readers: 1}, {}, "may take only contrast"),
        (NORMAL, {"true_value": lambda: np.nan}, {}, "returned NaN"),
        (NORMAL, {"true_value": lambda: np.random.default_rng().random()}, {}, "other numbers"),
        (NORMAL, {"true_value": 0.9}, {"fixed_readers": True}, "each study then has its own"),
        (NORMAL, {"differences_only": True}, {}, "needs two modalities"),
        (NORMAL, {"differences_only": "no"}, {}, "true or false"),
        (NORMAL, {"label": "a\nb"}, {}, "one line of text"),
    ],
)
def test_a_faulty_trait_is_named_before_the_work(model, traits, options, words):
    with pytest.raises(mcsim.InputError, match=words):
        run(
            model, replicates=10**9, analysis={"methods": [{"kind": constant, **traits}], **options}
        )


def test_an_argument_with_the_name_of_a_trait_stays_a_parameter():
    def labelled(absent, present, contrast, label):
        return {"variance": label}

    result = run(replicates=16, analysis={"methods": [{"kind": labelled, "label": 2}]})
    assert result.estimated_variance.sel(estimator="labelled(label=2)").item() == 2


def test_a_method_for_differences_is_told_the_patients():
    cases = NORMAL["cases"] | {"kind": "clustered", "per_patient": 2, "correlation": 0.5}
    model = TWO_MODALITIES | {"cases": cases}
    method = {"kind": of_differences, "differences_only": True}
    result = run(model, replicates=16, analysis={"methods": [method]}).squeeze()
    assert result.estimated_variance.sel(modality="A - B") == pytest.approx(7 / 1000)
    assert "omnibus_rejection_rate" not in result
    singles = result.sel(modality=["A", "B"])
    assert singles.failure_share.isnull().all() and singles.coverage_se.isnull().all()


def test_a_real_study_leaves_single_modalities_to_the_default():
    study = made_up_study({"A": 1, "B": 1.5}, readers=3, cases=12)
    study["patient"] = study.case // 3
    method = {"kind": of_differences, "differences_only": True, "label": "mine"}
    found = mcsim.analyze(study, method=method)
    assert found.differences[0]["variance"] == pytest.approx(8 / 1000)
    assert found["modalities"] == mcsim.analyze(study)["modalities"]
    mcsim.save(found, "a.nc")
    for analysis in (found, mcsim.load("a.nc")):
        text = str(analysis) + methods_paragraph(analysis)
        assert "'mine' for differences, and unbiased estimates of variance for single" in text
        assert "Variances of differences came from the method mine" in text
        assert "Single modalities were analysed as follows. Patients were taken" in text
        assert "was told which cases belong" in text
    with pytest.raises(mcsim.InputError, match="for differences only"):
        mcsim.analyze(study[study.modality == "A"], method=method)


def batch_of(settings):
    drawn = mcsim.draw(settings)
    studies, modalities, readers, *_ = drawn.absent.shape
    cell = Cell(readers, drawn.absent.shape[-1], drawn.present.shape[-1])
    rows = [
        np.moveaxis(own.values.reshape(studies, modalities * readers, -1), 0, -1).copy()
        for own in (drawn.absent, drawn.present)
    ]
    return Batch(Design().layout(cell, "ABC"[:modalities]), *rows)


@pytest.mark.parametrize("cases, test", [(12, "hillis"), (8, "bonferroni")])
def test_the_omnibus_test_and_the_constrained_variance_are_a_real_studys(cases, test):
    settings = config(THREE, 4, cases, cases, analysis={"alpha": 0.6}, replicates=8)
    batch = batch_of(settings)
    analyses = [mcsim.analyze(as_table(batch, study)) for study in range(batch.studies)]
    tests = [analysis["omnibus"] for analysis in analyses]
    assert {own["test"] for own in tests} == {test}
    expected = [own["p_value"] < 0.6 for own in tests]
    assert 0 < sum(expected) < 8

    estimates = Estimates(batch, Auc())
    pairs = [unbiased(estimates, own) for own in np.array([[1, -1, 0], [1, 0, -1], [0, 1, -1]])]
    assert omnibus_rejects(pairs, batch.layout, 0.6).tolist() == expected
    result = mcsim.run(settings, jobs=1)
    np.testing.assert_allclose(result.omnibus_rejection_rate, np.mean(expected))
    np.testing.assert_allclose(result.omnibus_rejection_rate_se, stats.sem(expected))
    assert "all modalities are equal was tested at the level 0.6" in " ".join(
        analysis_sentences(result)
    )

    difference = result.sel(modality="A - B").squeeze()
    mean = np.mean([analysis.differences[0]["se"] ** 2 for analysis in analyses])
    assert difference.constrained_bias + difference.true_variance == pytest.approx(mean)
    assert difference.constrained_bias > difference.estimator_bias


def test_attributes_declare_traits_and_survive_the_stored_config():
    code = """
def plain(absent, present, contrast, size):
    return {"variance": size}
def target(contrast, n_readers, size):
    return n_readers * size * contrast[0]
plain.label = "flat"
plain.differences_only = True
plain.true_value = target
"""
    write("mine.py", code)
    plain = {"kind": "mine.py:plain", "size": 0.01}
    analysis = {"methods": [plain, plain | {"label": "other", "true_value": 0.5}]}
    result = mcsim.run(config(TWO_MODALITIES, replicates=16, analysis=analysis), "r.nc", jobs=1)
    assert list(result.estimator) == ["flat(size=0.01)", "other"]
    np.testing.assert_allclose(result.true_value.sel(modality="A - B").squeeze(), [0.03, 0.5])
    assert mcsim.run("r.nc", jobs=1).equals(mcsim.load("r.nc"))
