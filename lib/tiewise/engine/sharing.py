"""What the driver shares with executors: large values, and local folders.

Spark does not check that executors see a local folder. Each would write to a disk of its own,
and the table would come out empty or short with no error.
"""

import pickle
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from pyspark.errors import AnalysisException
lazy from pyspark.core.files import SparkFiles

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.errors import InputError
from tiewise.storage.base import literal

_BROADCAST_FROM_BYTES = 1 << 20
_NOT_SHARED = (
    "Spark does not see the results folder, which is on this machine's disk. Give one that every "
    "node shares: a URI such as hdfs:///ties or s3a://bucket/ties, or a common mount."
)


def broadcast[T](engine: Engine, value: T) -> Callable[[], T]:
    """Return a function that gives `value` in any task, and is itself small.

    A value that a step holds is copied into the query plan once for each use of that step, and
    Spark Connect refuses a plan of over 128 MiB.
    """
    pickled = pickle.dumps(value, protocol=5)
    if len(pickled) < _BROADCAST_FROM_BYTES:
        return lambda: value
    if not engine.is_connect:
        shared = engine.spark.sparkContext.broadcast(value)
        return lambda: shared.value
    file = engine.scratch / f"tiewise-{uuid.uuid4().hex}.pickle"
    file.write_bytes(pickled)
    try:
        engine.spark.addArtifact(str(file), file=True)
    finally:
        file.unlink()
    return partial(_load_artifact, file.name)


@lru_cache(maxsize=2)
def _load_artifact(name: str) -> Any:
    return pickle.loads(Path(SparkFiles.get(name)).read_bytes())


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
