"""Each case's sum of 2s by sorting, with a study in each lane.

The network sorts keys of 32 bits, and a key must say whose it is. So it holds only a digit of the
score above its position, and the cases are sorted by one digit after another, the lowest first.
"""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.ranking import network
from mcsim.kernels.simd import REGISTER_LANES as WIDTH
from mcsim.kernels.simd import aligned, convert, full, lane_bits, load, store, view, where

_SIGN = -(1 << 31)


def place_in_lanes(absent: np.ndarray, present: np.ndarray, out0: Any, out1: Any) -> None:
    """Fill each truth's out[case, study] from one row's scores, but for the cases not read."""
    cases0 = np.flatnonzero(~np.isnan(absent[:, 0]))
    cases1 = np.flatnonzero(~np.isnan(present[:, 0]))
    if not (len(cases0) and len(cases1)):
        return
    real = np.result_type(absent, present, np.float32)
    whole = np.dtype(f"i{real.itemsize}")
    bits0, bits1 = (np.ascontiguousarray(own, real).view(whole) for own in (absent, present))
    length = len(cases0) + len(cases1)
    position_bits = (length - 1).bit_length()
    _place(bits0, bits1, cases0, cases1, position_bits, network.plan(length), out0, out1)


@helper
def _read_scores(bits: Any, cases: Any, study: int, out: Any) -> Any:
    """Write integers that order as the scores do. Returns the bits that any of them has set."""
    sign = full(bits[0, 0], WIDTH)
    used = sign ^ sign
    sign = (used + 1) << (8 * bits.itemsize - 1)
    for index in range(len(cases)):
        score = load(bits, cases[index] * bits.shape[1] + study, WIDTH)
        score = where(score >= 0, score, sign - score)
        store(out, index * WIDTH, score)
        used |= score
    return used


@helper
def _write_digits(held: Any, shift: int, position_bits: int, flip: int, keys: Any) -> None:
    for position in range(len(held) // WIDTH):
        digit = convert(load(held, position * WIDTH, WIDTH) >> shift, np.int32)
        store(keys, network.place(position), ((digit << position_bits) | position) ^ flip)


@helper
def _write_sources(keys: Any, position_bits: int, lanes: Any, sources: Any) -> None:
    """For each sorted key, the index of the element that it was made from."""
    for position in range(len(sources) // WIDTH):
        source = load(keys, network.place(position), WIDTH) & ((1 << position_bits) - 1)
        store(sources, position * WIDTH, view(source * WIDTH + lanes, np.uint32))


@helper
def _count_passed(held: Any, order: Any, n0: int, rising: bool, sums: Any) -> None:
    """Walk through the sorted cases, counting those of the other truth that are strictly passed.

    The walk up is made first. The walk down completes each sum of 2s.
    """
    length = len(held) // WIDTH
    seen = full(np.int32(0), WIDTH)  # absent cases
    passed0 = seen
    passed1 = seen
    previous = load(held, 0, WIDTH)
    for step in range(length):
        at = (step if rising else length - 1 - step) * WIDTH
        score = load(held, at, WIDTH)
        passed0 = where(score != previous, seen, passed0)
        passed1 = where(score != previous, step - seen, passed1)
        previous = score
        is_present = load(order, at, WIDTH) >= n0 * WIDTH
        seen = where(is_present, seen, seen + 1)
        if rising:
            store(sums, at, where(is_present, n0 + passed0, (length - n0) - passed1))
        else:
            store(sums, at, load(sums, at, WIDTH) + where(is_present, 0 - passed0, passed1))


@helper
def _write_cases(placed: Any, cases: Any, study: int, out: Any) -> None:
    for index in range(len(cases)):
        store(out, cases[index] * out.shape[1] + study, load(placed, index * WIDTH, WIDTH))


@kernel
def _place(
    bits0: np.ndarray,
    bits1: np.ndarray,
    cases0: np.ndarray,
    cases1: np.ndarray,
    position_bits: int,
    passes: np.ndarray,
    out0: np.ndarray,
    out1: np.ndarray,
) -> None:
    n0 = len(cases0)
    length = n0 + len(cases1)
    size = length * WIDTH
    score_bits = 8 * bits0.itemsize
    digit_bits = 32 - position_bits
    keys = network.new_keys(length)
    held = aligned(size, bits0.dtype)  # the scores, in their order so far
    next_held = aligned(size, bits0.dtype)
    order = aligned(size, np.uint32)  # where each of them was at first
    sources = aligned(size, np.uint32)
    sums = aligned(size, np.int32)
    for lane in range(WIDTH):
        sums[lane] = lane
    lanes = load(sums, 0, WIDTH)
    for study in range(0, bits0.shape[1], WIDTH):
        used = _read_scores(bits0, cases0, study, held)
        used |= _read_scores(bits1, cases1, study, held[n0 * WIDTH :])
        top = digit_bits  # how many of the leading bits are sorted by; ratings need few
        while top < score_bits and lane_bits((used << top) != 0):
            top += digit_bits
        for end in range(top, 0, -digit_bits):
            flip = 0 if end == digit_bits else _SIGN  # only the leading digit has a sign
            _write_digits(held, max(score_bits - end, 0), position_bits, flip, keys)
            network.sort(keys, length, passes)
            _write_sources(keys, position_bits, lanes, sources)
            for index in range(size):
                next_held[index] = held[sources[index]]
            if end < top:
                for index in range(size):
                    sources[index] = order[sources[index]]
            held, next_held = next_held, held
            order, sources = sources, order
        _count_passed(held, order, n0, True, sums)
        _count_passed(held, order, n0, False, sums)
        placed = sources.view(np.int32)
        for index in range(size):
            placed[order[index]] = sums[index]
        _write_cases(placed, cases0, study, out0)
        _write_cases(placed[n0 * WIDTH :], cases1, study, out1)
