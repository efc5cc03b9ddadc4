"""The studies of an additive model, a strip of them at a time.

Every term starts new generators for each strip, reader and reading. So no draw depends on how many
others are made, and a study with fewer readers or readings is a part of a larger one.

A strip's scores lie in one flat array: the absent ones [case, study], then the present ones. Its
`edges` say where the absent ones start, where the present ones do, and where those end.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mcsim.kernels.jit import helper, step
from mcsim.kernels.random.draws import add_draws, drawing_room, in_pairs, store_scores
from mcsim.kernels.random.recipes import (
    NOISE_FACTOR,
    NORMAL,
    NORMAL_NOISE,
    OF_CASE,
    OF_READER,
    OF_READER_AND_CASE,
    THRESHOLD_FACTOR,
)
from mcsim.kernels.random.table_draws import Lookup
from mcsim.kernels.random.words import start_generators
from mcsim.kernels.simd import (
    LANES,
    add_to,
    aligned,
    convert,
    full,
    load,
    multiply_add,
    sqrt,
    store,
    where,
)


class Room(NamedTuple):
    """What a strip is drawn in. The last five have a value for each truth and study."""

    scores: np.ndarray
    state: np.ndarray
    for_draws: Any
    zeros: np.ndarray
    shift: np.ndarray
    """The reader's effects, until some term of the cases adds them."""
    factor: np.ndarray
    """That on the reader's noise, and once that is drawn, on the scores."""
    scale: np.ndarray
    """That on the draws of the term in hand."""
    gain: np.ndarray
    """How far a reading moves what is expected of the next."""


@helper
def edges_of(n0: int, n1: int, strip: int) -> tuple[int, int, int]:
    absent = in_pairs(n0 * strip)
    return 0, absent, absent + in_pairs(n1 * strip)


@helper
def new_room(recipe: Any) -> Any:
    dtype = recipe.tables.cells.dtype
    size = 2 * in_pairs(recipe.strip)
    zeros = aligned(size, dtype)
    _fill(zeros, 0, size, 0.0)
    return Room(
        aligned(edges_of(recipe.n0, recipe.n1, recipe.strip)[2], dtype),
        aligned(4 * LANES, np.uint64),
        drawing_room(dtype),
        zeros,
        aligned(size, dtype),
        aligned(size, dtype),
        aligned(size, dtype),
        aligned(size, dtype),
    )


@helper
def _fill(values: np.ndarray, start: int, stop: int, value: float) -> None:
    for at in range(start, stop, LANES):
        store(values, at, convert(full(value, LANES), values.dtype))


@helper
def _repeat_studies(values: np.ndarray, strip: int) -> None:
    """Where a strip is narrower than a pair of vectors, they hold several cases of each study."""
    width = len(values) // 2
    for start in (0, width):
        if strip == 1:
            _fill(values, start, start + width, np.float64(values[start]))
        elif strip < width:
            store(values, start + LANES, load(values, start, LANES))


@helper
def _set_scale(term: Any, reading: int, room: Any) -> None:
    """Set the scale of a term's draws, and for normal noise the gain.

    A reader's earlier readings tell something of the reader×case effect. What is still unknown of
    it is drawn as one normal with the noise. So K readings take K draws, and the first is the same
    for any K.
    """
    width = len(room.scale) // 2
    for truth in range(2):
        lasting = term.lasting[truth]
        _fill(room.scale, truth * width, (truth + 1) * width, term.scale[truth])
        if term.level < NORMAL_NOISE or term.level == THRESHOLD_FACTOR:
            continue
        for at in range(truth * width, (truth + 1) * width, LANES):
            scale = load(room.scale, at, LANES) * load(room.factor, at, LANES)
            if term.level == NORMAL_NOISE:
                noise = scale * scale
                unknown = load(room.zeros, at, LANES) + lasting
                if reading:
                    evidence = noise + reading * lasting
                    unknown = where(evidence > 0, noise / evidence * lasting, 0)
                variance = unknown + noise
                scale = sqrt(variance)
                store(room.gain, at, where(variance > 0, unknown / variance, 0))
            store(room.scale, at, scale)


