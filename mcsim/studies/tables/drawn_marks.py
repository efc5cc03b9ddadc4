"""A simulated free-response study, as the table that a real one would be."""

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.errors import InputError


def holds_marks(data: object) -> bool:
    return isinstance(data, xr.Dataset) and "lesion_marks" in data


def marks_frame(drawn: xr.Dataset) -> pd.DataFrame:
    """From one study of `draw`. Its first rows, whose reader is "truth", list the lesions."""
    if drawn.sizes.get("replicate", 1) > 1:
        raise InputError("this holds several simulated studies; choose one with .isel(replicate=0)")
    drawn = drawn.squeeze("replicate") if "replicate" in drawn.dims else drawn
    false = drawn["false_marks"].values  # [modality, reader, reading, case, site]
    hits = drawn["lesion_marks"].values  # [modality, reader, reading, present case, lesion]
    n0 = false.shape[3] - hits.shape[3]
    is_read = ~np.isnan(false[..., 0])
    is_marked = np.isfinite(false).any(axis=-1)
    is_marked[..., n0:] |= np.isfinite(hits).any(axis=-1)

    def rows(places: tuple[np.ndarray, ...], first_case: int, **columns: object) -> pd.DataFrame:
        modality, reader, reading, case, *_ = places
        ids = {
            "reader": reader + 1,
            "modality": drawn["modality"].values[modality],
            "reading": reading + 1,
            "case": first_case + case + 1,
        }
        return pd.DataFrame(ids | columns)

    found = np.nonzero(np.isfinite(hits))
    parts = [
        rows(found, n0, lesion=found[-1] + 1, score=hits[found]),
        rows(np.nonzero(np.isfinite(false)), 0, score=false[np.isfinite(false)]),
        rows(np.nonzero(is_read & ~is_marked), 0),
    ]
    marks = pd.concat(parts).sort_values(["modality", "reader", "reading", "case"], kind="stable")
    case, lesion = np.nonzero(~np.isnan(hits).all(axis=(0, 1, 2)))
    normal = pd.DataFrame({"case": np.flatnonzero(is_read[..., :n0].any(axis=(0, 1, 2))) + 1})
    lesions = pd.DataFrame({"case": n0 + case + 1, "lesion": lesion + 1})
    key = pd.concat([normal, lesions]).assign(reader="truth")
    table = pd.concat([key, marks], ignore_index=True)[list(marks)]
    table = table.astype({"lesion": "Int64", "reading": "Int64"})
    return table if false.shape[2] > 1 else table.drop(columns="reading")
