"""Proof that the conclusions are tested: each is turned round in a copy, and a test must fail.

python experiments/mutations.py
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from workshop import ROOT

CONCLUSIONS = ["tests/studies/test_conclusions.py", "tests/studies/test_trial_questions.py"]
TESTS = {
    "planning": ["tests/planning/test_promises.py", "tests/planning/test_study_check.py"],
    "studies": CONCLUSIONS,
    "stats": CONCLUSIONS,
    "figures": CONCLUSIONS,
}
ANSWER = "studies/prose/answer"
VERDICTS = "studies/prose/verdicts"
MUTATIONS = [
    (ANSWER, "first if difference.estimate > 0", "first if difference.estimate < 0"),
    (ANSWER, "if difference.p_value < level:", "if difference.p_value > level:"),
    (ANSWER, '"differ" if omnibus.p_value <', '"differ" if omnibus.p_value >'),
    (ANSWER, "{_value(analysis, own)} with", "{_value(analysis, first)} with"),
    (VERDICTS, "claim.p_value < level)", "claim.p_value > level)"),
    (VERDICTS, "claim.p_value < level)", "claim.p_value < 2 * level)"),
    (VERDICTS, "claim.is_shown(level) == is_shown", "claim.is_shown(level) != is_shown"),
    (VERDICTS, '"shown" if claim.is_shown', '"shown" if not claim.is_shown'),
    (VERDICTS, "if whole.is_shown(level)", "if not whole.is_shown(level)"),
    (VERDICTS, "'below' if claim.is_lower_better", "'below' if not claim.is_lower_better"),
    ("studies/co_primary", "max(p_values)", "min(p_values)"),
    ("studies/prose/subgroup_text", "found.p_value < level", "found.p_value > level"),
    ("studies/prose/call_tables", "after, before = row", "before, after = row"),
    ("studies/prose/study_summary", "if test.fixed_readers else", "if not test.fixed_readers else"),
    ("stats/hypothesis_test", '"fixed" if self', '"fixed" if not self'),
    ("stats/hypothesis_test", 'if name != "hillis":', 'if name == "hillis":'),
    ("studies/views", "zip(_CLAIM_COLUMNS, analysis", "zip(_CLAIM_COLUMNS[::-1], analysis"),
    ("studies/estimator", "[compared, compared[::-1]]", "[compared[::-1], compared]"),
    ("studies/views", '"ci_low": low,', '"ci_low": high,'),
    ("figures/forest_plot", "ax.plot([row.estimate for", "ax.plot([-row.estimate for"),
    ("figures/forest_plot", "ax.axvline(worse,", "ax.axvline(-worse,"),
    ("planning/prose/aim_words", 'bool(attrs["fixed_readers"])', 'not attrs["fixed_readers"]'),
    ("planning/prose/aim_words", "tested, reference = compared", "reference, tested = compared"),
    ("planning/checking", "errors.se > allowed", "errors.se < allowed"),
    ("planning/study_check/error_rates", "np.mean(high < true)", "np.mean(low < true)"),
]


def is_caught(copy, module, old, new):
    path = copy / f"mcsim/{module}.py"
    text = path.read_text("utf-8")
    assert old in text, f"{module} no longer has {old}"
    path.write_text(text.replace(old, new), "utf-8")
    tests = TESTS[module.split("/")[0]]
    command = [sys.executable, "-m", "pytest", "-qx", "-n0", "-m", "not slow", *tests]
    outcome = subprocess.run(command, cwd=copy, capture_output=True, check=False)
    path.write_text(text, "utf-8")
    return outcome.returncode == 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        for folder in ("mcsim", "tests", "examples"):
            shutil.copytree(ROOT / folder, copy / folder)
        shutil.copy(ROOT / "pyproject.toml", copy)
        for module in (ANSWER, "planning/prose/plan_summary"):
            assert not is_caught(copy, module, "\n", "\n"), "the tests fail as they are"
        missed = [mutation for mutation in MUTATIONS if not is_caught(copy, *mutation)]
    print(f"{len(MUTATIONS) - len(missed)} of {len(MUTATIONS)} were caught", *missed, sep="\n")
    sys.exit(bool(missed))
