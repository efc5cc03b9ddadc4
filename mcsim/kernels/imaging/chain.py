"""A Markov chain over lumpy backgrounds. Rows of images are padded as profiles are."""

import math
from typing import Any, NamedTuple

import numpy as np

from mcsim.kernels.elementary import log1p
from mcsim.kernels.imaging.lumps import fill_profile
from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.simd import LANES, aligned, full, load, multiply_add, store, sum_lanes, where

# The shares of steps that propose to add a lump and to remove one. The others move a lump.
_BIRTH = 0.2
_DEATH = 0.2
_COOLEST = 0.003  # the likelihood's first weight in the burn-in
_STEP_RANGE = math.log(40)  # moves are from a fortieth of a lump's width up to all of it


class Scene(NamedTuple):
    """What the chain knows. With Gaussian noise, heights are in units of its SD."""

    side: int
    mean_lumps: float
    most_lumps: int
    lump_height: float
    lump_width: float
    signal_height: float
    signal_width: float
    level: float  # of an image without lumps
    poisson: bool


@helper
def _place(pixels: Any, y: float, x: float, width: float, height: float, lump: Any) -> None:
    """Fill a lump's two profiles: down the image, with its height, and across it."""
    fill_profile(pixels, y, width, height, lump[0])
    fill_profile(pixels, x, width, 1.0, lump[1])


@helper
def _change(row: int, start: int, added: np.ndarray, removed: np.ndarray) -> Any:
    """What one lump added and another removed do to a vector of pixels in a row."""
    across = added.shape[1] + start
    gone = load(removed, across, LANES) * -removed[0, row]
    return multiply_add(load(added, across, LANES), added[0, row], gone)


@helper
def _gain(image: Any, mean: Any, added: Any, removed: Any, poisson: bool) -> float:
    """How much the log likelihood would rise with one lump added and another removed."""
    side, row_size = image.shape
    total = full(np.float32(0), LANES)
    for start in range(0, row_size, LANES):
        column = full(np.float32(0), LANES)
        for row in range(side):
            change = _change(row, start, added, removed)
            seen = load(image, row * row_size + start, LANES)
            expected = load(mean, row * row_size + start, LANES)
            if poisson:
                ratio = change / expected
                column += seen * log1p(where(ratio > -0.999999, ratio, -0.999999)) - change
            else:
                column = multiply_add(change, multiply_add(change, -0.5, seen - expected), column)
        total += column
    return float(sum_lanes(total))


@helper
def _apply(mean: np.ndarray, added: np.ndarray, removed: np.ndarray, level: float) -> None:
    side, row_size = mean.shape
    for start in range(0, row_size, LANES):
        for row in range(side):
            value = load(mean, row * row_size + start, LANES) + _change(row, start, added, removed)
            store(mean, row * row_size + start, where(value > level, value, level))


@helper
def _propose(rng: Any, scene: Scene, centres: np.ndarray, count: int) -> Any:
    """A step from a background of `count` lumps.

    Returns whether a lump is born, whether one dies, which lump it is, its new y and x, and the
    step's odds before the image is seen. Those are 0 if the step cannot be taken.
    """
    side = scene.side
    kind = rng.random()
    lump = int(rng.random() * count)
    born = kind < _BIRTH
    dies = _BIRTH <= kind < _BIRTH + _DEATH
    if born:
        lump = count
        y = rng.random() * side - 0.5
        x = rng.random() * side - 0.5
        odds = scene.mean_lumps / (count + 1) if count < scene.most_lumps else 0.0
    elif dies or not count:
        y = 0.0
        x = 0.0
        odds = count / scene.mean_lumps
    else:
        reach = 2 * scene.lump_width * math.exp(-_STEP_RANGE * rng.random())
        y = centres[lump, 0] + reach * (rng.random() - 0.5)
        x = centres[lump, 1] + reach * (rng.random() - 0.5)
        middle = (side - 1) / 2
        odds = 1.0 if max(abs(y - middle), abs(x - middle)) < side / 2 else 0.0
    return born, dies, lump, y, x, odds


@kernel
def run_chains(
    rng: np.random.Generator,
    images: np.ndarray,
    pixels: np.ndarray,
    scene: Scene,
    burn_in: int,
    steps: int,
) -> np.ndarray:
    """A Metropolis–Hastings chain for each image, over backgrounds given no signal.

    Returns [image, 3]: the log of the mean known-background likelihood ratio over `steps` states,
    then the mean and variance of its log. A chain starts empty, and is annealed in its burn-in.
    """
    side = scene.side
    width = scene.lump_width
    row_size = len(pixels)
    mean = aligned(side * row_size, np.float32).reshape(side, row_size)
    shapes = aligned((scene.most_lumps + 3) * 2 * row_size, np.float32).reshape(-1, 2, row_size)
    shapes[:] = 0
    nothing = shapes[-1]
    signal = shapes[-2]
    proposed = shapes[-3]
    middle = (side - 1) / 2
    _place(pixels, middle, middle, scene.signal_width, scene.signal_height, signal)
    centres = np.empty((scene.most_lumps, 2))
    out = np.empty((len(images), 3))
    for index in range(len(images)):
        image = images[index]
        count = 0
        stale = True  # whether the background has changed since `log_ratio` was found
        mean[:] = scene.level
        log_ratio = 0.0
        # Ratios are summed in units of the largest so far, so that none overflows.
        largest = 0.0
        term = 0.0
        total = 0.0
        # Their logs are summed less the first, which keeps the squares small.
        first = 0.0
        logs = 0.0
        squares = 0.0
        weight = _COOLEST if burn_in else 1.0
        for step in range(-burn_in, steps):
            weight = 1.0 if step >= 0 else min(1.0, weight * _COOLEST ** (-1.25 / burn_in))
            born, dies, lump, y, x, odds = _propose(rng, scene, centres, count)
            if odds:
                _place(pixels, y, x, width, 0.0 if dies else scene.lump_height, proposed)
                removed = nothing if born else shapes[lump]
                gain = _gain(image, mean, proposed, removed, scene.poisson)
                if rng.random() < odds * math.exp(max(weight * gain, -700)):
                    _apply(mean, proposed, removed, scene.level)
                    count += born - dies
                    stale = True
                    if dies:  # the last lump takes the freed place
                        y = centres[count, 0]
                        x = centres[count, 1]
                    centres[lump, 0] = y
                    centres[lump, 1] = x
                    _place(pixels, y, x, width, scene.lump_height, shapes[lump])
            if step < 0:
                continue
            if stale:
                log_ratio = _gain(image, mean, signal, nothing, scene.poisson)
                stale = False
                if step == 0:
                    first = log_ratio
                    largest = log_ratio
                if log_ratio > largest:
                    total *= math.exp(largest - log_ratio)
                    largest = log_ratio
                term = math.exp(log_ratio - largest)
            total += term
            logs += log_ratio - first
            squares += (log_ratio - first) ** 2
        out[index, 0] = largest + math.log(total / steps)
        out[index, 1] = first + logs / steps
        out[index, 2] = squares / steps - (logs / steps) ** 2
    return out
