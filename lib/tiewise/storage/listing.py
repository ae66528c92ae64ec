"""List the files below a path or a glob, on this machine or wherever Spark can reach."""

import glob
import os
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol
from urllib.parse import unquote

lazy import pyarrow as pa
lazy from pyspark import errors as spark_errors
lazy from pyspark.sql import DataFrame, DataFrameReader, SparkSession
lazy from pyspark.sql import functions as sql

from tiewise.errors import InputError
from tiewise.storage.base import Connection, literal, local_path
lazy from tiewise.storage.hadoop import HadoopStorage, default_file_system

TOKEN = "xxhash64(_metadata.file_path)"
"""This SQL stands for the file that a row is from, in eight bytes."""

# Hadoop's usual local file system looks for checksum files, and fails on a name with a colon.
_WITHOUT_CHECKSUMS = {
    "fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    "fs.file.impl.disable.cache": "true",
}
_LISTING_TASKS = "spark.sql.sources.parallelPartitionDiscovery.parallelism"


class File(NamedTuple):
    path: str
    size: int
    modified: int
    """In Unix nanoseconds."""


class FileSystem(Protocol):
    def absolute(self, path: str) -> str: ...

    def exists(self, path: str) -> bool: ...

    def find(self, root: str, pattern: str, skips: Callable[[str], bool]) -> dict[Hashable, File]:
        """Find the files in `root`, or in what the glob `pattern` matches there, by identity.

        Names that `skips` picks need not be looked into.
        """

    def open(self, path: str) -> pa.NativeFile: ...


