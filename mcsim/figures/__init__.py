"""Each figure is a function of a dataset and optional axes. Error bars are two standard errors."""

from mcsim.figures.expansion_terms import bounds, coefficients, moments, prevalence, terms
from mcsim.figures.fitted_curves import fits
from mcsim.figures.forest_plot import forest
from mcsim.figures.free_response import froc
from mcsim.figures.gallery_figure import images
from mcsim.figures.judged_methods import calibration
from mcsim.figures.plan_figures import power, trade_off
from mcsim.figures.reads_map import reads
from mcsim.figures.sampling_distribution import distribution
from mcsim.figures.saving import save
from mcsim.figures.study_figures import roc, study_variance
from mcsim.figures.style import page
from mcsim.figures.variance_parts import decomposition, linear_terms
from mcsim.figures.variances import agreement, floors, mean, variance

__all__ = [
    "agreement",
    "bounds",
    "calibration",
    "coefficients",
    "decomposition",
    "distribution",
    "fits",
    "floors",
    "forest",
    "froc",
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
