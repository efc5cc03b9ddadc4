"""The one type for a test says what it does, in a paper and in a protocol."""

import pytest

from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.partial_auc import PartialAuc
from mcsim.stats.hypothesis_test import PAPER, PROTOCOL, Hypotheses, HypothesisTest


def test_a_margin_is_for_differences_and_one_modality_is_tested_against_chance():
    estimand = PartialAuc(max_fpf=0.2)
    assert Hypotheses().null(estimand, is_difference=True) == (0, False)
    assert Hypotheses(margin=0.03).null(estimand, is_difference=True) == (-0.03, True)
    assert Hypotheses(margin=0.03).null(estimand, is_difference=False) == (
        pytest.approx(0.02),
        False,
    )


def test_an_algorithm_is_fixed_whatever_the_readers_are():
    assert Hypotheses().fixed_modalities(["readers", "AI"], {"AI"}) == [1]
    assert Hypotheses(fixed_readers=True).fixed_modalities(["readers", "AI"], {"AI"}) == [0, 1]


def test_the_default_method_is_the_estimands():
    assert HypothesisTest().settled(Auc()).method == "unbiased"
    assert HypothesisTest().settled(PartialAuc(max_fpf=0.2)).method == "jackknife"
    assert HypothesisTest(method="delong").settled(Auc()).method == "delong"


def test_a_protocol_promises_what_the_paper_reports():
    test = HypothesisTest(alpha=0.1, method="jackknife")

    def paragraph(tense):
        variances = test.variance_sentences(tense, has_patients=True, algorithms=["AI"])
        return " ".join([*variances, *test.level_sentences(tense, True)])

    assert paragraph(PAPER) == (
        "Patients were taken as random, and readers as random. The results for AI came from one "
        "fixed reader or algorithm. Variances came from covariances over cases by the jackknife. "
        "The cases of one patient were kept together. Tests of no difference were two-sided at the "
        "level 0.1, with 90% intervals."
    )
    in_the_past = paragraph(PROTOCOL).replace("will come", "came").replace("will be", "was")
    assert in_the_past == paragraph(PAPER).replace("were", "was")
    assert "were" not in paragraph(PROTOCOL)
