"""Sums for the one-shot estimator of fully crossed studies, in time linear in the readers.

Write 2s for a comparison. Pairs of different readers are never visited: their sum is that of the
products of the modalities' totals, less the pairs of a reader's own rows.

Comparisons are packed as in bits.py. A modality's total is kept in binary too, a word for each
binary digit.
"""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.ranking.bits import add_placements, compare_row, row_products, row_total
from mcsim.kernels.ranking.pair_blocks import Blocks
from mcsim.kernels.ranking.placements import Placements
from mcsim.kernels.simd import LANES, add_to, aligned, convert, count_bits, full, load, store
from mcsim.kernels.simd import REGISTER_LANES as WIDTH


@helper
def _add_to_digits(bits: Any, digits: Any, used: int) -> None:
    """Add a row's two words to the binary counters digits[digit, word], of which `used` change."""
    words = digits.shape[1] // WIDTH
    for word in range(words):
        above = load(bits, 2 * word * WIDTH, WIDTH)
        reached = load(bits, (2 * word + 1) * WIDTH, WIDTH)
        tied = above ^ reached
        lowest = load(digits, word * WIDTH, WIDTH)
        store(digits, word * WIDTH, lowest ^ tied)
        carry = above | (lowest & tied)
        for digit in range(1, used):
            old = load(digits, (digit * words + word) * WIDTH, WIDTH)
            store(digits, (digit * words + word) * WIDTH, old ^ carry)
            carry &= old


@helper
def _common_bits(first: Any, second: Any) -> Any:
    total = full(np.int32(0), WIDTH)
    for at in range(0, len(first), WIDTH):
        total += count_bits(load(first, at, WIDTH) & load(second, at, WIDTH))
    return convert(total, np.float64)


@helper
def _total_products(digits: Any, a: int, b: int) -> Any:
    """The sum over pairs of cases of the product of two modalities' totals of 2s."""
    total = full(0.0, WIDTH)
    for i in range(digits.shape[1]):
        for j in range(i if a == b else 0, digits.shape[1]):
            worth = 2.0 ** (i + j)
            if a == b and i != j:  # it stands for digits j and i too
                worth *= 2
            total += _common_bits(digits[a, i], digits[b, j]) * worth
    return total


@helper
def add_products(first: Any, second: Any, n0: int, by_pair: Any, out: Any, study: int) -> None:
    """Add to out[4, study] the inner products of two rows' placements, and `by_pair`."""
    by_absent = full(0.0, WIDTH)
    by_present = full(0.0, WIDTH)
    first_total = full(0.0, WIDTH)
    second_total = full(0.0, WIDTH)
    for at in range(0, n0 * WIDTH, WIDTH):
        x = convert(load(first, at, WIDTH), np.float64)
        y = convert(load(second, at, WIDTH), np.float64)
        by_absent += x * y
        first_total += x
        second_total += y
    for at in range(n0 * WIDTH, len(first), WIDTH):
        x = convert(load(first, at, WIDTH), np.float64)
        y = convert(load(second, at, WIDTH), np.float64)
        by_present += x * y
    sums = (by_absent, by_present, by_pair, first_total * second_total)
    for index in range(len(sums)):
        add_to(out, index * out.shape[1] + study, sums[index])


@helper
def add_to_modality(placed: Any, all_placed: Any) -> Any:
    """Add a row's placements to its modality's. Returns the row's sum of 2s."""
    total = full(np.int64(0), WIDTH)
    for at in range(0, len(placed), WIDTH):
        placement = load(placed, at, WIDTH)
        add_to(all_placed, at, placement)
        total += convert(placement, np.int64)
    return convert(total, np.float64) * 0.5  # each truth's placements add up to it


@helper
def _copy_lanes(values: np.ndarray, study: int, out: np.ndarray) -> None:
    """Copy one vector of studies from values[case, study]."""
    for case in range(len(values)):
        store(out, case * WIDTH, load(values, case * values.shape[1] + study, WIDTH))


@helper
def _block_words(bounds: np.ndarray) -> int:
    return (bounds[1] - bounds[0] + 31) // 32 * (bounds[3] - bounds[2])


@helper
def _about_means(by_pair: Any, first: np.ndarray, second: np.ndarray) -> Any:
    """Centre the products of thinned pairs. Each of two rows gives its mean of 2s over all pairs,
    and then how far the blocks overstate its total."""
    by_pair -= load(first, 0, WIDTH) * load(second, WIDTH, WIDTH)
    return by_pair - load(second, 0, WIDTH) * load(first, WIDTH, WIDTH)