@step
def _add_term(
    recipe: Any, index: int, place: Any, edges: Any, base: Any, shift: Any, room: Any, out: Any
) -> None:
    """out = base + shift + a term's draws at a `place`, which is (strip, reader, reading)."""
    strip, reader, reading = place
    term = recipe.terms[index]
    tables = recipe.tables
    state = room.state
    start_generators(state, recipe.key, (recipe.names[index], strip, reader << 32 | reading))
    _set_scale(term, reading, room)
    width = len(shift) // 2
    for truth in range(2):
        part = slice(edges[truth], edges[truth + 1])
        studies = slice(truth * width, (truth + 1) * width)
        means = shift[studies]
        scale = room.scale[studies]
        table = term.table[truth]
        if table == NORMAL:
            add_draws(state, None, base[part], means, scale, room.for_draws, out[part])
        else:
            guide = tables.guide[tables.edges[table, 0] : tables.edges[table + 1, 0]]
            rows = slice(tables.edges[table, 1], tables.edges[table + 1, 1])
            cells = tables.cells[table]
            stepped = tables.stepped[table]
            lookup = Lookup(cells, stepped, guide, tables.starts[rows], tables.pieces[rows])
            add_draws(state, lookup, base[part], means, scale, room.for_draws, out[part])


@helper
def _link_truths(recipe: Any, term: Any, edges: Any, patients: np.ndarray) -> None:
    """Mix the two effects of each patient with both truths, so they have the term's correlation."""
    strip = recipe.strip
    of_absent = term.correlation * term.scale[1] / term.scale[0]
    of_present = math.sqrt(1 - term.correlation * term.correlation)
    for link in range(len(recipe.links)):
        absent = edges[0] + recipe.links[link, 0] * strip
        present = edges[1] + recipe.links[link, 1] * strip
        for study in range(strip):
            own = of_present * patients[present + study]
            patients[present + study] = own + of_absent * patients[absent + study]


@helper
def _add_to_their_cases(recipe: Any, edges: Any, patients: np.ndarray, cases: np.ndarray) -> None:
    """Give each case its patient's effect. That of patient i lies where case i would."""
    strip = recipe.strip
    for truth, count in enumerate((recipe.n0, recipe.n1)):
        for case in range(count):
            patient = recipe.patient_effects[truth * recipe.n0 + case]
            at = edges[truth] + case * strip
            source = edges[truth] + patient * strip
            if strip == 1:
                cases[at] += patients[source]
            for study in range(0, strip - 1, LANES):
                add_to(cases, at + study, load(patients, source + study, LANES))


@helper
def _move_towards(edges: Any, base: Any, scores: Any, room: Any, out: np.ndarray) -> None:
    """out = (1 − gain)·(base + shift) + gain·scores, which is exact for a gain of 0 or 1."""
    width = len(room.gain) // 2
    for truth in range(2):
        for start in range(edges[truth], edges[truth + 1], LANES):
            study = truth * width + (start & (width - 1))
            gain = load(room.gain, study, LANES)
            expected = load(base, start, LANES) + load(room.shift, study, LANES)
            moved = multiply_add(1 - gain, expected, gain * load(scores, start, LANES))
            store_scores(out, start, moved)


@helper
def _add_correlated(term: Any, effects: np.ndarray, shift: np.ndarray) -> None:
    """Add a reader's two independent `effects`, mixed so as to have the term's correlation."""
    width = len(shift) // 2
    of_absent = term.correlation * term.scale[1] / term.scale[0]
    of_present = math.sqrt(1 - term.correlation * term.correlation)
    for study in range(width):
        shift[study] += effects[study]
        shift[width + study] += of_absent * effects[study] + of_present * effects[width + study]


