"""What every command is given: common options, and Spark and results folders on demand."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, ClassVar

from pydantic import field_validator

from tiewise.progress import Progress
from tiewise.settings import Settings

if TYPE_CHECKING:
    from tiewise.engine.core import Engine
    from tiewise.results.folder import ResultsFolder


class CommandOptions(Settings):
    """Running"""

    positionals: ClassVar[tuple[str, ...]] = ()
    """The fields that are given without a flag, in order."""

    master: str | None = None
    """The Spark master. By default, local Spark on all cores."""
    remote: str | None = None
    """A Spark Connect server, such as sc://localhost:15002."""
    conf: dict[str, str] = {}  # noqa: RUF012
    """A Spark setting as KEY=VALUE. May be repeated."""
    work_dir: str | None = None
    """A local folder for intermediate files. By default they go inside the results folder."""
    quiet: bool = False
    """Print nothing but errors."""
    verbose: bool = False
    """Show Spark's log."""

    @field_validator("conf", mode="before")
    @classmethod
    def _read_pairs(cls, value: object) -> object:
        if isinstance(value, dict):
            return {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in value.items()}
        if not isinstance(value, list) or not all("=" in str(pair) for pair in value):
            raise ValueError("write each Spark setting as KEY=VALUE")
        return dict(pair.split("=", 1) for pair in value)


class Overwriting(Settings):
    """Results"""

    overwrite: bool = False
    """Replace results that were made from other input or settings."""


class OutOptions(Overwriting):
    """Results"""

    out: str
    """The results folder: a path, or any URI that Spark can write."""


class DirOptions(Overwriting):
    """Results"""

    dir: str
    """The results folder that `tiewise ties` wrote."""


class Runtime(ExitStack):
    """One invocation. Spark starts on first use, and locks are held until it ends."""

    def __init__(self, options: CommandOptions, engine: "Engine | None" = None) -> None:
        super().__init__()
        self.progress = Progress(options.quiet)
        self._options = options
        self._engine = engine
        self._work_dir = options.work_dir
        self._folders: dict[str, ResultsFolder] = {}

    @property
    def engine(self) -> "Engine":
        if self._engine is None:
            from tiewise.engine.core import Engine
            from tiewise.engine.session import spark_session

            options = self._options
            with self.progress.stage("Starting Spark"):
                spark = spark_session(options.master, options.remote, options.conf, options.verbose)
            self._engine = Engine(spark, self._work_dir, self.progress)
        return self._engine

    def reading(self, location: str) -> "ResultsFolder":
        from tiewise.results.folder import ResultsFolder

        return ResultsFolder(location, lambda: self.engine, self.progress)

    def writing(self, location: str) -> "ResultsFolder":
        """The folder, locked. Call this before `engine`, whose work files then go inside it."""
        from tiewise.results.folder import WORK

        if location not in self._folders:
            folder = self._folders[location] = self.reading(location)
            self.enter_context(folder.writing())
            if folder.is_local:
                self._work_dir = self._work_dir or folder.storage.locate(WORK)
        return self._folders[location]
