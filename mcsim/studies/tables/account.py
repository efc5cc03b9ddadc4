"""What a study's tables held, what was left out and why, and so what was used."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mcsim.common.wording import counted, joined, listed, were


class LeftOut(NamedTuple):
    why: str
    cases: int
    reads: int


@dataclass
class Account:
    """The numbers of cases and reads that were found and left out, with sentences for a paper."""

    cases_found: int
    reads_found: int
    left_out: list[LeftOut] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)

    def without_truth(self, cases: Sequence[str], reads: int) -> None:
        if cases:
            self.left_out.append(LeftOut("no truth", len(cases), reads))
            self.sentences.append(
                f"{were(len(cases), 'case')} left out for having no truth ({listed(cases)}), "
                f"with {counted(reads, 'read')}."
            )

    def without_score(self, cases: Sequence[str], reads: int, words: Sequence[str]) -> None:
        """Record what had no score. `words` are the user's own words for a missing score."""
        if cases or reads:
            self.left_out.append(LeftOut("no score", len(cases), reads))
        if reads:
            kinds = joined(["blank", "NA", *(f"'{word}'" for word in words if word)], "or")
            self.sentences.append(f"{were(reads, f'{kinds} score')} left out as missing.")
        self.unscored("case", cases)

    def unscored(self, thing: str, names: Sequence[str]) -> None:
        if names:
            self.sentences.append(
                f"{were(len(names), thing)} left out for having no score ({listed(names)})."
            )

    def told(self) -> list[str]:
        """The sentences, headed by the original counts if any case or read was left out."""
        if not self.left_out:
            return self.sentences
        found = f"{counted(self.cases_found, 'case')} and {counted(self.reads_found, 'read')}"
        return [f"Before any were left out, there were {found}.", *self.sentences]
