"""Which kind of storage a path or URI names."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol
from urllib.parse import urlparse
lazy from urllib.request import url2pathname

lazy from pyspark.sql import SparkSession

from tiewise.storage.interface import Storage
from tiewise.storage.local import LocalStorage
lazy from tiewise.storage.arrow import ArrowStorage
lazy from tiewise.storage.hadoop import HadoopStorage


class Connection(Protocol):
    """A running Spark, whose Hadoop client reaches URIs unless it is behind Spark Connect."""

    spark: SparkSession
    is_connect: bool


def open_storage(
    location: str, connect: Callable[[], Connection], paths_are_local: bool = True
) -> Storage:
    """Open a path or URI. `connect` starts Spark, so it is called only where that is needed.

    Where Hadoop's default is HDFS or a bucket, plain paths are not local, and Spark reaches a
    local folder only by its URI.
    """
    path = local_path(location)
    if path is not None and paths_are_local:
        return LocalStorage(path)
    if connect().is_connect:
        return ArrowStorage(location)
    return HadoopStorage(location, connect().spark)


def local_path(location: str) -> Path | None:
    """The path that a plain path or a `file:` URI names, or None for any other URI."""
    if location.startswith("file:"):
        return Path(url2pathname(urlparse(location).path))
    return None if "://" in location else Path(location).expanduser()


def literal(paths: Iterable[str]) -> list[str]:
    """Escape paths for Spark's readers, which take every path as a glob."""
    return [re.sub(r"([\\*?\[\]{}])", r"\\\1", path) for path in paths]
