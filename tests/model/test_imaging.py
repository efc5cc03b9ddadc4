import numpy as np
import pytest
from scipy import stats
from support import LUMPY, POISSON, config, errors_off, images, mean_errors_off, run

import mcsim
from mcsim.model.imaging import channels
from mcsim.model.stream import Stream

SIDE = 9
WHITE = {
    "kind": "gaussian_images",
    "size": SIDE,
    "signal": {"amplitude": 0.8, "width": 1.2},
    "noise_sd": 1,
}
CORRELATED = WHITE | {"correlated_sd": 1.5, "correlation_length": 2}
CHO = {"kind": "channelised", "count": 3, "width": 6, "training": 8}
PIXELS = np.indices((SIDE, SIDE)).reshape(2, -1).T
SIGNAL = 0.8 * np.exp(-((PIXELS - 4) ** 2).sum(axis=1) / (2 * 1.2**2))


def covariance(cases):
    squared = ((PIXELS[:, None] - PIXELS) ** 2).sum(axis=-1)
    return np.eye(SIDE**2) + cases.get("correlated_sd", 0) ** 2 * np.exp(-squared / 8)


def exact_auc(templates, cases):
    spread = ((templates @ covariance(cases)) * templates).sum(axis=-1)
    return stats.norm.cdf(templates @ SIGNAL / np.sqrt(2 * spread))


def assert_mean(result, expected, expected_se=0):
    error = np.hypot(result.auc_mean_se, expected_se)
    assert (
        errors_off(result.auc_mean, expected, error)
        < 4
        < errors_off(result.auc_mean, expected - 0.01, error)
    )


@pytest.mark.parametrize("cases", [WHITE, CORRELATED])
def test_templates_match_the_closed_form(cases):
    templates = {"npw": SIGNAL, "hotelling": np.linalg.solve(covariance(cases), SIGNAL)}
    together = {
        "cases": cases,
        "modalities": {kind: {"readers": {"kind": kind}} for kind in templates},
    }
    from_pixels = run(together, 1)
    for kind, template in templates.items():
        assert_mean(from_pixels.sel(modality=kind), exact_auc(template, cases))
        assert_mean(run({"cases": cases, "readers": {"kind": kind}}, 1), exact_auc(template, cases))


def test_perturbed_templates_match_the_closed_form():
    noise = np.random.default_rng(1).normal(0, 0.7 / SIDE, (20_000, SIDE**2))
    aucs = exact_auc(SIGNAL / np.linalg.norm(SIGNAL) + noise, WHITE)
    model = {"cases": WHITE, "readers": {"kind": "npw", "perturbation": 0.7}}
    result = run(model, 1, 600, 600, replicates=5000)  # enough cases for α4 to matter
    assert_mean(result, aucs.mean(), stats.sem(aucs))
    assert (
        errors_off(result.alpha[3], aucs.var(), result.alpha_se[3])
        < 4
        < result.alpha[3] / result.alpha_se[3]
    )


def test_a_trained_observer_matches_plain_training():
    rng, basis = (
        np.random.default_rng(2),
        channels.laguerre_gauss((SIDE, SIDE), 3, 6).reshape(3, -1),
    )
    outputs = rng.multivariate_normal(
        np.zeros(3), basis @ covariance(CORRELATED) @ basis.T, (5000, 2, 8)
    )
    outputs[:, 1] += basis @ SIGNAL
    weights = [
        np.linalg.solve(np.cov(a.T) + np.cov(p.T), p.mean(0) - a.mean(0)) for a, p in outputs
    ]
    aucs = exact_auc(weights @ basis, CORRELATED)
    assert_mean(run({"cases": CORRELATED, "readers": CHO}), aucs.mean(), stats.sem(aucs))


def test_training_is_the_reader_variability():
    result = run(
        {"cases": CORRELATED, "readers": CHO}, axes={"readers.training": [8, 200]}, replicates=3000
    )
    few, many = result.alpha[:, 3]
    se = result.alpha_se[:, 3]
    assert few > 4 * se[0] and abs(many) < few / 20 + 4 * se[1] < few / 2
    assert result.mu[1] > result.mu[0] + 0.02


