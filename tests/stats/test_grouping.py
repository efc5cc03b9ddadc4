"""Which simulated cases are of one patient."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from mcsim.stats.design import Cell, Design
from mcsim.stats.grouping import Grouping, cases_of_each
from mcsim.stats.real_layout import RealLayout


def test_patients_take_the_sizes_in_turn_and_a_share_has_both_truths():
    absent, present = Grouping((1, 3)).patients(9, 6)
    assert absent.tolist() == [0, 1, 1, 1, 2, 3, 3, 3, 4]
    assert present.tolist() == [5, 6, 6, 6, 7, 8]
    absent, present = Grouping((1,), both_truths=1 / 3).patients(4, 4)
    assert (absent.tolist(), present.tolist()) == ([0, 1, 2, 3], [4, 1, 5, 3])


def test_patients_with_both_truths_have_every_size():
    absent, present = Grouping((1, 3), both_truths=1 / 3).patients(40, 40)
    sizes = np.bincount(absent)[np.intersect1d(absent, present)]
    assert sorted(sizes) == [1] * 5 + [3] * 5


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    sizes=st.lists(st.integers(1, 5), min_size=1, max_size=4),
    share=st.floats(0, 1),
    n0=st.integers(1, 60),
    n1=st.integers(1, 60),
)
def test_both_truths_join_patients_and_resize_none(sizes, share, n0, n1):
    apart = Grouping(tuple(sizes)).patients(n0, n1)
    joined = Grouping(tuple(sizes), share).patients(n0, n1)
    for before, after in zip(apart, joined, strict=True):
        assert sorted(cases_of_each(before)) == sorted(cases_of_each(after))
    patients = np.union1d(*joined)
    assert patients.tolist() == list(range(len(patients)))
    with_both = len(np.intersect1d(*joined))
    is_all_there_can_be = with_both == min(len(set(own)) for own in apart)
    assert is_all_there_can_be or abs(with_both - share * len(patients)) <= 1 + 1e-6


def kinds(patients):
    """How many patients have each pair of numbers of absent and present cases."""
    count = np.concatenate(patients).max() + 1
    sizes = np.transpose([np.bincount(own, minlength=count) for own in patients])
    found, counts = np.unique(sizes, axis=0, return_counts=True)
    return dict(zip(map(tuple, found.tolist()), counts.tolist(), strict=True))


def test_other_sizes_take_a_real_studys_patients_whole():
    layout = Design(groups=2).layout(Cell(4, 240, 240), ["A"])
    patients = Grouping((1, 3), both_truths=1 / 3).patients(240, 240)
    real = RealLayout.of("real.csv", ["A"], [], layout, patients)
    assert np.array_equal(real.patients_at(240, 240), patients)
    assert kinds(real.patients_at(480, 480)) == {kind: 2 * n for kind, n in kinds(patients).items()}
    halved = kinds(real.patients_at(120, 120))
    assert all(abs(halved[kind] - count / 2) <= 3 for kind, count in kinds(patients).items())
    smaller = Design(like=real).layout(Cell(4, 120, 120), ["A"])
    assert np.abs(smaller.workload - 60).max() <= 6
    # Each patient's cases stay with one group of readers.
    absent, _ = real.patients_at(120, 120)
    in_first_group = smaller.read[0][0]
    assert not np.isin(absent[in_first_group], absent[~in_first_group]).any()
