"""Random bits: 16 SFC64 generators side by side, one in each lane.

A state is a uint64 array: a vector each of the generators' a, b and c, and then their common
counter. Each step gives 32 words of 32 bits.
"""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.simd import LANES, REGISTER_LANES, load, store, view

_COUNTER = 3 * LANES
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_LANE_STEPS = np.arange(1, LANES + 1, dtype=np.uint64) * _GOLDEN


@helper
def load_state(state: np.ndarray) -> Any:
    a = load(state, 0, LANES)
    b = load(state, LANES, LANES)
    return a, b, load(state, 2 * LANES, LANES), state[_COUNTER]


@helper
def store_state(state: np.ndarray, registers: Any) -> None:
    a, b, c, counter = registers
    store(state, 0, a)
    store(state, LANES, b)
    store(state, 2 * LANES, c)
    state[_COUNTER] = counter


@helper
def next_word(registers: Any) -> Any:
    a, b, c, counter = registers
    word = a + b + counter
    rotated = (c << 24) | (c >> 40)
    return word, (b ^ (b >> 11), c + (c << 3), rotated + word, counter + np.uint64(1))


@helper
def fill_words(state: np.ndarray, words: np.ndarray, count: int) -> None:
    """At least `count` words of 32 bits. As many generators as fit the registers run at a time."""
    counter = state[_COUNTER]
    for lane in range(0, LANES, REGISTER_LANES):
        a = load(state, lane, REGISTER_LANES)
        b = load(state, LANES + lane, REGISTER_LANES)
        c = load(state, 2 * LANES + lane, REGISTER_LANES)
        registers = a, b, c, state[_COUNTER]
        for start in range(0, count, 2 * LANES):
            word, registers = next_word(registers)
            store(words, start + 2 * lane, view(word, np.uint32))
        a, b, c, counter = registers
        store(state, lane, a)
        store(state, LANES + lane, b)
        store(state, 2 * LANES + lane, c)
    state[_COUNTER] = counter


@helper
def _scrambled(word: Any) -> Any:
    """SplitMix64's output function (Steele, Lea and Flood, 2014), of a number or a vector."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@helper
def start_generators(state: np.ndarray, key: np.ndarray, numbers: Any) -> None:
    """Start the stream that three words of key and some numbers name.

    Each word of the state is a hash of its own word of the key, so two streams are as unlikely to
    meet as any that start at 192 random bits.
    """
    for row in range(3):
        named = key[row]
        for number in numbers:
            named = _scrambled(named + np.uint64(number) * _GOLDEN)
        store(state, row * LANES, _scrambled(load(_LANE_STEPS, 0, LANES) + named))
    state[_COUNTER] = 1


@kernel
def raw_words(state: np.ndarray, rounds: int) -> np.ndarray:
    """The next outputs of each generator, [rounds, LANES]."""
    out = np.empty((rounds, LANES), np.uint64)
    registers = load_state(state)
    for row in range(rounds):
        word, registers = next_word(registers)
        store(out, row * LANES, word)
    store_state(state, registers)
    return out
