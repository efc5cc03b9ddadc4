"""Who read what in a real study, as plain data, and the same pattern at other sizes."""

import base64
import itertools
import json
import math
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, Spec, Text
from mcsim.stats.case_lists import CaseLists
from mcsim.stats.grouping import Patients, at_even_steps, renumbered
from mcsim.stats.layout import Layout
from mcsim.stats.missing_reads import FEWEST_KEPT

_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class _Content(NamedTuple):
    layout: Layout
    patients: Patients | None


def _as_text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _encoded(layout: Layout, patients: Patients | None) -> str:
    content = {
        "modality": layout.modality.tolist(),
        "reader": layout.reader.tolist(),
        "cases": [read.shape[1] for read in layout.read],
        "read": _as_text(np.packbits(np.hstack(layout.read)).tobytes()),
        "patient": None if patients is None else np.concatenate(patients).tolist(),
    }
    return _as_text(zlib.compress(json.dumps(content).encode()))


@lru_cache(maxsize=16)
def _decoded(table: str) -> _Content:
    text = zlib.decompressobj().decompress(base64.b64decode(table), limits.TABLE_BYTES)
    content = json.loads(text)
    modality, reader = np.array([content["modality"], content["reader"]], int)
    n0, n1 = content["cases"]
    bits = np.unpackbits(np.frombuffer(base64.b64decode(content["read"]), np.uint8))
    read = bits[: len(reader) * (n0 + n1)].reshape(len(reader), n0 + n1).astype(bool)
    layout = Layout(modality, reader, (read[:, :n0], read[:, n0:]))
    if content["patient"] is None:
        return _Content(layout, None)
    absent, present = np.split(np.array(content["patient"], int), [n0])
    return _Content(layout, (absent, present))


def _pattern_ranks(patterns: np.ndarray) -> np.ndarray:
    """[item]: a number that is the same for like rows of patterns[item, ...], to sort them by."""
    keys = [row.tobytes() for row in np.packbits(~patterns.reshape(len(patterns), -1), axis=1)]
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return np.array([ranks[key] for key in keys])


def _spread(patterns: np.ndarray, wanted: int) -> np.ndarray:
    """[wanted]: the row of patterns[item, ...] that each of so many items follows.

    They are taken at even steps, with like patterns side by side, so each keeps its share.
    """
    if wanted == len(patterns):
        return np.arange(wanted)
    return at_even_steps(np.argsort(_pattern_ranks(patterns), kind="stable"), wanted)


def _turns(layout: Layout, patients: Patients) -> np.ndarray:
    """[patient]: when it is taken. However few are, each pattern and size keeps its share."""
    count = int(np.concatenate(patients).max()) + 1
    keys = np.zeros((4, count), int)
    for truth, (read, own) in enumerate(zip(layout.read, patients, strict=True)):
        keys[truth] = np.bincount(own, minlength=count)
        np.maximum.at(keys[2 + truth], own, 1 + _pattern_ranks(read.T))
    turns = np.empty(count)
    turns[np.lexsort(keys)] = (0.5 + np.arange(count) * _GOLDEN_RATIO) % 1
    return turns


def _with_cases(read: np.ndarray, followed: np.ndarray) -> np.ndarray:
    """A mask [row, case] for cases that follow these. A row that is left too few gets more."""
    resized = read[:, followed]
    lacking = np.minimum(read.sum(axis=1), FEWEST_KEPT) - resized.sum(axis=1)
    return resized | ((~resized).cumsum(axis=1) <= lacking[:, None])


