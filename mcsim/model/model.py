"""A model: components shared by all modalities, and any that each modality adds."""

import itertools
from functools import cached_property
from statistics import NormalDist
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, Real, Spec, as_list
from mcsim.common.plugins.identity import digest
from mcsim.common.plugins.user_code import UserCode
from mcsim.model.imaging.classifier import Classifier
from mcsim.model.imaging.observers import Observer
from mcsim.model.imaging.stacks import ImageStacks
from mcsim.model.mark_model import MarkModel
from mcsim.model.normal_components import ClusteredCases, NormalCases, NormalNoise, NormalReaders
from mcsim.model.plugin import Plugin
from mcsim.model.reader_thresholds import ReaderThresholds
from mcsim.model.registry import CasesField, NoiseField, ReadersField
from mcsim.stats.design import Cell, Design
from mcsim.stats.grouping import Grouping, Patients, cases_of_each
from mcsim.stats.theory.normal_moments import (
    CASE,
    EFFECTS,
    NOISE,
    PATIENT,
    READER,
    READER_CASE,
    NormalForm,
    RatingScales,
)

ROLES = ("cases", "readers", "noise")


class Layer(Spec):
    cases: CasesField = None
    readers: ReadersField = None
    noise: NoiseField = None
    thresholds: Annotated[tuple[Real, ...], BeforeValidator(as_list)] | None = None

    @model_validator(mode="after")
    def _check_thresholds(self) -> Self:
        cuts = self.thresholds or ()
        if len(cuts) > limits.THRESHOLDS:
            raise KeyProblem(f"there is a limit of {limits.THRESHOLDS} thresholds", "thresholds")
        if any(low >= high for low, high in itertools.pairwise(cuts)):
            raise KeyProblem("must rise from each value to the next", "thresholds")
        return self

    def components(self) -> dict[str, Any]:
        return {role: part for role in ROLES if (part := getattr(self, role)) is not None}

    def as_data(self) -> dict[str, Any]:
        """Like `describe`, but live Python objects stay as they are."""
        parts = {role: part.as_data() for role, part in self.components().items()}
        return parts | {"thresholds": self.thresholds}

    def normal_variances(self) -> np.ndarray | None:
        """[effect, truth]: the variances that the layer adds, or None if it is not normal."""
        variances = np.zeros((len(EFFECTS), 2))
        for part in self.components().values():
            if isinstance(part, NormalCases):
                shared = part.correlation if isinstance(part, ClusteredCases) else 0
                variances[[CASE, PATIENT]] = np.outer([1 - shared, shared], part.variance)
            elif isinstance(part, NormalReaders) and not part.noise_spread:
                variances[READER] = part.variance
                variances[READER_CASE] = part.case_interaction
            elif isinstance(part, NormalNoise):
                variances[NOISE] = part.variance
            else:
                return None
        return variances


