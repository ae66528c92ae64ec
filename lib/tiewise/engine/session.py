"""Start Spark sized to this machine, or join the session that spark-submit set up."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from tiewise.engine import class_archive
from tiewise.errors import InputError, TiewiseError

_GIB = 1 << 30
# The JVM mostly schedules, and optimising all that code would take a core from the kernels.
_PATIENT_COMPILER = (
    "-XX:+IgnoreUnrecognizedVMOptions -XX:Tier4InvocationThreshold=250000 "
    "-XX:Tier4MinInvocationThreshold=30000 -XX:Tier4CompileThreshold=750000 "
    "-XX:Tier4BackEdgeThreshold=1000000"
)
_CATALOG = "spark.sql.catalogImplementation"


def spark_session(
    master: str | None = None,
    remote: str | None = None,
    conf: Mapping[str, str] | None = None,
    show_log: bool = False,
    metastore: bool = False,
) -> SparkSession:
    """Local Spark on all cores, unless `master` or `remote` (Spark Connect) names another.

    Under spark-submit, only `conf` is added to the settings that the user gave there.
    `metastore` opens the Hive catalog, unless the user has chosen one: Spark's own default
    forgets its tables on exit.
    """
    builder = SparkSession.Builder()
    remote = remote or os.environ.get("SPARK_REMOTE")
    if remote:
        return builder.remote(remote).config(map=dict(conf or {})).getOrCreate()
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        if master:
            raise InputError("Give --master to spark-submit, before the job's file.")
        SparkContext._ensure_initialized()
        if metastore and not SparkConf().contains(_CATALOG):
            builder = builder.config(_CATALOG, "hive")
        return builder.config(map=dict(conf or {})).getOrCreate()

    _require_java()
    settings = {"spark.app.name": "tiewise", "spark.ui.showConsoleProgress": "false"}
    if metastore:
        settings[_CATALOG] = "hive"
    master = master or (conf or {}).get("spark.master", "local[*]")
    if master.startswith("local"):
        # Workers then use this Python, whether or not its environment is activated.
        os.environ["PYSPARK_PYTHON"] = sys.executable
        settings |= _local_settings()
    with nullcontext() if show_log else _jvm_output_set_aside():
        return builder.master(master).config(map={**settings, **(conf or {})}).getOrCreate()


def _local_settings() -> dict[str, str]:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return {
        # Kernels work outside the JVM, so most of the memory is left to them.
        "spark.driver.memory": f"{max(1, min(memory // 4 // _GIB, 16))}g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.maxResultSize": "0",
        "spark.driver.defaultJavaOptions": f"{_PATIENT_COMPILER} {class_archive.reading_options()}",
        "spark.ui.enabled": "false",
        "spark.sql.ui.explainMode": "simple",
        "spark.python.daemon.module": "tiewise.engine.daemon",
        # Blocks are megabytes long. By default glibc maps each anew, in small pages that all fault.
        "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(_GIB),
        "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(_GIB),
        "spark.executorEnv.GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": str(4 * (os.cpu_count() or 1)),
    }


def _require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(Path(home, "bin", "java") if home else "java"):
        where = f"JAVA_HOME is {home}, which holds no bin/java" if home else "none is on the PATH"
        raise InputError(
            f"Spark needs Java 17 or later, and {where}. Install it, or set JAVA_HOME."
        )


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
            if "UnsupportedClassVersionError" in printed:
                raise InputError(
                    "Spark needs Java 17 or later. Set JAVA_HOME to such a Java's folder."
                ) from None
            lines = [line for line in printed.splitlines() if not line.startswith("\t")]
            raise TiewiseError("\n".join(["Spark did not start.", *lines[-6:]])) from error
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
