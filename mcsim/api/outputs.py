"""The report and the table that a call may be asked to write."""

from typing import Any, NamedTuple, Self

from mcsim.common.files import PathLike, claim, real_path
from mcsim.errors import InputError, keyword
lazy from mcsim.reports.export import export_csv
lazy from mcsim.reports.report import report


class Outputs(NamedTuple):
    report: PathLike | None
    csv: PathLike | None
    force: bool

    @classmethod
    def claimed(
        cls, report: PathLike | None, csv: PathLike | None, force: bool, subject: str
    ) -> Self:
        """Before the work, so that a refusal leaves nothing half done.

        `subject` is the name of the kind of result that will be written.
        """
        if report is not None and csv is not None and real_path(report) == real_path(csv):
            raise InputError(f"{csv}: {keyword('report')} and {keyword('csv')} need a file each")
        for path, form in ((report, "report"), (csv, "export")):
            if path is not None:
                claim(path, f"{subject}_{form}", force)
        return cls(report, csv, force)

    def write(self, result: Any) -> None:
        if self.report is not None:
            report(result, self.report, force=self.force)
        if self.csv is not None:
            export_csv(result, self.csv, self.force)
