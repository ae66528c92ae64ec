"""Start Spark sized to this machine, or join the session that spark-submit set up."""

import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from tiewise.engine import class_archive, resources, signals
from tiewise.engine.shuffle_settings import FOR_ANY_SESSION, FOR_EXECUTORS, PATIENT_COMPILER
from tiewise.errors import InputError, TiewiseError

JAVA = 25

_GIB = 1 << 30
_TASK_BYTES = 768 << 20
"""The most that a worker holds, with buckets of the default size."""
_CATALOG = "spark.sql.catalogImplementation"


def spark_session(
    master: str | None = None,
    remote: str | None = None,
    conf: Mapping[str, str] | None = None,
    show_log: bool = False,
    metastore: bool = False,
) -> SparkSession:
    """Local Spark on all cores, unless `master` or `remote` (Spark Connect) names another.

    Under spark-submit, the settings that the user gave there come before tiewise's defaults.
    `metastore` opens the Hive catalog, unless the user has chosen one: Spark's own default
    forgets its tables on exit.
    """
    builder = SparkSession.Builder()
    remote = remote or os.environ.get("SPARK_REMOTE")
    if remote:
        return builder.remote(remote).config(map={**FOR_ANY_SESSION, **(conf or {})}).getOrCreate()
    if not show_log:
        _silence_py4j()
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        if master:
            raise InputError("Give --master to spark-submit, before the job's file.")
        SparkContext._ensure_initialized()
        given = SparkConf()
        defaults = FOR_EXECUTORS | ({_CATALOG: "hive"} if metastore else {})
        unset = {name: value for name, value in defaults.items() if not given.contains(name)}
        return _start(builder.config(map={**unset, **(conf or {})}))

    _require_java()
    settings = {"spark.app.name": "tiewise", "spark.ui.showConsoleProgress": "false"}
    if metastore:
        settings[_CATALOG] = "hive"
    master = master or (conf or {}).get("spark.master") or _local_master()
    settings |= FOR_ANY_SESSION if re.fullmatch(r"local(\[.*\])?", master) else FOR_EXECUTORS
    if master.startswith("local"):
        # Workers then use this Python, whether or not its environment is activated.
        os.environ["PYSPARK_PYTHON"] = sys.executable
        settings |= _local_settings()
    with nullcontext() if show_log else _jvm_output_set_aside():
        return _start(builder.master(master).config(map={**settings, **(conf or {})}))


def _start(builder: SparkSession.Builder) -> SparkSession:
    with signals.handler_kept():
        spark = builder.getOrCreate()
    # If the JVM goes, the thread that serves it accumulators would print a traceback of its own.
    server: Any = getattr(SparkContext._active_spark_context, "_accumulatorServer", None)
    if server is not None:
        server.handle_error = partial(_report_unless_closed, server)
    return spark


def _report_unless_closed(server: Any, *request: object) -> None:
    if not isinstance(sys.exception(), EOFError | ConnectionError):
        type(server).handle_error(server, *request)


def _heap_bytes() -> int:
    """Kernels work outside the JVM, so most of the memory is left to them."""
    memory = resources.memory_bytes()
    return min(memory // 4 // _GIB, 16) * _GIB or (_GIB if memory >= 2 * _GIB else _GIB // 2)


def _local_master() -> str:
    """Use all cores, unless the memory holds fewer workers. Java knows a container's cores."""
    workers = max(1, (resources.memory_bytes() - _heap_bytes()) // _TASK_BYTES)
    return "local[*]" if workers >= resources.cores() else f"local[{workers}]"


def _local_settings() -> dict[str, str]:
    return {
        "spark.driver.memory": f"{_heap_bytes() >> 20}m",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.maxResultSize": "0",
        "spark.driver.defaultJavaOptions": f"{PATIENT_COMPILER} {class_archive.reading_options()}",
        "spark.ui.enabled": "false",
        "spark.python.daemon.module": "tiewise.engine.daemon",
        # Blocks are megabytes long. By default glibc maps each anew, in small pages that all fault.
        "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(_GIB),
        "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(_GIB),
        "spark.executorEnv.GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": str(4 * resources.cores()),
    }


def _silence_py4j() -> None:
    """Py4J logs a traceback for an interrupt or a lost JVM, and then raises it as well.

    It writes to its own loggers and to the root logger, whose filter does not see the former.
    """
    logging.getLogger("py4j").setLevel(logging.CRITICAL)
    logging.getLogger().addFilter(_is_not_from_py4j)


def _is_not_from_py4j(record: logging.LogRecord) -> bool:
    return "py4j" not in Path(record.pathname).parts


def _require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which(Path(home, "bin", "java") if home else "java")
    if java is None:
        found = f"JAVA_HOME is {home}, which holds no bin/java" if home else "none is on the PATH"
    elif (version := _java_version(Path(java))) and version < JAVA:
        found = f"{java} is Java {version}"
    else:
        return
    raise InputError(
        f"Java {JAVA} or later is needed, and {found}: install it, or set JAVA_HOME to it."
    )


def _java_version(java: Path) -> int | None:
    """Read the JDK's `release` file. Only a wrapper, such as macOS's, has to be started."""
    try:
        text = (java.resolve().parent.parent / "release").read_text()
    except OSError:
        text = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    found = re.search(r'(?:JAVA_VERSION=|version )"(?:1\.)?(\d+)', text)
    return int(found[1]) if found else None


@contextmanager
def _jvm_output_set_aside() -> Iterator[None]:
    """The JVM inherits a nameless file as standard error, which is shown if it fails to start."""
    with tempfile.TemporaryFile() as log:
        terminal = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield
        except Exception as error:
            log.seek(0)
            printed = log.read().decode(errors="replace")
            lines = [line for line in printed.splitlines() if not line.startswith("\t")]
            raise TiewiseError("\n".join(["Spark did not start.", *lines[-6:]])) from error
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
