"""A results folder in which each job's results are whole or absent, and all of the same events.

A job writes under `.tiewise/`, and its tables are swapped in once they are checked. A table counts
only while its job's manifest is in place.
"""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

lazy from pyspark.sql import SparkSession

from tiewise import __version__
from tiewise.engine.failures import translate_spark_errors
from tiewise.errors import InputError, TiewiseError
from tiewise.kernels.cache_key import source_digest
from tiewise.results import integrity, swap
from tiewise.results.contents import RUN_ID, Contents
from tiewise.results.lock import exclusive
from tiewise.results.manifest import FORMAT_VERSION, Manifest, Summary, identify, is_verified
from tiewise.results.staging import SHARED_TABLES, Staging, output_path
from tiewise.results.swap import WORK, Move
from tiewise.settings import Settings, flag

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

_OUTDATED = "outdated"
_CURE = "Give --overwrite to {}, or choose another folder."


class ResultsFolder(Contents):
    _holds_lock: Callable[[], bool]

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the only writer, and first finish or clear away what a killed run left."""
        with exclusive(self.storage, self.location, self.progress) as self._holds_lock:
            swap.finish(self.storage, self._require_lock)
            self._tidy()
            try:
                yield
            finally:
                # The next run tidies too, and a failure here must not hide its cause.
                with suppress(Exception):
                    if self._holds_lock() and not swap.is_unfinished(self.storage):
                        self._tidy()

    def produce(
        self,
        job: str,
        build: Callable[[Staging], Summary],
        *,
        outputs: Sequence[str],
        settings: Sequence[Settings] = (),
        fingerprint: str = "",
        events: str = "",
        sources: Sequence[str] = (),
        overwrite: bool = False,
    ) -> Manifest:
        """Run `build` and publish its results, unless they are here already. Needs `writing`.

        `outputs` names all the tables and files that the job may write. `settings` are those
        that affect its results, `fingerprint` covers the files that it reads, and `sources` are
        the jobs whose results it reads. A job that reads events gives their fingerprint as
        `events`, by which the jobs in one folder are held to the same ones.
        """
        recorded = _dump(settings)
        derived_from = {source: self.require(source).identity for source in sources}
        identity = identify(recorded, fingerprint, derived_from)
        earlier, fault = self._examine(job)
        if earlier and earlier.identity == identity and earlier.is_by_this_version:
            self.progress.say([f"{job}: up to date in {self.location}", *earlier.summary])
            return earlier
        if earlier and not overwrite:
            self._refuse_other_input(earlier, settings, fingerprint)
            is_repeated = is_verified(fingerprint) and earlier.derived_from == derived_from
            if is_repeated and not earlier.is_by_this_version:
                self.progress.warn(
                    f"{job}: the results in {self.location} are {_by_another_version(earlier)}. "
                    "They are kept. Give --overwrite to compute them again."
                )
                return earlier
        if events and not overwrite:
            self._refuse_other_events(job, events)
        paths = [output_path(job, name) for name in outputs]
        self._refuse_foreign_files(job, paths)
        if fault:
            self.progress.warn(f"{job}: {fault}, so the results are computed again.")

        root = f"{WORK}/{uuid.uuid4().hex}"
        staging = Staging(self.storage, self.engine, job, root)
        self.progress.seconds = {}
        with translate_spark_errors(), self._translate_lost_lock():
            summary = build(staging)
            staged = {path: self.storage.entries(f"{root}/{path}") for path in paths}
            entries = [entry for below in staged.values() for entry in below]
            staging.require_whole(entries)
            manifest = Manifest(
                written_by="tiewise",
                format_version=FORMAT_VERSION,
                job=job,
                identity=identity,
                derived_from=derived_from,
                tiewise_version=__version__,
                source_digest=source_digest(),
                spark_version=_spark_version(),
                finished=datetime.now(UTC).isoformat(timespec="seconds"),
                location=self.storage.locate(""),
                settings=recorded,
                input_fingerprint=fingerprint,
                events_fingerprint=events,
                accounting=summary.accounting,
                stage_seconds=self.progress.seconds,
                summary=summary.lines,
                facts=summary.facts,
                rows=staging.rows,
                outputs={
                    path: [entry.name.removeprefix(f"{root}/") for entry in below]
                    for path, below in staged.items()
                    if below
                },
                files={
                    name.removeprefix(f"{root}/"): written
                    for name, written in integrity.record(self.storage, entries).items()
                },
            )
            set_aside = self._publish(manifest, root, paths)
        self.progress.say([*set_aside, *summary.lines])
        return manifest

    def record_success(self, run_id: str) -> None:
        """Leave proof of this run, since one that finds its results up to date changes nothing."""
        self._require_lock()
        self.storage.write(RUN_ID, run_id.encode())

    def _publish(self, manifest: Manifest, root: str, paths: list[str]) -> list[str]:
        """Swap the staged results in, and say what was set aside for them.

        Manifests leave first and arrive last.
        """
        name = f"{manifest.job}.json"
        self.storage.write(f"{root}/{name}", manifest.model_dump_json(indent=2).encode())
        self._refuse_foreign_files(manifest.job, paths)
        bin_ = f"{root}/.replaced"
        aside = f"{_OUTDATED}/{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:4]}"
        moves: list[Move] = []
        kept = []
        for old in reversed(self._displaced_by(manifest)):
            # A report is wholly derived, so there is nothing in it to keep.
            is_kept = old.job not in (manifest.job, "report")
            kept += [old.job] * is_kept
            moves += self._moves(self._names_of(old), aside if is_kept else bin_)
        if self._manifest_is_damaged(manifest.job):
            # Without its list of files, nothing tells the old results from a user's own.
            kept.append(manifest.job)
            moves += self._moves([name, *paths], aside)
        else:
            leaving = {source for source, _ in moves}
            moves += self._moves([path for path in paths if path not in leaving], bin_)
        moves += [(f"{root}/{output}", output) for output in (*manifest.outputs, name)]
        swap.swap(self.storage, moves, self._require_lock)
        if fault := integrity.damage(self.storage, manifest):
            raise TiewiseError(f"{fault} since it was written. Run the command again.")
        self.storage.delete(root)
        where = self.storage.locate(aside)
        return [f"Moved the outdated results of {', '.join(kept[::-1])} to {where}"] * bool(kept)

    def _displaced_by(self, new: Manifest) -> list[Manifest]:
        """The job's earlier results, those from other events, and all that was made from them."""
        displaced: dict[str, Manifest] = {}
        for old in filter(None, map(self._manifest, JOBS)):
            sources = old.derived_from
            if (
                old.job == new.job
                or old.read_other_events_than(new)
                or sources.get(new.job, new.identity) != new.identity
                or (sources.keys() - {new.job}) & displaced.keys()
                or (old.job == "report" and new.job in sources)
            ):
                displaced[old.job] = old
        return list(displaced.values())

    def _names_of(self, manifest: Manifest) -> list[str]:
        """A folder that also holds a user's files stays, and only the job's own files leave."""
        names = [f"{manifest.job}.json"]
        for output, files in manifest.outputs.items():
            is_shared = integrity.foreign_files(self.storage, manifest, [output])
            names += files if is_shared else [output]
        return names

    def _moves(self, names: list[str], destination: str) -> list[Move]:
        return [(name, f"{destination}/{name}") for name in filter(self.storage.exists, names)]

    def _tidy(self) -> None:
        self.storage.delete(WORK)
        for name in SHARED_TABLES:
            if self.storage.exists(name) and not self.storage.files(name):
                self.storage.delete(name)

    def _refuse_other_input(
        self, earlier: Manifest, settings: Sequence[Settings], fingerprint: str
    ) -> None:
        now, before = _dump(settings), earlier.settings
        names = now.keys() | before.keys()
        if not earlier.is_by_this_version:
            # An option that the earlier version lacked is a change only if it is now put to use.
            names = (now.keys() & before.keys()) | _dump(settings, exclude_defaults=True).keys()
        changed = [flag(name) for name in sorted(names) if now.get(name) != before.get(name)]
        if changed or earlier.input_fingerprint != fingerprint:
            cause = f"other settings ({', '.join(changed)})" if changed else "other input"
            if not earlier.is_by_this_version:
                cause += f", and {_by_another_version(earlier)}"
            raise InputError(
                f"{self.location} holds results of `tiewise {earlier.job}` from {cause}. "
                + _CURE.format("replace them")
            )

    def _refuse_other_events(self, job: str, events: str) -> None:
        for other in filter(None, map(self._manifest, JOBS)):
            if other.job != job and other.events_fingerprint not in ("", events):
                raise InputError(
                    f"{self.location} holds results of `tiewise {other.job}` from other events: "
                    "other input, or other options for reading it. "
                    + _CURE.format(f"move them to {_OUTDATED}/")
                )

    def _refuse_foreign_files(self, job: str, paths: list[str]) -> None:
        if self._manifest_is_damaged(job):
            return
        old = self._manifest(job)
        claimed = [*paths, *old.outputs] if old else [f"{job}.json", *paths]
        if foreign := integrity.foreign_files(self.storage, old, claimed):
            raise InputError(
                f"{self.storage.locate(foreign[0])} is where `tiewise {job}` puts its results, "
                f"and tiewise did not write it{'' if old else ', or its manifest is gone'}. "
                "Move it, or choose another folder."
            )

    def _require_lock(self) -> None:
        if not self._holds_lock():
            raise TiewiseError(
                f"This run stalled for so long that another took over {self.location}. "
                "It has stopped, so as not to disturb that run's results."
            )

    @contextmanager
    def _translate_lost_lock(self) -> Iterator[None]:
        """A run that takes the folder over deletes this one's work, which fails in many ways."""
        try:
            yield
        except Exception:
            is_held = True
            with suppress(Exception):
                is_held = self._holds_lock()
            if not is_held:
                self._require_lock()
            raise


def _dump(settings: Sequence[Settings], exclude_defaults: bool = False) -> dict[str, Any]:
    dumps = (part.model_dump(mode="json", exclude_defaults=exclude_defaults) for part in settings)
    return {name: value for dump in dumps for name, value in dump.items()}


def _by_another_version(manifest: Manifest) -> str:
    which = "another build of " * (manifest.tiewise_version == __version__)
    return f"from {which}tiewise {manifest.tiewise_version}, which may compute differently"


def _spark_version() -> str | None:
    session = SparkSession.getActiveSession()
    return session.version if session else None