def test_laguerre_gauss_channels_are_orthogonal():
    flat = channels.laguerre_gauss((101, 101), 4, 15).reshape(4, -1)
    assert flat @ flat.T == pytest.approx(np.eye(4) * 15**2 / 2, abs=1e-6)


def test_gabor_channels_pass_their_own_frequency():
    spectrum = np.abs(np.fft.rfft2(channels.gabor((64, 64), 2, 16)))
    assert [np.unravel_index(spectrum[i].argmax(), (64, 33)) for i in (0, 8)] == [(0, 4), (0, 8)]


def test_blur_keeps_a_lumps_volume_times_its_height():
    cases = images(LUMPY | {"size": 41})
    assert cases.mean_difference().sum() == pytest.approx(1.5 * 0.9 * 2 * np.pi)


@pytest.mark.parametrize("cases", [LUMPY, POISSON])
def test_lumpy_images_have_the_covariance_that_hotelling_assumes(cases):
    lumpy, rng = images(cases), Stream(1)
    drawn = np.array([lumpy.draw(rng, truth, (30_000, 1))[:, 0] for truth in (0, 1)])
    centred = np.concatenate(drawn - drawn.mean(axis=1, keepdims=True))
    back = (centred * (centred * lumpy.hotelling()).sum(axis=(1, 2), keepdims=True))[:, 5].T  # K·w
    assert (
        mean_errors_off(back, lumpy.mean_difference()[5])
        < 4
        < mean_errors_off(back, 1.1 * lumpy.mean_difference()[5])
    )
    assert mean_errors_off((drawn[1] - drawn[0])[:, 5].T, lumpy.mean_difference()[5]) < 4


@pytest.mark.parametrize("family", [channels.laguerre_gauss, channels.gabor])
def test_projections_are_those_of_the_pixels(family):
    lumpy, basis = images(LUMPY | {"noise_sd": 1e-9, "background": 3}), family((12, 12), 2, 8)
    expected = np.tensordot(lumpy.draw(Stream(1), 1, (50, 3)), basis, ((2, 3), (1, 2)))
    assert lumpy.projections(basis).draw(Stream(1), 1, (50, 3)) == pytest.approx(expected, abs=1e-4)


@pytest.fixture
def stacks():
    rng = np.random.default_rng(3)
    absent, present = rng.poisson(20, (150, 4, 5)), rng.poisson(20 + np.eye(4, 5) * 3, (120, 4, 5))
    np.save("absent.npy", absent.astype("u2"))
    np.save("present.npy", np.asfortranarray(present, "f4"))
    return {"kind": "image_stacks", "absent": "absent.npy", "present": "present.npy"}


