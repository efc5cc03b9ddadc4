"""Each figure is a function of a dataset and optional axes. Error bars are two standard errors."""

from mcsim.figures.analyses import calibration
from mcsim.figures.components import decomposition, linear_terms
from mcsim.figures.distributions import distribution
from mcsim.figures.expansion import bounds, coefficients, moments, prevalence, terms
from mcsim.figures.forest_plot import forest
from mcsim.figures.images import images
from mcsim.figures.plans import power, trade_off
from mcsim.figures.saving import save
from mcsim.figures.studies import reads, roc, study_variance
from mcsim.figures.style import page
from mcsim.figures.variances import agreement, floors, mean, variance

__all__ = [
    "agreement",
    "bounds",
    "calibration",
    "coefficients",
    "decomposition",
    "distribution",
    "floors",
    "forest",
    "images",
    "linear_terms",
    "mean",
    "moments",
    "page",
    "power",
    "prevalence",
    "reads",
    "roc",
    "save",
    "study_variance",
    "terms",
    "trade_off",
    "variance",
]
