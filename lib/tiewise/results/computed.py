"""What a Python function computed, in the form in which a results folder stores it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

lazy import pyarrow as pa
lazy from pyspark.sql import DataFrame

from tiewise.results.manifest import Summary
from tiewise.results.staging import Staging
from tiewise.settings import Settings


@dataclass(frozen=True, repr=False, eq=False)
class Computed:
    """A function's result carries this as its attribute `computed`, for `tiewise.save`."""

    job: str
    settings: Sequence[Settings]
    summary: Summary
    tables: Mapping[str, pa.Table | DataFrame]
    files: Mapping[str, bytes] = frozendict()
    sources: Sequence[str] = ()
    """The jobs whose results it was made from."""

    def stage(self, staging: Staging) -> Summary:
        for name, table in self.tables.items():
            staging.write(name, table)
        for name, content in self.files.items():
            staging.write_file(name, content)
        return self.summary