@helper
def new_sums(modalities: int, readers: int, readings: int, studies: int) -> Any:
    """The arrays that `crossed_sums` returns."""
    padded = studies + -studies % LANES
    totals = np.empty((modalities * readers * readings, padded))
    everyone = np.zeros((modalities, modalities, 4, padded))
    apart = np.zeros((modalities, modalities, readers, 4, padded))
    itself = np.zeros((modalities, readers, 4, padded))
    return totals, everyone, apart, itself


@kernel
def crossed_sums(
    absent: np.ndarray,
    present: np.ndarray,
    modalities: int,
    readings: int,
    blocks: Blocks,
    given: Placements,
) -> Any:
    """Scores are [row, case, study], by modality, reader and reading, and `with_spare_lanes`.

    Only the pairs of cases in the `blocks` are compared, which all have one weight. If a single
    block holds every pair, the placements `given` may be empty.

    Returns each row's total [row, study], and inner products [..., 4, study] for modalities a ≤ b:
    of all rows with all [a, b], of a reader's different rows [a, b, reader], and of each of a
    reader's rows with itself [a, reader]. Within a modality, the second counts each pair once.
    The four products are of the rows' sums by absent case, by present case, by pair, and in all.
    """
    rows, n0, studies = absent.shape
    n1 = present.shape[1]
    readers = rows // modalities // readings
    own_rows = modalities * readings  # of one reader
    words = 0
    for block in range(len(blocks.bounds)):
        words += _block_words(blocks.bounds[block])
    weight = blocks.weights[0]
    most_digits = int(np.log2(2 * readers * readings)) + 1
    bits = aligned(own_rows * 2 * words * WIDTH, np.int32).reshape(own_rows, -1)
    placed = aligned(own_rows * (n0 + n1) * WIDTH, np.int32).reshape(own_rows, -1)
    counters = aligned(modalities * most_digits * words * WIDTH, np.int32)
    digits = counters.reshape(modalities, most_digits, -1)
    all_placed = aligned(modalities * (n0 + n1) * WIDTH, np.int32).reshape(modalities, -1)
    centres = np.zeros((own_rows, 2 * WIDTH))
    all_centres = np.empty((modalities, 2 * WIDTH))
    totals, everyone, apart, itself = new_sums(modalities, readers, readings, studies)
    for study in range(0, studies, WIDTH):
        digits[:] = 0
        all_placed[:] = 0
        all_centres[:] = 0
        for reader in range(readers):
            for index in range(own_rows):
                a, reading = divmod(index, readings)
                row = (a * readers + reader) * readings + reading
                at = 0
                for block in range(len(blocks.bounds)):
                    i, end0, j, end1 = blocks.bounds[block]
                    compare_row(absent[row, i:end0], present[row, j:end1], study, bits[index, at:])
                    at += 2 * _block_words(blocks.bounds[block]) * WIDTH
                if len(given.absent):
                    _copy_lanes(given.absent[row], study, placed[index])
                    _copy_lanes(given.present[row], study, placed[index, n0 * WIDTH :])
                else:
                    placed[index] = 0
                    add_placements(bits[index], n0, n1, placed[index])
                used = int(np.log2(2 * (reader * readings + reading + 1))) + 1
                _add_to_digits(bits[index], digits[a], used)
                total = add_to_modality(placed[index], all_placed[a])
                store(totals[row], study, total)
                if len(given.absent):
                    centre = total / (n0 * n1), row_total(bits[index], at) * weight - total
                    for part in range(2):
                        store(centres[index], part * WIDTH, centre[part])
                        add_to(all_centres[a], part * WIDTH, centre[part])
                for other in range(index + 1):
                    b = other // readings
                    out = itself[a, reader] if other == index else apart[b, a, reader]
                    in_common = row_products(bits[other], bits[index], bits.shape[1])
                    by_pair = convert(in_common, np.float64) * weight
                    by_pair = _about_means(by_pair, centres[other], centres[index])
                    add_products(placed[other], placed[index], n0, by_pair, out, study)
        for a in range(modalities):
            for b in range(a, modalities):
                by_pair = _total_products(digits, a, b) * weight
                by_pair = _about_means(by_pair, all_centres[a], all_centres[b])
                add_products(all_placed[a], all_placed[b], n0, by_pair, everyone[a, b], study)
    return totals, everyone, apart, itself
