import numpy as np
import pytest

from mcsim.kernels.ranking.scattered_overlaps import scattered_sums


@pytest.mark.parametrize(("n0", "lead"), [(13, 0), (800, 4)])
def test_the_sums_are_those_of_the_shared_block(n0, lead):
    """With many cases and a lead, the comparisons that a row lacks would overflow a byte."""
    rng = np.random.default_rng(1)
    absent, present = (rng.integers(5, size=(4, n, 32)).astype(np.float32) for n in (n0, 9))
    present += lead
    for scores in (absent, present):
        scores[rng.random(scores.shape[:2]) < 0.3] = np.nan
    pairs = np.transpose(np.triu_indices(4))
    doubled = np.sign(present[:, None] - absent[:, :, None]) + 1  # [row, absent, present, study]
    bounds = np.array([[0, n0, 0, 9], [2, 3, 4, 9], [5, 12, 1, 3]])
    sums = scattered_sums(absent, present, pairs, bounds)
    for (start0, stop0, start1, stop1), of_part in zip(bounds, sums, strict=True):
        part = doubled[:, start0:stop0, start1:stop1]
        for pair, found in zip(pairs, of_part, strict=True):
            blocks = np.where(np.isnan(part[pair]).any(axis=0), 0, part[pair])
            products = [blocks.sum(axis=other).prod(axis=0).sum(axis=0) for other in (2, 1)]
            np.testing.assert_array_equal(found, [*products, *blocks.sum(axis=(1, 2))])
