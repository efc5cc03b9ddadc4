"""A setting of the audit in plain NumPy, without mcsim's sampler, true values or tallies."""

import numpy as np
from scipy.special import ndtr, ndtri

from mcsim.stats.batch import Batch
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.estimates import Estimates
from mcsim.stats.layout import Layout
from mcsim.stats.methods import METHODS

CONTRASTS = {"A": [1, 0], "B": [0, 1], "A - B": [1, -1]}
STUDIES_AT_ONCE = 256


def noise(rng, setting, cases, extra_in_a):
    """[modality × reader, case, study]"""
    shared_case, own_case, shared_interaction, own_interaction = setting.shares
    own_reader = setting.reader_variance * setting.own_reader_share
    readers = setting.readers
    effects = [
        ((1, 1, cases), shared_case),
        ((2, 1, cases), np.reshape([own_case + extra_in_a, own_case], (2, 1, 1, 1))),
        ((1, readers, 1), setting.reader_variance - own_reader),
        ((2, readers, 1), own_reader),
        ((1, readers, cases), shared_interaction),
        ((2, readers, cases), own_interaction),
    ]
    total = sum(np.sqrt(v) * rng.standard_normal((*s, STUDIES_AT_ONCE)) for s, v in effects)
    return total.reshape(2 * readers, cases, -1)


def plain_errors(setting, studies, level):
    """For a crossed study of the AUC or the sensitivity: the share of intervals in each tail."""
    rng = np.random.default_rng(setting.seed)
    variance = sum(setting.shares) + setting.reader_variance
    wanted = ndtri([setting.accuracy - setting.loss, setting.accuracy])
    if setting.estimand == "auc":
        extra = 0
        shifts = wanted * np.sqrt(2 * (1 + setting.reader_variance))
        true = ndtr(shifts / np.sqrt(2 * variance))
    else:
        extra = (1 + setting.reader_variance) * ((wanted[1] / wanted[0]) ** 2 - 1)
        threshold = setting.merit["threshold"]
        shifts = np.full(2, 2 * threshold)
        true = ndtr(threshold / np.sqrt([variance + extra, variance]))
    modality, reader = np.divmod(np.arange(2 * setting.readers), setting.readers)
    read = tuple(np.ones((len(reader), n), bool) for n in (setting.absent, setting.present))
    tails = {name: [] for name in CONTRASTS}
    for _ in range(-(-studies // STUDIES_AT_ONCE)):
        absent = noise(rng, setting, setting.absent, extra)
        present = noise(rng, setting, setting.present, extra) + shifts[modality, None, None]
        batch = Batch(Layout(modality, reader, read), absent, present)
        estimates = Estimates(batch, ESTIMANDS[setting.estimand](**setting.merit))
        for name, contrast in CONTRASTS.items():
            found = METHODS[setting.method](estimates, np.array(contrast), ())
            has_margin = setting.loss and not sum(contrast)
            low, high = found.margin_interval(level) if has_margin else found.interval(level)
            tails[name].append([high < true @ contrast, low > true @ contrast])
    return {
        name: dict(zip(("too_low", "too_high"), np.hstack(own).mean(axis=1), strict=True))
        for name, own in tails.items()
    }