class RealLayout(Spec):
    """It holds all that is used of its file, so a stored result does without the file."""

    file: Text
    modalities: tuple[Text, ...]
    algorithms: tuple[Text, ...] = ()
    """The modalities with a lone reader, who is not counted among the readers."""
    table: str

    @classmethod
    def of(
        cls,
        file: str,
        modalities: Sequence[str],
        algorithms: Sequence[str],
        layout: Layout,
        patients: Patients | None,
    ) -> Self:
        is_human = ~np.isin(np.array(modalities)[layout.modality], algorithms)
        reader = np.zeros_like(layout.reader)
        _, reader[is_human] = np.unique(layout.reader[is_human], return_inverse=True)
        table = _encoded(Layout(layout.modality, reader, layout.read), patients)
        return cls(
            file=file, modalities=tuple(modalities), algorithms=tuple(algorithms), table=table
        )

    @model_validator(mode="after")
    def _check_table(self) -> Self:
        try:
            is_whole = self.layout.n_modalities == len(self.modalities)
        except ValueError, TypeError, LookupError, zlib.error:
            is_whole = False
        if not is_whole:
            raise KeyProblem("is not as mcsim wrote it; name the study's file instead", "table")
        return self

    def identity(self) -> Any:
        """The file's name changes no number."""
        return [self.modalities, self.algorithms, self.table]

    @property
    def layout(self) -> Layout:
        return _decoded(self.table).layout

    @property
    def patients(self) -> Patients | None:
        """Those of the study's own cases. None if every case is a patient of its own."""
        return _decoded(self.table).patients

    def patients_at(self, n0: int, n1: int) -> Patients:
        """Those of so many cases, where the study has `patients`."""
        assert self.patients is not None
        count = int(np.concatenate(self.patients).max()) + 1
        by_truth = _followed(self, 0, n0), _followed(self, 1, n1)
        pairs = zip(by_truth, self.patients, strict=True)
        return renumbered(*(copy * count + real[case] for (copy, case), real in pairs))

    def without_patients(self) -> Self:
        return self.model_copy(update={"table": _encoded(self.layout, None)})

    @property
    def sizes(self) -> dict[str, int]:
        """The study's own, by the names of a cell's."""
        layout = self.layout
        n0, n1 = (read.shape[1] for read in layout.read)
        readers = int(layout.reader.max()) + 1
        return {"n_readers": readers, "n0": n0, "n1": n1, "k": int(layout.readings.max())}

    def places(self, names: Sequence[str]) -> list[int]:
        """The study's modality for each of a model's: that of its name, or else of its place."""
        if set(names) <= set(self.modalities):
            return [self.modalities.index(name) for name in names]
        if len(names) != len(self.modalities):
            raise KeyProblem(
                f"{self.file} has the modalities {', '.join(self.modalities)}; the model needs as "
                "many, or else some of these by name"
            )
        if set(names) & set(self.modalities):
            pairs = zip(names, self.modalities, strict=True)
            if any(name in self.modalities and name != own for name, own in pairs):
                raise KeyProblem(
                    f"{self.file} has the modalities {', '.join(self.modalities)}; give the "
                    "model's the same names, or the same order"
                )
        return list(range(len(names)))

    def named(self, names: Sequence[str]) -> Self:
        """With its modalities under the names that a model has for them."""
        new = dict(zip((self.modalities[at] for at in self.places(names)), names, strict=True))
        renamed = {
            field: tuple(new.get(name, name) for name in getattr(self, field))
            for field in ("modalities", "algorithms")
        }
        return self.model_copy(update=renamed)

    def with_absent_as_present(self) -> Self:
        """With the absent cases' pattern for both truths."""
        layout = self.layout
        absent, _ = layout.read
        mirrored = Layout(layout.modality, layout.reader, (absent, absent))
        return self.model_copy(update={"table": _encoded(mirrored, None)})

    @property
    def least_share(self) -> float:
        """The least share of the cases of one truth that a reading takes."""
        return min(float(read.mean(axis=1).min()) for read in self.layout.read)

    def read_shares(self, names: Sequence[str]) -> list[float]:
        """[truth]: the mean reads of a case by a reader, over these modalities, where K is 1."""
        layout = self.layout
        places = [at for at in self.places(names) if self.modalities[at] not in self.algorithms]
        rows = np.isin(layout.modality, places)
        readers = self.sizes["n_readers"]
        return [layout.share[rows] @ read[rows].mean(axis=1) / readers for read in layout.read]

    def least_readers(self, each: int) -> int:
        """From this number of readers on, every modality but an algorithm has so many `each`."""
        most = each * self.sizes["n_readers"]  # with which every real reader is taken so often
        reads = _reads_in(self)[:, ~np.isin(self.modalities, self.algorithms)]
        patterns = _reader_patterns(self)
        for readers in range(most - 1, 0, -1):
            if reads[_spread(patterns, readers)].sum(axis=0).min(initial=each) < each:
                return readers + 1
        return 1

    def case_lists(self, sizes: Sequence[int], names: Sequence[str]) -> list[CaseLists]:
        """[modality], for the sizes of a cell. Every reader and case follows a real one."""
        n_readers, n0, n1, k = sizes
        layout = self.layout
        absent = _with_cases(layout.read[0], _followed(self, 0, n0).case)
        present = _with_cases(layout.read[1], _followed(self, 1, n1).case)
        followed = _spread(_reader_patterns(self), n_readers).tolist()
        own_k = self.sizes["k"]
        by_modality = []
        for modality in self.places(names):
            rows = layout.rows_of(modality)
            real = CaseLists.of_masks(layout.reader[rows], absent[rows], present[rows])
            is_algorithm = self.modalities[modality] in self.algorithms
            of_reader = {}
            for reader, model in enumerate([0] if is_algorithm else followed):
                if readings := real.of_reader.get(model):
                    count = math.ceil(len(readings) * k / own_k)
                    of_reader[reader] = tuple(itertools.islice(itertools.cycle(readings), count))
            by_modality.append(CaseLists(real.distinct, of_reader))
        return by_modality


class _Followed(NamedTuple):
    """Each has an entry for each simulated case of one truth."""

    copy: np.ndarray
    """Of the real study's patients, which are gone through as often as it takes."""
    case: np.ndarray


@lru_cache(maxsize=16)
def _followed(real: RealLayout, truth: int, wanted: int) -> _Followed:
    """The real cases that so many follow. Those of one patient are taken together."""
    patterns = real.layout.read[truth].T
    if real.patients is None or wanted == len(patterns):
        return _Followed(np.zeros(wanted, int), _spread(patterns, wanted))
    in_turn = np.argsort(_turns(real.layout, real.patients)[real.patients[truth]], kind="stable")
    copy, place = np.divmod(np.arange(wanted), len(patterns))
    by_pattern = np.argsort(_pattern_ranks(patterns)[in_turn[place]], kind="stable")
    return _Followed(copy[by_pattern], in_turn[place][by_pattern])


@lru_cache(maxsize=16)
def _reads_in(real: RealLayout) -> np.ndarray:
    """[reader, modality]: whether the reader has read in it."""
    layout = real.layout
    reads = np.zeros((real.sizes["n_readers"], len(real.modalities)), bool)
    reads[layout.reader, layout.modality] = True
    return reads & ~np.isin(real.modalities, real.algorithms)


@lru_cache(maxsize=16)
def _reader_patterns(real: RealLayout) -> np.ndarray:
    """[reader, bit]: patterns that sort readers by their modalities, and then by their cases."""
    layout = real.layout
    read = np.hstack(layout.read)
    is_human = _reads_in(real)[layout.reader, layout.modality]
    seen = np.zeros((real.sizes["n_readers"], len(real.modalities), read.shape[1]), bool)
    for row in np.flatnonzero(is_human):
        seen[layout.reader[row], layout.modality[row]] |= read[row]
    return np.hstack([_reads_in(real), seen.reshape(len(seen), -1)])
