"""The current results of a folder, as far as the report reads them. Ids go no further."""

from functools import cached_property

import numpy as np
import pandas as pd

from tiewise.errors import InputError
from tiewise.npc.columns import DISPERSION, EGOS
from tiewise.report.predictors import Names
from tiewise.report.sampling import Sample, sample_table, stored_columns
from tiewise.results.folder import ResultsFolder
from tiewise.results.manifest import Manifest
from tiewise.results.staging import output_path
from tiewise.tie_table.columns import TOPOLOGY, weekly_share

SOURCES = ("ties", "predict", "score", "validate", "bridges", "persistence", "forecast", "compare")
SAMPLE_ROWS = 200_000


class Results:
    def __init__(self, folder: ResultsFolder) -> None:
        self._folder = folder
        self.jobs: dict[str, Manifest] = folder.of_the_same_events(SOURCES)
        if not self.jobs:
            raise InputError(
                f"{folder.location} holds no current results to report. Run `tiewise run`, "
                "`ties`, `persistence` or `forecast` with it as --out first."
            )

    def has(self, job: str, name: str) -> bool:
        return job in self.jobs and any(
            f"{file}/".startswith(f"{output_path(job, name)}/")
            for files in self.jobs[job].outputs.values()
            for file in files
        )

    def table(self, job: str, name: str) -> pd.DataFrame:
        """A table whose size does not grow with the data. Empty if the job did not write it."""
        return self._folder.read(job, name) if self.has(job, name) else pd.DataFrame()

    @cached_property
    def ties(self) -> Sample:
        """`a` and `b` number the people of the sample, in place of their ids."""
        manifest = self.jobs["ties"]
        stored = stored_columns(self._folder, "ties", "ties")
        columns = ["node_a", "node_b", "contacts", *(column.name for column in TOPOLOGY)]
        columns += ["events_a", "events_b"] * ("events_a" in stored)
        rows, total = sample_table(self._folder, "ties", "ties", columns, SAMPLE_ROWS)
        people, _ = pd.factorize(pd.concat([rows.pop("node_a"), rows.pop("node_b")]))
        rows["a"], rows["b"] = np.split(people, 2)
        if "events_a" not in stored and len(rows) == manifest.facts["all_ties"]:
            # The first release stored no activity, but a table with every tie implies it.
            events = np.bincount(people, np.tile(rows["contacts"], 2))
            rows["events_a"], rows["events_b"] = np.split(events[people], 2)
        return Sample(rows, total)

    @cached_property
    def egos(self) -> Sample:
        stored = stored_columns(self._folder, "persistence", EGOS.name)
        return self._anonymous(EGOS.name, [c.name for c in EGOS.columns if c.name in stored])

    @cached_property
    def dispersion(self) -> Sample:
        return self._anonymous(DISPERSION.name, [column.name for column in DISPERSION.columns])

    @cached_property
    def alphas(self) -> Sample:
        columns = ["period_a", "period_b", "alpha_jaccard", "alpha_cosine", "null_mean_jaccard"]
        return self._anonymous("persistence", columns)

    @cached_property
    def names(self) -> Names:
        if not self.jobs["ties"].facts["provenance"]["dated"]:
            return Names({})
        groups = self.table("ties", "weekly_groups")
        pairs = zip(groups["group"], groups["label"], strict=True)
        return Names({weekly_share(group).name: label for group, label in pairs})

    def _anonymous(self, name: str, columns: list[str]) -> Sample:
        """Sorted by value, so that the order of a figure's points says nothing of the ids."""
        columns = [column for column in columns if column != "node"]
        rows, total = sample_table(self._folder, "persistence", name, columns, SAMPLE_ROWS)
        return Sample(rows.sort_values(columns, ignore_index=True), total)