@helper
def _multiply_factor(strip: int, logs: np.ndarray, mean_log: float, factor: np.ndarray) -> None:
    """Multiply each study's factor, which both truths have, by exp(mean_log + logs[study])."""
    for study in range(strip):
        factor[study] *= math.exp(logs[study] + mean_log)
        factor[len(factor) // 2 + study] = factor[study]
    _repeat_studies(factor, strip)


@helper
def _stretch_scores(middle: float, room: Any) -> None:
    """Multiply each score's distance from the `middle` by its study's factor."""
    width = len(room.factor) // 2
    centre = convert(full(middle, LANES), room.scores.dtype)
    for start in range(0, len(room.scores), LANES):
        factor = load(room.factor, start & (width - 1), LANES)
        distance = load(room.scores, start, LANES) - centre
        store_scores(room.scores, start, multiply_add(distance, factor, centre))


@step
def draw_reading(
    recipe: Any, place: Any, is_first: bool, is_last: bool, cases: Any, expected: Any, room: Any
) -> None:
    """Fill `room.scores` with the reading at a `place`, which is (strip, reader, reading).

    If it `is_first` in its strip, it draws the `cases` too. A reader's readings must come in order,
    since each but the one that `is_last` leaves in `expected` what the next is drawn about.
    """
    strip, reader, reading = place
    scores = room.scores
    zeros = room.zeros
    shift = room.shift
    edges = edges_of(recipe.n0, recipe.n1, recipe.strip)
    by_study = 0, len(zeros) // 2, len(zeros)
    is_afresh = reading == 0 or not recipe.has_lasting_effects
    base = cases if is_afresh else expected
    if is_first:
        _fill(cases, edges[0], edges[1], 0.0)
        _fill(cases, edges[1], edges[2], recipe.separation)
    _fill(shift, 0, len(shift), 0.0)
    _fill(room.factor, 0, len(shift), 1.0)
    level = OF_CASE
    summands = len(recipe.terms)
    while summands and recipe.terms[summands - 1].level == THRESHOLD_FACTOR:
        summands -= 1
    for index in range(summands):
        level = recipe.terms[index].level
        if level <= OF_CASE:
            if is_first and level == OF_CASE:
                _add_term(recipe, index, (strip, 0, 0), edges, cases, zeros, room, cases)
            elif is_first:
                _fill(scores, 0, len(scores), 0.0)
                _add_term(recipe, index, (strip, 0, 0), edges, scores, zeros, room, scores)
                if recipe.terms[index].correlation != 0:
                    _link_truths(recipe, recipe.terms[index], edges, scores)
                _add_to_their_cases(recipe, edges, scores, cases)
        elif level == NOISE_FACTOR:
            _add_term(recipe, index, (strip, reader, 0), by_study, zeros, zeros, room, room.gain)
            spread = recipe.terms[index].scale[0]
            _multiply_factor(recipe.strip, room.gain, -spread * spread, room.factor)
        elif level <= OF_READER_AND_CASE and not is_afresh:
            continue
        elif level == OF_READER and recipe.terms[index].correlation != 0:
            _add_term(recipe, index, (strip, reader, 0), by_study, zeros, zeros, room, room.gain)
            _add_correlated(recipe.terms[index], room.gain, shift)
            _repeat_studies(shift, recipe.strip)
        elif level == OF_READER:
            _add_term(recipe, index, (strip, reader, 0), by_study, shift, zeros, room, shift)
            _repeat_studies(shift, recipe.strip)
        else:
            out = expected if level == OF_READER_AND_CASE else scores
            _add_term(recipe, index, place, edges, base, shift, room, out)
            if level == NORMAL_NOISE and recipe.has_lasting_effects and not is_last:
                _move_towards(edges, base, scores, room, expected)
            _fill(shift, 0, len(shift), 0.0)
            base = out
    if level < NORMAL_NOISE:  # there is no noise
        _fill(room.gain, 0, len(shift), 0.0)
        _move_towards(edges, base, base, room, scores)
    if summands < len(recipe.terms):  # to widen the thresholds is to narrow the scores
        _fill(room.factor, 0, len(shift), 1.0)
        for index in range(summands, len(recipe.terms)):
            _add_term(recipe, index, (strip, reader, 0), by_study, zeros, zeros, room, room.gain)
            spread = recipe.terms[index].scale[0]
            _multiply_factor(recipe.strip, room.gain, spread * spread / 2, room.factor)
        _stretch_scores(recipe.terms[summands].middle, room)
