"""A user's method: a function of (absent, present, contrast) that returns a dict of arrays."""

import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from pydantic import ValidationInfo

from mcsim.common.fields import KeyProblem, shown
from mcsim.common.plugins.calling import USER_FAULTS, blaming
from mcsim.common.plugins.user_code import UserCode
from mcsim.errors import InputError, suggestion
from mcsim.kernels.ranking.transpose import as_rows
from mcsim.kernels.simd import LANES
from mcsim.stats.batch import Batch
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.plain import Inference
from mcsim.stats.methods.stated_value import StatedValue

_OFFERED = "alpha", "fixed", "patients", "rng"
_TRAITS = "label", "differences_only", "true_value"
_MOST_SCORES = 1 << 19  # in one call, since a function may well compare all pairs of cases


@dataclass(frozen=True)
class _Stated(Inference):
    """The user's variance, whatever its sign, and the user's interval if there is one."""

    test: ClassVar[str] = "stated"

    ends: tuple[np.ndarray, np.ndarray] | None
    level: float

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        return self.ends or super().interval(level)

    def p_value(self, null: Any) -> np.ndarray:
        """The p-value is NaN where it would contradict the user's own interval."""
        p_value = super().p_value(null)
        low, high = self.interval(self.level)
        agrees = (p_value < self.level) == ((low > null) | (high < null))
        return np.where(agrees, p_value, np.nan)


