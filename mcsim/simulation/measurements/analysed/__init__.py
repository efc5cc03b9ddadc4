"""`analysis`: each simulated study is analysed as a real one would be, by one or more methods."""

from mcsim.simulation.measurements.analysed.analysed_studies import Analysed

__all__ = ["Analysed"]
