"""Settings for the audit, drawn at random. Estimands and methods come from their registries."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

import mcsim
from mcsim.stats.estimands import ESTIMANDS, located
from mcsim.stats.methods import METHODS, default_method

ACCURACIES = 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.99
READERS = 1, 2, 2, 3, 3, 4, 5, 6, 8, 12, 20
READER_VARIANCES = 0.0, 0.005, 0.02, 0.06, 0.12
DESIGNS = {
    "crossed": {},
    "split plot": {"groups": 2},
    "crossover": {"crossover": True},
    "unpaired cases": {"paired_absent": False, "paired_present": False},
    "unpaired readers": {"paired_readers": False},
    "unequal workloads": {"workloads": [1, 0.5]},
    "algorithm": {"algorithm": "A"},
}
DESIGN_CHANCES = 0.4, 0.1, 0.08, 0.08, 0.08, 0.08, 0.18
AUDITED = [name for name, method in METHODS.items() if not method.reproduces]
"""Another program's test makes none of mcsim's promises. It is held to that program's numbers."""
TESTS = "equality", "non-inferiority"
FRACTIONS = 0.1, 0.2, 0.5
"""For any parameter of an estimand but a threshold, a specificity or a slope."""
OF_SCORES = [name for name, own in ESTIMANDS.items() if own.__module__ != located.__name__]
OF_CURVES = tuple(name for name in OF_SCORES if ESTIMANDS[name].measures_curve)
OTHERS = tuple(name for name in OF_SCORES if name not in OF_CURVES)
OF_MARKS = tuple(name for name, own in ESTIMANDS.items() if own.is_simulated_from_marks)
SITES = 0.2, 0.7, 2, [0, 1]
LESIONS = 1, [0.7, 0.3], [0.5, 0.3, 0.2], 2
MOST_SECONDS = 0.008  # for the tables of one study


@dataclass(frozen=True)
class Setting:
    """A Roe–Metz model with two modalities, in which one reader's scores of a truth vary by 1."""

    seed: int
    estimand: str
    fraction: float
    method: str
    test: str
    design: str
    fixed_readers: bool
    readers: int
    absent: int
    present: int
    per_patient: int
    ratings: bool
    accuracy: float
    """That of B: its rates if the estimand has a threshold, and otherwise its AUC."""
    loss: float
    """How much less accurate A is."""
    shares: tuple[float, ...]
    """Of the variance: shared case, own case, shared reader×case, and own reader×case."""
    reader_variance: float
    own_reader_share: float

    @property
    def _parameters(self):
        fields = ESTIMANDS[self.estimand].model_fields
        required = [name for name, field in fields.items() if field.is_required()]
        optional = [name for name in fields if name not in (*required, "kind")]
        choices = [[], *([name] for name in optional)]  # such as a fit's area, or its max_fpf
        return required + choices[self.seed % len(choices)]

    def _deviations(self, accuracy):
        return float(ndtri(accuracy) * np.sqrt(1 + self.reader_variance))

    @property
    def merit(self):
        known = {
            "threshold": self._deviations(self.accuracy),
            "specificity": 1 - self.fraction,
            "slope": 0.3 / self.fraction,
        }
        return {"kind": self.estimand} | {p: known.get(p, self.fraction) for p in self._parameters}

    @property
    def seconds_on_tables(self):
        """Roughly what a study's rating tables take to measure, if the estimand has them."""
        if self.estimand not in OF_CURVES:
            return 0
        categories = 5 if self.ratings else 0.7 * min(self.absent, self.present)
        tables = 2 * categories
        if METHODS[self.method].resamples == "at random":
            tables = 2000
        elif self.per_patient > 1:
            tables = (self.absent + self.present) / self.per_patient
        return 1e-8 * self.readers * tables * categories * ESTIMANDS[self.estimand].nanoseconds

    @property
    def model(self):
        shared_case, own_case, shared_interaction, own_interaction = self.shares
        scale = 2 if "threshold" in self._parameters else 2**0.5
        best = self._deviations(self.accuracy)
        worst = self._deviations(self.accuracy - self.loss)
        own_reader = self.reader_variance * self.own_reader_share
        cases = {"separation": scale * best, "variance": shared_case}
        if self.per_patient > 1:
            cases |= {"kind": "clustered", "per_patient": self.per_patient, "correlation": 0.6}
        readers = {"variance": own_reader, "case_interaction": own_interaction}
        first = {"cases": {"variance": own_case}, "readers": readers}
        second = {"cases": {"variance": own_case}, "readers": readers}
        model = {"cases": cases, "modalities": {"A": first, "B": second}}
        if self.design == "algorithm":
            first["cases"]["variance"] = 1 - shared_case + self.reader_variance
            del first["readers"]
            readers["variance"] = self.reader_variance
            readers["case_interaction"] += shared_interaction
        else:
            shared_reader = self.reader_variance - own_reader
            model["readers"] = {"variance": shared_reader, "case_interaction": shared_interaction}
        if "threshold" in self._parameters:  # only more scatter can lower both rates
            first["cases"]["variance"] += (1 + self.reader_variance) * ((best / worst) ** 2 - 1)
        else:
            first["cases"]["separation"] = scale * (worst - best)
        if self.ratings:
            model["thresholds"] = [0, 0.7, 1.4, 2.1]
        if self.estimand in OF_MARKS:
            model["marks"] = self._marks
            readers["threshold_variance"] = self.reader_variance / 2
        return model

    @property
    def _marks(self):
        rng = np.random.default_rng([self.seed % 10**6, 1])  # a second run adds a million
        return {
            "sites": _one_of(rng, SITES),
            "lesions": _one_of(rng, LESIONS),
            "threshold": None if self.ratings else _one_of(rng, (-1, 0, 1)),
            "case_variance": _one_of(rng, (0, 0.3)),
        }

    def config(self, replicates, margin=None):
        return {
            "seed": self.seed,
            "replicates": replicates,
            "model": self.model,
            "design": DESIGNS[self.design],
            "merit": self.merit,
            "analysis": {
                "methods": [self.method],
                "fixed_readers": self.fixed_readers,
                "margin": margin,
            },
            "sweep": {"n_readers": self.readers, "n0": self.absent, "n1": self.present},
        }

    def with_cases(self, absent, present):
        return replace(self, absent=absent, present=present)


