"""Cells that differ only in N_R and K, and so are parts of the same studies."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mcsim.stats.design import Cell


@dataclass(frozen=True)
class Nest:
    """Each cell takes the first of the readers, and the first of their readings."""

    cells: tuple[Cell, ...]

    @classmethod
    def of(cls, cell: Cell) -> Self:
        return cls((cell,))

    @cached_property
    def largest(self) -> Cell:
        """The least cell that holds them all. It need not be one of them."""
        return Cell(*map(max, zip(*self.cells, strict=True)))

    @cached_property
    def readings(self) -> np.ndarray:
        """[reader]: how many of the reader's readings some cell takes."""
        readings = np.zeros(self.largest.n_readers, np.int64)
        for cell in sorted(self.cells, key=lambda cell: cell.k):
            readings[: cell.n_readers] = cell.k
        return readings

    @cached_property
    def n_rows(self) -> int:
        return int(self.readings.sum())

    def rows(self) -> Iterator[tuple[int, int]]:
        """Each (reader, reading), in the order in which they are drawn."""
        for reader, readings in enumerate(self.readings.tolist()):
            for reading in range(readings):
                yield reader, reading

    def means(self, by_row: Iterator[tuple[np.ndarray, int]]) -> list[np.ndarray]:
        """[cell, study]: each cell's mean, from every row's numerators and their denominator.

        A cell's sum is taken in the same order in any nest, so it is the same to the last bit.
        """
        wanted = set(self.cells)
        ks = {cell.k for cell in self.cells}
        totals: dict[int, np.ndarray] = {}
        means = {}
        of_reader = np.zeros(0)
        for (reader, reading), (numerators, denominator) in zip(self.rows(), by_row, strict=True):
            of_reader = of_reader + numerators if reading else numerators
            k = reading + 1
            if k not in ks:
                continue
            totals[k] = totals[k] + of_reader if reader else of_reader
            cell = Cell(reader + 1, self.largest.n0, self.largest.n1, k)
            if cell in wanted:
                means[cell] = totals[k] / (denominator * cell.n_readers * k)
        return [means[cell] for cell in self.cells]
