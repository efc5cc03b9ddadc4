"""Which images of two stacks train the observers.

Neighbours in a stack often come from one phantom or patient. An observer that is trained on one
and tested on the next recognises the phantom, and seems to find a signal where there is none.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator, ValidationInfo

from mcsim.common.fields import existing_file, shown

_FORMS = "an ID for each image, as a list or a .npy file, or a pair [absent, present] of those"


def _ids(value: Any, info: ValidationInfo) -> list[Any]:
    if isinstance(value, str):
        path = existing_file(value, info)
        try:
            value = np.lib.format.open_memmap(path, "r")
        except (OSError, ValueError, EOFError) as error:
            raise ValueError(f"{path} cannot be read as a .npy array of IDs: {error}") from None
    ids = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(ids, list):
        raise ValueError(f"must be {_FORMS}, not {shown(ids)}")
    for index, name in enumerate(ids):
        is_number = isinstance(name, int | float) and math.isfinite(name)
        if not (is_number or isinstance(name, str)):
            raise ValueError(f"ID {index} must be a number or text, not {shown(name)}")
    return ids


def _groups(value: Any, info: ValidationInfo) -> list[Any]:
    """The IDs as one list, or as a pair of lists.

    Files are read here, so that a result's stored config holds the IDs themselves.
    """

    def holds_ids(item: Any) -> bool:
        return item.lower().endswith(".npy") if isinstance(item, str) else hasattr(item, "__len__")

    if isinstance(value, list) and len(value) == 2 and all(map(holds_ids, value)):
        return [_ids(item, info) for item in value]
    return _ids(value, info)


GroupsField = Annotated[Any, PlainValidator(_groups)]


def ids_by_truth(groups: list[Any], counts: tuple[int, int]) -> list[list[Any]]:
    """The IDs of the absent images and of the present ones, of which there are `counts`.

    A single list covers the absent images and then the present, or each of two equal stacks.
    """
    n_absent, n_present = counts
    if groups and isinstance(groups[0], list):
        absent, present = groups
        given = f"{len(absent)} and {len(present)}"
    else:
        is_joined = len(groups) == n_absent + n_present
        absent = groups[:n_absent] if is_joined else groups
        present = groups[n_absent:] if is_joined else groups
        given = str(len(groups))
    if (len(absent), len(present)) != counts:
        raise ValueError(f"has {given} IDs for {n_absent} absent and {n_present} present images")
    return [absent, present]


def _how_many(count: Any, share: float) -> Any:
    return np.floor(count * share + 1e-9)  # 100 × 0.29 falls just short of 29


def in_runs(counts: Sequence[int], share: float) -> list[np.ndarray]:
    """For each truth, whether each image trains. The first ones do."""
    return [np.arange(count) < min(_how_many(count, share), count - 1) for count in counts]


def by_groups(ids: list[list[Any]], share: float) -> list[np.ndarray]:
    """For each truth, whether each image trains. A group trains whole or not at all.

    Groups with only absent images, only present ones, and both are split apart, so that each truth
    has its share. They are picked evenly, which is fair to a sorted stack.
    """
    absent, present = (dict.fromkeys(own) for own in ids)
    strata = (
        [name for name in absent if name not in present],
        [name for name in present if name not in absent],
        [name for name in absent if name in present],
    )
    trains: dict[Any, bool] = {}
    for names in strata:
        picked = np.diff(_how_many(np.arange(len(names) + 1), share)) > 0
        picked[:1] = False  # so that a share near 1 leaves a group to test
        trains |= zip(names, picked, strict=True)
    return [np.array([trains[name] for name in own]) for own in ids]
