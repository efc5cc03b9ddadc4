import numpy as np

from mcsim.kernels.ranking.scattered_overlaps import scattered_sums


def test_the_sums_are_those_of_the_shared_block():
    rng = np.random.default_rng(1)
    absent, present = (rng.integers(5, size=(4, n, 32)).astype(np.float32) for n in (13, 9))
    for scores in (absent, present):
        scores[rng.random(scores.shape[:2]) < 0.3] = np.nan
    pairs = np.transpose(np.triu_indices(4, 1))
    doubled = np.sign(present[:, None] - absent[:, :, None]) + 1  # [row, absent, present, study]
    for pair, found in zip(pairs, scattered_sums(absent, present, pairs), strict=True):
        blocks = np.where(np.isnan(doubled[pair]).any(axis=0), 0, doubled[pair])
        products = [blocks.sum(axis=other).prod(axis=0).sum(axis=0) for other in (2, 1)]
        np.testing.assert_array_equal(found, [*products, *blocks.sum(axis=(1, 2))])
