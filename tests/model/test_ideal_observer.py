import numpy as np
import pytest
from scipy.special import logsumexp
from support import LUMPY, POISSON, images, mean_errors_off, run

import mcsim
from mcsim.kernels.imaging.lumps import padded_pixels, profiles
from mcsim.model.imaging.ideal import Chains
from mcsim.model.stream import Stream


@pytest.mark.parametrize("width", [0.3, 4.8, 100])
def test_profiles_are_gaussian(width):
    centres = np.random.default_rng(1).uniform(-0.5, 39.5, 200)
    expected = np.exp(-0.5 * ((np.arange(40) - centres[:, None]) / width) ** 2)
    drawn = profiles(padded_pixels(40), centres, width)
    assert drawn[:, :40] == pytest.approx(expected, abs=1e-5)
    assert not drawn[:, 40:].any()


def integrated_ratio(cases, image, most_lumps, mean_lumps, points):
    """The likelihood ratio, summing over up to two lumps' centres on a grid."""
    side, lump = cases.size, cases.seen_lump
    centres = (np.arange(points) + 0.5) * side / points - 0.5
    rows = np.exp(-0.5 * ((np.arange(side) - centres[:, None]) / lump.width) ** 2)
    one = lump.amplitude * np.einsum("ay,bx->abyx", rows, rows).reshape(points**2, -1)
    backgrounds = [0 * one[:1], one]
    if most_lumps == 2:
        backgrounds.append((one[:, None] + one).reshape(-1, side**2))
    priors = [
        np.full(len(b), mean_lumps**n / max(n, 1) / len(b)) for n, b in enumerate(backgrounds)
    ]

    def log_evidence(signal):
        mean, seen = np.concatenate(backgrounds) + cases.background + signal, image.ravel()
        terms = (
            seen * np.log(mean) - mean
            if cases.poisson
            else -0.5 * ((seen - mean) / cases.noise_sd) ** 2
        )
        return logsumexp(terms.sum(axis=1), b=np.concatenate(priors))

    return np.exp(log_evidence(cases.mean_difference().ravel()) - log_evidence(0))


@pytest.mark.parametrize("noise", [LUMPY, POISSON], ids=["gaussian", "poisson"])
@pytest.mark.parametrize(("most_lumps", "points"), [(1, 100), (2, 24)])
@pytest.mark.slow
def test_the_chain_matches_direct_integration(noise, most_lumps, points):
    cases = images(noise | {"size": 6, "lumps": {"mean": 0.8, "amplitude": 0.6, "width": 1.5}})
    rng = Stream(1)
    drawn = cases.draw(rng, 1, (4, 1))
    ratios = np.exp(Chains(cases, 500, 8000).run(rng, drawn.repeat(40, axis=1), most_lumps)[..., 0])
    right, wrong = (
        np.array([integrated_ratio(cases, image, most_lumps, mean, points) for image in drawn])
        for mean in (0.8, 1.0)
    )
    assert mean_errors_off(ratios, right) < 4 < mean_errors_off(ratios, wrong)


@pytest.mark.lengthy
def test_the_converged_observer_beats_hotelling():
    cases = images(LUMPY | {"lumps": {"mean": 2, "amplitude": 3, "width": 1.5}})
    rng = Stream(2)
    drawn = np.array([cases.draw(rng, truth, (20, 60)) for truth in (0, 1)])
    hotelling = mcsim.wilcoxon(*(drawn * cases.hotelling()).sum(axis=(-2, -1)))
    long, short = (Chains(cases, n, n).run(rng, drawn)[..., 0] for n in (2500, 3))
    for scores, sign in ((long, 1), (short, -1)):
        gain = mcsim.wilcoxon(*scores) - hotelling
        assert sign * gain.mean() > 0
        assert mean_errors_off(gain, 0) > 4
    # A true likelihood ratio gives calibrated posteriors, whose mean is the prevalence.
    long_mean, short_mean = ((1 / (1 + np.exp(-s))).mean(axis=0).ravel() for s in (long, short))
    assert mean_errors_off(long_mean, 0.5) < 4 < mean_errors_off(short_mean, 0.5)


@pytest.mark.lengthy
def test_a_longer_chain_has_less_bias_and_noise():
    model = {"cases": LUMPY, "readers": {"kind": "ideal"}}
    result = run(model, 1, 4, 4, axes={"readers.steps": [10, 2500]}, replicates=700)
    short, long = (result.isel({"readers.steps": index}) for index in (0, 1))
    assert long.mu - short.mu > 4 * np.hypot(long.mu_se, short.mu_se)
    noise, se = (
        result[name].sel(component="noise").values.ravel()
        for name in ("predicted_component", "predicted_component_se")
    )
    assert noise[0] - noise[1] > 4 * np.hypot(*se)
    assert long.chain_r_hat < 1.1 < short.chain_r_hat
    assert long.chain_noise_share < short.chain_noise_share
    assert "R-hat" in mcsim.table(result)
