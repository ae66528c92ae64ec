"""A results folder in which each job's results are whole or absent.

A job writes under `.tiewise/`, and then a journal there. From that moment the swap will be
finished, by this run or the next. A table counts only while its job's manifest is in place.
"""

import json
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import pandas as pd
from pydantic import ValidationError
lazy from pyspark.sql import DataFrame, SparkSession

from tiewise import __version__
from tiewise.engine.failures import translate_spark_errors
from tiewise.errors import InputError
from tiewise.progress import Progress
from tiewise.results.lock import held
from tiewise.results.manifest import FORMAT_VERSION, Manifest, Summary, identify
from tiewise.results.staging import SHARED_TABLES, Staging, output_path
from tiewise.settings import Settings, flag
from tiewise.storage.base import literal, open_storage
from tiewise.storage.local import LocalStorage
lazy from tiewise.engine.core import Engine

JOBS = (
    "generate",
    "ties",
    "persistence",
    "forecast",
    "predict",
    "score",
    "validate",
    "bridges",
    "compare",
    "report",
)
"""Every job that writes into a folder, each after those whose results it may read."""
PRIVATE = ".tiewise"
WORK = f"{PRIVATE}/work"
_JOURNAL = f"{PRIVATE}/journal.json"
_OUTDATED = "outdated"


def _no_engine() -> Engine:
    raise InputError("Results at a URI can be read only with a SparkSession.")


