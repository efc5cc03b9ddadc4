"""Counts, lists and numbers within a sentence."""

from collections.abc import Sequence

_MOST_DIGITS = 8
_MOST_NAMED = 6


def counted(count: int, thing: str) -> str:
    plural = f"{thing[:-1]}ies" if thing.endswith("y") else f"{thing}s"
    return f"{count:,} {thing if count == 1 else plural}"


def were(count: int, thing: str) -> str:
    """A count with its verb, such as "1 case was" or "2 cases were"."""
    return f"{counted(count, thing)} {'was' if count == 1 else 'were'}"


def rounded_apart(value: float, bounds: Sequence[float], digits: int, kind: str = "f") -> str:
    """A number as text, with more `digits` if rounding would move it onto or across a bound."""

    def sides(number: float) -> list[tuple[bool, bool]]:
        return [(number < bound, number > bound) for bound in bounds]

    text = f"{value:z.{digits}{kind}}"
    if sides(float(text)) == sides(value) or digits >= _MOST_DIGITS:
        return text
    return rounded_apart(value, bounds, digits + 1, kind)


def percent(share: float) -> str:
    """To three digits, or more if those would round it to 100%."""
    return f"{rounded_apart(100 * share, [100], 3, 'g')}%"


def joined(names: Sequence[str], conjunction: str = "and") -> str:
    if len(names) == 1:
        return names[0]
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}"


def listed(names: Sequence[str]) -> str:
    """The names as `joined` writes them, but with a long list cut short."""
    if len(names) > _MOST_NAMED:
        return f"{', '.join(names[: _MOST_NAMED - 1])} and {len(names) - _MOST_NAMED + 1:,} more"
    return joined(names)


def named(modality: str) -> str:
    """A modality that is a bare number gets its noun, lest it be read as part of the sentence."""
    return modality if any(map(str.isalpha, modality)) else f"modality {modality}"


def duration(seconds: float) -> str:
    for name, length in {"days": 86_400, "h": 3600, "min": 60}.items():
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {name}"
    return f"{seconds:.1f} s"