class LocalFiles:
    def absolute(self, path: str) -> str:
        return os.path.abspath(local_path(path) or path)  # noqa: PTH100 (links stay as written)

    def exists(self, path: str) -> bool:
        return os.path.exists(path)  # noqa: PTH110 (false for any path that cannot be looked up)

    def find(self, root: str, pattern: str, skips: Callable[[str], bool]) -> dict[Hashable, File]:
        names = [
            name
            for choice in _without_braces(pattern)
            for name in glob.glob(choice, root_dir=root, recursive=True)  # noqa: PTH207
            if not any(map(skips, Path(name).parts))
        ]
        tops = [Path(root, name) for name in names] if pattern else [Path(root)]
        found: dict[Hashable, File] = {}
        for path in sorted(path for top in tops for path in _walk(top, skips, frozenset())):
            status = path.stat()
            identity = (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
            found.setdefault(identity, File(str(path), status.st_size, status.st_mtime_ns))
        return found

    def open(self, path: str) -> pa.NativeFile:
        return pa.OSFile(path)


class SparkFiles:
    """The files that Spark reaches with Hadoop's credentials, also over Spark Connect."""

    def __init__(self, connection: Connection, cores: int) -> None:
        self.tokens: dict[str, int] = {}
        """The value of TOKEN for each file that has been listed and is not empty."""
        self._spark, self._is_connect, self._cores = connection.spark, connection.is_connect, cores
        self._stores: dict[str, HadoopStorage] = {}

    def absolute(self, path: str) -> str:
        if self._is_connect:
            return path.rstrip("/")
        # The JVM would resolve a relative path against its own folder, which may not be Python's.
        if is_local(path, self._spark):
            return "file://" + LocalFiles().absolute(path)
        return HadoopStorage(path, self._spark).locate("")

    def exists(self, path: str) -> bool:
        if not self._is_connect:
            store, name = self._store(path)
            return store.exists(name)
        try:
            # Spark logs a stack trace if its only path is missing.
            with self.reading("binaryFile", path) as reader:
                reader.load([path, path]).inputFiles()
        except spark_errors.AnalysisException:
            return False
        return True

    def find(self, root: str, pattern: str, skips: Callable[[str], bool]) -> dict[Hashable, File]:
        if not pattern:
            return {file.path: file for file in self.list_exactly([root])}
        if "**" not in pattern:
            try:
                return {f.path: f for f in self._list([f"{literal([root])[0]}/{pattern}"], True)}
            except Exception as error:
                if "PATH_NOT_FOUND" in str(error):
                    return {}
                if "Relative path in absolute URI" not in str(error):
                    raise
        # Hadoop's globs know no `**`, and fail beside a name with a colon.
        choices = (glob.translate(f"{one}/**", recursive=True) for one in _without_braces(pattern))
        matches = re.compile("|".join(choices)).match
        files = self.list_exactly([root])
        return {file.path: file for file in files if matches(relative(file.path, root) + "/")}

    def list_exactly(self, paths: Sequence[str]) -> list[File]:
        return self._list(paths, are_globs=False)

    def open(self, path: str) -> pa.NativeFile:
        """Open a file on the driver, which a Spark Connect client cannot do."""
        store, name = self._store(path)
        return store.open(name)

    @contextmanager
    def reading(self, kind: str, path: str, are_globs: bool = False) -> Iterator[DataFrameReader]:
        """Give a reader that takes paths as they are written, and infers no partitions.

        `path` is any of those that it will be given.
        """
        reader = self._spark.read.format(kind)
        # An object store's client would keep these settings, and then fail to buffer its writes.
        if path.startswith(("file:", "viewfs:")):
            reader = reader.options(**_WITHOUT_CHECKSUMS)
        # By default Spark starts a task for each path that it is given, only to look it up.
        with session_setting(self._spark, _LISTING_TASKS, str(4 * self._cores)):
            yield reader.options(recursiveFileLookup=True, __globPaths__=are_globs)

    def _list(self, paths: Sequence[str], are_globs: bool) -> list[File]:
        with self.reading("binaryFile", paths[0], are_globs) as reader:
            frame: DataFrame = reader.load(list(paths))
            # Only this list has the empty files.
            files = {_path(uri): File(_path(uri), 0, 0) for uri in frame.inputFiles()}
        columns = "_metadata.file_path", "length", "unix_micros(modificationTime)", TOKEN
        listed = frame.select(*map(sql.expr, columns)).coalesce(4 * self._cores).collect()
        for uri, size, modified, token in listed:
            files[_path(uri)] = File(_path(uri), size, modified * 1000)
            self.tokens[_path(uri)] = token
        return sorted(files.values())

    def _store(self, path: str) -> tuple[HadoopStorage, str]:
        top = re.match(r"[\w+.-]+:(//[^/]*)?/?", path)
        assert top is not None
        if top[0] not in self._stores:
            self._stores[top[0]] = HadoopStorage(top[0].removesuffix("/") + "/", self._spark)
        return self._stores[top[0]], path[top.end() :]


def is_local(path: str, spark: SparkSession) -> bool:
    """Tell whether Hadoop takes a path to be on the local disk."""
    is_plain = local_path(path) is not None
    return path.startswith("file:") or (is_plain and default_file_system(spark).startswith("file:"))


def relative(path: str, root: str) -> str:
    """Return the part of a listed path below `root`, which may be written without its scheme."""
    folder = re.sub(r"^[\w+.-]+:(//[^/]*)?", "", root).rstrip("/")
    return path.partition(f"{folder}/")[2] if folder else path.split("/", 3)[-1]


@contextmanager
def session_setting(spark: SparkSession, key: str, value: str) -> Iterator[None]:
    """Change one of the session's settings for a while."""
    before = spark.conf.get(key, None)
    spark.conf.set(key, value)
    try:
        yield
    finally:
        if before is None:
            spark.conf.unset(key)
        else:
            spark.conf.set(key, before)


def _path(uri: str) -> str:
    return re.sub(r"^([\w+.-]+):/(?!/)", r"\1:///", unquote(uri))


def _without_braces(pattern: str) -> list[str]:
    """Spell out `{a,b}`, which Hadoop's globs have and Python's lack."""
    if not (braces := re.search(r"\{([^{}]*)\}", pattern)):
        return [pattern]
    before, after = pattern[: braces.start()], pattern[braces.end() :]
    return [one for part in braces[1].split(",") for one in _without_braces(before + part + after)]


def _walk(path: Path, skips: Callable[[str], bool], above: frozenset[Path]) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif not path.is_dir():
        raise InputError(f"{path} is a pipe or a broken link. Save the input to a file first.")
    elif (real := path.resolve()) not in above:
        for child in path.iterdir():
            if not skips(child.name):
                yield from _walk(child, skips, above | {real})
