"""Studies on which the figure of merit has no value."""

import numpy as np
import pytest
from support import NORMAL, TWO_MODALITIES, cli, config, errors_off, made_up_study, predict, run

import mcsim

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

D_PRIME = {"kind": "d_prime"}
CALLS = NORMAL | {"thresholds": [0.75]}
MEASURED = {"analysis": True, "decompose": True, "quantiles": True}


def gap(absent, present):
    return present.mean(axis=-1) - absent.mean(axis=-1)


def gap_or_failure(absent, present, failure=np.nan):
    """It fails by the first case's last digits, which have no bearing on the value."""
    return np.where(absent[..., 0] * 1000 % 1 < 0.05, failure, gap(absent, present))


def gap_or_infinity(absent, present):
    return gap_or_failure(absent, present, np.inf)


def nothing(absent, present):
    return gap(absent, present) * np.nan


@pytest.mark.parametrize("measured", [{}, *({key: True} for key in MEASURED)])
def test_failed_studies_are_counted_and_the_others_give_the_moments(measured):
    settings = config(CALLS, 3, 4, 4, merit=D_PRIME, replicates=2000, **measured)
    drawn = mcsim.draw(settings)
    absent = drawn.absent.values
    present = drawn.present.values
    pooled = (absent.var(axis=-1, ddof=1) + present.var(axis=-1, ddof=1)) / 2
    has_value = (pooled > 0).all(axis=(1, 2, 3))
    values = (gap(absent, present)[has_value] / np.sqrt(pooled[has_value])).mean(axis=(1, 2, 3))

    result = mcsim.run(settings, jobs=1)
    assert result.replicates == 2000
    assert result.failed_studies == np.sum(~has_value) > 100
    assert result.auc_mean.item() == pytest.approx(values.mean())
    assert result["variance"].item() == pytest.approx(values.var(ddof=1))


def test_only_cells_with_failures_go_unjudged_and_the_user_is_told():
    result = run(CALLS, 3, 100, [2, 100], axes={"n0": [2, 100]}, merit=D_PRIME, replicates=5000)
    judged = mcsim.verdict(result)
    assert judged.unjudged.equals(result.failed_studies > 0)
    assert judged.unjudged.values.ravel().tolist() == [True, False, False, False]
    assert judged and not (judged.too_small & judged.unjudged).any()
    assert "FAILED on studies in 1 of 4 cells" in str(judged)
    mcsim.save(result, "r.nc")
    assert "FAILED" in cli("show", "r.nc").stdout
    worst = mcsim.table(result, rows=1)
    assert "failed_studies" in worst and f"{result.failed_studies.max().item():,}" in worst
    assert "failed_pilot_studies" in mcsim.table(predict(CALLS, 3, 2, 2, merit=D_PRIME))
    assert "failed" not in mcsim.table(result.sel(n0=[100], n1=[100]))


@pytest.mark.lengthy
@pytest.mark.parametrize("merit", [gap_or_failure, gap_or_infinity])
def test_failures_at_random_change_no_estimate_and_count_against_a_method(merit):
    whole = run(merit=gap, replicates=4000, **MEASURED)
    partial = run(merit=merit, replicates=4000, **MEASURED)
    share = partial.failed_studies.item() / 4000
    assert share == pytest.approx(1 - 0.95**3, abs=0.025)
    for name in ("variance", "ten_term", "measured_component", "true_value", "auc_quantile"):
        se = np.hypot(whole[f"{name}_se"], partial[f"{name}_se"])
        assert np.isfinite(se).all() and errors_off(partial[name], whole[name], se) < 4
    assert partial.failure_share.item() >= share
    assert partial.coverage.item() <= 1 - share


@pytest.mark.parametrize("merit", [nothing, gap_or_failure])
@pytest.mark.parametrize("effort", [{"replicates": 200}, {"precision": 0.2}])
@pytest.mark.slow
def test_every_output_copes_with_failures(merit, effort):
    settings = config(TWO_MODALITIES, n0=[4, 8], merit=merit, **effort, **MEASURED)
    result = mcsim.run(settings, "r.nc", jobs=1)
    if merit is nothing:
        assert result.failed_studies.equals(result.replicates)
        assert result.auc_mean.isnull().all() and (result.failure_share == 1).all()
    assert "agree in" not in str(mcsim.verdict(result))
    assert "FAILED" in cli("show", "r.nc").stdout
    assert cli("export", "r.nc").exit_code == 0
    assert "agreement" in mcsim.plot(result, "figures", "svg")


def test_an_extended_run_keeps_its_count_of_failures():
    settings = config(CALLS, 3, 4, 4, merit=D_PRIME, replicates=200_000)
    mcsim.run(settings, "r.nc", jobs=1)
    longer = settings | {"replicates": 300_000}
    extended = mcsim.run(longer, "r.nc", jobs=1)
    assert extended.failed_studies.equals(mcsim.run(longer, jobs=1).failed_studies)


def nothing_if_constant(absent, present):
    return gap(absent, present) / absent.std(axis=-1)


@pytest.mark.parametrize("merit", ["d_prime", nothing_if_constant])
def test_a_real_study_is_refused_with_the_readers_name(merit):
    table = made_up_study({"old": 1, "new": 1}, readers=3, cases=10)
    is_perfect = (table.reader == "R1") & (table.modality == "new")
    table.loc[is_perfect, "score"] = table.truth[is_perfect]
    with pytest.raises(mcsim.InputError, match=r"reader 'R1' in modality 'new'.*infinit"):
        mcsim.analyze(table, merit=merit)
