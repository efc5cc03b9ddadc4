"""The values of a setting that may be swept, within a sentence."""

from collections.abc import Iterable

from mcsim.common.wording import joined

_MOST_VALUES = 6


def either(values: Iterable[float], number_format: str = "g", unit: str = "") -> str:
    """Such as "0.05 or 0.1"."""
    texts = [f"{value:{number_format}}{unit}" for value in sorted(set(values))]
    if len(texts) > _MOST_VALUES:
        return f"{texts[0]} to {texts[-1]}"
    return joined(texts, "or")


def percentages(shares: Iterable[float]) -> str:
    return either((100 * share for share in shares), unit="%")
