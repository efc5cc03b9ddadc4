"""The files that a call may be asked to write: a report, tables, and the result itself."""

from itertools import combinations
from typing import Any, NamedTuple, Self

from mcsim.common.files import PathLike, claim, real_path
from mcsim.errors import InputError, keyword
lazy from mcsim.api.result_files import save
lazy from mcsim.reports.export import export_csv, export_roc
lazy from mcsim.reports.report import report
lazy from mcsim.studies.roc_table import require_both_truths


class Outputs(NamedTuple):
    report: PathLike | None
    csv: PathLike | None
    save: PathLike | None
    roc: PathLike | None
    force: bool

    @classmethod
    def claimed(
        cls,
        report: PathLike | None,
        csv: PathLike | None,
        force: bool,
        subject: str,
        save: PathLike | None = None,
        roc: PathLike | None = None,
    ) -> Self:
        """Claim the files before the work, so that a refusal leaves nothing half done.

        `subject` is the name of the kind of result that will be written.
        """
        paths = {"report": report, "csv": csv, "save": save, "roc": roc}
        given = {option: path for option, path in paths.items() if path is not None}
        for first, second in combinations(given, 2):
            if real_path(given[first]) == real_path(given[second]):
                options = f"{keyword(first)} and {keyword(second)}"
                raise InputError(f"{given[second]}: {options} need a file each")
        kinds = {"report": f"{subject}_report", "csv": f"{subject}_export", "save": subject}
        kinds["roc"] = "roc_export"
        for option, path in given.items():
            claim(path, kinds[option], force)
        return cls(report, csv, save, roc, force)

    def write(self, result: Any) -> None:
        if self.roc is not None:
            require_both_truths(result)
        if self.save is not None:  # first, since it can still be refused
            save(result, self.save, force=self.force)
        if self.report is not None:
            report(result, self.report, force=self.force)
        if self.csv is not None:
            export_csv(result, self.csv, self.force)
        if self.roc is not None:
            export_roc(result, self.roc, self.force)
