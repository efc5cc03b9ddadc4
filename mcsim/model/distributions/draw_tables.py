"""A distribution as a table that the kernel draws from, checked when it is built."""

import base64
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mcsim.kernels.random.table_draws import CELLS, PLACE_BITS, Lookup, look_up
from mcsim.kernels.simd import LANES
from mcsim.model.distributions.inversion import (
    NODES,
    WORD,
    Cdf,
    Pieces,
    allowed_error,
    evaluate,
    interpolate,
    invert,
)

QUANTILE_PARTS = 1024
_TESTS = np.array([0.02, 0.12, 0.38, 0.5, 0.62, 0.88, 0.98])  # where a cell's cubic is checked
_PLACES = 1 << PLACE_BITS
_CHECK_SLACK = 5  # pieces and cells each err, and are tested at only a few points


def _checked_words() -> np.ndarray:
    """The random words at which a table is checked.

    They lie evenly through the bulk, and by halves into each tail down to the last word.
    """
    tail = np.geomspace(1, 2**28, 3 * LANES).astype(np.int64) - 1
    bulk = (np.arange(1, 8 * LANES + 1) * (5**0.5 - 1) / 2 % 1 * 2**32).astype(np.int64)
    return np.concatenate([tail, bulk, 2**32 - 1 - tail]).astype(np.uint32)


@dataclass(frozen=True, eq=False)
class DrawTable:
    """A quantile function, which turns a random word of 32 bits into a draw.

    The kernel looks first in one of `CELLS` equally likely cells. Where that holds NaN, it finds
    the word's piece instead.
    """

    pieces: Pieces
    stepped: bool
    """Whether each piece is a constant, as those of a discrete distribution are."""

    @classmethod
    def of_atoms(cls, values: np.ndarray, probabilities: np.ndarray) -> Self:
        """The table of `values`, which must rise. Each gets its probability to within a word's."""
        starts = np.append(0, np.cumsum(probabilities)[:-1])
        return cls(Pieces(starts, np.outer(values, [1.0, 0, 0, 0])), stepped=True)

    @classmethod
    def of_cdf(cls, cdf: Cdf, landmarks: np.ndarray, support: tuple[float, float]) -> Self | None:
        """The table of a continuous distribution, with arguments as for `invert`.

        It is None unless the kernel's own draws have the right probabilities, tails included.
        """
        pieces = invert(cdf, landmarks, support)
        if pieces is None:
            return None
        table = cls(pieces, stepped=False)
        words = _checked_words()
        values = look_up(table.exact, words)
        expected = (words + 0.5) * WORD
        # Beside a bound, one step of a float64 may hold more probability than is allowed.
        rounding = 16 * np.spacing(np.abs(values))
        error = np.maximum(cdf(values - rounding) - expected, expected - cdf(values + rounding))
        return table if (error <= _CHECK_SLACK * allowed_error(expected)).all() else None

    def to_text(self) -> str:
        """The table, to the last bit, in a form that a config can hold."""
        rows = np.column_stack(self.pieces).astype("<f8")
        return base64.b64encode(rows.tobytes()).decode()

    @classmethod
    def from_text(cls, text: str) -> Self:
        """The table that `to_text` wrote. Raises a ValueError if it cannot be drawn from."""
        rows = np.frombuffer(base64.b64decode(text, validate=True), "<f8").reshape(-1, 5)
        starts = rows[:, 0].copy()
        cubics = rows[:, 1:].copy()
        if not (rows.size and np.isfinite(rows).all()):
            raise ValueError("a table needs finite pieces")
        if starts[0] != 0 or (np.diff(starts) < 0).any():
            raise ValueError("a table's probabilities must rise from 0")
        return cls(Pieces(starts, cubics), stepped=not cubics[:, 1:].any())

    def _first_pieces(self, parts: int) -> np.ndarray:
        """The piece at each edge of so many equally likely parts, by the word just above it."""
        first_words = np.arange(parts + 1) / parts + WORD / 2
        return (np.searchsorted(self.pieces.starts, first_words, "right") - 1).astype(np.int32)

    @cached_property
    def _guide(self) -> np.ndarray:
        return self._first_pieces(max(CELLS, 2 << len(self.pieces.starts).bit_length()))

    @cached_property
    def _cells(self) -> np.ndarray:
        return self._step_cells() if self.stepped else self._cubic_cells()

    def _step_cells(self) -> np.ndarray:
        """[cell]: its first value, its last value, the place at which it steps, and a 0."""
        starts = self.pieces.starts
        values = self.pieces.cubics[:, 0]
        edges = np.arange(CELLS + 1) / CELLS
        first = self._first_pieces(CELLS)[:-1]
        last = np.searchsorted(starts, edges[1:] - WORD / 2, "right") - 1
        step = np.ceil((starts[last] - edges[:-1]) / WORD - 0.5).clip(0) / _PLACES
        cells = np.column_stack([values[first], values[last], step, np.zeros(CELLS)])
        has_several_steps = last > first + 1
        cells[has_several_steps] = np.nan
        return cells

    def _cubic_cells(self) -> np.ndarray:
        """[cell, power]: the value, as a cubic in a word's place within the cell."""
        starts = np.arange(CELLS)[:, None] / CELLS + WORD / 2
        first_to_last_word = 1 / CELLS - WORD
        at_nodes = self.pieces(starts + NODES * first_to_last_word)
        at_tests = self.pieces(starts + _TESTS * first_to_last_word)
        last_place = 1 - 1 / _PLACES
        cells = interpolate(np.broadcast_to(NODES * last_place, at_nodes.shape), at_nodes)
        error = np.abs(evaluate(cells[:, None], _TESTS * last_place) - at_tests).max(axis=1)
        # The slope turns an allowed error in probability into one in value.
        least_slope = CELLS * (np.diff(at_tests) / np.diff(_TESTS)).min(axis=1)
        is_accurate = error <= least_slope * allowed_error(starts[:, 0] + 0.5 / CELLS)
        cells[~is_accurate] = np.nan
        return cells

    def lookup(self, centre: float, scale: float, dtype: type) -> Lookup:
        """The arrays from which the kernel draws (value − centre)·scale."""
        cubics = (self.pieces.cubics - [centre, 0, 0, 0]) * scale
        if self.stepped:
            cells = (self._cells - [centre, centre, 0, 0]) * [scale, scale, 1, 1]
        else:
            cells = (self._cells - [centre, 0, 0, 0]) * scale
        return Lookup(cells.astype(dtype), self.stepped, self._guide, self.pieces.starts, cubics)

    @cached_property
    def exact(self) -> Lookup:
        return self.lookup(0, 1, np.float64)

    @cached_property
    def quantiles(self) -> np.ndarray:
        """The values at the edges of `QUANTILE_PARTS` equally likely parts, from the first word's
        to the last word's."""
        return self.pieces(np.linspace(WORD / 2, 1 - WORD / 2, QUANTILE_PARTS + 1))

    def quantile(self, probability: float) -> float:
        """The one of the `quantiles` that is nearest to this probability."""
        return float(self.quantiles[round(probability * QUANTILE_PARTS)])
