"""Time studies of marks on one core.

python experiments/benchmark_marks.py [MARKS.csv LESIONS.csv]
"""

import sys
import tempfile
from pathlib import Path

from benchmark import seconds
from benchmark_features import best, report

import mcsim

MODEL = mcsim.load_config(Path(__file__).parents[1] / "configs/free_response.yaml").model.describe()
STUDIES = 40_000


def simulations():
    for lesions in 1, [0.7, 0.3], [0.6, 0.3, 0.1]:
        model = MODEL | {"marks": MODEL["marks"] | {"lesions": lesions}}
        times = []
        for analysis in False, True:
            options = {"model": model, "analysis": analysis}
            spent = min(seconds((5, 50, 50, 1), STUDIES, **options) for _ in range(3))
            times.append(f"{1e6 * spent / STUDIES:.0f} µs")
        report(f"2 × 5 × 50+50 with `lesions: {lesions}`: simulate; analyse too", "; ".join(times))


def real_studies():
    if sys.argv[1:]:
        marks, lesions = sys.argv[1:]
        spent = best(lambda: mcsim.analyze(marks, truth=lesions))
        report(f"`analyze` of {Path(marks).name}", f"{spent:.3f} s")
    sweep = {"n_readers": 20, "n0": 14_000, "n1": 14_000}
    table = mcsim.sample({"seed": 1, "model": MODEL, "sweep": sweep})
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "marks.csv"), index=False)
        spent = best(lambda: mcsim.analyze(path))
    report(f"`analyze` of a file with {table.score.count():,} marks", f"{spent:.1f} s")


if __name__ == "__main__":
    print("| what | measured |\n|---|--:|")
    simulations()
    real_studies()
