"""What every command is given: common options, and Spark and results folders on demand."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import ClassVar

from pydantic import field_validator
lazy from pyspark.sql import SparkSession

from tiewise.engine import signals
from tiewise.progress import Progress
from tiewise.settings import Settings
lazy from tiewise.engine.core import Engine
lazy from tiewise.engine.session import spark_session
lazy from tiewise.engine.sharing import require_shared
lazy from tiewise.results.folder import ResultsFolder
lazy from tiewise.results.swap import WORK
lazy from tiewise.storage.hadoop import default_file_system

# With none of these set, nothing but --conf can have changed Hadoop's default file system.
_CONFIGURED_BY = (
    "PYSPARK_GATEWAY_PORT",
    "PYSPARK_SUBMIT_ARGS",
    "SPARK_HOME",
    "SPARK_CONF_DIR",
    "HADOOP_CONF_DIR",
    "YARN_CONF_DIR",
)


def _flattened(table: dict[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    """TOML reads an unquoted spark.driver.memory as three nested tables."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, str(value).lower() if isinstance(value, bool) else str(value)


class BaseOptions(Settings):
    """Running"""

    positionals: ClassVar[tuple[str, ...]] = ()
    """The fields that are given without a flag, in order."""

    quiet: bool = False
    """Print nothing but errors and warnings."""


class CommandOptions(BaseOptions):
    """Running"""

    master: str | None = None
    """The Spark master. By default, local Spark on all cores."""
    remote: str | None = None
    """A Spark Connect server, such as sc://localhost:15002."""
    conf: dict[str, str] = {}  # noqa: RUF012
    """A Spark setting as KEY=VALUE. May be repeated."""
    work_dir: str | None = None
    """A local folder for intermediate files. By default they go inside the results folder."""
    verbose: bool = False
    """Show Spark's log."""

    @field_validator("conf", mode="before")
    @classmethod
    def _read_pairs(cls, value: object) -> object:
        if isinstance(value, dict):
            return dict(_flattened(value))
        if not isinstance(value, list) or not all("=" in str(pair) for pair in value):
            raise ValueError("write each Spark setting as KEY=VALUE")
        return dict(pair.split("=", 1) for pair in value)


class Overwriting(Settings):
    """Results"""

    overwrite: bool = False
    """Replace results that were made from other input or settings, or by another version."""


class OutOptions(Overwriting):
    """Results"""

    out: str
    """The results folder: a path, or any URI that Spark can write."""
    run_id: str | None = None
    """A name to record once the command has succeeded, for `tiewise status` to check."""


class DirOptions(Overwriting):
    """Results"""

    dir: str
    """The results folder that `tiewise ties` wrote."""


class Runtime(ExitStack):
    """One invocation. Spark starts on first use, and locks are held until it ends.

    `metastore` asks for a Spark that opens Hive's catalog.
    """

    def __init__(
        self, options: BaseOptions, engine: Engine | None = None, metastore: bool = False
    ) -> None:
        super().__init__()
        self.progress = Progress(options.quiet)
        self._options = options if isinstance(options, CommandOptions) else CommandOptions()
        self._engine = engine
        self._metastore = metastore
        self._work_dir = self._options.work_dir
        self._folders: dict[str, ResultsFolder] = {}
        self._must_be_shared: list[Path] = []

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        if error is None:
            return bool(super().__exit__(kind, error, traceback))
        if signals.received():
            self._stop_tasks()
        # Where the JVM has died, cleaning up fails too, and would hide the cause.
        with suppress(Exception):
            super().__exit__(kind, error, traceback)
        return False

    def _stop_tasks(self) -> None:
        """Tasks would go on writing work files while those are being removed."""
        if all(folder.is_local for folder in self._folders.values()):
            signals.end_children()
        if self._engine is not None:
            spark = self._engine.spark
            with suppress(Exception):
                if self._engine.is_connect:
                    spark.interruptAll()
                else:
                    spark.sparkContext.cancelAllJobs()

    @property
    def engine(self) -> Engine:
        if self._engine is None:
            self._engine = Engine(self._spark, self._work_dir, self.progress)
        while self._must_be_shared and not self._engine.shares_disk:
            require_shared(self._engine, self._must_be_shared.pop())
        return self._engine

    @cached_property
    def paths_are_local(self) -> bool:
        """False where Spark takes a plain path to be on HDFS or in a bucket."""
        options = self._options
        if options.remote or "SPARK_REMOTE" in os.environ:
            return True
        configured = any(name in os.environ for name in _CONFIGURED_BY)
        if not configured and not any("fs.default" in key for key in options.conf):
            return True

        return default_file_system(self._spark).startswith("file:")

    @cached_property
    def _spark(self) -> SparkSession:
        if self._engine is not None:
            return self._engine.spark

        options = self._options
        with self.progress.stage("Starting Spark"):
            return spark_session(
                options.master, options.remote, options.conf, options.verbose, self._metastore
            )

    def reading(self, location: str) -> ResultsFolder:
        return ResultsFolder(location, lambda: self.engine, self.progress, self.paths_are_local)

    def writing(self, location: str) -> ResultsFolder:
        """The folder, locked. Call this before `engine`, whose work files then go inside it."""
        if location not in self._folders:
            folder = self._folders[location] = self.reading(location)
            self.enter_context(folder.writing())
            if folder.is_local:
                self._work_dir = self._work_dir or folder.storage.locate(WORK)
                self._must_be_shared.append(Path(folder.storage.locate(WORK)))
        return self._folders[location]
