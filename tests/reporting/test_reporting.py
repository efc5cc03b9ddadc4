import pandas as pd
import pytest
from support import NORMAL, TWO_MODALITIES, run

import mcsim


def test_the_csv_is_tidy_and_keeps_text_as_text():
    result = run(NORMAL | {"modalities": {"=1+1": {}, "B": {}}}, n0=[4, 8])
    mcsim.export(result, "out.csv")
    table = pd.read_csv("out.csv")
    assert list(table.columns[:5]) == ["modality", "n_readers", "n0", "n1", "k"]
    assert list(table.modality.unique()) == ["'=1+1", "B", "'=1+1 - B"]
    assert table["variance"].values == pytest.approx(result["variance"].values.ravel(), rel=1e-12)


def test_a_measurements_table_follows_the_cells_that_are_shown():
    result = run(TWO_MODALITIES, n0=[4, 8], analysis=True, decompose=True, replicates=200)
    worst = result.isel(abs(result.z).argmax(...))
    text = mcsim.table(result, rows=1)
    for value in (worst.coverage, worst.measured_component.sel(component="noise")):
        assert f"{value.item():.4g} ±" in text
