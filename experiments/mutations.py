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
    "figures": "tests/studies/test_conclusions.py",
}
MUTATIONS = [
    (
        "studies/prose/answer",
        'claim.test["p_value"] < level else',
        'claim.test["p_value"] > level else',
    ),
    ("studies/prose/answer", "first if test['estimate'] > 0", "first if test['estimate'] < 0"),
    ("studies/prose/answer", 'if test["p_value"] < level:', 'if test["p_value"] > level:'),
    ("studies/prose/answer", '"differ" if test["p_value"] <', '"differ" if test["p_value"] >'),
    ("studies/prose/answer", "rows[first].test['estimate']", "rows[second].test['estimate']"),
    (
        "studies/prose/answer",
        "_margin_verdict(claim, margin, level / 2)",
        "_margin_verdict(claim, margin, level)",
    ),
    ("studies/prose/answer", '(passed, "shown"), (failed,', '(failed, "shown"), (passed,'),
    ("studies/prose/study_summary", '"shown" if claim.is_shown', '"shown" if not claim.is_shown'),
    ("studies/prose/study_summary", '"Fixed" if settings', '"Fixed" if not settings'),
    ("studies/prose/methods_text", '"fixed" if settings', '"fixed" if not settings'),
    ("studies/prose/methods_text", 'if test != "hillis":', 'if test == "hillis":'),
    ("studies/endpoints", "zip(_MARGIN_COLUMNS, claims", "zip(_MARGIN_COLUMNS[::-1], claims"),
    (
        "studies/endpoints",
        "Claim(first, second, tests[first])",
        "Claim(first, second, tests[second])",
    ),
    ("studies/endpoints", '"ci_low": low, "ci_high": high', '"ci_low": -high, "ci_high": -low'),
    ("figures/forest_plot", "ax.plot(value, y,", "ax.plot(-value, y,"),
    ("figures/forest_plot", "ax.axvline(-margin,", "ax.axvline(margin,"),
    ("planning/prose/protocol", '"fixed" if attrs', '"fixed" if not attrs'),
    (
        "planning/prose/plan_summary",
        "{names[0]} is non-inferior to {names[1]}",
        "{names[1]} is non-inferior to {names[0]}",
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