@pytest.mark.parametrize("kind", ["npw", "hotelling"])
def test_half_of_a_stack_trains_and_the_other_half_is_resampled(stacks, kind):
    both = [np.load(f"{name}.npy").reshape(-1, 20).astype(float) for name in ("absent", "present")]
    absent, present = (stack[: len(stack) // 2] for stack in both)
    template = present.mean(0) - absent.mean(0)
    if kind == "hotelling":
        template = np.linalg.solve(np.cov(absent.T, ddof=0) + np.cov(present.T, ddof=0), template)
    result = run({"cases": stacks, "readers": {"kind": kind}})
    assert_mean(result, mcsim.wilcoxon(*(stack[len(stack) // 2 :] @ template for stack in both)))


def save_stacks(name, absent, present):
    np.save(f"{name}0.npy", absent)
    np.save(f"{name}1.npy", present)
    return {"kind": "image_stacks", "absent": f"{name}0.npy", "present": f"{name}1.npy"}


@pytest.mark.parametrize(
    "observer",
    [{"kind": "npw"}, {"kind": "hotelling"}, CHO | {"channels": "gabor", "training": 180}],
)
def test_no_observer_finds_a_signal_in_pure_noise(observer):
    noise = np.random.default_rng(4).normal(size=(2, 300, 16, 16))
    cases = save_stacks("noise", *noise) | {"training_share": 0.6}
    found = run({"cases": cases, "readers": observer}, 1, replicates=300).auc_mean.item()
    se = np.sqrt(241 / (12 * 120**2))  # of the AUC of 120 + 120 test images
    flat = noise.reshape(2, 300, -1)
    resubstituted = mcsim.wilcoxon(*flat @ (flat[1] - flat[0]).mean(axis=0))
    assert errors_off(found, 0.5, se) < 4 < errors_off(resubstituted, 0.5, se)


def test_image_i_is_the_same_case_in_each_modality():
    both = np.random.default_rng(5).normal([[[[0]]], [[[0.2]]]], 1, (2, 40, 4, 4))

    def difference(second, **top):
        layers = {
            "A": {"cases": save_stacks("a", *both)},
            "B": {"cases": save_stacks("b", *second)},
        }
        model = {"readers": {"kind": "npw"}, "modalities": layers}
        return run(model, replicates=500, **top)["variance"].sel(modality="A - B").item()

    assert difference(2 * both) == 0 < difference(both[:, ::-1])
    with pytest.raises(mcsim.InputError, match="hold 30 and 40 images"):
        difference(both[:, :30])
    assert difference(both[:, :30], design={"paired_absent": False, "paired_present": False}) > 0


def test_an_edited_stack_is_a_different_experiment(stacks):
    settings = config({"cases": stacks, "readers": CHO}, replicates=100)
    mcsim.run(settings, "out.nc")
    np.save("absent.npy", np.ones((30, 4, 5)))
    with pytest.raises(mcsim.InputError, match="different experiment"):
        mcsim.run(settings, "out.nc")


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((3, 20)), r"\[images, rows, columns\]"),
        (np.ones((3, 5, 5)), "its images are"),
        (np.full((3, 4, 5), np.nan), "image 0 holds NaN"),
        (np.array([{}]), "cannot be read"),
    ],
)
def test_bad_stacks_are_named(stacks, array, message):
    np.save("present.npy", array)
    with pytest.raises(mcsim.InputError, match=f"model.cases.present: .*{message}"):
        run({"cases": stacks, "readers": CHO})


class OwnImages:
    def draw(self, rng, truth, shape):
        return rng.normal(0.3 * truth, 1, (*shape, 5, 5))


@pytest.mark.lengthy
@pytest.mark.parametrize(
    "model",
    [
        {
            "cases": LUMPY,
            "readers": {"kind": "hotelling", "perturbation": 0.5},
            "noise": {"variance": 1},
        },
        {"cases": LUMPY, "readers": CHO},
        {"cases": POISSON | {"size": 6}, "readers": CHO},
        {"cases": WHITE, "readers": CHO | {"channels": "gabor", "count": 1}},
        {"cases": WHITE, "modalities": {"A": {"readers": CHO}, "B": {"readers": {"kind": "npw"}}}},
        {"cases": OwnImages(), "readers": CHO},
        {"cases": LUMPY, "readers": {"kind": "ideal", "steps": 12}},
    ],
)
def test_the_expansion_holds(model):
    result = run(model, [1, 3], 5, 4, 2, replicates=4000)
    assert abs(result.z).max() < 4
    assert not mcsim.verdict(result.assign(ten_term=1.3 * result.ten_term))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            {"cases": {"separation": 1, "variance": 1}, "readers": CHO},
            "needs cases that are images",
        ),
        ({"cases": WHITE, "readers": {"kind": "ideal", "steps": 9}}, "needs lumpy cases"),
        (
            {"cases": WHITE, "readers": CHO | {"training": 2}},
            "training: 3 channels need at least 3",
        ),
        ({"cases": POISSON | {"background": 0}}, "background: Poisson noise needs"),
        ({"cases": LUMPY | {"noise_sd": None}}, "noise_sd: is needed"),
        ({"cases": WHITE, "readers": {"variance": 1}}, "one score"),
    ],
)
def test_parts_that_do_not_fit_are_refused(model, message):
    with pytest.raises(mcsim.InputError, match=message):
        run(model)


def test_the_gallery():
    observers = {"A": {"readers": CHO}, "B": {"readers": {"kind": "npw"}}}
    gallery = mcsim.sample_images(config({"cases": WHITE, "modalities": observers}), 2)
    assert gallery.template.sel(observer="B")[1].values.ravel() == pytest.approx(
        SIGNAL / np.linalg.norm(SIGNAL)
    )
    assert len(mcsim.plot(gallery)["images"].axes) == 8