def _named_layers(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    named: dict[str, Any] = {
        str(name): {} if layer is None else layer for name, layer in data.items()
    }
    are_distinct = len(named) == len(data)  # 1 and "1" are not
    if not (are_distinct and 2 <= len(named) <= limits.MODALITIES):
        raise ValueError(f"needs 2 to {limits.MODALITIES} modalities, with different names")
    return named


class Model(Layer):
    modalities: Annotated[dict[str, Layer], BeforeValidator(_named_layers)] | None = None
    marks: MarkModel | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        own = self.modalities or {}
        if self.cases is None and not own:
            raise KeyProblem("this key is needed", "cases")
        self._check_layer(self, ())
        for name, layer in own.items():
            if self.cases is None and layer.cases is None:
                raise KeyProblem("this key is needed", "modalities", name, "cases")
            self._check_layer(layer, ("modalities", name))
        n_differences = len(own) * (len(own) - 1) // 2
        if len(self.contrasts) < len(own) + n_differences:
            raise KeyProblem("one is named like the difference of two others", "modalities")
        if len(self._groupings) > 1:
            cause = "all clustered cases need the same per_patient and both_truths"
            raise KeyProblem(cause, "modalities")
        self._check_marks()
        alone = isinstance(self.cases, NormalCases) and not own
        if alone and self.cases.separation is None and self.cases.auc is None:
            raise KeyProblem("needs a separation or an auc", "cases")
        return self

    def _check_marks(self) -> None:
        if self.marks is None:
            return
        if self._groupings:
            cause = "cannot have clustered cases; case_variance makes a case's marks alike"
            raise KeyProblem(cause, "marks")
        if self.marks.threshold is not None and any(self.rating_scales):
            cause = "leave it out, since with ratings the first of the thresholds takes its place"
            raise KeyProblem(cause, "marks", "threshold")

    def _check_layer(self, layer: Layer, keys: tuple[str, ...]) -> None:
        """Check what a layer needs of the other layers. `keys` lead to it in the config."""
        if getattr(layer.cases, "auc", None) is not None:
            self._check_auc_can_be_met(keys)
        if isinstance(layer.readers, Observer):
            self._check_observer(layer, keys)
        read_in = self.own_layers if layer is self else [layer]
        is_rated = self.thresholds or all(own.thresholds for own in read_in)
        has_least_mark = self.marks is not None and self.marks.threshold is not None
        for name, value in ReaderThresholds.of(layer.readers)._asdict().items():
            if value and not (is_rated or (has_least_mark and name == "variance")):
                needs = "needs thresholds to move, in every modality that these readers read"
                raise KeyProblem(needs, *keys, "readers", f"threshold_{name}")

    def _check_auc_can_be_met(self, keys: tuple[str, ...]) -> None:
        form = self.unrated_form
        if form is None or not form.of_differences().total.any(axis=(1, 2)).all():
            needs = "all components are normal, with some variance and no noise_spread"
            raise KeyProblem(f"works only if {needs}; give a separation", *keys, "cases", "auc")

    def check_stacks_pair(self, truth: int) -> None:
        """Refuse image stacks of this truth in which image i cannot be the same case in all."""
        stacks = [part for part in self.all_components if isinstance(part, ImageStacks)]
        counts = sorted({part.counts[truth] for part in stacks})
        if len(counts) > 1:
            name = ("absent", "present")[truth]
            raise KeyProblem(
                f"the {name} stacks hold {' and '.join(map(str, counts))} images, so image i "
                f"cannot be the same case in each; for different cases set design.paired_{name} "
                "to false",
                "model",
                "modalities",
            )
        if not self.has_learner:
            return
        if not all(stack.tests_the_same_as(stacks[0], truth) for stack in stacks):
            raise KeyProblem(
                "paired stacks must test the same images, so they need the same training_share and "
                "groups, or all need training stacks",
                "model",
                "modalities",
            )

    def _check_observer(self, layer: Layer, keys: tuple[str, ...]) -> None:
        """Check that the layer's observer can read the images of each modality that it reads in."""
        observer = layer.readers
        is_shared = layer is self
        for own in self.own_layers if is_shared else [layer]:
            others = own.readers if is_shared else self.readers
            cases = self.cases or own.cases
            try:
                if self.cases and own.cases:
                    raise ValueError("needs images that are either shared or own, not a sum")
                if others and (isinstance(others, Observer) or observer.kind == "ideal"):
                    raise ValueError("cannot be combined with these other readers")
                if isinstance(cases, ImageStacks) and observer.learns:
                    cases.check_can_train(getattr(observer, "training", None))
                observer.check(cases)
            except ValueError as error:
                inner = getattr(error, "keys", ())
                raise KeyProblem(str(error), *keys, "readers", *inner) from error

    @cached_property
    def _cache_key(self) -> str:
        """The digest, with the files and the loadings of code that the model came from.

        A cache needs more than the digest: files or objects that are equal now may change apart.
        """
        return digest([self.digest, self.describe(), [code.load_id for code in self.user_code]])

    def __hash__(self) -> int:
        return hash(self._cache_key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._cache_key == other._cache_key

    def as_data(self) -> dict[str, Any]:
        own = {name: layer.as_data() for name, layer in (self.modalities or {}).items()}
        marks = {"marks": self.marks.as_data()} if self.marks else {}
        return super().as_data() | {"modalities": own or None} | marks

    @cached_property
    def own_layers(self) -> list[Layer]:
        return list(self.modalities.values()) if self.modalities else [Layer()]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The modalities' names. A lone modality has the empty name."""
        return tuple(self.modalities or [""])

    @cached_property
    def contrasts(self) -> dict[str, np.ndarray]:
        """What is reported: each modality, then each difference, as weights on the modalities."""
        weights = dict(zip(self.names, np.eye(len(self.own_layers)), strict=True))
        pairs = itertools.combinations(weights, 2)
        return weights | {f"{a} - {b}": weights[a] - weights[b] for a, b in pairs}

    @cached_property
    def contrast_matrix(self) -> np.ndarray:
        return np.array(list(self.contrasts.values()))

    @cached_property
    def is_difference(self) -> np.ndarray:
        return self.contrast_matrix.sum(axis=1) == 0

    @cached_property
    def pairs(self) -> np.ndarray:
        """[pair, (a, b)] with a ≤ b: the modalities' covariances, in the order that all use."""
        return np.transpose(np.triu_indices(len(self.own_layers)))

    def readings(self, cell: Cell) -> int:
        """How often the cases are read in a fully crossed study, over all modalities."""
        return len(self.own_layers) * cell.n_readers * cell.k

    def drawn_cell(self, cell: Cell) -> Cell:
        """That whose cases its components draw."""
        return self.marks.drawn_cell(cell) if self.marks else cell

    @property
    def scores_a_present_case(self) -> int:
        return self.marks.shares if self.marks else 1

    def scores_in_reading(self, cell: Cell) -> int:
        return cell.n0 + cell.n1 * self.scores_a_present_case

    @cached_property
    def rating_scales(self) -> RatingScales:
        """Each modality's thresholds: its own, or else the model's."""
        return tuple(layer.thresholds or self.thresholds for layer in self.own_layers)

    @cached_property
    def normal_form(self) -> NormalForm | None:
        """The scores that are cut at the `rating_scales`, if they are normal.

        A shift of a reader's thresholds is then a part of both of the reader's effects.
        """
        moves = [ReaderThresholds.of(layer.readers) for layer in (self, *self.own_layers)]
        if self.unrated_form is None or self.marks or any(move.spread for move in moves):
            return None
        shared, *own = (move.variance for move in moves)
        return self.unrated_form.with_reader_shifts(shared, np.array(own))

    @cached_property
    def unrated_form(self) -> NormalForm | None:
        """The model before any thresholds, the readers' own among them, if it is normal."""
        shared, *own = (layer.normal_variances() for layer in (self, *self.own_layers))
        if shared is None or any(variances is None for variances in own):
            return None
        in_common, *alone = (
            layer.readers.covariance if layer.readers else 0.0 for layer in (self, *self.own_layers)
        )
        form = NormalForm(np.zeros(len(own)), shared, np.array(own), in_common, np.array(alone))
        separations = []
        for layer, variances in zip(self.own_layers, form.of_differences().total, strict=True):
            sd = float(np.sum(variances)) ** 0.5  # of a present less an absent score
            separation = 0.0
            for cases in filter(None, (self.cases, layer.cases)):
                if cases.auc is not None:
                    separation = NormalDist().inv_cdf(cases.auc) * sd
                separation += cases.separation or 0.0
            separations.append(separation)
        return form._replace(separation=np.array(separations))

    @cached_property
    def all_components(self) -> list[Any]:
        layers = (self, *self.own_layers)
        return [part for layer in layers for part in layer.components().values()]

    @property
    def has_learner(self) -> bool:
        """Whether some observer learns from images, which must then be kept out of the test."""
        return any(isinstance(part, Observer) and part.learns for part in self.all_components)

    @cached_property
    def user_code(self) -> list[UserCode]:
        return [part.code for part in self.all_components if isinstance(part, Plugin | Classifier)]

    @cached_property
    def _groupings(self) -> set[Grouping]:
        """Those of its clustered cases."""
        return {own for part in self.all_components if (own := getattr(part, "grouping", None))}

    @cached_property
    def grouping(self) -> Grouping:
        """Its own patients. Those of a real study that the design is like take their place."""
        return next(iter(self._groupings), Grouping())

    @property
    def per_patient(self) -> int:
        """The most cases of one truth that one of its own patients has."""
        return max(self.grouping.sizes)

    @cached_property
    def patient_covariances(self) -> np.ndarray:
        """[modality, modality]: that of an absent and a present case of one patient."""
        shared, *own = (
            layer.cases.covariance if isinstance(layer.cases, ClusteredCases) else 0.0
            for layer in (self, *self.own_layers)
        )
        return shared + np.diag(own)

    def has_patients(self, design: Design) -> bool:
        """Whether a patient may have several cases, so that studies are analysed by patient."""
        return bool(design.patients) or self.grouping != Grouping()

    def has_even_patients(self, design: Design) -> bool:
        """Whether each `per_patient` cases in a row are a patient."""
        return self.grouping.is_even and not design.patients

    def has_correlated_cases(self, design: Design) -> bool:
        return bool(self._groupings) and self.has_patients(design)

    def has_uneven_siblings(self, design: Design) -> bool:
        return self.has_correlated_cases(design) and not self.has_even_patients(design)

    def has_linked_truths(self, design: Design) -> bool:
        """Whether an absent case may be correlated with a present one."""
        has_both = np.isin(*design.patients).any() if design.patients else self.grouping.both_truths
        return bool(has_both and self.patient_covariances.any())

    def cases_a_patient(self, design: Design) -> float:
        """About how many a patient has on average."""
        if design.patients:
            return float(cases_of_each(np.concatenate(design.patients)).mean())
        return float(np.mean(self.grouping.sizes)) * (1 + self.grouping.both_truths)

    def largest_patients(self, design: Design) -> list[int]:
        """[truth]: the most cases that one patient has."""
        if design.patients:
            return [int(cases_of_each(own).max()) for own in design.patients]
        return [self.per_patient] * 2

    def patients(self, cell: Cell, design: Design) -> Patients | None:
        """None if every case is a patient of its own."""
        if design.like and design.patients:
            return design.like.patients_at(cell.n0, cell.n1)
        return self.grouping.patients(cell.n0, cell.n1) if self.has_patients(design) else None

    @cached_property
    def digest(self) -> str:
        layers = [
            {role: part.identity() for role, part in layer.components().items()}
            for layer in (self, *self.own_layers)
        ]
        has_own = any(layer.thresholds for layer in self.own_layers)
        thresholds = self.rating_scales if has_own else self.thresholds
        marks = [self.marks.identity()] if self.marks else []
        return digest([layers, list(self.contrasts), thresholds, *marks])
