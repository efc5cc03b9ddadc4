import numpy as np
import pandas as pd
import pytest
from support import NORMAL, ROOT, cli, config, mean_errors_off, predict

import mcsim

PILOT = ROOT / "examples/pilot.csv"
CLUSTERED = {
    "kind": "clustered",
    "separation": 1,
    "variance": 1,
    "correlation": 0.9,
    "per_patient": 4,
}


def test_the_terms_are_uncorrelated_but_neither_independent_nor_normal():
    terms = mcsim.linear_terms(config(n_readers=2, n0=4, n1=4, replicates=50_000)).values
    predicted = predict(n_readers=2, n0=4, n1=4).predicted_component.values.ravel()
    first, second = np.triu_indices(4, 1)
    assert mean_errors_off(terms, 0) < 4
    assert mean_errors_off(terms**2, predicted) < 4 < mean_errors_off(terms**2, 1.1 * predicted)
    assert mean_errors_off(terms[first] * terms[second], 0) < 4
    assert mean_errors_off(terms[0] * terms[3] ** 2, 0) > 10
    assert mean_errors_off(terms[1] ** 3, 0) > 10


def test_the_terms_need_the_normal_model():
    with pytest.raises(mcsim.InputError, match="normal model"):
        mcsim.linear_terms(config(NORMAL | {"thresholds": [1]}))


def test_the_example_pilot_comes_from_its_config():
    assert cli("sample", ROOT / "configs/two_modalities.yaml", "-o", "pilot.csv").exit_code == 0
    assert pd.read_csv("pilot.csv").equals(pd.read_csv(PILOT))


def test_a_sample_of_clustered_cases_names_their_patients():
    table = mcsim.sample(config({"cases": CLUSTERED}, 1, 6, 5))
    assert table.patient.tolist() == [1, 1, 1, 1, 2, 2, 3, 3, 3, 3, 4]
    assert mcsim.analyze(table)["design"]["n_patients"] == 4
