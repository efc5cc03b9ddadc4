"""What a sizing is to show, and the true values and the study that it assumes, in words."""

import json

import xarray as xr

from mcsim.common.wording import counted, joined, named, percent
from mcsim.planning.aims import Aim
from mcsim.stats.hypothesis_test import HypothesisTest
from mcsim.studies.prose.phrases import is_or_are

SHARE_DECIMALS = 3
_UNNAMED = "the modality under test", "the reference"


def aims(sizing: xr.Dataset) -> dict[str, Aim]:
    """By the label of each endpoint. Earlier versions kept one effect and one margin for all."""
    attrs = sizing.attrs
    labels = json.loads(attrs["true_values"])
    if "aims" not in attrs:
        return dict.fromkeys(labels, Aim(attrs["effect"], attrs["margin"] or None))
    stored = json.loads(attrs["aims"]).values()
    return {label: Aim(**own) for label, own in zip(labels, stored, strict=True)}


def endpoint_powers(sizing: xr.Dataset) -> dict[str, str]:
    """By label, the variables that hold the power of each co-primary endpoint, if there are any."""
    kinds = json.loads(sizing.attrs.get("aims", "{}"))
    names = zip(aims(sizing), (f"power_{kind}" for kind in kinds), strict=False)
    return {label: name for label, name in names if name in sizing}


def is_one_sided(sizing: xr.Dataset) -> bool:
    return any(own.is_one_sided for own in aims(sizing).values())


def has_fixed_cases(sizing: xr.Dataset) -> bool:
    return bool(sizing.attrs.get("fixed_cases"))


def is_lower_better(sizing: xr.Dataset) -> bool:
    return bool(sizing.attrs.get("lower_better"))


def has_truths(sizing: xr.Dataset) -> bool:
    return bool(sizing.attrs.get("has_truths", True))


def has_named_modalities(sizing: xr.Dataset) -> bool:
    return bool(sizing.attrs["contrast"]) and not sizing.attrs.get("is_unnamed")


def with_prevalence(sizing: xr.Dataset, cases: float, prevalence: float) -> str:
    """Such as "80 cases, 50% of them with the target condition"."""
    share = f", {percent(prevalence)} of them with the target condition"
    return f"{cases:,.0f} cases{share if has_truths(sizing) else ''}"


def planned_test(sizing: xr.Dataset) -> HypothesisTest:
    """What the tests of all of a sizing's endpoints share."""
    attrs = sizing.attrs
    return HypothesisTest.model_construct(
        alpha=attrs["level"],
        fixed_readers=bool(attrs["fixed_readers"]),
        fixed_cases=has_fixed_cases(sizing),
        method=attrs["method"],
    )


def on_its_scale(sizing: xr.Dataset, value: float) -> str:
    """A value or a width of the estimand. A sizing from an earlier version is of a share."""
    return f"{value:.{sizing.attrs.get('decimals', SHARE_DECIMALS)}f}"


def stated(sizing: xr.Dataset, value: float) -> str:
    """A planned value or effect. An outcome's keeps its digits, since its zero may lie far off."""
    return f"{value:.4g}" if has_truths(sizing) else f"{value:.10g}"


def with_threshold(sizing: xr.Dataset, words: str) -> str:
    """Words that name a sensitivity or a specificity, followed by their threshold."""
    threshold = sizing.attrs.get("threshold")
    return f"{words} ({threshold})" if threshold else words


def compared(sizing: xr.Dataset) -> tuple[str, ...]:
    """The names of the modalities, or their roles if the plan holds for either order."""
    if sizing.attrs["either_way"]:
        return _UNNAMED
    return tuple(map(named, json.loads(sizing.attrs["modalities"])))


def is_difference(sizing: xr.Dataset) -> bool:
    return len(compared(sizing)) == 2


def power_name(sizing: xr.Dataset) -> str:
    return "joint power" if len(aims(sizing)) > 1 else "power"


def interval_name(sizing: xr.Dataset) -> str:
    """Such as "95% interval of the difference in AUC"."""
    subject = with_threshold(sizing, sizing.attrs["endpoint"])
    if is_difference(sizing):
        subject = f"difference in {subject}"
    return f"{planned_test(sizing).confidence} interval of the {subject}"


def aim(sizing: xr.Dataset) -> str:
    """What the power is for, in words that follow "power"."""
    by_endpoint = aims(sizing)
    first, *others = by_endpoint.values()
    if not is_difference(sizing):
        return with_threshold(sizing, _of_one_modality(sizing))
    if others and {*others} == {first}:
        by_endpoint = {f"{'all of' if others[1:] else 'both'} {sizing.attrs['endpoint']}": first}
    if first.margin is None:
        size = stated(sizing, abs(first.effect))
        words = f"to detect a difference of {size} in {joined([*by_endpoint])}"
    else:
        words = _beyond_margins(sizing, by_endpoint)
    return with_threshold(sizing, words)


