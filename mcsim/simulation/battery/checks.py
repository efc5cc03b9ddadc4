"""What a battery of checks has found."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from mcsim.errors import InputError


class Fault(Exception):
    """A check has failed, for the reason that this gives."""


class NotApplicable(Exception):
    """What a check is about has not been declared."""


@dataclass(frozen=True)
class Checks:
    """What `check_merit` and `check_method` return. It is true if nothing failed, and prints well.

    Attributes
    ----------
    subject : str
        What was checked.
    passed : tuple of str
        The statements that held.
    failed : dict
        For each statement that did not hold, what was found instead.

    Examples
    --------
    >>> mcsim.check_merit("auc").failed
    {}
    """

    subject: str
    passed: tuple[str, ...]
    failed: dict[str, str]

    def __bool__(self) -> bool:
        return not self.failed

    def __str__(self) -> str:
        total = len(self.passed) + len(self.failed)
        lines = [f"{self.subject}: {len(self.passed)} of {total} checks passed."]
        lines += [f"  FAILED: {claim}. {found}" for claim, found in self.failed.items()]
        return "\n".join(lines)


def run_checks[T](subject: str, checks: Mapping[str, Callable[[T], None]], trial: T) -> Checks:
    """Run each check, named by the statement that it tests, even after another has failed.

    Code that raises cannot be checked, so its error is passed on.
    """
    passed = []
    failed = {}
    for claim, check in checks.items():
        try:
            check(trial)
        except NotApplicable:
            continue
        except Fault as fault:
            failed[claim] = str(fault)
        except InputError as refusal:
            failed["What it returns is accepted"] = f"It was not: {refusal}."
            break  # every later check would meet the same
        else:
            passed.append(claim)
    return Checks(subject, tuple(passed), failed)
