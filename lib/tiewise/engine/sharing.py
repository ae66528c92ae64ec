"""Make sure that executors see a local folder before they write to it.

Spark does not: each executor would write to a disk of its own, and the table would come out
empty or short with no error.
"""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from pyspark.errors import AnalysisException

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.errors import InputError
from tiewise.storage.base import literal

_NOT_SHARED = (
    "Spark does not see the results folder, which is on this machine's disk. Give one that every "
    "node shares: a URI such as hdfs:///ties or s3a://bucket/ties, or a common mount."
)


def require_shared(engine: Engine, folder: Path) -> None:
    """Ask Spark's driver, which may be another machine, and a task on each core."""
    with _marker(folder) as marker:
        try:
            engine.spark.read.text(literal([str(marker)])).inputFiles()
        except AnalysisException:
            raise InputError(_NOT_SHARED) from None
        Blocks.tasks(engine, [marker] * engine.cores, _require_seen).collect(Path)


@contextmanager
def where_shared(folder: Path) -> Iterator[Callable[[], object]]:
    """A function that fails on an executor that does not see `folder`."""
    with _marker(folder) as marker:
        yield partial(_require_seen, marker)


def _require_seen(marker: Path) -> tuple[()]:
    if not marker.exists():
        raise InputError(_NOT_SHARED)
    return ()


@contextmanager
def _marker(folder: Path) -> Iterator[Path]:
    marker = folder / f"marker-{uuid.uuid4().hex}"
    folder.mkdir(parents=True, exist_ok=True)
    marker.touch()
    try:
        yield marker
    finally:
        marker.unlink()
