"""How tests are described in a paper or a protocol, and the works that are cited."""

from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.methods import METHODS

_SOURCES = {
    "Berger (1982)": (
        "Berger RL. Multiparameter hypothesis testing and acceptance sampling. Technometrics "
        "1982;24:295–300."
    ),
    "Donner and Zou (2012)": (
        "Donner A, Zou GY. Closed-form confidence intervals for functions of the normal mean and "
        "standard deviation. Statistical Methods in Medical Research 2012;21:347–359."
    ),
    "Farrington and Manning (1990)": (
        "Farrington CP, Manning G. Test statistics and sample size formulae for comparative "
        "binomial trials with null hypothesis of non-zero risk difference or non-unity relative "
        "risk. Statistics in Medicine 1990;9:1447–1454."
    ),
    "Fay and Feuer (1997)": (
        "Fay MP, Feuer EJ. Confidence intervals for directly standardized rates: a method based on "
        "the gamma distribution. Statistics in Medicine 1997;16:791–801."
    ),
    "Hillis (2007)": (
        "Hillis SL. A comparison of denominator degrees of freedom methods for multiple observer "
        "ROC analysis. Statistics in Medicine 2007;26:596–619."
    ),
    "Hillis et al. (2011)": (
        "Hillis SL, Obuchowski NA, Berbaum KS. Power estimation for multireader ROC methods: an "
        "updated and unified approach. Academic Radiology 2011;18:129–142."
    ),
    "Holm (1979)": (
        "Holm S. A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
        "Statistics 1979;6:65–70."
    ),
    "Korn and Graubard (1998)": (
        "Korn EL, Graubard BI. Confidence intervals for proportions with small expected number of "
        "positive counts estimated from survey data. Survey Methodology 1998;24:193–201."
    ),
    "Obuchowski et al. (2012)": (
        "Obuchowski NA, Gallas BD, Hillis SL. Multi-reader ROC studies with split-plot designs: a "
        "comparison of statistical methods. Academic Radiology 2012;19:1508–1517."
    ),
    "Obuchowski and Rockette (1995)": (
        "Obuchowski NA, Rockette HE. Hypothesis testing of diagnostic accuracy for multiple "
        "readers and multiple tests: an ANOVA approach with dependent observations. Communications "
        "in Statistics, Simulation and Computation 1995;24:285–308."
    ),
    "Shaffer (1986)": (
        "Shaffer JP. Modified sequentially rejective multiple test procedures. Journal of the "
        "American Statistical Association 1986;81:826–831."
    ),
    "Zou and Donner (2008)": (
        "Zou GY, Donner A. Construction of confidence limits about effect measures: a general "
        "approach. Statistics in Medicine 2008;27:1693–1702."
    ),
}
TESTS = {
    "hillis": (
        "the t test of Obuchowski and Rockette (1995), with the degrees of freedom of Hillis (2007)"
    ),
    "score": (
        "mcsim's own extension of the score test of Farrington and Manning (1990) to effective "
        "numbers of cases"
    ),
    "gamma": (
        "mcsim's own adaptation of the gamma interval of Fay and Feuer (1997), with the variance "
        "widened for few readers or cases"
    ),
    "korn_graubard": (
        "Clopper–Pearson limits on an effective number of cases, as in Korn and Graubard (1998), "
        "with mcsim's own allowance for few readers and for near-perfect results"
    ),
    "t": "a t test with mcsim's own allowance for few readers and few cases",
    "mover": (
        "recovering variances from the limits of the estimates that were combined, as in Zou and "
        "Donner (2008) and Donner and Zou (2012)"
    ),
    "readers_logit": "Student's t for the readers' own values, on the log odds of their mean",
    "readers_t": "Student's t test of the readers' own results",
    "imrmc": (
        "the t test of iMRMC's R package, whose degrees of freedom follow Obuchowski et al. (2012) "
        "and are rounded down, or taken as infinite above 50"
    ),
}
"""How each test is described, by the `test` of its `Inference`."""


def references(text: str) -> list[str]:
    """The full references of the works that a text cites."""
    sources = dict(_SOURCES)
    for method in METHODS.values():
        sources |= method.sources
    for estimand in ESTIMANDS.values():
        sources |= estimand.sources
    return sorted(source for citation, source in sources.items() if citation in text)
