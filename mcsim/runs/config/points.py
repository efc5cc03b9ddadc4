"""The points of a sweep: each setup at each cell, in the cell's own design if it has one."""

from typing import NamedTuple

from mcsim.common.fields import KeyProblem, TooSmall
from mcsim.runs.config.setup import Setup
from mcsim.runs.config.sweep import Sweep
from mcsim.stats.design import Cell, Design


class Point(NamedTuple):
    setup: Setup
    """Points of one design have the same object."""
    cell: Cell
    fault: TooSmall | None
    """Why there can be no such study, if so."""


def points_of(setup: Setup, sweep: Sweep) -> list[Point]:
    """One for each cell. A cell that is past a limit is refused, and not merely marked."""
    setups: dict[Design | None, Setup] = {None: setup}
    for index, listed in enumerate(sweep.cells_listed or ()):
        if listed.design is not None and listed.design not in setups:
            try:
                setups[listed.design] = setup.in_design(listed.design)
            except KeyProblem as error:
                raise KeyProblem(str(error), "sweep", "cells", index, "design") from None
    by_cell = [setups[design] for design in sweep.designs]
    for own in {id(own): own for own in by_cell}.values():
        for measurement in own.measurements:
            measurement.check_sweep(own.model, sweep.smallest)
    if len(setups) == 1 and _fault(setup, sweep.smallest, sweep.largest) is None:
        return [Point(setup, cell, None) for cell in sweep.cells]
    pairs = zip(by_cell, sweep.cells, strict=True)
    return [Point(own, cell, _fault(own, cell, cell)) for own, cell in pairs]


def _fault(setup: Setup, smallest: Cell, largest: Cell) -> TooSmall | None:
    try:
        setup.check_sizes(smallest, largest)
    except TooSmall as error:
        return error.with_traceback(None)
    return None


def in_words(fault: TooSmall) -> str:
    """Such as "n_readers must be at least 3 for the design"."""
    return f"{fault.keys[-1]} {fault}"
