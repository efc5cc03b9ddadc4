"""An analysis in words: its answer, and its methods."""

from collections.abc import Mapping
from typing import Any

from mcsim import __version__
from mcsim.common.tables import formatted
from mcsim.studies.design import design_sentences, listed
from mcsim.studies.endpoints import Row, endpoint_keys, endpoints

SOURCES = {
    "Clarkson et al. (2006)": "Clarkson E, Kupinski MA, Barrett HH. A probabilistic model for the "
    "MRMC method, part 1: theoretical development. Academic Radiology 2006;13:1410–1421.",
    "DeLong et al. (1988)": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under "
    "two "
    "or more correlated receiver operating characteristic curves: a nonparametric approach. "
    "Biometrics 1988;44:837–845.",
    "Gallas (2006)": "Gallas BD. One-shot estimate of MRMC variance: AUC. Academic Radiology "
    "2006;13:353–362.",
    "Hillis (2007)": "Hillis SL. A comparison of denominator degrees of freedom methods for "
    "multiple "
    "observer ROC analysis. Statistics in Medicine 2007;26:596–619.",
    "Holm (1979)": "Holm S. A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics 1979;6:65–70.",
    "Obuchowski (1997)": "Obuchowski NA. Nonparametric analysis of clustered ROC curve data. "
    "Biometrics 1997;53:567–578.",
    "Obuchowski and Rockette (1995)": "Obuchowski NA, Rockette HE. Hypothesis testing of "
    "diagnostic "
    "accuracy for multiple readers and multiple tests: an ANOVA approach with dependent "
    "observations. Communications in Statistics, Simulation and Computation 1995;24:285–308.",
}
_VARIANCES = {
    "unbiased": "Covariances over cases were the unbiased one-shot estimates of Gallas (2006) and "
    "Clarkson et al. (2006).",
    "jackknife": "Covariances over cases were estimated by the jackknife.",
    "delong": "Covariances over cases were estimated as in DeLong et al. (1988).",
    "bootstrap": "Variances came from 2,000 bootstrap resamples of the cases, with the resampling "
    "of random readers worked out exactly.",
}


def p_text(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"


def confidence(analysis: Mapping[str, Any]) -> str:
    return f"{100 * (1 - analysis['settings']['alpha']):g}%"


def _interval(analysis: Mapping[str, Any], test: Mapping[str, Any], p: float | None = None) -> str:
    if test["ci"] is None:
        return "no interval can be given"
    ends = f"{confidence(analysis)} interval {test['ci'][0]:.3f} to {test['ci'][1]:.3f}"
    return ends if p is None else f"{ends}; {p_text(p)}"


def _comparison(analysis: Mapping[str, Any], endpoint: str, rows: dict[str, Row]) -> str:
    (first, second), settings = analysis["differences"][0]["modalities"], analysis["settings"]
    test, values = (
        rows[f"{first} - {second}"].test,
        [rows[m].test["estimate"] for m in (first, second)],
    )
    sentence = (
        f"The mean {endpoint} is {values[0]:.3f} with {first} and {values[1]:.3f} with {second}, a "
        f"difference of {test['estimate']:.3f} ({_interval(analysis, test, test['p_value'])})"
    )
    if test["p_value"] is None:
        return f"{sentence}."
    verdict = "which does not show that they differ"
    if test["p_value"] < settings["alpha"]:
        verdict = f"so it is higher with {first if test['estimate'] > 0 else second}"
    if settings["margin"]:
        shown = test["non_inferiority"][first]["p_value"] < settings["alpha"] / 2
        verdict += (
            f"; {first} is {'' if shown else 'not '}shown to be non-inferior, within "
            f"{settings['margin']:g}"
        )
    return f"{sentence}, {verdict}."


def _of_several(analysis: Mapping[str, Any], endpoint: str, rows: dict[str, Row]) -> str:
    key, level = endpoint_keys(analysis)[endpoint], analysis["settings"]["alpha"]
    test = analysis["omnibus"][key] if key else analysis["omnibus"]
    values = [row.test["estimate"] for row in rows.values() if not row.is_difference]
    sentence = f"The mean {endpoint} runs from {min(values):.3f} to {max(values):.3f}"
    if test["p_value"] is None:
        return f"{sentence}."
    verdict = "differ" if test["p_value"] < level else "are not shown to differ"
    statistic = (
        f"F = {test['f']:.2f} on {test['df1']} and {test['df2']:.1f} df; {p_text(test['p_value'])}"
    )
    return f"{sentence}, and the {len(values)} modalities {verdict} ({statistic})."


def answer(analysis: Mapping[str, Any]) -> list[str]:
    """A sentence for each endpoint."""
    sentences = []
    for endpoint, rows in endpoints(analysis).items():
        if len(analysis["modalities"]) == 2 and analysis["differences"]:
            sentences.append(_comparison(analysis, endpoint, rows))
        elif len(rows) > 1:
            sentences.append(_of_several(analysis, endpoint, rows))
        else:
            (test,) = (row.test for row in rows.values())
            sentences.append(
                f"The mean {endpoint} is {test['estimate']:.3f} ({_interval(analysis, test)})."
            )
    return sentences


def methods_paragraph(analysis: Mapping[str, Any]) -> str:
    settings, design, names = analysis["settings"], analysis["design"], list(endpoints(analysis))
    algorithms = [name for name, own in analysis["modalities"].items() if own["fixed_readers"]]
    is_clustered, is_built_in = (
        design["n_patients"] < design["n_cases"],
        settings["method"] in _VARIANCES,
    )
    parameters = [
        f"{key} = {value}" for key, value in (settings["merit"] or {}).items() if key != "kind"
    ]
    sentences = [
        design_sentences(design)[0],
        f"Each reader's empirical {listed(names)} {'were' if names[1:] else 'was'} averaged "
        f"over readers "
        f"with equal weights{' (' + ', '.join(parameters) + ')' if parameters else ''}.",
        settings["threshold"] is not None
        and f"Scores of {formatted(settings['threshold'], 'g')} and up were called positive.",
        f"{'Patients' if is_clustered else 'Cases'} were taken as random, and readers as "
        f"{'fixed' if settings['fixed_readers'] else 'random'}.",
        algorithms
        and not settings["fixed_readers"]
        and f"The one reader of {listed(algorithms)} was taken as fixed.",
        is_clustered
        and "The cases of one patient were kept together, following Obuchowski (1997).",
        _VARIANCES.get(
            settings["method"], f"Variances came from the function {settings['method']}."
        ),
        is_built_in
        and analysis["differences"]
        and "Differences were tested in the model of Obuchowski and "
        "Rockette (1995), with the degrees of freedom of Hillis (2007).",
        is_built_in
        and {"AUC", "sensitivity", "specificity"} & {*names}
        and "The interval of a single modality inverts a score-type test, and so stays between "
        "0 and 1.",
        f"Tests were two-sided at the level {settings['alpha']:g}, with "
        f"{confidence(analysis)} intervals.",
        settings["margin"]
        and analysis["differences"]
        and f"Non-inferiority within {settings['margin']:g} was "
        f"tested one-sided at {settings['alpha'] / 2:g}.",
        analysis["differences"][1:]
        and "P-values of the differences were adjusted as in Holm (1979); intervals were not.",
        settings["by"]
        and f"Subgroups by {settings['by']} were analysed in the same way, without adjustment.",
        f"The software was mcsim {__version__}.",
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))


def references(text: str) -> list[str]:
    """Those that a text cites."""
    return [source for citation, source in SOURCES.items() if citation in text]
