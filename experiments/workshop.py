"""What the experiments share: running a config, saving a figure, and recording a claim."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import mcsim
from mcsim import figures
from mcsim.common.files import writable
from mcsim.runs.results.selection import judged

ROOT = Path(__file__).resolve().parents[1]
ERRORS_ALLOWED = 4.5


def largest_z(value, expected, *errors):
    error = np.sqrt(sum(np.square(part) for part in errors))
    return float(np.nanmax(np.abs(np.asarray((value - expected) / error))))


@dataclass
class Workshop:
    folder: Path
    quick: bool
    rows: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def config(self, name, overrides=None):
        config = mcsim.load_config(ROOT / f"configs/{name}.yaml", overrides)
        fewer = {"replicates": max(config.replicates // 50, 30)}
        return mcsim.load_config(config, fewer) if self.quick else config

    def run(self, name, overrides=None, keep_as=None):
        """Run a config, and keep its result under its own name, another one, or (False) not."""
        result = mcsim.run(self.config(name, overrides))
        result.attrs["config"] = result.attrs["config"].replace(f"{ROOT}/", "")
        if keep_as is not False:
            mcsim.save(
                result, self.folder / "data" / f"{keep_as or Path(name).name}.nc", force=True
            )
        return result

    def figure(self, name, figure):
        figures.save(figure, self.folder / "figures" / name, force=True)

    def table(self, name, frame):
        frame.to_csv(writable(self.folder / "data" / f"{name}.csv"), index=False)

    def claim(self, what, equations, configs, figure, measured, holds):
        links = [f"[{Path(name).name}](../configs/{name}.yaml)" for name in configs]
        links.append(f"[figure](../results/figures/{figure}.png)")
        self._record(what, equations, links, measured, holds)

    def scripted_claim(self, what, script, table, measured, holds):
        """A claim from an experiment that has a table of its own, and no config."""
        links = [f"[{script}](../experiments/{script}.py)", f"[table](../results/data/{table}.csv)"]
        self._record(what, "", links, measured, holds)

    def _record(self, what, equations, links, measured, holds):
        shown = measured if holds else f"**Does not hold.** {measured}"
        self.rows.append(f"| {what} | {equations} | {', '.join(links)} | {shown} |")
        print(f"{'ok    ' if holds else 'FAILED'} {what}: {measured}", flush=True)
        if not holds:
            self.failures.append(what)

    def agreement(self, what, equations, config, figure, *results):
        """The claim that the verdict passes."""
        cells = sum(result.z.size for result in results)
        z = max(abs(result.z).max().item() for result in results)
        gap = max(abs(r["variance"] / judged(r)[0] - 1).max().item() for r in results)
        replicates = min(result.replicates.min().item() for result in results)
        measured = f"{cells} cells of {replicates:,} studies: within {gap:.2%}, largest z {z:.1f}"
        self.claim(what, equations, [config], figure, measured, all(map(mcsim.verdict, results)))
