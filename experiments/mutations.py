"""Proof that the conclusions are tested: each is turned round in a copy, and a test must fail.

python experiments/mutations.py
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from workshop import ROOT

TESTS = {
    "planning": "tests/planning/test_promises.py",
    "studies": "tests/studies/test_conclusions.py",
    "stats": "tests/studies/test_conclusions.py",
    "figures": "tests/studies/test_conclusions.py",
}
MUTATIONS = [
    ("studies/prose/answer", "claim.p_value < level else", "claim.p_value > level else"),
    (
        "studies/prose/answer",
        "first if difference.estimate > 0",
        "first if difference.estimate < 0",
    ),
    ("studies/prose/answer", "if difference.p_value < level:", "if difference.p_value > level:"),
    ("studies/prose/answer", '"differ" if omnibus.p_value <', '"differ" if omnibus.p_value >'),
    ("studies/prose/answer", "{first.estimate:.3f}", "{second.estimate:.3f}"),
    ("studies/prose/answer", "margin, analysis.request.one_sided_level)", "margin, level)"),
    ("studies/prose/answer", '(passed, "shown"), (failed,', '(failed, "shown"), (passed,'),
    ("studies/prose/study_summary", '"shown" if claim.is_shown', '"shown" if not claim.is_shown'),
    ("studies/prose/study_summary", '"Fixed" if analysis', '"Fixed" if not analysis'),
    ("stats/hypothesis_test", '"fixed" if self', '"fixed" if not self'),
    ("stats/hypothesis_test", 'if name != "hillis":', 'if name == "hillis":'),
    ("studies/views", "zip(_CLAIM_COLUMNS, analysis", "zip(_CLAIM_COLUMNS[::-1], analysis"),
    ("studies/estimating", "[compared, compared[::-1]]", "[compared[::-1], compared]"),
    ("studies/views", '"ci_low": low,', '"ci_low": high,'),
    ("figures/forest_plot", "ax.plot([row.estimate for", "ax.plot([-row.estimate for"),
    ("figures/forest_plot", "ax.axvline(-margin,", "ax.axvline(margin,"),
    ("planning/prose/plan_summary", 'bool(attrs["fixed_readers"])', 'not attrs["fixed_readers"]'),
    (
        "planning/prose/plan_summary",
        "{names[0]} {is_or_are(names[0])} non-inferior to {names[1]}",
        "{names[1]} {is_or_are(names[1])} non-inferior to {names[0]}",
    ),
    ("planning/checking", "errors.se > allowed", "errors.se < allowed"),
]


def is_caught(copy, module, old, new):
    path = copy / f"mcsim/{module}.py"
    text = path.read_text("utf-8")
    assert old in text, f"{module} no longer has {old}"
    path.write_text(text.replace(old, new), "utf-8")
    command = [sys.executable, "-m", "pytest", "-qx", "-n0", TESTS[module.split("/")[0]]]
    outcome = subprocess.run(command, cwd=copy, capture_output=True, check=False)
    path.write_text(text, "utf-8")
    return outcome.returncode == 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        for folder in ("mcsim", "tests", "examples"):
            shutil.copytree(ROOT / folder, copy / folder)
        shutil.copy(ROOT / "pyproject.toml", copy)
        for module in ("studies/prose/answer", "planning/prose/plan_summary"):
            assert not is_caught(copy, module, "\n", "\n"), "the tests fail as they are"
        missed = [mutation for mutation in MUTATIONS if not is_caught(copy, *mutation)]
    print(f"{len(MUTATIONS) - len(missed)} of {len(MUTATIONS)} were caught", *missed, sep="\n")
    sys.exit(bool(missed))
