"""An example component: readers who differ in skill, and overlook some signals entirely."""

import numpy as np


class LapsingReaders:
    def __init__(self, skill_sd, lapse_rate):
        self.skill_sd, self.lapse_rate = skill_sd, lapse_rate

    def draw(self, rng, studies):
        """One reader for each study: a gain on what the case shows."""
        return np.exp(self.skill_sd * rng.standard_normal(studies))

    def read(self, rng, cases, truth, reader):
        """`cases` is [cases, studies]. An overlooked signal stays overlooked at every reading."""
        seen = reader * cases
        if truth == 1:
            seen[rng.random(cases.shape) < self.lapse_rate] = 0
        return seen
