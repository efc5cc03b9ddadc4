"""Each test image of a stack is scored once, by observers that have not seen it."""

import numpy as np
import pandas as pd
import pytest
from support import cli, write

import mcsim
from mcsim.simulation.drawing import every_image

RNG = np.random.default_rng(0)
ABSENT, PRESENT, TRAINING_ABSENT, TRAINING_PRESENT = (
    RNG.normal(mean, 1, (count, 4, 4)) for mean, count in ((0, 20), (0.3, 16), (0, 30), (0.3, 12))
)
STACKS = {"kind": "image_stacks", "absent": ABSENT, "present": PRESENT}
TRAINED = STACKS | {"training_absent": TRAINING_ABSENT, "training_present": TRAINING_PRESENT}
CHANNELS = RNG.normal(size=(3, 4, 4))
CHO = {"kind": "channelised", "channels": CHANNELS}


def study(cases=STACKS, readers=CHO, model=(), **top):
    return {"seed": 1, "model": {"cases": cases, "readers": readers, **dict(model)}, **top}


def images_of(table):
    stacks = {"absent": ABSENT, "present": PRESENT}
    return np.array([stacks[truth][int(number)] for truth, number in table.case.str.split()])


def test_scores_are_those_of_a_plain_hotelling_observer():
    table = mcsim.score(study(TRAINED))
    absent, present, tested = (
        np.tensordot(images, CHANNELS, ([1, 2], [1, 2]))
        for images in (TRAINING_ABSENT, TRAINING_PRESENT, np.concatenate([ABSENT, PRESENT]))
    )
    covariance = (np.cov(absent.T) + np.cov(present.T)) / 2
    weights = np.linalg.solve(covariance, present.mean(axis=0) - absent.mean(axis=0))
    expected = (tested - (absent.mean(axis=0) + present.mean(axis=0)) / 2) @ weights
    assert table.score.values == pytest.approx(expected)
    assert list(table.truth) == [0] * 20 + [1] * 16


class Remembering:
    """Its score is 1 for an image that it was trained on, and otherwise the first pixel's size."""

    def fit(self, images, truths):
        self.seen = set(images[:, 0])

    def decision_function(self, images):
        return np.array([1 if pixel in self.seen else -abs(pixel) for pixel in images[:, 0]])


@pytest.mark.parametrize("groups", [None, np.arange(36) % 6])
def test_each_held_out_image_is_scored_once_by_each_reader(groups, monkeypatch):
    monkeypatch.setattr(every_image, "_VALUES_AT_ONCE", 3 * 16)
    readers = {"kind": "classifier", "observer": Remembering, "training": 4}
    table = mcsim.score(study(STACKS | {"groups": groups}, readers), 2)
    assert (table.score == -np.abs(images_of(table)[:, 0, 0])).all()
    assert len(table) == 2 * 18 and not table.duplicated(["reader", "case"]).any()
    if groups is not None:
        numbers = table.case.str.split().str[1].astype(int) + 20 * table.truth
        assert (table.patient == groups[numbers]).all() and table.patient.nunique() == 3


@pytest.mark.parametrize("readers", [CHO | {"training": 5}, {"kind": "npw", "perturbation": 0.5}])
def test_a_shared_reader_is_the_same_in_each_modality_and_reading(readers):
    layers = {"A": {"cases": STACKS}, "B": {"cases": STACKS}}
    settings = study(None, readers, {"modalities": layers}, sweep={"n_readers": 3, "k": 2})
    table = mcsim.score(settings)
    assert (table.groupby(["reader", "case"]).score.agg(["nunique", "size"]) == [1, 4]).all().all()
    assert (table.groupby("case").score.nunique() == 3).all()
    fewer = mcsim.score(settings, 2)
    pd.testing.assert_frame_equal(fewer, table[table.reader < 3].reset_index(drop=True))


def test_unpaired_stacks_are_different_cases():
    layers = {"A": {"cases": STACKS}, "B": {"cases": STACKS | {"absent": TRAINING_ABSENT}}}
    table = mcsim.score(study(None, CHO, {"modalities": layers}, design={"paired_absent": False}))
    modalities = table.groupby(["truth", "case"]).modality.nunique()
    assert list(modalities[0]) == [1] * 25 and list(modalities[1]) == [2] * 8


YAML = """\
model:
  cases: {kind: image_stacks, absent: a.npy, present: p.npy, groups: ids.npy,
          training_absent: ta.npy, training_present: tp.npy}
  modalities:
    NPW: {readers: {kind: npw, perturbation: 0.3}, thresholds: [0, 0.5, 1]}
    CHO: {readers: {kind: channelised, count: 2, width: 4, training: 8}}
"""


def test_the_command_writes_what_analyze_reads():
    arrays = ABSENT, PRESENT, TRAINING_ABSENT, TRAINING_PRESENT, np.arange(36) // 2
    for name, array in zip(("a", "p", "ta", "tp", "ids"), arrays, strict=True):
        np.save(name, array)
    outcome = cli("score", write("c.yaml", YAML), "-o", "s.csv", "--readers", 3, "--set", "seed=5")
    assert "36 test images, with the seed 5" in outcome.output
    table = pd.read_csv("s.csv").query("modality == 'CHO'")
    assert table.patient.nunique() == 18
    absent, present = (part.score.values.reshape(3, -1) for _, part in table.groupby("truth"))
    found = mcsim.analyze("s.csv")["modalities"]["CHO"]["auc"]
    assert found == pytest.approx((present[..., None] > absent[:, None]).mean())


def with_copy(stack, number, image):
    return np.concatenate([stack[:number], image[None], stack[number + 1 :]])


GROUPED = {
    name: {"cases": TRAINED | {"groups": np.arange(36) // n}} for n, name in enumerate("AB", 1)
}


@pytest.mark.parametrize(
    "settings, words",
    [
        (
            study(TRAINED | {"training_absent": with_copy(TRAINING_ABSENT, 7, PRESENT[2])}),
            "image 2 of present is tested, but is a copy of image 7 of training_absent",
        ),
        (
            study(STACKS | {"absent": with_copy(ABSENT, 15, ABSENT[1])}),
            "image 15 of absent is tested, but is a copy of image 1 of absent",
        ),
        (study({"separation": 1, "variance": 1}, None), "only cases of kind image_stacks"),
        (study(design={"groups": 2}, sweep={"n_readers": 2}), "every reader scores every"),
        (study(sweep={"readers.training": [4, 5]}), "sweeps readers.training"),
        (study(sweep={"n_readers": [1, 2]}), "sweeps n_readers or k"),
        (study(sweep={"n_readers": 5000}), "5,000 readings are past the limit"),
        (study(None, CHO, {"modalities": GROUPED}), "need the same groups"),
        (study(STACKS | {"training_share": 0.1}), "needs 5 images to learn from"),
    ],
)
def test_faults_are_named(settings, words):
    with pytest.raises(mcsim.InputError, match=words):
        mcsim.score(settings)