def _one_of(rng, options, chances=None):
    return list(options)[rng.choice(len(options), p=chances)]


def _drawn(rng, seed, estimands):
    test = _one_of(rng, TESTS)
    accuracy = _one_of(rng, ACCURACIES)
    present = np.exp(rng.uniform(np.log(5), np.log(250)))
    absent = np.clip(present * _one_of(rng, (0.5, 1, 1, 2, 4)), 5, 250)
    setting = Setting(
        seed=seed,
        estimand=_one_of(rng, estimands),
        fraction=_one_of(rng, FRACTIONS),
        method=_one_of(rng, AUDITED),
        test=test,
        design=_one_of(rng, DESIGNS, DESIGN_CHANCES),
        fixed_readers=rng.random() < 0.3,
        readers=_one_of(rng, READERS),
        absent=round(absent),
        present=round(present),
        per_patient=_one_of(rng, (1, 1, 1, 2, 3)),
        ratings=False,
        accuracy=accuracy,
        loss=0 if test == "equality" else _one_of(rng, (0.02, 0.05, 0.08)),
        shares=tuple(rng.dirichlet([3, 1, 1.5, 3]).round(3).tolist()),
        reader_variance=_one_of(rng, READER_VARIANCES),
        own_reader_share=_one_of(rng, (0.05, 0.2, 0.5)),
    )
    estimand = ESTIMANDS[setting.estimand](**setting.merit)
    can_rate = "threshold" not in setting.merit and np.isfinite(estimand.bounds).all()
    rated_share = 0.6 if estimand.measures_curve else 0.3
    method = default_method(estimand) if rng.random() < 0.5 else setting.method
    return replace(setting, method=method, ratings=bool(can_rate and rng.random() < rated_share))


def random_setting(seed, estimands=OTHERS):
    """Combinations that mcsim refuses, or that would take too long, are drawn again."""
    rng = np.random.default_rng(seed)
    while True:
        setting = _drawn(rng, seed, estimands)
        if setting.seconds_on_tables > MOST_SECONDS:
            continue
        try:
            mcsim.load_config(setting.config(replicates=100))
        except mcsim.InputError:
            continue
        return setting
