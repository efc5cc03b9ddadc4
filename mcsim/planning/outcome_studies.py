"""Planned studies of an outcome, drawn with the distribution that it has in the pilot."""

import math

import numpy as np
import xarray as xr

from mcsim.common.blas import one_blas_thread
from mcsim.planning.basis import Endpoint
from mcsim.planning.planned import Planned
from mcsim.planning.study_check.error_rates import Question, Simulator
from mcsim.planning.study_check.layout_draws import Frame
from mcsim.stats.batch import ABSENT, Batch
from mcsim.stats.design import Cell
from mcsim.stats.layout import Layout

_PATTERNS = 8  # of missing reads
_SECONDS_A_READ = 1e-7


def outcome_seconds(planned: Planned, n_readers: int, total: int, studies: int) -> float:
    return _SECONDS_A_READ * studies * planned.reads(n_readers, total)


def _frame(planned: Planned, n_readers: int, total: int, pattern: int) -> Frame:
    """A patient's cases are read together, and patients differ in size by one case at most."""
    basis = planned.basis
    n_patients = max(round(total / basis.patient_size), 1)
    patient = np.arange(total) * n_patients // total
    cell = Cell(n_readers, n_patients, n_patients, basis.readings)
    by_patient = planned.design_for(n_readers).layout(cell, basis.modalities, (pattern,))
    read = by_patient.read[ABSENT].take(patient, axis=1)
    unread = np.empty((len(read), 0), bool)
    layout = Layout(by_patient.modality, by_patient.reader, (read, unread))
    patients = (patient, patient[:0]) if n_patients < total else None
    batch = Batch(layout, read[..., None], unread[..., None], patients)
    return Frame.of(batch, [*range(len(basis.modalities))], [ABSENT])


def simulated_outcomes(
    planned: Planned, endpoint: Endpoint, n_readers: int, total: int, value: float, studies: int
) -> xr.Dataset:
    """What a run would give of the contrast, where it has this true value."""
    basis = planned.basis
    test = planned.test_of(endpoint)
    assert endpoint.outcome_model is not None
    model = endpoint.outcome_model(basis.modalities, test.fixed_readers)
    names = [*basis.modalities]
    fixed = test.fixed_modalities(names, planned.design.algorithms)
    has_margin = test.margin is not None and not planned.for_width
    means = tuple(endpoint.means_at(value))
    question = Question("margin" if has_margin else "interval", means, tuple(endpoint.contrast))
    patterns = _PATTERNS if planned.design.missing else 1
    each = math.ceil(studies / patterns)
    parts = []
    with one_blas_thread():
        for pattern in range(patterns):
            frame = _frame(planned, n_readers, total, pattern)
            simulator = Simulator("", names, frame, model, test, fixed, each)
            parts.append(simulator.limits([question], 1 + pattern * each)[question])
    errors = np.hstack(parts) - value
    if np.isinf(endpoint.span):
        # The model has only roughly the pilot's variance. Limits scale as the outcomes would.
        wanted = planned.outlook(endpoint, np.array([n_readers]), total).variance.whole
        errors *= np.sqrt(wanted) / np.nanstd(errors[0])
    _, low, high = value + errors
    is_above = low > planned.null(endpoint)
    is_below = high < planned.null(endpoint)
    is_rejected = is_above | is_below
    if planned.is_one_sided:
        is_rejected = is_below if basis.is_lower_better else is_above
    by_study = {
        "rejection_rate": is_rejected,
        "coverage": (low <= value) & (value <= high),
        "interval_width": np.nan_to_num(high - low),
    }
    found = {name: own.mean() for name, own in by_study.items()}
    found |= {f"{name}_se": own.std() / own.size**0.5 for name, own in by_study.items()}
    return xr.Dataset(found)
