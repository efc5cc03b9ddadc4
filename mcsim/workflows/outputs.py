"""The report and the table that a call may be asked to write."""

from typing import Any, NamedTuple, Self

from mcsim.common.files import PathLike, claim
lazy from mcsim.pages.report import report
lazy from mcsim.reporting.export import export


class Outputs(NamedTuple):
    report: PathLike | None
    csv: PathLike | None
    force: bool

    @classmethod
    def claimed(cls, report: PathLike | None, csv: PathLike | None, force: bool) -> Self:
        """Before the work, so that a refusal leaves nothing half done."""
        for path, kind in ((report, "report"), (csv, "export")):
            if path is not None:
                claim(path, kind, force)
        return cls(report, csv, force)

    def write(self, result: Any) -> None:
        if self.report is not None:
            report(result, self.report, force=self.force)
        if self.csv is not None:
            export(result, self.csv, force=self.force)
