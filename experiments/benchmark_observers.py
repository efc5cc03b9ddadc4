"""Model observers on one core, beside straightforward NumPy versions of the same work."""

from pathlib import Path

import numpy as np
from benchmark_features import best, sweep_seconds

import mcsim
from mcsim.common.blas import one_blas_thread
from mcsim.model.imaging.ideal import Chains
from mcsim.model.stream import Stream

CONFIG = Path(__file__).parents[1] / "configs/observers/channelised.yaml"
MODEL = mcsim.load_config(CONFIG, {"readers.training": 30}).model
CASES, OBSERVER = MODEL.cases, MODEL.readers
SIGNAL, LUMP, PIXELS = CASES.mean_difference(), CASES.seen_lump, np.arange(CASES.size)
CHANNELS = OBSERVER.basis(CASES).reshape(-1, SIGNAL.size)
RNG = np.random.Generator(np.random.SFC64(1))


def centres(count):
    return RNG.uniform(-0.5, CASES.size - 0.5, (count, 2))


def lumps(where):
    """Even this version uses that lumps are separable."""
    down, across = np.exp(-0.5 * ((PIXELS - where.T[..., None]) / LUMP.width) ** 2)
    return LUMP.amplitude * down.T @ across


def images(truth, count):
    backgrounds = np.array([lumps(centres(n)) for n in RNG.poisson(CASES.lumps.mean, count)])
    return backgrounds + truth * SIGNAL + RNG.normal(0, CASES.noise_sd, backgrounds.shape)


def numpy_study(readers, n0, n1):
    def outputs(truth, count):
        return images(truth, count).reshape(count, -1) @ CHANNELS.T

    absent, present, aucs = outputs(0, n0), outputs(1, n1), []
    for _ in range(readers):
        a, p = outputs(0, OBSERVER.training), outputs(1, OBSERVER.training)
        weights = np.linalg.solve(np.cov(a.T) + np.cov(p.T), p.mean(axis=0) - a.mean(axis=0))
        aucs.append(np.mean((present @ weights)[:, None] > absent @ weights))
    return np.mean(aucs)


def numpy_chain(image, steps):
    """Moves, births and deaths, with the residual image kept up to date."""
    where, residual, ratios = centres(0), image.copy(), np.empty(steps)
    for step in range(steps):
        kind, n = RNG.random(), len(where)
        chosen = np.arange(n) == (RNG.integers(n) if n and kind > 0.2 else -1)
        if kind < 0.2:
            new, odds = centres(1), CASES.lumps.mean / (n + 1)
        elif kind < 0.4:
            new, odds = centres(0), n / CASES.lumps.mean
        else:
            new = where[chosen] + RNG.normal(size=2)
            odds = float(np.all(np.abs(new - PIXELS.mean()) < CASES.size / 2))
        change = lumps(new) - lumps(where[chosen])
        gain = np.vdot(change, residual - change / 2) / CASES.noise_sd**2
        if RNG.random() < odds * np.exp(min(gain, 50)):
            where, residual = np.vstack([where[~chosen], new]), residual - change
        ratios[step] = np.vdot(SIGNAL, residual - SIGNAL / 2) / CASES.noise_sd**2
    return np.log(np.mean(np.exp(ratios)))


def main():
    print("| work | NumPy | mcsim | ratio |\n|---|--:|--:|--:|")
    for size in [(5, 50, 50), (2, 13, 311)]:
        theirs, ours = best(lambda s=size: numpy_study(*s), 10), sweep_seconds((*size, 1), MODEL)
        work = "a channelised study of {} × {}+{}".format(*size)
        print(f"| {work} | {1e3 * theirs:.1f} ms | {1e3 * ours:.2f} ms | {theirs / ours:.0f} |")
    drawn, steps = images(1, 10), 2000
    theirs = best(lambda: [numpy_chain(image, steps) for image in drawn], 1) / (10 * steps)
    ours = best(lambda: Chains(CASES, 0, steps).run(Stream(1), drawn)) / (10 * steps)
    times = f"{1e6 * theirs:.1f} µs | {1e6 * ours:.2f} µs"
    print(f"| a step of the chain | {times} | {theirs / ours:.0f} |")


if __name__ == "__main__":
    with one_blas_thread():
        main()
