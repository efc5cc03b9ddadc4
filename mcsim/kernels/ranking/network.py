"""A bitonic sorting network over int32 vectors: each lane is sorted on its own.

Every comparator points the same way, so any length sorts as if padded with infinity. Stores limit
the speed, so the first pass sorts two groups of 16, and the others do up to four levels each.
"""

import itertools
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mcsim.kernels.jit import helper
from mcsim.kernels.simd import REGISTER_LANES, aligned, full, pointer, store

Comparators = list[tuple[int, int]]


class Pass(NamedTuple):
    """One kind of comparators, run over a range of positions."""

    kind: int
    first: int
    end: int
    stride: int


GROUP = 16
_TILE = 256  # positions that stay in the first-level cache together
# The kinds of pass. Kinds 1 to 4 start a merge, and do that many of its levels.
_SORT_ONE = -1  # sorts one group
_SORT_TWO = 0  # sorts two neighbouring groups together
_CLEAN = 5  # does four later levels of a merge
_INFINITY = np.iinfo(np.int32).max


def _odd_even_merge(positions: list[int]) -> Comparators:
    if len(positions) == 2:
        return [(positions[0], positions[1])]
    neighbours = list(zip(positions[1:-1:2], positions[2::2], strict=True))
    return _odd_even_merge(positions[::2]) + _odd_even_merge(positions[1::2]) + neighbours


def _odd_even_sort(positions: list[int]) -> Comparators:
    half = len(positions) // 2
    if not half:
        return []
    halves = _odd_even_sort(positions[:half]) + _odd_even_sort(positions[half:])
    return halves + _odd_even_merge(positions)


def _half_cleaners(size: int, levels: int) -> Comparators:
    gaps = [1 << level for level in reversed(range(levels))]
    return [(i, i + gap) for gap in gaps for i in range(size) if not i & gap]


