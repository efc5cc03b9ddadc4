"""Weights, estimates and predictions follow from a layout, whatever its masks."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import NORMAL, TWO_MODALITIES, config, errors_off

import mcsim
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.drawing.sampler import Draws
from mcsim.simulation.family import Family
from mcsim.simulation.job import Job
from mcsim.simulation.measurements.analysed import normal_readers
from mcsim.simulation.measurements.analysed.further_cases import pooled_estimates
from mcsim.simulation.performance import Performance
from mcsim.simulation.predicting.prediction import closed_form
from mcsim.simulation.predicting.probes import MeritProbe
from mcsim.simulation.supply import Supply
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.d_prime import DPrime
from mcsim.stats.layout import Layout
from mcsim.stats.theory.expansion import layout_weights
from mcsim.stats.theory.terms import SAME_CASE, SIBLING, STRANGER, TEN, Part, terms_for

CELL = Cell(n_readers=4, n0=9, n1=7, k=2)
MODEL = mcsim.load_config(config(TWO_MODALITIES)).model


def irregular_layout(seed, readings=((2, 1, 0, 2), (1, 2, 2, 0))):
    """Each reading lacks other cases. `readings` says how often each reader reads each modality."""
    rng = np.random.default_rng(seed)
    modality, reader = np.repeat(np.nonzero(readings), np.extract(readings, readings), axis=1)
    read = []
    for size in (CELL.n0, CELL.n1):
        counts = rng.integers(3, size + 1, (len(reader), 1))
        read.append(rng.permuted(np.arange(size) < counts, axis=1))
    return Layout(modality, reader, tuple(read))


class Irregular(Design):
    @property
    def crossed(self):
        return False

    def layout(self, cell, names, mask=None):
        return irregular_layout(1)


def chance_of(relation, first, second, per_patient):
    """That two cases, picked from two masks, are so related."""
    pairs = list(itertools.product(np.flatnonzero(first), np.flatnonzero(second)))
    if relation == SAME_CASE:
        return np.mean([i == j for i, j in pairs])
    if relation == SIBLING:
        return np.mean([i != j and i // per_patient == j // per_patient for i, j in pairs])
    assert relation == STRANGER
    return 1


def counted_weights(layout, a, b, per_patient):
    """Go through every pair of a row of one modality with a row of the other."""
    terms = terms_for(per_patient).members
    reading = np.arange(len(layout.unit)) - layout.first_row[layout.unit]
    weights = np.zeros(len(terms))
    for i, j in itertools.product(layout.rows_of(a), layout.rows_of(b)):
        same_reader = layout.reader[i] == layout.reader[j]
        has_part = {
            Part.CASE: True,
            Part.READER: same_reader,
            Part.INTERACTION: same_reader,
            Part.NOISE: same_reader and reading[i] == reading[j],
        }
        chances = [
            {
                relation: chance_of(relation, read[i], read[j], per_patient)
                for relation in (STRANGER, SIBLING, SAME_CASE)
            }
            for read in layout.read
        ]
        for place, (_, part, (absent, present)) in enumerate(terms):
            if has_part[part]:
                chance = chances[0][absent] * chances[1][present]
                weights[place] += layout.share[i] * layout.share[j] * chance
    return weights / (len(layout.units_of(a)) * len(layout.units_of(b)))


def assert_weights_are_counted(layout, per_patient):
    expected = [counted_weights(layout, a, b, per_patient) for a, b in MODEL.pairs]
    assert layout_weights(layout, per_patient) == pytest.approx(np.array(expected), abs=1e-15)


@pytest.mark.parametrize("per_patient", [1, 2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_the_weights_of_an_irregular_layout_equal_a_count(seed, per_patient):
    assert_weights_are_counted(irregular_layout(seed), per_patient)


RANGE = st.lists(st.integers(0, 12), min_size=2, max_size=2, unique=True).map(sorted)


@given(st.lists(RANGE, min_size=4, max_size=4), st.integers(1, 5))
def test_the_weights_of_consecutive_cases_equal_a_count(ranges, per_patient):
    masks = np.array([np.isin(range(12), range(*ends)) for ends in ranges])
    layout = Layout(np.arange(2), np.zeros(2, int), (masks[:2], masks[2:]))
    assert_weights_are_counted(layout, per_patient)


@pytest.mark.parametrize(
    "design",
    [
        Design(groups=2, workloads=(1, 0.5)),
        Design(crossover=True),
        Design(paired_readers=False, paired_absent=False),
        Design(algorithm="B", groups=2),
    ],
)
def test_a_designs_lists_and_masks_say_the_same(design):
    layout = design.layout(CELL, "AB")
    assert_weights_are_counted(layout, per_patient=2)
    from_masks = Layout(layout.modality, layout.reader, layout.read)
    assert layout_weights(from_masks) == pytest.approx(layout_weights(layout))
    for lists in from_masks.case_lists:
        assert all(isinstance(cases, slice) for both in lists.distinct for cases in both)


@pytest.mark.parametrize("design", [Design(), Design(groups=2)])
def test_a_huge_layout_builds_neither_masks_nor_rows(design):
    tracemalloc.start()
    weights = layout_weights(design.layout(Cell(1000, 100_000, 100_000, 1000), "AB"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert weights[0, 0] == pytest.approx(1e-5) and peak < 1e6


def means_of_batch(supply, estimand, draws=None):
    """[modality, study], from whole studies in which what was not read is NaN."""
    ((batch, _),) = supply.batches(Irregular(), supply.block_studies, draws, ranks_only=False)
    layout = batch.layout
    by_unit = layout.by_unit(estimand.of_rows(batch))
    return np.array([by_unit[layout.units_of(modality)].mean(axis=0) for modality in (0, 1)])


@pytest.mark.parametrize("estimand", [Auc(), DPrime()])
def test_an_irregular_layout_is_measured_as_it_is_analysed(estimand):
    supply = Supply(MODEL, Nest.of(CELL), (1,), block_studies=16, stop=16)
    performance = Performance(Irregular(), estimand)
    found = performance.of_one_cell(supply)
    assert found[:2] == pytest.approx(means_of_batch(supply, estimand), rel=1e-5)

    (further,) = pooled_estimates(performance, supply, [0, 1], [slice(0, 1)])
    expected = means_of_batch(supply, estimand, Draws(cases=1))
    assert further == pytest.approx(expected, rel=1e-5)


def test_the_true_value_of_fixed_readers_is_that_of_those_who_read():
    model = mcsim.load_config(config(NORMAL | {"modalities": {"A": {}, "B": {}}})).model
    supply = Supply(model, Nest.of(CELL), (1,), block_studies=16, stop=16)
    found = normal_readers.of_each_study(Performance(Irregular(), DPrime()), supply, [0, 1])
    shifts = supply.samplers()[0].reader_shifts(16)
    d_primes = 1.5 + shifts[:, 1] - shifts[:, 0]  # a reader's scores have the variance 1
    assert found == pytest.approx(np.array([d_primes[[0, 1, 3]].mean(0), d_primes[:3].mean(0)]))


def test_simulation_expansion_and_probe_agree_on_an_irregular_layout():
    def variances(layout):
        coefficients = closed_form(MODEL, Auc()).only(TEN).coefficients
        return (layout_weights(layout) * coefficients).sum(axis=1)

    def tally(measurement):
        return Family((Job(MODEL, CELL, measurement, seed=1),)).run_chunk(0, 40_000)[0]

    expected = variances(irregular_layout(1))
    wrong = variances(irregular_layout(1, readings=((2, 2, 0, 2), (2, 2, 2, 0))))
    within_modality = [0, 2]

    swept = tally(Performance(Irregular(), Auc()))
    found = swept.variance[:2, 0]
    se = swept.variance_se[:2, 0]
    assert errors_off(found, expected[within_modality], se) < 4
    assert errors_off(found, wrong[within_modality], se) > 4

    probed = tally(MeritProbe(Irregular(), Auc(), CELL.n_readers))
    weights = np.kron(np.eye(3), [1, 1 / CELL.n_readers, 1 / (CELL.n_readers * CELL.k)])
    found = weights @ probed.mean[0, 2:]
    se = np.sqrt(np.diag(weights @ probed.mean_covariance[0, 2:, 2:] @ weights.T))
    assert errors_off(found, expected, se) < 4 < errors_off(found, wrong, se)
