"""Areas under part of the empirical ROC curve."""

import numpy as np

from mcsim.kernels.jit import kernel


@kernel
def partial_area(absent: np.ndarray, present: np.ndarray, max_fpf: float) -> np.ndarray:
    """Rows are studies, with negated scores in rising order. A tie is a sloping segment."""
    n0, n1 = absent.shape[1], present.shape[1]
    areas = np.zeros(len(absent))
    for study in range(len(absent)):
        alarms = hits = 0
        while alarms < max_fpf * n0:
            score, first_alarm = absent[study, alarms], alarms
            while hits < n1 and present[study, hits] < score:
                hits += 1
            first_hit = hits
            while hits < n1 and present[study, hits] == score:
                hits += 1
            while alarms < n0 and absent[study, alarms] == score:
                alarms += 1
            width = min(alarms, max_fpf * n0) - first_alarm
            slope = (hits - first_hit) / (alarms - first_alarm)
            areas[study] += width * (first_hit + slope * width / 2)
    return areas / (n0 * n1)
