"""The simulated error rates of an analysis, in words and as a table."""

from mcsim.common.text_report import Report, TextTable, labelled
from mcsim.common.wording import joined, listed, were
from mcsim.studies.analysed_study import AnalysedStudy
from mcsim.studies.check_result import CheckedRate
from mcsim.studies.prose.phrases import labelled_by

NOT_CAPTURED = "What the model does not capture:"
_ERRORS = {
    "interval": "interval misses",
    "difference": "false difference",
    "margin": "false claim at the margin",
    "goal": "false claim at the goal",
}


def _percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def _clause(analysis: AnalysedStudy, rate: CheckedRate) -> str:
    what = {
        "interval": "interval of",
        "difference": "test of no difference in",
        "margin": "test of the margin in",
        "goal": "test of the goal in",
    }[rate.error]
    shares = f"{_percent(rate.rate)} for a nominal {100 * rate.nominal:g}%"
    if rate.error == "interval":
        side = "low" if rate.too_low > rate.too_high else "high"
        shares += f"; too {side} in {_percent(max(rate.too_low, rate.too_high))}"
    return f"the {what} {labelled_by(analysis, rate.endpoint, rate.modalities, ' for ')} ({shares})"


def check_verdict(analysis: AnalysedStudy) -> str | None:
    """What belongs beside the answer: whether its conclusions can be taken at their word."""
    check = analysis.check
    if check is None:
        return None
    if not check.rates:
        return "Nothing could be checked by simulation; the check says why."
    failing = [_clause(analysis, own) for own in check.rates if own.verdict == "too often"]
    start = "In simulated studies like this one,"
    sentences = [f"{start} no interval or test that was checked erred much more than it should."]
    if failing:
        sentences = [
            f"{start} errors were too common in {listed(failing)}.",
            "A result that only just passes there is weaker than it looks.",
        ]
    if cautious := sum(rate.verdict == "cautious" for rate in check.rates):
        sentences.append(
            f"Of those checked, {were(cautious, 'error rate')} under half the nominal one, "
            "which is safe but costs power."
        )
    checked = {rate.endpoint for rate in check.rates}
    if missed := [label for label in analysis.tested_endpoints if label not in checked]:
        sentences.insert(0, f"The check by simulation does not cover the {joined(missed, 'or')}.")
    elif check.unchecked:
        sentences.append("The check lists what it left out.")
    if check.unlike:
        sentences.insert(
            0,
            f"The check by simulation says little about {joined(check.unlike, 'or')}, whose "
            "standard error in its model is far from the study's.",
        )
    return " ".join(sentences)


def check_table(analysis: AnalysedStudy) -> TextTable | None:
    check = analysis.check
    if check is None or not check.rates:
        return None

    def column(field: str) -> list[str]:
        return [_percent(getattr(rate, field)) for rate in check.rates]

    def tail(field: str) -> list[str]:
        """A one-sided test errs on one side alone."""
        pairs = zip(column(field), check.rates, strict=True)
        return [text if rate.error in ("interval", "difference") else "" for text, rate in pairs]

    columns: dict[str, list[str]] = {
        "error": [_ERRORS[rate.error] for rate in check.rates],
        "nominal": [f"{100 * rate.nominal:g}%" for rate in check.rates],
        "simulated": [f"{100 * rate.rate:.1f} ± {100 * rate.se:.1f}%" for rate in check.rates],
        "too low": tail("too_low"),
        "too high": tail("too_high"),
        "studies": [f"{rate.studies:,}" for rate in check.rates],
        "verdict": [rate.verdict for rate in check.rates],
    }
    if any(rate.failed for rate in check.rates):
        columns["no interval"] = column("failed")
    title = "Check: error rates in simulated studies of this design, ± their standard errors"
    labels = [labelled_by(analysis, own.endpoint, own.modalities, ": ") for own in check.rates]
    return labelled(title, labels, columns, heading="endpoint")


def check_report(analysis: AnalysedStudy) -> Report:
    check = analysis.check
    if check is None:
        return []
    limits = [f"- {own}" for own in check.not_captured]
    lines = [*check.model, *([NOT_CAPTURED] if limits else []), *limits, *check.unchecked]
    return [check_table(analysis) or "", "\n".join(lines)]
