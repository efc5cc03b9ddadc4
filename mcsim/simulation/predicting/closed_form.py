"""Where planning imports `closed_form` from."""

from mcsim.simulation.predicting.prediction import closed_form

__all__ = ["closed_form"]
