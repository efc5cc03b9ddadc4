"""No test image, and no image of a test phantom, may reach an observer's training."""

import numpy as np
import pandas as pd
import pytest
from support import config, errors_off, images, run

import mcsim
from mcsim.model.imaging.training import training_batches
from mcsim.model.stream import Stream

PHANTOMS, SLICES = 60, 6
CHO = {"kind": "channelised", "count": 2, "width": 3, "training": 4}
PLAIN = np.random.default_rng(0).normal(size=(4, 12, 3, 3))


def stacks(absent=PLAIN[0], present=PLAIN[1], **keys):
    return {"kind": "image_stacks", "absent": absent, "present": present, **keys}


def numbered(counts, **keys):
    """Each image holds its own number, and present ones follow the absent."""
    numbers = np.arange(sum(counts), dtype=float)[:, None, None]
    return images(stacks(*np.split(numbers, counts[:1]), **keys))


def held(part, truth):
    return part.take(truth, np.arange(part.available(truth))).ravel().astype(int)


@pytest.mark.parametrize("shuffled", [False, True])
def test_slices_of_one_phantom_do_not_leak(shuffled):
    rng = np.random.default_rng(1)
    ids = np.arange(2 * PHANTOMS).repeat(SLICES).reshape(2, -1)
    if shuffled:
        ids = rng.permuted(ids, axis=1)
    both = rng.normal(size=(2 * PHANTOMS, 16, 16))[ids] + rng.normal(0, 0.3, (*ids.shape, 16, 16))

    def errors_from_chance(**keys):
        model = {"cases": stacks(*both, **keys), "readers": {"kind": "npw"}}
        se = np.sqrt((PHANTOMS + 1) / (12 * (PHANTOMS / 2) ** 2))  # of the test phantoms' AUC
        return errors_off(run(model, 1, 30, 30, replicates=300).auc_mean, 0.5, se)

    alternating = np.arange(ids.size)
    right = {"groups": ids} if shuffled else {}
    assert errors_from_chance(**right) < 4 < errors_from_chance(groups=alternating)


def test_a_group_stays_on_one_side_in_both_stacks():
    ids = np.array([*"aabbccddeeff", *"ffeeddccgghhiijj"])
    np.save("absent.npy", ids[:12])
    np.save("all.npy", ids)
    forms = ids, "all.npy", ["absent.npy", ids[12:]], [pd.Series(ids[:12]), pd.Series(ids[12:])]
    for groups in forms:
        cases = numbered((12, 16), groups=groups)
        training, test = (
            ["".join(dict.fromkeys(ids[held(part, truth)])) for truth in (0, 1)]
            for part in (cases.for_training(), cases.held_out())
        )
        assert training == ["bdf", "fdhj"] and test == ["ace", "ecgi"]
    twins = numbered((4, 4), groups=[1, 2, 2, 1]).for_training()
    assert [held(twins, truth).tolist() for truth in (0, 1)] == [[1, 2], [5, 6]]


def test_training_stacks_train_and_the_whole_of_the_others_is_tested():
    cases = stacks(training_absent=PLAIN[2], training_present=PLAIN[3, :7])
    result = run({"cases": cases, "readers": {"kind": "npw"}}, 1)

    def auc(absent, present):
        template = (present.mean(axis=0) - absent.mean(axis=0)).ravel()
        return mcsim.wilcoxon(*PLAIN[:2].reshape(2, 12, 9) @ template)

    found, se = result.auc_mean, result.auc_mean_se
    assert errors_off(found, auc(PLAIN[2], PLAIN[3, :7]), se) < 4
    assert errors_off(found, auc(*PLAIN[:2]), se) > 4


def test_groups_and_training_stacks_rerun_from_a_result():
    for name, stack in zip("abcd", PLAIN, strict=True):
        np.save(name, stack)
    for keys in (
        {"groups": [1, "x", 3, 4] * 3},
        {"training_absent": "c.npy", "training_present": "d.npy"},
    ):
        result = run({"cases": stacks("a.npy", "b.npy", **keys), "readers": CHO}, replicates=50)
        assert mcsim.run(result, jobs=1).equals(result)


def test_each_reader_trains_on_distinct_images_with_equal_chances():
    cases = numbered((20, 20)).for_training()
    for source in (cases, cases.projections(np.ones((1, 1, 1)))):
        drawn = np.concatenate([*training_batches(source, Stream(1), 0, (7, 2000), at_once=3)])
        drawn = drawn.reshape(7, 2000).astype(int)
        assert np.diff(np.sort(drawn, axis=0), axis=0).all()
        shares = np.bincount(drawn.ravel()) / 2000
        se = np.sqrt(0.7 * 0.3 / 2000)
        assert errors_off(shares, 0.7, se) < 4 < errors_off(shares, 1 - 0.9**7, se)


class Distinct:
    def fit(self, X, y):
        assert len(np.unique(X, axis=0)) == len(X) == 12

    def decision_function(self, X):
        return X[:, 0]


def test_readers_who_train_on_every_image_are_alike():
    run(
        {"cases": stacks(), "readers": {"kind": "classifier", "observer": Distinct, "training": 6}},
        replicates=4,
    )

    def spread(training):
        settings = config({"cases": stacks(), "readers": CHO | {"training": training}})
        return mcsim.draw(settings, 20).absent.std("reader").max()

    assert spread(6) < 1e-6 < spread(5)


OWN = {"training_absent": PLAIN[2], "training_present": PLAIN[3]}


@pytest.mark.parametrize(
    "keys, training, words",
    [
        ({}, 7, "readers.training: needs 7 different images of each truth, but only 6 absent"),
        (OWN | {"training_present": PLAIN[3, :3]}, 4, "only 3 present .* larger training stacks"),
        ({"groups": [1] * 12}, 4, "no absent image to learn from; .* more groups"),
        ({"groups": [1] * 11}, 4, "groups: has 11 IDs for 12 absent and 12 present images"),
        ({"groups": 3}, 4, "groups: must be an ID for each image"),
        ({"groups": [None] * 12}, 4, "groups: ID 0 must be a number or text"),
        ({"training_absent": PLAIN[2]}, 4, "training_present: this key is needed"),
        (OWN | {"training_absent": PLAIN[0]}, 4, "the very images that are tested"),
        (OWN | {"training_absent": PLAIN[2, :, :2]}, 4, "training_absent: its images are"),
        (OWN | {"training_share": 0.8}, 4, "training_share: does not apply"),
    ],
)
def test_faults_are_named(keys, training, words):
    with pytest.raises(mcsim.InputError, match=words):
        run({"cases": stacks(**keys), "readers": CHO | {"training": training}})


@pytest.mark.parametrize("keys", [{"training_share": 0.7}, {"groups": list(range(12))}, OWN])
def test_paired_modalities_test_the_same_images(keys):
    layers = {"A": {"cases": stacks()}, "B": {"cases": stacks(**keys)}}
    with pytest.raises(mcsim.InputError, match="must test the same images"):
        run({"readers": CHO, "modalities": layers})
