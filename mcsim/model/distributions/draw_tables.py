"""A distribution as a table that the kernel draws from, checked when it is built."""

import base64
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mcsim.kernels.random.table_draws import CELLS, PLACE_BITS, Lookup, look_up
from mcsim.kernels.simd import LANES
from mcsim.model.distributions.inversion import (
    WORD,
    Cdf,
    Pieces,
    allowed_error,
    evaluate,
    interpolate,
    invert,
)

_NODES, _TESTS = np.array([0, 0.25, 0.75, 1]), np.array([0.02, 0.12, 0.38, 0.5, 0.62, 0.88, 0.98])
_PLACES = 1 << PLACE_BITS
_CHECK_SLACK = 5  # pieces and cells each err, and are tested at only a few points


def _checked_words() -> np.ndarray:
    """Evenly through the bulk, and by halves into each tail down to the last word."""
    tail = np.geomspace(1, 2**28, 3 * LANES).astype(np.int64) - 1
    bulk = (np.arange(1, 8 * LANES + 1) * (5**0.5 - 1) / 2 % 1 * 2**32).astype(np.int64)
    return np.concatenate([tail, bulk, 2**32 - 1 - tail]).astype(np.uint32)


@dataclass(frozen=True, eq=False)
class DrawTable:
    pieces: Pieces
    stepped: bool

    @classmethod
    def of_atoms(cls, values: np.ndarray, probabilities: np.ndarray) -> Self:
        """Values in rising order. Each gets its probability to within one word's."""
        starts = np.append(0, np.cumsum(probabilities)[:-1])
        return cls(Pieces(starts, np.outer(values, [1.0, 0, 0, 0])), stepped=True)

    @classmethod
    def of_cdf(cls, cdf: Cdf, landmarks: np.ndarray, support: tuple[float, float]) -> Self | None:
        """None unless the kernel's own values have the right probabilities, tails included."""
        if (pieces := invert(cdf, landmarks, support)) is None:
            return None
        table, words = cls(pieces, stepped=False), _checked_words()
        values, expected = look_up(table.exact, words), (words + 0.5) * WORD
        # Beside a bound, one step of a float64 may hold more probability than is allowed.
        lower, upper = (cdf(values + steps * np.spacing(np.abs(values))) for steps in (-16, 16))
        error = np.maximum(lower - expected, expected - upper)
        return table if (error <= _CHECK_SLACK * allowed_error(expected)).all() else None

    def to_text(self) -> str:
        """Exactly, and in a form that a config can hold."""
        rows = np.column_stack(self.pieces).astype("<f8")
        return base64.b64encode(rows.tobytes()).decode()

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Raises a ValueError if the kernel could not draw from it."""
        rows = np.frombuffer(base64.b64decode(text, validate=True), "<f8").reshape(-1, 5)
        starts = rows[:, 0].copy()
        cubics = rows[:, 1:].copy()
        if not (rows.size and np.isfinite(rows).all()):
            raise ValueError("a table needs finite pieces")
        if starts[0] != 0 or (np.diff(starts) < 0).any():
            raise ValueError("a table's probabilities must rise from 0")
        return cls(Pieces(starts, cubics), stepped=not cubics[:, 1:].any())

    def _first_pieces(self, parts: int) -> np.ndarray:
        """That of the first word in each of so many equally likely parts, and then the last."""
        first_words = np.arange(parts + 1) / parts + WORD / 2
        return (np.searchsorted(self.pieces.starts, first_words, "right") - 1).astype(np.int32)

    @cached_property
    def _guide(self) -> np.ndarray:
        return self._first_pieces(max(CELLS, 2 << len(self.pieces.starts).bit_length()))

    @cached_property
    def _cells(self) -> np.ndarray:
        return self._step_cells() if self.stepped else self._cubic_cells()

    def _step_cells(self) -> np.ndarray:
        starts, values = self.pieces.starts, self.pieces.cubics[:, 0]
        edges, first = np.arange(CELLS + 1) / CELLS, self._first_pieces(CELLS)[:-1]
        last = np.searchsorted(starts, edges[1:] - WORD / 2, "right") - 1
        step = np.ceil((starts[last] - edges[:-1]) / WORD - 0.5).clip(0) / _PLACES
        cells = np.column_stack([values[first], values[last], step, 0 * step])
        cells[last > first + 1] = np.nan
        return cells

    def _cubic_cells(self) -> np.ndarray:
        starts = np.arange(CELLS)[:, None] / CELLS + WORD / 2
        nodes, tests = (self.pieces(starts + x * (1 / CELLS - WORD)) for x in (_NODES, _TESTS))
        reach = 1 - 1 / _PLACES  # the place of a cell's last word
        cells = interpolate(np.broadcast_to(_NODES * reach, nodes.shape), nodes)
        error = np.abs(evaluate(cells[:, None], _TESTS * reach) - tests).max(axis=1)
        least_slope = CELLS * (np.diff(tests) / np.diff(_TESTS)).min(axis=1)
        cells[~(error <= least_slope * allowed_error(starts[:, 0] + 0.5 / CELLS))] = np.nan
        return cells

    def lookup(self, centre: float, scale: float, dtype: type) -> Lookup:
        """For drawing (value − centre)·scale."""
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
        """At the edges of 1,024 equally likely parts, the first and last words included."""
        return self.pieces(np.linspace(WORD / 2, 1 - WORD / 2, 1025))