def _of_one_modality(sizing: xr.Dataset) -> str:
    values = json.loads(sizing.attrs["true_values"])
    with_goals = []
    against_chance = []
    passes = "is below" if is_lower_better(sizing) else "exceeds"
    for label, own in aims(sizing).items():
        (value,) = values[label]
        if own.goal is None:
            against_chance.append(
                f"{value:.4g} from {round(value - own.effect, 8):z.4g} in {label}"
            )
        else:
            with_goals.append(
                f"the {label} {passes} the goal of {own.goal:.10g} if it is truly "
                f"{stated(sizing, value)}"
            )
    if with_goals:
        return f"to show that {', and that '.join(with_goals)}"
    return f"to tell {joined(against_chance)}"


def _beyond_margins(sizing: xr.Dataset, by_endpoint: dict[str, Aim]) -> str:
    tested, reference = compared(sizing)
    claims = []
    for label, own in by_endpoint.items():
        relation = "non-inferior" if own.margin else "superior"
        within = f" within {own.margin:g}" if own.margin else ""
        claims.append(
            f"{relation} to {reference} in {label}{within}, at a true difference of "
            f"{stated(sizing, own.effect)}"
        )
    words = f"to show that {tested} {is_or_are(tested)} {', and '.join(claims)}"
    if not has_truths(sizing):
        words += f" ({'lower' if is_lower_better(sizing) else 'higher'} is better)"
    return f"{words}, whichever modality is the reference" if sizing.attrs["either_way"] else words


def sides(sizing: xr.Dataset) -> str:
    test = planned_test(sizing)
    if is_one_sided(sizing):
        return f"one-sided at {test.one_sided_level:g}"
    return f"two-sided at {test.alpha:g}"


def true_values(sizing: xr.Dataset) -> str:
    """A sentence on the true values that the plan assumes."""
    names = compared(sizing)
    if sizing.attrs.get("is_unordered"):
        names = "one modality", "the other"
    parts = []
    for endpoint, values in json.loads(sizing.attrs["true_values"]).items():
        shown = [on_its_scale(sizing, value) for value in values]
        if len(values) == 1:
            taken_as = shown[0]
        elif values[0] == values[1]:
            taken_as = f"{shown[0]} with both modalities"
        else:
            taken_as = f"{shown[0]} with {names[0]} and {shown[1]} with {names[1]}"
        parts.append(f"{endpoint} is taken as {taken_as}")
    sentence = with_threshold(sizing, f"The true {'; the true '.join(parts)}") + "."
    if weighting := sizing.attrs.get("weighting"):
        sentence += f" {weighting}"
    if sizing.attrs.get("depends_on_prevalence"):
        sentence += " The plan holds for this prevalence only, since the true value depends on it."
    if has_fixed_cases(sizing):
        sentence += " True values are those of all possible readers on these very cases."
    return sentence


def groups_meaning(sizing: xr.Dataset) -> list[str]:
    """A sentence on what the design's groups are, if it has any."""
    attrs = sizing.attrs
    if attrs.get("own_cases"):
        return [
            "The cases are divided about evenly among the readers, and their numbers are totals."
        ]
    if attrs.get("groups", 1) == 1:
        return []
    reads = "reads only its own set of cases"
    if attrs["design"].startswith("crossover"):
        reads = "reads a different set in each modality"
    return [
        f"The readers are divided into {attrs['groups']} groups and the cases into as many sets, "
        f"and each group {reads}. The numbers of readers and cases are totals."
    ]


def the_study(sizing: xr.Dataset) -> str:
    attrs = sizing.attrs
    parts = [f"{counted(attrs['readings'], 'reading')} of each case"]
    if has_truths(sizing):
        parts.insert(0, f"{percent(attrs['prevalence'])} of its cases with the target condition")
    if attrs["per_patient"] > 1:
        parts.append(f"{attrs['per_patient']:.3g} cases a patient")
    if has_fixed_cases(sizing):
        parts.append("fixed cases")
    parts.append(f"{'fixed' if attrs['fixed_readers'] else 'random'} readers")
    if attrs["algorithm"]:
        parts.append(f"{attrs['algorithm']} as an algorithm")
    design = f"The planned study ({attrs['design']}) has {joined(parts)}."
    return " ".join([design, *groups_meaning(sizing), true_values(sizing)])