class ResultsFolder:
    """`engine` is called only when Spark is needed: reading a local folder starts no JVM."""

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
        self._progress = progress or Progress()

    def current(self, job: str) -> Manifest | None:
        """The job's manifest, if its results are whole and made from the tables now here."""
        manifest = self._manifest(job)
        if manifest is None or not self._is_whole(manifest):
            return None
        sources = {name: self._manifest(name) for name in manifest.derived_from}
        present = {name: source.identity for name, source in sources.items() if source}
        return manifest if present == manifest.derived_from else None

    def require(self, job: str) -> Manifest:
        manifest = self.current(job)
        if manifest is None:
            raise InputError(
                f"{self.location} holds no current results of `tiewise {job}`. Run that first."
            )
        return manifest

    def locate(self, job: str, name: str) -> str:
        """The path or URI of one of a job's outputs."""
        return self.storage.locate(output_path(job, name))

    def read(self, job: str, name: str, columns: list[str] | None = None) -> pd.DataFrame:
        """A table that fits on the driver."""
        if self.is_local:
            return pd.read_parquet(self.locate(job, name), columns=columns, partitioning=None)
        return self.frame(job, name).select(columns or "*").toPandas()

    def frame(self, job: str, name: str) -> DataFrame:
        return self.engine().spark.read.parquet(*literal([self.locate(job, name)]))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the only writer, and first finish or clear away what a killed run left."""
        with held(self.storage, PRIVATE, self.location):
            self._finish_swap()
            self.storage.delete(WORK)
            try:
                yield
            finally:
                if not self.storage.exists(_JOURNAL):
                    self.storage.delete(WORK)

    def produce(
        self,
        job: str,
        build: Callable[[Staging], Summary],
        *,
        outputs: Sequence[str],
        settings: Sequence[Settings] = (),
        fingerprint: str = "",
        sources: Sequence[str] = (),
        overwrite: bool = False,
    ) -> Manifest:
        """Run `build` and publish its results, unless they are here already. Needs `writing`.

        `outputs` names all the tables and files that the job may write. `settings` are those
        that affect its results, `fingerprint` covers the files that it reads, and `sources` are
        the jobs whose results it reads.
        """
        recorded = {k: v for part in settings for k, v in part.model_dump(mode="json").items()}
        derived_from = {source: self.require(source).identity for source in sources}
        identity = identify(recorded, fingerprint, derived_from)
        if earlier := self.current(job):
            if earlier.identity == identity:
                self._progress.say([f"{job}: up to date in {self.location}", *earlier.summary])
                return earlier
            repeated = earlier.input_fingerprint == fingerprint and earlier.settings == recorded
            if not overwrite and not repeated:
                raise InputError(self._refusal(earlier, recorded))
        paths = [output_path(job, name) for name in outputs]
        self._check_ownership(job, paths)

        root = f"{WORK}/{uuid.uuid4().hex}"
        self._progress.seconds = {}
        with translate_spark_errors():
            summary = build(Staging(self.storage, self.engine, job, root))
            written = {path: self.storage.files(f"{root}/{path}") for path in paths}
            manifest = Manifest(
                written_by="tiewise",
                format_version=FORMAT_VERSION,
                job=job,
                identity=identity,
                derived_from=derived_from,
                tiewise_version=__version__,
                spark_version=_spark_version(),
                finished=datetime.now(UTC).isoformat(timespec="seconds"),
                settings=recorded,
                input_fingerprint=fingerprint,
                accounting=summary.accounting,
                stage_seconds=self._progress.seconds,
                summary=summary.lines,
                facts=summary.facts,
                outputs={
                    path: [file.removeprefix(f"{root}/") for file in files]
                    for path, files in written.items()
                    if files
                },
            )
            self.storage.write(f"{root}/{job}.json", manifest.model_dump_json(indent=2).encode())
            self._check_ownership(job, paths)
            self.storage.write(_JOURNAL, json.dumps(self._plan_swap(manifest, root)).encode())
            self._finish_swap()
            self.storage.delete(root)
        self._progress.say(summary.lines)
        return manifest

    def _plan_swap(self, manifest: Manifest, root: str) -> dict[str, Any]:
        """Manifests leave first and arrive last. Results made from the old tables are set aside."""
        moves = []
        aside = f"{_OUTDATED}/{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:4]}"
        for job in reversed(JOBS):
            old = self._manifest(job)
            if old is None:
                continue
            if job == manifest.job or (job == "report" and manifest.job in old.derived_from):
                destination = f"{root}/.replaced"
            elif old.derived_from.get(manifest.job, manifest.identity) != manifest.identity:
                destination = aside
            else:
                continue
            if job == manifest.job or not self._foreign_files(old, list(old.outputs)):
                present = filter(self.storage.exists, (f"{job}.json", *old.outputs))
                moves += [(name, f"{destination}/{name}") for name in present]
        moves += [(f"{root}/{name}", name) for name in (*manifest.outputs, f"{manifest.job}.json")]
        return {"moves": moves, "done": 0}

    def _finish_swap(self) -> None:
        if not self.storage.exists(_JOURNAL):
            return
        journal = json.loads(self.storage.read(_JOURNAL))
        for source, destination in journal["moves"][journal["done"] :]:
            if self.storage.exists(source):
                self.storage.move(source, destination)
            journal["done"] += 1
            self.storage.write(_JOURNAL, json.dumps(journal).encode())
        self.storage.delete(_JOURNAL)
        for name in SHARED_TABLES:
            if self.storage.exists(name) and not self.storage.files(name):
                self.storage.delete(name)

    def _manifest(self, job: str) -> Manifest | None:
        if not self.storage.files(f"{job}.json"):
            return None
        try:
            content = json.loads(self.storage.read(f"{job}.json"))
            if content["written_by"] == "tiewise" and content["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{self.location} was written by tiewise {content['tiewise_version']}, in a "
                    "newer format than this version reads. Upgrade tiewise."
                )
            return Manifest.model_validate(content)
        except ValueError, ValidationError, LookupError, TypeError, IsADirectoryError:
            return None

    def _is_whole(self, manifest: Manifest) -> bool:
        return all(
            set(files) <= set(self.storage.files(path)) for path, files in manifest.outputs.items()
        )

    def _foreign_files(self, manifest: Manifest | None, paths: list[str]) -> list[str]:
        ours = {file for files in (manifest.outputs if manifest else {}).values() for file in files}
        found = (file for path in paths for file in self.storage.files(path))
        return [file for file in found if file not in ours and not file.endswith(".DS_Store")]

    def _check_ownership(self, job: str, paths: list[str]) -> None:
        old = self._manifest(job)
        claimed = [*paths, *old.outputs] if old else [*paths, f"{job}.json"]
        if foreign := self._foreign_files(old, claimed):
            raise InputError(
                f"{self.storage.locate(foreign[0])} is where `tiewise {job}` puts its results, "
                "and tiewise did not write it. Move it, or choose another folder."
            )

    def _refusal(self, earlier: Manifest, recorded: dict[str, Any]) -> str:
        changed = [flag(name) for name in recorded if earlier.settings.get(name) != recorded[name]]
        cause = f"other settings ({', '.join(changed)})" if changed else "other input"
        return (
            f"{self.location} holds results of `tiewise {earlier.job}` from {cause}. "
            "Give --overwrite to replace them, or choose another folder."
        )


def _spark_version() -> str | None:

    session = SparkSession.getActiveSession()
    return session.version if session else None
