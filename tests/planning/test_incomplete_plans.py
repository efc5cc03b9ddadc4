"""Plans in which reads will be missing."""

import numpy as np
import pytest
from support import ROOT, TWO_MODALITIES, cli, config, predict

import mcsim
from mcsim.errors import InputError


def test_the_planned_variance_is_that_of_a_run():
    sizes = {"n_readers": 4, "n0": 150, "n1": 150, "k": 2}
    source = config(TWO_MODALITIES, **sizes, design={"groups": 2})
    planned = mcsim.size(source, missing=0.4, readers=4, cases=300)
    complete = mcsim.size(source, readers=4, cases=300)
    run = predict(TWO_MODALITIES, **sizes, design={"groups": 2, "missing": 0.4})
    added = run.ten_term.sel(modality="A - B").item() - complete.variance.item()
    np.testing.assert_allclose(planned.variance - complete.variance, added, rtol=0.04)
    assert planned.power.item() < complete.power.item()


def test_the_flag_takes_a_share_beside_a_tables_words():
    pilot = ROOT / "examples/pilot.csv"
    printed = cli(
        "size", pilot, "--effect", 0.05, "--readers", 10, "--missing", 0.2, "--missing", -9
    )
    assert "crossed, with 20% of reads missing at random" in " ".join(printed.output.split())


@pytest.mark.parametrize("missing", [1.5, "20", [0.1, 0.2]])
def test_a_bad_share_is_refused(missing):
    with pytest.raises(InputError, match="missing"):
        mcsim.size(auc=0.8, effect=0.05, missing=missing)
