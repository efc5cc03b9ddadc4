"""Every comparison of a row's absent and present cases, packed into bits.

Write 2s for a comparison. A present case's comparisons with 32 absent cases are the bits of two
words, "above" and "reached", whose sum is 2s. A sum of products is then a count of common bits.
A study lies in each lane. Numbered variables take the place of arrays, so as to stay in registers.
"""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper
from mcsim.kernels.ranking.pair_counts import gap_bits, signs_decide
from mcsim.kernels.simd import REGISTER_LANES as WIDTH
from mcsim.kernels.simd import (
    add_to,
    convert,
    count_bits,
    full,
    lane_bits,
    load,
    store,
    view,
    where,
)

_TILE = 4  # present cases that meet each absent one while it is in a register
_CASES_IN_A_BYTE = 127  # each adds up to 2
_EVEN = 0x55555555  # every other bit
_PAIR = 0x03030303  # the lowest two bits of each byte


@helper
def _meet(score: Any, other: Any, bit: Any, words: Any) -> Any:
    """Set a bit in the two words, as the present score `other` is above or reaches `score`."""
    above, reached = words
    return where(other > score, above | bit, above), where(other >= score, reached | bit, reached)


@helper
def _compare_with_ties(absent: Any, start: int, stop: int, study: int, tile: Any) -> Any:
    """The two words of each present case in a tile, against some absent cases."""
    zero = full(np.int32(0), WIDTH)
    w0 = (zero, zero)
    w1 = (zero, zero)
    w2 = (zero, zero)
    w3 = (zero, zero)
    bit = zero + 1
    for i in range(start, stop):
        score = load(absent, i * absent.shape[1] + study, WIDTH)
        w0 = _meet(score, tile[0], bit, w0)
        w1 = _meet(score, tile[1], bit, w1)
        w2 = _meet(score, tile[2], bit, w2)
        w3 = _meet(score, tile[3], bit, w3)
        bit += bit
    return w0, w1, w2, w3


@helper
def _push_sign(score: Any, other: Any, word: Any, closest: Any) -> Any:
    """Shift one comparison into a word, and keep the least gap, which is 0 after a tie."""
    gap = gap_bits(score, other)
    return (word << 1) | (gap >> 31), where(closest > gap, gap, closest)


@helper
def _twice(word: Any) -> Any:
    return view(word, np.int32), view(word, np.int32)


@helper
def _compare_by_signs(absent: Any, start: int, stop: int, study: int, tile: Any) -> Any:
    """The words of `_compare_with_ties`, and whether a tie may have spoilt them.

    It takes half the time, but needs finite scores.
    """
    zero = full(np.uint32(0), WIDTH)
    w0 = zero
    w1 = zero
    w2 = zero
    w3 = zero
    closest0 = zero - 1
    closest1 = zero - 1
    closest2 = zero - 1
    closest3 = zero - 1
    for i in range(stop - 1, start - 1, -1):
        score = load(absent, i * absent.shape[1] + study, WIDTH)
        w0, closest0 = _push_sign(score, tile[0], w0, closest0)
        w1, closest1 = _push_sign(score, tile[1], w1, closest1)
        w2, closest2 = _push_sign(score, tile[2], w2, closest2)
        w3, closest3 = _push_sign(score, tile[3], w3, closest3)
    tied = lane_bits((closest0 == 0) | (closest1 == 0) | (closest2 == 0) | (closest3 == 0)) != 0
    return (_twice(w0), _twice(w1), _twice(w2), _twice(w3)), tied


@helper
def compare_row(absent: Any, present: Any, study: int, bits: Any) -> None:
    """Fill bits[present case, word, (above, reached)]."""
    n0, studies = absent.shape
    n1 = len(present)
    per_case = (n0 + 31) // 32
    by_signs = signs_decide(absent, study) and signs_decide(present, study)
    for first in range(0, n1, _TILE):
        tile = (
            load(present, first * studies + study, WIDTH),
            load(present, min(first + 1, n1 - 1) * studies + study, WIDTH),
            load(present, min(first + 2, n1 - 1) * studies + study, WIDTH),
            load(present, min(first + 3, n1 - 1) * studies + study, WIDTH),
        )
        for word in range(per_case):
            start = 32 * word
            stop = min(32 * word + 32, n0)
            if by_signs:
                words, tied = _compare_by_signs(absent, start, stop, study, tile)
                by_signs = not tied  # ratings will tie again
            if not by_signs:
                words = _compare_with_ties(absent, start, stop, study, tile)
            for member in range(min(_TILE, n1 - first)):
                at = 2 * ((first + member) * per_case + word) * WIDTH
                store(bits, at, words[member][0])
                store(bits, at + WIDTH, words[member][1])


@helper
def add_placements(bits: Any, n0: int, n1: int, placed: Any) -> None:
    """Add each case's sum of 2s to `placed`, which has the absent cases first.

    An absent case's sum is that of one bit over many words. Each byte of eight running sums counts
    one of the 32 bits.
    """
    per_case = (n0 + 31) // 32
    zero = full(np.int32(0), WIDTH)
    for word in range(per_case):
        for first in range(0, n1, _CASES_IN_A_BYTE):
            s0 = zero
            s1 = zero
            s2 = zero
            s3 = zero
            s4 = zero
            s5 = zero
            s6 = zero
            s7 = zero
            for j in range(first, min(first + _CASES_IN_A_BYTE, n1)):
                at = 2 * (j * per_case + word) * WIDTH
                own = (n0 + j) * WIDTH
                above = load(bits, at, WIDTH)
                reached = load(bits, at + WIDTH, WIDTH)
                add_to(placed, own, count_bits(above) + count_bits(reached))
                even = (above & _EVEN) + (reached & _EVEN)
                odd = ((above >> 1) & _EVEN) + ((reached >> 1) & _EVEN)
                s0 += even & _PAIR
                s1 += odd & _PAIR
                s2 += (even >> 2) & _PAIR
                s3 += (odd >> 2) & _PAIR
                s4 += (even >> 4) & _PAIR
                s5 += (odd >> 4) & _PAIR
                s6 += (even >> 6) & _PAIR
                s7 += (odd >> 6) & _PAIR
            sums = (s0, s1, s2, s3, s4, s5, s6, s7)
            for i in range(32 * word, min(32 * word + 32, n0)):
                # Bit i is counted in sum i mod 8, in the byte that held the bit.
                count = (sums[i & 7] >> (i & 24)) & 255
                add_to(placed, i * WIDTH, count)


@helper
def row_total(bits: Any, size: int) -> Any:
    """The sum of 2s."""
    total = full(np.int32(0), WIDTH)
    for at in range(0, size, WIDTH):
        total += count_bits(load(bits, at, WIDTH))
    return convert(total, np.float64)


@helper
def row_products(first: Any, second: Any, size: int) -> Any:
    """The sum of 2s·2s′. "Above" implies "reached", so (a + r)(a′ + r′) needs these four counts."""
    total = full(np.int32(0), WIDTH)
    other = full(np.int32(0), WIDTH)
    for at in range(0, size, 2 * WIDTH):
        above = load(first, at, WIDTH)
        reached = load(first, at + WIDTH, WIDTH)
        above2 = load(second, at, WIDTH)
        reached2 = load(second, at + WIDTH, WIDTH)
        total += count_bits(above & above2) + count_bits(above & reached2)
        other += count_bits(reached & above2) + count_bits(reached & reached2)
    return total + other