def _comparators(kind: int) -> Comparators:
    if kind in (_SORT_ONE, _SORT_TWO):
        return _odd_even_sort(list(range(GROUP if kind == _SORT_ONE else 2 * GROUP)))
    if kind == _CLEAN:
        return _half_cleaners(GROUP, 4)
    size = 1 << kind
    return [(i, size - 1 - i) for i in range(size // 2)] + _half_cleaners(size, kind - 1)


def _exchange(builder: Any, addresses: list[Any], comparators: Comparators) -> None:
    """Each vector is loaded at its first use and stored at its last, to spare registers."""
    last_use = {member: step for step, pair in enumerate(comparators) for member in pair}
    held: dict[int, Any] = {}
    for step, (i, j) in enumerate(comparators):
        held |= {k: builder.load(addresses[k], align=4) for k in (i, j) if k not in held}
        ordered = builder.icmp_signed("<", held[i], held[j])
        low = held[i]
        high = held[j]
        held[i] = builder.select(ordered, low, high)
        held[j] = builder.select(ordered, high, low)
        for member in (i, j):
            if last_use[member] == step:
                builder.store(held[member], addresses[member], align=4)


@intrinsic(prefer_literal=True)
def _exchange_within(typing: Any, kind: Any, keys: Any, start: Any) -> Any:
    """Run one kind's comparators on the neighbours that lie from `start` on."""
    if not isinstance(kind, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = pointer(context, builder, keys, values[1], values[2], REGISTER_LANES)
        comparators = _comparators(kind.literal_value)
        members = range(max(map(max, comparators)) + 1)
        offsets = [member + member // GROUP for member in members]  # as in `place`
        _exchange(builder, [builder.gep(first, [values[2].type(i)]) for i in offsets], comparators)

    return types.none(kind, keys, types.intp), emit


@intrinsic(prefer_literal=True)
def _exchange_across(typing: Any, kind: Any, keys: Any, places: Any) -> Any:
    """Run one kind's comparators between groups, for each of their members in turn.

    `places` is (lower, upper, step, last): the two halves' groups start at `lower` and `upper`,
    and lie `step` apart. Those past the end all stand for the infinite group at `last`.
    """
    if not isinstance(kind, types.IntegerLiteral):
        return None
    comparators = _comparators(kind.literal_value)
    half = (max(map(max, comparators)) + 1) // 2

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lower, upper, step, last = cgutils.unpack_tuple(builder, values[2])
        groups = []
        for start, number in itertools.product((lower, upper), range(half)):
            index = builder.add(start, builder.mul(step, step.type(number)))
            index = builder.select(builder.icmp_signed("<", index, last), index, last)
            groups.append(pointer(context, builder, keys, values[1], index, REGISTER_LANES))
        with cgutils.for_range(builder, step.type(GROUP)) as loop:
            mirrored = builder.sub(step.type(GROUP - 1), loop.index)
            facing = loop.index if kind.literal_value == _CLEAN else mirrored
            members = [loop.index] * half + [facing] * half
            addresses = [builder.gep(at, [i]) for at, i in zip(groups, members, strict=True)]
            _exchange(builder, addresses, comparators)

    return types.none(kind, keys, places), emit


def _clean_passes(start: int, size: int, length: int) -> Iterator[Pass]:
    """Finish bitonic runs of `size`, a power of 16, that start at `start` and end by `length`."""
    if size <= _TILE:
        yield Pass(_CLEAN, start, length, size // GROUP)
        if size > GROUP:
            yield Pass(_CLEAN, start, length, 1)
        return
    for run in range(start, length, size):
        end = min(run + size, length)
        yield Pass(_CLEAN, run, end, size // GROUP)
        for part in range(run, end, size // GROUP):
            yield from _clean_passes(part, size // GROUP, min(part + size // GROUP, end))


def _merge_passes(start: int, size: int, end: int) -> Iterator[Pass]:
    """Merge the sorted halves of each run of `size` between two positions."""
    if 0 < (end - start) % size <= size // 2:
        end -= (end - start) % size  # the last run has no upper half
    if end > start:
        levels = (size.bit_length() - 2) % 4 + 1
        stride = size >> levels
        yield Pass(levels, start, end, stride)
        piece = max(stride, _TILE)
        for part in range(start, end, piece):
            yield from _clean_passes(part, stride, min(part + piece, end))


def _sort_passes(start: int, size: int, length: int) -> Iterator[Pass]:
    end = min(start + size, length)
    if size == _TILE:
        yield Pass(_SORT_TWO, start, end, 1)
        for run in (64, 128, 256):
            yield from _merge_passes(start, run, end)
        return
    for half in range(start, end, size // 2):
        yield from _sort_passes(half, size // 2, length)
    yield from _merge_passes(start, size, end)


@lru_cache(maxsize=64)
def plan(length: int) -> np.ndarray:
    """The passes that sort `length` keys, depth first so that each works in cache."""
    size = max(_TILE, 1 << (length - 1).bit_length())
    return np.array(list(_sort_passes(0, size, length)), np.int64)


@helper
def place(position: int) -> int:
    """Where a position's vector lies. Gaps keep a group's members in different cache sets."""
    return (position + (position >> 4) + (position >> 8) + (position >> 12)) * REGISTER_LANES


@helper
def _padded(length: int) -> int:
    return (length + GROUP - 1) // GROUP * GROUP


@helper
def new_keys(length: int) -> np.ndarray:
    """An array that sorts `length` keys, as often as wanted: its padding stays infinite."""
    keys = aligned(place(_padded(length) + GROUP), np.int32)
    for position in range(length, _padded(length) + GROUP):
        store(keys, place(position), full(np.int32(_INFINITY), REGISTER_LANES))
    return keys


@helper
def sort(keys: np.ndarray, length: int, passes: np.ndarray) -> None:
    """Sort the positions below `length`."""
    last = place(_padded(length))
    for row in range(len(passes)):
        kind, first, end, stride = passes[row]
        if stride == 1:
            if kind == _SORT_TWO:
                for start in range(first, end, 2 * GROUP):
                    if start + GROUP < end:
                        _exchange_within(_SORT_TWO, keys, place(start))
                    else:
                        _exchange_within(_SORT_ONE, keys, place(start))
            else:
                for start in range(first, end, GROUP):
                    _exchange_within(_CLEAN, keys, place(start))
            continue
        half = stride << (min(kind, 4) - 1)
        step = place(stride)
        for start in range(first, end, 2 * half):
            for offset in range(0, stride, GROUP):
                facing = offset if kind == _CLEAN else stride - GROUP - offset
                places = (place(start + offset), place(start + half + facing), step, last)
                if kind >= 4 and stride == GROUP and start + _TILE <= end:
                    # Constant offsets spare the 16 registers that the addresses would take.
                    tile = (0, place(_TILE // 2), place(GROUP), place(_TILE))
                    if kind == _CLEAN:
                        _exchange_across(_CLEAN, keys[places[0] :], tile)
                    else:
                        _exchange_across(4, keys[places[0] :], tile)
                elif kind == _CLEAN:
                    _exchange_across(_CLEAN, keys, places)
                elif kind == 1:
                    if places[1] < last:
                        _exchange_across(1, keys, places)
                elif kind == 2:
                    _exchange_across(2, keys, places)
                elif kind == 3:
                    _exchange_across(3, keys, places)
                else:
                    _exchange_across(4, keys, places)
