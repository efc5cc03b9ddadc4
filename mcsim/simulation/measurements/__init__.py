"""The measurements that a config can ask for, each by its own key."""

from mcsim.simulation.measurements.analysed import Analysed
from mcsim.simulation.measurements.decomposition import Decomposition
from mcsim.simulation.measurements.optional import OptionalMeasurement
from mcsim.simulation.measurements.quantiles import Quantiles

MEASUREMENTS: tuple[type[OptionalMeasurement], ...] = (Analysed, Decomposition, Quantiles)
