"""The few file operations that a results folder needs, relative to its root."""

import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol
from urllib.parse import urlparse
from urllib.request import url2pathname

lazy from tiewise.engine.core import Engine
lazy from tiewise.storage.arrow import ArrowStorage
lazy from tiewise.storage.hadoop import HadoopStorage


class Storage(Protocol):
    def locate(self, name: str) -> str:
        """The path or URI that Spark knows `name` by."""

    def exists(self, name: str) -> bool: ...

    def files(self, name: str) -> list[str]:
        """The file `name`, or all the files below it."""

    def read(self, name: str) -> bytes: ...

    def write(self, name: str, content: bytes) -> None:
        """Write a file that appears whole or not at all."""

    def move(self, name: str, destination: str) -> None:
        """Move a file or folder to a name that is free, or finish such a move that was cut off."""

    def delete(self, name: str) -> None:
        """Delete a file or folder, if it is there."""


class LocalStorage:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def locate(self, name: str) -> str:
        return str(self.root / name)

    def exists(self, name: str) -> bool:
        path = self.root / name
        return path.exists() or path.is_symlink()

    def files(self, name: str) -> list[str]:
        top = self.root / name
        paths = [top, *top.rglob("*")] if top.is_dir() else [top]
        return sorted(path.relative_to(self.root).as_posix() for path in paths if path.is_file())

    def read(self, name: str) -> bytes:
        return (self.root / name).read_bytes()

    def write(self, name: str, content: bytes) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")
        partial.write_bytes(content)
        partial.replace(path)

    def move(self, name: str, destination: str) -> None:
        (self.root / destination).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).rename(self.root / destination)

    def delete(self, name: str) -> None:
        path = self.root / name
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def literal(paths: Iterable[str]) -> list[str]:
    """Spark's readers take every path as a glob."""
    return [re.sub(r"([\\*?\[\]{}])", r"\\\1", path) for path in paths]


def local_path(location: str) -> Path | None:
    """The path that a plain path or a `file:` URI names, or None for any other URI."""
    if location.startswith("file:"):
        return Path(url2pathname(urlparse(location).path))
    return None if "://" in location else Path(location).expanduser()


def open_storage(
    location: str, engine: Callable[[], Engine], paths_are_local: bool = True
) -> Storage:
    """`engine` starts Spark, so it is called only where the storage needs it.

    Where Hadoop's default is HDFS or a bucket, plain paths are not local, and Spark reaches a
    local folder only by its URI.
    """
    path = local_path(location)
    if path is not None and paths_are_local:
        return LocalStorage(path)
    if engine().is_connect:
        return ArrowStorage(location)

    return HadoopStorage(location, engine().spark)
