"""Convergence diagnostics of the ideal observer's chains."""

import numpy as np

from mcsim.config.schema import Config
from mcsim.model.imaging.ideal import Chains, Ideal
from mcsim.model.pipeline import as_written
from mcsim.model.stream import Stream
from mcsim.simulation.measurement import DIAGNOSIS


def chain_diagnostics(config: Config) -> dict[str, np.ndarray]:
    """[model, modality], if any has an ideal observer; NaN for those that have none."""
    found: dict[str, np.ndarray] = {}
    for index, model in enumerate(config.models):
        if not any(isinstance(part, Ideal) for part in model.all_components):
            continue
        for pipeline in as_written(model):
            for chains in (part for _, part in pipeline.noise if isinstance(part, Chains)):
                for name, value in chains.diagnose(Stream(config.seed or 0, DIAGNOSIS)).items():
                    found.setdefault(
                        name, np.full((len(config.models), len(model.contrasts)), np.nan)
                    )
                    found[name][index, pipeline.modality] = value
    return found
