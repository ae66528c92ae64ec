"""What a results folder holds: its manifests, and whether their results can be trusted."""

from collections.abc import Callable, Iterable

lazy import pandas as pd
lazy from pyspark.sql import DataFrame

from tiewise.errors import InputError
from tiewise.progress import Progress
from tiewise.results.integrity import damage
from tiewise.results.lock import PRIVATE
from tiewise.results.manifest import Manifest, was_a_manifest
from tiewise.results.staging import output_path
from tiewise.storage.base import literal, open_storage
from tiewise.storage.local import LocalStorage
lazy from tiewise.engine.core import Engine

RUN_ID = f"{PRIVATE}/run-id"


def _no_engine() -> Engine:
    raise InputError("Results at a URI can be read only with a SparkSession.")


class Contents:
    """The reading side of a results folder. A local one is read without a JVM."""

    def __init__(
        self,
        location: str,
        engine: Callable[[], Engine] = _no_engine,
        progress: Progress | None = None,
        paths_are_local: bool = True,
    ) -> None:
        self.location = location
        self.engine = engine
        self.storage = open_storage(location, engine, paths_are_local)
        self.is_local = isinstance(self.storage, LocalStorage)
        self.progress = progress or Progress()

    def current(self, job: str) -> Manifest | None:
        """The job's manifest, if its results are whole and made from the tables now here."""
        manifest, fault = self._examine(job)
        if fault:
            self.progress.warn(f"The results of `tiewise {job}` are left out: {fault}.")
        return manifest

    def require(self, job: str) -> Manifest:
        manifest = self._undamaged(job)
        if manifest is None:
            raise InputError(
                f"{self.location} holds no current results of `tiewise {job}`. Run that first."
            )
        return manifest

    def of_the_same_events(self, jobs: Iterable[str]) -> dict[str, Manifest]:
        """The current results among `jobs` that come from the events which were read last.

        Damage to any of them is an error. tiewise 0.1 left some folders with mixed events.
        """
        found = {job: manifest for job in jobs if (manifest := self._undamaged(job))}
        readers = [manifest for manifest in found.values() if manifest.reads_events]
        latest = max(readers, key=lambda manifest: manifest.finished, default=None)
        others = {m.job for m in readers if latest and m.read_other_events_than(latest)}
        for job in sorted(others):
            self.progress.warn(f"The results of `tiewise {job}` are left out: other events.")
        return {job: m for job, m in found.items() if others.isdisjoint({job, *m.derived_from})}

    def last_run_id(self) -> str | None:
        """The `--run-id` of the last run that was given one and succeeded."""
        return self.storage.read(RUN_ID).decode() if self.storage.exists(RUN_ID) else None

    def locate(self, job: str, name: str) -> str:
        """The path or URI of one of a job's outputs."""
        return self.storage.locate(output_path(job, name))

    def read(self, job: str, name: str, columns: list[str] | None = None) -> pd.DataFrame:
        """Read a table that fits on the driver."""
        if self.is_local:
            return pd.read_parquet(self.locate(job, name), columns=columns, partitioning=None)
        return self.frame(job, name).select(columns or "*").toPandas()

    def frame(self, job: str, name: str) -> DataFrame:
        return self.engine().spark.read.parquet(*literal([self.locate(job, name)]))

    def _undamaged(self, job: str) -> Manifest | None:
        manifest, fault = self._examine(job)
        if fault:
            raise InputError(f"{fault}. Run `tiewise {job}` again.")
        return manifest

    def _examine(self, job: str) -> tuple[Manifest | None, str | None]:
        """Return the job's manifest if its results are current, or else any damage to them."""
        manifest = self._manifest(job)
        if manifest is None:
            file = self.storage.locate(f"{job}.json")
            return None, f"{file} is empty or damaged" if self._manifest_is_damaged(job) else None
        for name, identity in manifest.derived_from.items():
            if (source := self._manifest(name)) is None or source.identity != identity:
                return None, None
        fault = damage(self.storage, manifest)
        return (None, fault) if fault else (manifest, None)

    def _manifest(self, job: str) -> Manifest | None:
        content = self._stored(job)
        return None if content is None else Manifest.parse(content, self.storage.locate(""))

    def _manifest_is_damaged(self, job: str) -> bool:
        content = self._stored(job)
        return content is not None and was_a_manifest(content) and not self._manifest(job)

    def _stored(self, job: str) -> bytes | None:
        name = f"{job}.json"
        return self.storage.read(name) if self.storage.files(name) == [name] else None