class UserMethod:
    """Its traits are keys beside the parameters in a config, or else attributes of the function."""

    def __init__(self, code: UserCode, info: ValidationInfo | None = None) -> None:
        try:
            signature = inspect.signature(code.target())
            signature.bind_partial(*range(3))
        except TypeError, ValueError:
            raise ValueError(f"{code.label} must take (absent, present, contrast)") from None
        parameters = dict(code.parameters)
        keys = [key for key in _TRAITS if key in parameters and key not in signature.parameters]
        self._configured = {key: parameters.pop(key) for key in keys}
        self.code = replace(code, parameters=parameters)
        self.code.check_parameters(positional=3, offered=_OFFERED)
        self._who = f"the method {code.label}"
        self._wanted = (set(signature.parameters) & set(_OFFERED)) - set(parameters)
        self.takes_patients = "patients" in self._wanted

        traits = {name: code.attribute(name) for name in _TRAITS} | self._configured
        self.has_label = traits["label"] is not None
        self.label = self._label(traits["label"] if self.has_label else code.name)
        if not isinstance(traits["differences_only"], bool | None):
            raise KeyProblem("must be true or false", "differences_only")
        self.differences_only = bool(traits["differences_only"])
        self.true_value = None
        if traits["true_value"] is not None:
            self.true_value = StatedValue.of(traits["true_value"], parameters, info)

    def _label(self, name: Any) -> str:
        """One function may be listed with several parameters, which then tell them apart."""
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise KeyProblem(f"must be one line of text, not {shown(name)}", "label")
        parameters = ", ".join(f"{key}={value}" for key, value in self.code.parameters.items())
        is_whole = not parameters or self._configured.get("label")
        return name if is_whole else f"{name}({parameters})"

    @property
    def user_code(self) -> list[UserCode]:
        stated = self.true_value.given if self.true_value else None
        return [self.code, stated] if isinstance(stated, UserCode) else [self.code]

    def identity(self) -> Any:
        """Its label changes no number."""
        identity_of = UserCode.identity_within_file
        stated = self.true_value.described(identity_of) if self.true_value else None
        return [identity_of(self.code), self.differences_only, stated]

    def described(self, describe_code: Callable[[UserCode], Any]) -> Any:
        """As a config gives it: the function alone, or as the `kind` beside other keys."""

        def kind(code: UserCode) -> Any:
            described = describe_code(code)
            return described["kind"] if isinstance(described, dict) else described

        keys = self.code.parameters | self._configured
        if self.true_value and "true_value" in self._configured:
            keys["true_value"] = self.true_value.described(kind)
        return {"kind": kind(self.code), **keys} if keys else kind(self.code)

    def __call__(
        self, estimates: Estimates, contrast: np.ndarray, fixed: Container[int] = ()
    ) -> Inference:
        """If the function raises, the studies are halved until those that it fails on stand alone.
        Their values are NaN."""
        found: dict[str, np.ndarray] = defaultdict(lambda: np.full(estimates.batch.studies, np.nan))
        self.code.target()  # a worker that cannot load it has not failed on a study
        parts = _parts(estimates.batch)[::-1]
        rng = estimates.rng() if "rng" in self._wanted else None
        while parts:
            part = parts.pop()
            try:
                returned = self._call(estimates, contrast, fixed, part, rng)
            except Exception:
                middle = (part.start + part.stop) // 2
                if middle > part.start:
                    parts += [slice(middle, part.stop), slice(part.start, middle)]
                continue
            except USER_FAULTS:
                with blaming(self._who):
                    raise
            for key, values in self._checked(returned, part.stop - part.start).items():
                found[key][part] = values
        variance = found["variance"]
        estimate = found["estimate"] if "estimate" in found else estimates.of(contrast)
        ends = (found["low"], found["high"]) if "low" in found else None
        df = found.get("df", np.inf)
        return _Stated(estimate, variance.clip(0), variance.clip(max=0), df, ends, estimates.level)

    def try_on(self, estimates: Estimates, contrast: np.ndarray, fixed: Container[int]) -> None:
        """A function that raises on every one of these studies has a fault of its own."""
        studies = estimates.batch.studies
        for study in range(studies):
            try:
                self._call(estimates, contrast, fixed, slice(study, study + 1), estimates.rng())
                break
            except USER_FAULTS:
                if study == studies - 1:
                    with blaming(self._who):
                        raise
        first, second = (self(estimates, contrast, fixed).variance for _ in range(2))
        if not np.array_equal(first, second, equal_nan=True):
            raise InputError(
                f"{self._who} gave other numbers for the same studies; take an argument `rng` and "
                "draw only from it, and keep no state between calls"
            )

    def _call(
        self,
        estimates: Estimates,
        contrast: np.ndarray,
        fixed: Container[int],
        part: slice,
        rng: Any,
    ) -> Any:
        absent, present = (
            _users_copy(scores[part], estimates.batch) for scores in estimates.once(_as_arrays)
        )
        is_fixed = np.array([modality in fixed for modality in range(len(contrast))])
        offered = {"alpha": estimates.level, "fixed": is_fixed, "rng": rng}
        if self.takes_patients:
            offered["patients"] = tuple(own.astype(int) for own in estimates.batch.patient_of)
        keywords = {name: offered[name] for name in self._wanted} | self.code.parameters
        with np.errstate(all="ignore"):  # what is not finite is counted as a failure
            return self.code.target()(absent, present, contrast.astype(int), **keywords)

    def _checked(self, returned: Any, studies: int) -> dict[str, np.ndarray]:
        if not isinstance(returned, Mapping) or "variance" not in returned:
            raise InputError(f"{self._who} must return a dict with the key 'variance'")
        known = "variance", "estimate", "df", "ci"
        if unknown := [key for key in returned if key not in known]:
            raise InputError(
                f"{self._who} returned '{unknown[0]}'; {suggestion(unknown[0], known)}"
            )
        values = {key: value for key, value in returned.items() if value is not None}
        try:
            if "ci" in values:
                values["low"], values["high"] = values.pop("ci")
            return {
                key: np.broadcast_to(np.asarray(v, float), studies) for key, v in values.items()
            }
        except TypeError, ValueError:
            raise InputError(
                f"{self._who} must return one number a study for each key, and for 'ci' a pair "
                "(low, high) of such arrays"
            ) from None


def _parts(batch: Batch) -> list[slice]:
    """The studies of each call."""
    scores = (batch.absent.size + batch.present.size) // batch.studies
    step = max(1, _MOST_SCORES // scores)
    if step >= LANES:
        step -= step % LANES
    starts = range(0, batch.studies, step)
    return [slice(start, min(start + step, batch.studies)) for start in starts]


def _users_copy(scores: np.ndarray, batch: Batch) -> np.ndarray:
    """Scores [study, modality, ...] in their own units, which the function may write to."""
    if batch.units is None:
        return scores.astype(float)
    factor, offsets = batch.units
    copy = np.multiply(scores, factor, dtype=float)
    if offsets.any():
        copy += offsets[:, None, None, None]
    return copy


def _as_arrays(estimates: Estimates) -> tuple[np.ndarray, np.ndarray]:
    """As `Batch.as_arrays`, but in the scores' own precision if the rows only need turning."""
    batch = estimates.batch
    layout = batch.layout
    grid = layout.n_modalities, layout.reader.max() + 1, layout.readings.max()
    if batch.is_weighted or math.prod(grid) > len(layout.reader):
        return batch.as_arrays()
    absent, present = (
        as_rows(scores.reshape(-1, batch.studies)).reshape(batch.studies, *grid, scores.shape[1])
        for scores in (batch.absent, batch.present)
    )
    return absent, present
