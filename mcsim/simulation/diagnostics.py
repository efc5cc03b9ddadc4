"""Convergence diagnostics of the ideal observer's chains."""

import numpy as np

from mcsim.model.imaging.ideal import Chains, Ideal
from mcsim.model.model import Model
from mcsim.model.pipeline import as_written
from mcsim.model.stream import Stream
from mcsim.simulation.measurement import DIAGNOSIS
from mcsim.simulation.variables import Arrays, Variable

VARIABLES = (
    Variable("chain_r_hat", "the ideal observer's median R-hat", by_cell=False),
    Variable("chain_r_hat_90", "its 90th percentile", by_cell=False),
    Variable("chain_noise_share", "the share of variance that reruns account for", by_cell=False),
)


def chain_diagnostics(models: list[Model], seed: int) -> Arrays:
    """The VARIABLES [model, contrast]: NaN without an ideal observer, and left out if none has."""
    found: Arrays = {}
    for index, model in enumerate(models):
        if not any(isinstance(part, Ideal) for part in model.all_components):
            continue
        for pipeline in as_written(model):
            for chains in (part for _, part in pipeline.noise if isinstance(part, Chains)):
                for name, value in chains.diagnose(Stream(seed, DIAGNOSIS)).items():
                    found.setdefault(name, np.full((len(models), len(model.contrasts)), np.nan))
                    found[name][index, pipeline.modality] = value
    return found
