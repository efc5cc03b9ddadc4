"""A user's observer: a function of images, or a classifier in the manner of scikit-learn."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import PlainSerializer, PlainValidator, ValidationInfo, model_validator

from mcsim.common.fields import KeyProblem, shown, whole
from mcsim.common.plugins.calling import blaming, checked
from mcsim.common.plugins.user_code import UserCode, names_user_code
from mcsim.model.imaging.observers import Attached, Observer, Templates, check_images
from mcsim.model.imaging.stacks import ImageStacks
from mcsim.model.imaging.training import for_training, training_batches
from mcsim.model.stream import Stream

_SCORING = "decision_function", "predict_proba"
_NANOSECONDS_A_CALL = 1e5
_NANOSECONDS_A_FIT = 3e6


def _user_code(data: Any, info: ValidationInfo) -> UserCode:
    if not isinstance(data, Mapping | str):
        return UserCode.from_object(data)
    described = dict(data) if isinstance(data, Mapping) else {"kind": data}
    if not names_user_code(described.get("kind")):
        raise ValueError(f"must name your code as file.py:Name, not {shown(described.get('kind'))}")
    return UserCode.from_config(described, info)


class Classifier(Observer):
    kind: Literal["classifier"] = "classifier"
    observer: Annotated[Any, PlainValidator(_user_code), PlainSerializer(lambda c: c.describe())]
    training: Annotated[int, whole(1, 1_000_000)] | None = None
    """The number of images of each truth on which each reader fits a copy of its own."""

    @property
    def code(self) -> UserCode:
        return self.observer

    @property
    def learns(self) -> bool:
        return self.training is not None

    @model_validator(mode="after")
    def _check_methods(self) -> Self:
        target = self.code.target()
        label = self.code.label
        has_scores = any(hasattr(target, name) for name in _SCORING)
        if not has_scores and (inspect.isclass(target) or not callable(target)):
            raise KeyProblem(
                f"{label} must be a function, or have {' or '.join(_SCORING)}", "observer"
            )
        if self.learns and not (has_scores and hasattr(target, "fit")):
            raise KeyProblem(f"{label} cannot be trained without a method fit(X, y)", "training")
        return self

    def as_data(self) -> Any:
        return self.describe() | {"observer": self.code.as_data()}

    def identity(self) -> Any:
        return self.describe() | {"observer": self.code.identity()}

    def check(self, cases: Any) -> None:
        check_images(cases)

    @property
    def _who(self) -> str:
        return f"the observer {self.code.label}"

    def made(self) -> Any:
        """The user's observer with its parameters, before any training."""
        target = self.code.target()
        parameters = self.code.parameters
        with blaming(self._who):
            if inspect.isclass(target):
                return target(**parameters)
            return partial(target, **parameters) if parameters else target

    def fitted(self, rng: Stream, cases: Any) -> Any:
        """A copy of the observer, fitted to training images that are drawn from the `cases`."""
        assert self.training is not None
        absent, present = (
            next(training_batches(cases, rng, truth, (self.training, 1), at_once=self.training))
            for truth in (0, 1)
        )
        images = np.concatenate([absent, present])
        truths = np.repeat([0, 1], [len(absent), len(present)])
        made = self.made()
        with blaming(self._who):
            observer = copy.deepcopy(made)
            if getattr(observer, "random_state", 0) is None:  # else no run could be repeated
                observer.random_state = int(rng.integers(2**31))
            observer.fit(images.reshape(len(images), -1), truths)
        return observer

    def scores(self, observer: Any, images: np.ndarray) -> np.ndarray:
        """Score images [image, ...]. A function gets them as they are, a classifier as rows."""
        flat = images.reshape(len(images), -1)
        with blaming(self._who):
            if hasattr(observer, "decision_function"):
                scores = observer.decision_function(flat.copy())
            elif hasattr(observer, "predict_proba"):
                scores = np.asarray(observer.predict_proba(flat.copy()))[:, -1]
            else:
                scores = observer(images.copy())
        return checked(scores, (len(images),), self._who)

    def attach(self, cases: Any, alone: bool) -> Attached:
        if self.learns:
            return Attached(cases, _Readers(self, for_training(cases), None))
        observer = self.made()
        if alone and isinstance(cases, ImageStacks):
            scored = cases.mapped(lambda images: self.scores(observer, images)[:, None])
            return Attached(scored, Templates(np.ones(1), 0))
        return Attached(cases, _Readers(self, cases, observer))


@dataclass(frozen=True)
class _Readers:
    """Readers who all are the one `observer`, or if that is None, are each fitted to own images."""

    classifier: Classifier
    images: Any
    observer: Any
    takes_vectors = True

    def cost(self, n_cases: int) -> float:
        pixels = self.images.values_per_case
        scoring = 5 * pixels * n_cases
        if self.classifier.training is None:
            return float(scoring)
        training_pixels = self.classifier.training * pixels
        fitting = _NANOSECONDS_A_FIT + 2 * _NANOSECONDS_A_CALL + 100 * training_pixels
        return scoring + fitting

    def draw(self, rng: Stream, studies: int) -> list[Any] | None:
        if self.observer is not None:
            return None
        return [self.classifier.fitted(rng, self.images) for _ in range(studies)]

    def read(self, rng: Stream, cases: np.ndarray, truth: int, reader: Any) -> np.ndarray:
        if reader is None:
            images = cases.reshape(-1, *cases.shape[2:])
            return self.classifier.scores(self.observer, images).reshape(cases.shape[:2])
        by_study = zip(reader, cases.swapaxes(0, 1), strict=True)
        scores = [self.classifier.scores(observer, images) for observer, images in by_study]
        return np.stack(scores, axis=1)
