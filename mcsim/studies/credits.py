"""How methods and tests are described in a paper or a protocol, and the works that are cited."""

SOURCES = {
    "Clarkson et al. (2006)": (
        "Clarkson E, Kupinski MA, Barrett HH. A probabilistic model for the MRMC method, part 1: "
        "theoretical development. Academic Radiology 2006;13:1410–1421."
    ),
    "DeLong et al. (1988)": (
        "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more correlated "
        "receiver operating characteristic curves: a nonparametric approach. Biometrics "
        "1988;44:837–845."
    ),
    "Farrington and Manning (1990)": (
        "Farrington CP, Manning G. Test statistics and sample size formulae for comparative "
        "binomial trials with null hypothesis of non-zero risk difference or non-unity relative "
        "risk. Statistics in Medicine 1990;9:1447–1454."
    ),
    "Gallas (2006)": (
        "Gallas BD. One-shot estimate of MRMC variance: AUC. Academic Radiology 2006;13:353–362."
    ),
    "Hillis (2007)": (
        "Hillis SL. A comparison of denominator degrees of freedom methods for multiple observer "
        "ROC analysis. Statistics in Medicine 2007;26:596–619."
    ),
    "Holm (1979)": (
        "Holm S. A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
        "Statistics 1979;6:65–70."
    ),
    "Korn and Graubard (1998)": (
        "Korn EL, Graubard BI. Confidence intervals for proportions with small expected number of "
        "positive counts estimated from survey data. Survey Methodology 1998;24:193–201."
    ),
    "Obuchowski (1997)": (
        "Obuchowski NA. Nonparametric analysis of clustered ROC curve data. Biometrics "
        "1997;53:567–578."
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
}
TESTS = {
    "hillis": (
        "the t test of Obuchowski and Rockette (1995), with the degrees of freedom of Hillis (2007)"
    ),
    "score": (
        "mcsim's own extension of the score test of Farrington and Manning (1990) to effective "
        "numbers of cases"
    ),
    "korn_graubard": (
        "Clopper–Pearson limits on an effective number of cases, as in Korn and Graubard (1998), "
        "with mcsim's own allowance for few readers and for near-perfect results"
    ),
    "t": "a t test with mcsim's own allowance for few readers and few cases",
}
"""By the name of each `Inference`."""


def references(text: str) -> list[str]:
    """Those that a text cites."""
    return [source for citation, source in SOURCES.items() if citation in text]
