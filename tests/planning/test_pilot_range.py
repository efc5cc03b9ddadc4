"""The pilot's range, against the formula of docs/planning.md written out slowly."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2
from support import made_up_study

import mcsim
from mcsim.planning.bases.from_pilot import pilot_basis
from mcsim.planning.choices import planned_study
from mcsim.planning.size_request import SizeRequest

READERS = 4
CASES = 30  # of each truth
DRAWS = 503


def effects_on_the_difference(table):
    """By truth, [reader, case]: the case's placement less the reader's AUC, in a less in b."""
    effects = np.zeros((2, READERS, CASES))
    for sign, modality in ((1, "a"), (-1, "b")):
        for reader in range(READERS):
            reading = table[(table.modality == modality) & (table.reader == f"R{reader}")]
            absent = reading.score[reading.truth == 0].to_numpy()
            present = reading.score[reading.truth == 1].to_numpy()
            wins = absent[:, None] < present
            effects[0, reader] += sign * (wins.mean(axis=1) - wins.mean())
            effects[1, reader] += sign * (wins.mean(axis=0) - wins.mean())
    return effects


def degrees_of_freedom(squares, most):
    df = 2 * sum(squares) ** 2 / sum((square - np.mean(squares)) ** 2 for square in squares)
    return min(max(df, 1), most)


def factor(df, coordinate, draw):
    quantile = (59**coordinate * draw % DRAWS + 0.5) / DRAWS
    return df / chi2.isf(quantile, df)


def slow_draw(alpha, effects, draw):
    """One plausible α1..α7, as a dict by number."""
    drawn = dict(alpha)
    reader_mean_square = alpha[4] + alpha[7] / CASES**2
    for truth in (0, 1):
        by_case = effects[truth].mean(axis=0)
        within = ((effects[truth] - by_case) ** 2).sum(axis=0)
        of_cases = factor(degrees_of_freedom(by_case**2, CASES - 1), 1 + truth, draw)
        of_interaction = factor(degrees_of_freedom(within, (READERS - 1) * CASES), 3 + truth, draw)
        interaction = max(alpha[5 + truth], 0)
        case_mean_square = max(alpha[1 + truth] + interaction / READERS, 0)
        reader_mean_square += interaction / CASES
        drawn[1 + truth] += case_mean_square * (of_cases - 1)
        drawn[1 + truth] -= interaction / READERS * (of_interaction - 1)
        drawn[4] -= interaction / CASES * (of_interaction - 1)
        drawn[5 + truth] *= of_interaction
    drawn[4] += max(reader_mean_square, 0) * (factor(READERS - 1, 0, draw) - 1)
    by_reader = (effects**2).mean(axis=2).sum(axis=0)
    reads = 2 * READERS * 2 * CASES
    common = factor(degrees_of_freedom(by_reader, reads), 5, draw)
    return {number: value if number == 4 else value * common for number, value in drawn.items()}


def variance(alpha, readers, n0, n1):
    of_cases = alpha[1] / n0 + alpha[2] / n1 + alpha[3] / (n0 * n1)
    return of_cases + (alpha[4] + alpha[5] / n0 + alpha[6] / n1 + alpha[7] / (n0 * n1)) / readers


def test_the_range_follows_its_formula():
    table = made_up_study({"a": 1.6, "b": 1}, readers=READERS, cases=CASES)
    analysis = mcsim.analyze(table)
    alpha = dict(enumerate(analysis.differences[0]["alpha"], start=1))
    effects = effects_on_the_difference(table)
    draws = [slow_draw(alpha, effects, draw) for draw in range(DRAWS)]

    request = SizeRequest(width=0.1)
    planned = planned_study(pilot_basis(analysis, request), request)
    (endpoint,) = planned.basis.endpoints
    assert endpoint.plausible.draws == pytest.approx(np.array([[*d.values()] for d in draws]))

    allowed = sorted(max(variance(draw, 10, 60, 60), 0) for draw in draws)
    estimate = variance({number: max(value, 0) for number, value in alpha.items()}, 10, 60, 60)
    interactions = [draw | dict.fromkeys((1, 2, 3, 4), 0) for draw in draws]
    floors = [
        variance({n: max(value, 0) for n, value in own.items()}, 10, 60, 60) for own in interactions
    ]
    floored = sorted(np.maximum([variance(draw, 10, 60, 60) for draw in draws], floors))
    low, middle = (floored[int(share * DRAWS)] for share in (0.1, 0.5))
    high = allowed[int(0.9 * DRAWS)]
    for quantile, expected in ((0.1, estimate * low / middle), (0.9, high)):
        ahead = replace(planned, quantile=quantile).outlook(endpoint, np.array([10]), 120)
        assert ahead.variance.whole.item() == pytest.approx(expected)
    assert 0 < estimate * low / middle < estimate < high


def test_the_low_end_keeps_the_variance_of_readers_by_cases():
    """So small a pilot allows other terms that are negative enough to cancel it."""
    request = SizeRequest(effect=0.05)
    analysis = mcsim.analyze(made_up_study({"a": 1.6, "b": 1}, readers=2, cases=8))
    planned = planned_study(pilot_basis(analysis, request), request)
    (endpoint,) = planned.basis.endpoints
    alphas = (dict(enumerate(draw, start=1)) for draw in endpoint.plausible.draws)
    assert np.quantile([variance(alpha, 8, 200, 200) for alpha in alphas], 0.1) < 0
    own, low = (
        replace(planned, quantile=q).outlook(endpoint, np.array([8]), 400).variance.whole.item()
        for q in (None, 0.1)
    )
    assert own / 1000 < low < own
