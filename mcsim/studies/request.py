"""What a user asks of an analysis."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from mcsim.analysis.methods.choice import MethodField
from mcsim.common.fields import Positive, Probability, Spec, Text, real
from mcsim.data.cells import cell_text
from mcsim.data.study import Study
from mcsim.errors import InputError, keyword, suggestion
from mcsim.model.registry import MeritField


def _kind_alone(merit: Any) -> Any:
    return {"kind": merit} if isinstance(merit, str) else merit


def numeric_threshold(threshold: Any) -> float:
    try:
        return real(threshold)
    except ValueError as error:
        raise InputError(f"{keyword('threshold')}: {error}") from None


class Request(Spec):
    """`mcsim.analyze` explains each."""

    alpha: Probability = 0.05
    margin: Positive | None = None
    threshold: Any = None
    fixed_readers: bool = False
    algorithm: Text | None = None
    method: MethodField | None = None
    merit: Annotated[MeritField, BeforeValidator(_kind_alone)] = None
    reference: Text | None = None
    by: Text | None = None

    def cut(self, study: Study) -> float | None:
        """The lowest score that is called positive, if there is one."""
        if self.threshold is None:
            return (2 if study.levels else 1) if study.is_binary else None
        if study.is_calls:
            raise InputError(
                f"{study.name}: its reads are yes or no, and need no {keyword('threshold')}"
            )
        if not study.levels:
            return numeric_threshold(self.threshold)
        names, wanted = [level.casefold() for level in study.levels], cell_text(self.threshold)
        if wanted.casefold() not in names:
            hint = suggestion(wanted, study.levels)
            raise InputError(f"{keyword('threshold')}: '{wanted}' is none of the levels; {hint}")
        return names.index(wanted.casefold()) + 1
