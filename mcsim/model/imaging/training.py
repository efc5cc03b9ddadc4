"""The images that one reader of each study is trained on."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mcsim.model.imaging.images import Images
from mcsim.model.imaging.stacks import ImageStacks, Pool
from mcsim.model.stream import Stream


def for_training(cases: Any) -> Any:
    return cases.for_training() if isinstance(cases, Images) else cases


def training_batches(
    cases: Any, rng: Stream, truth: int, shape: tuple[int, int], at_once: int
) -> Iterator[np.ndarray]:
    """Cases of one truth, [image, study, ...], some images at a time. No study has one twice."""
    count, studies = shape
    starts = range(0, count, at_once)
    if not isinstance(cases, ImageStacks | Pool):
        for start in starts:
            yield cases.draw(rng, truth, (min(at_once, count - start), studies))
        return
    available = cases.available(truth)
    picks = [rng.choice(available, count, replace=False, shuffle=False) for _ in range(studies)]
    positions = np.stack(picks, axis=1)
    for start in starts:
        yield cases.take(truth, positions[start : start + at_once])
