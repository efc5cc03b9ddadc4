"""The marks of simulated free-response studies."""

from collections.abc import Iterator

import numpy as np

from mcsim.simulation.drawing.marking import EveryMark, MarkSampler
from mcsim.simulation.drawing.sampler import Draws
from mcsim.simulation.supply import Supply
from mcsim.stats.design import Design


def supplied_marks(supply: Supply, design: Design) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each block's false and true marks [study, modality, reader, reading, case, place]."""
    layout = supply.layout(design)
    samplers = []
    for usual, spare in zip(supply.samplers(), supply.samplers(Draws(cases=1)), strict=True):
        assert isinstance(usual, MarkSampler) and isinstance(spare, MarkSampler)
        samplers.append(EveryMark(usual, spare))
    read = np.hstack(layout.read), layout.read[1]
    for block in supply.blocks():
        rows = [
            (reading.absent[..., block.window].copy(), reading.present[..., block.window].copy())
            for sampler, lists in zip(samplers, layout.case_lists, strict=True)
            for reading in sampler.readings(block.studies, lists)
        ]
        false, hits = (
            layout.as_array(np.where(is_read[..., None, None], marks, np.nan))
            for is_read, marks in zip(read, zip(*rows, strict=True), strict=True)
        )
        yield false, hits
