"""The report and the table that a call may be asked to write."""

from typing import Any, NamedTuple, Self

from mcsim.common.files import PathLike, claim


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
        """Each writer is imported only if it is needed, since both are slow to import."""
        if self.report is not None:
            from mcsim.pages.report import report

            report(result, self.report, force=self.force)
        if self.csv is not None:
            from mcsim.reporting.export import export

            export(result, self.csv, force=self.force)
