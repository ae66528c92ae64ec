"""Intermediate files on the driver's disk, and when they are removed."""

import gc
import queue
import shutil
import socket
import tempfile
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
lazy import fcntl

lazy from pyspark.sql import DataFrame

_IN_USE = "in-use"
# Py4J tells the JVM about dead references once a second.
_COLLECT_AFTER_SECONDS = (0.1, 1.1, 2.0, 8.0)
_LOOK_AGAIN_SECONDS = 30
_KEPT_UNTIL_EXIT: list[object] = []


def new_folder(owner: object, parent: Path) -> Path:
    """Make a private folder that lasts as long as `owner`, and remove those of killed runs."""
    # A lock may not reach other machines that share `parent`, so each looks after its own.
    prefix = f"tiewise-{socket.gethostname()}-"
    parent.mkdir(parents=True, exist_ok=True)
    for marker in parent.glob(f"{prefix}????????/{_IN_USE}"):
        with suppress(OSError), marker.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(marker.parent)
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent)).resolve()
    lock = (folder / "new").open("wb")
    with suppress(OSError):  # Some network file systems have no locks.
        fcntl.flock(lock, fcntl.LOCK_EX)
        (folder / "new").rename(folder / _IN_USE)
    weakref.finalize(owner, _remove, folder, lock)
    return folder


def _remove(folder: Path, lock: BinaryIO) -> None:
    with lock:
        shutil.rmtree(folder, ignore_errors=True)


def release_when_unused(frame: DataFrame, release: Callable[[], object], owner: object) -> None:
    """Call `release` once nothing can read `frame` any more, and keep `owner` alive until then.

    The Python object says too little: `frame.filter(...)`, a join and a temporary view all outlive
    it. They do share its plan in the JVM, so the JVM is asked about that.
    """
    jvm: Any = frame.sparkSession._jvm
    source = _source_of(frame._jdf.queryExecution().analyzed())
    if source is None:
        _KEPT_UNTIL_EXIT.append(owner)
        return
    result = _Result(jvm, jvm.java.lang.ref.WeakReference(source), release, owner)
    weakref.finalize(frame, _collector().put, result).atexit = False


def _source_of(plan: Any) -> Any:
    """Find the Java object that makes the plan's rows, which every use of the plan refers to."""
    match plan.nodeName():
        case "LogicalRelation":
            return plan.relation().fileFormat()
        case "MapInArrow":
            return plan.functionExpr().func()
        case "Project":
            return _source_of(plan.child())
    return None


class _Result(NamedTuple):
    jvm: Any
    source: Any
    """A weak reference in the JVM."""
    release: Callable[[], object]
    owner: object


@cache
def _collector() -> queue.SimpleQueue[_Result]:
    """A finaliser may run in the middle of a Py4J call, so it only wakes a thread."""
    dropped: queue.SimpleQueue[_Result] = queue.SimpleQueue()
    threading.Thread(target=_collect, args=[dropped], name="work-files", daemon=True).start()
    return dropped


def _collect(dropped: queue.SimpleQueue[_Result]) -> None:
    """Collect garbage a few times after each drop, and otherwise wait for the JVM to do so."""
    waiting: list[_Result] = []
    pauses: list[float] = []
    while True:
        try:
            waiting.append(dropped.get(timeout=pauses[0] if pauses else _LOOK_AGAIN_SECONDS))
            pauses = list(_COLLECT_AFTER_SECONDS)
        except queue.Empty:
            if pauses and waiting:
                gc.collect()
                with suppress(Exception):
                    waiting[0].jvm.java.lang.System.gc()
            waiting, pauses = _release_unused(waiting), pauses[1:]


def _release_unused(results: list[_Result]) -> list[_Result]:
    """Return the results that are still in use."""
    in_use = []
    for result in results:
        try:
            if result.source.refersTo(None):
                result.release()
            else:
                in_use.append(result)
        except Exception:
            # Spark may have stopped, but a failure to ask is no proof that the files are unused.
            _KEPT_UNTIL_EXIT.append(result.owner)
    return in_use
