"""Find, inside Spark's report of a failed task, the causes that a user can mend."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_tb

from tiewise.errors import InputError, TiewiseError

_RAISED_IN_TASK = re.compile(r"tiewise\.errors\.InputError: (.*?)(?:\n\s*\n|\n\tat |\Z)", re.DOTALL)
_NO_ANSWER = re.compile(r"An error occurred while calling \S+")
_SMALLER_TASKS = (
    "Make tasks smaller with more --buckets, or run fewer at once with --master 'local[N]'. "
    "On a cluster, raise spark.executor.memoryOverhead."
)
_LARGER_HEAP = (
    "Raise its heap with --conf spark.driver.memory=8g or more. Under spark-submit, give "
    "--driver-memory or --executor-memory."
)

# The first pattern found in a report decides.
_CAUSES: tuple[tuple[str, type[TiewiseError], str], ...] = (
    (
        "No space left on device|Disk quota exceeded",
        TiewiseError,
        "The disk is full. Earlier results are untouched. Free some space, or point "
        "--out or --work-dir at a larger disk, and run the command again.",
    ),
    (
        "No module named 'tiewise'",
        InputError,
        "Spark's workers run a Python without tiewise. Set PYSPARK_PYTHON to the one "
        "that has it or, on a cluster, ship the packed environment with --archives.",
    ),
    (
        r"No module named 'tiewise\.|Can't get attribute .* <module 'tiewise\.",
        InputError,
        "Spark's workers have another version of tiewise than the driver. "
        "Run `make pack` again, and give that archive to --archives.",
    ),
    (
        r"OutOfMemoryError|OutOfMemoryException|[Ee]xit(ed with)? code( is)?:? 52\b",
        TiewiseError,
        f"Spark's JVM ran out of memory. {_LARGER_HEAP}",
    ),
    (
        r"(?m)^[\w.]*MemoryError\b",
        TiewiseError,
        f"A Python worker ran out of memory. {_SMALLER_TASKS}",
    ),
    (
        "Python worker exited unexpectedly",
        TiewiseError,
        f"A Python worker was killed, most likely for lack of memory. {_SMALLER_TASKS}",
    ),
    (
        r"exceeding (physical )?memory limits|OOMKilled|[Ee]xit(ed with)? code( is)?:? 137\b",
        TiewiseError,
        "An executor was killed for using too much memory. Raise spark.executor.memoryOverhead, "
        "or make tasks smaller with more --buckets.",
    ),
)
_JVM_IS_GONE = (
    "Spark's JVM died, most likely for lack of memory. If its heap was too small, raise "
    "--conf spark.driver.memory. If the system killed it, lower that, or run fewer tasks at once "
    "with --master 'local[N]'."
)
_DRIVER_IS_FULL = (
    "tiewise ran out of memory on the driver. Lower --sample, if this command takes it, or give "
    "the driver more: on a cluster, with spark.driver.memoryOverhead."
)


@contextmanager
def translate_spark_errors() -> Iterator[None]:
    """Wrap anything that runs a Spark job or writes files."""
    try:
        yield
    except TiewiseError:
        raise
    except MemoryError as error:
        raise TiewiseError(_DRIVER_IS_FULL) from error
    except Exception as error:
        if (report := _report(error)) is None:
            raise TiewiseError(_JVM_IS_GONE) from error
        if raised := _RAISED_IN_TASK.search(report):
            raise InputError(raised[1].strip()) from None
        for pattern, kind, message in _CAUSES:
            if re.search(pattern, report):
                raise kind(message) from error
        raise


def _report(error: BaseException) -> str | None:
    """Return the error's text, or None if it arose because the JVM no longer answers."""
    try:
        # The text of a Java exception is fetched from the JVM.
        report = str(error)
    except Exception:
        return None
    return None if _lost_the_jvm(error) else report


def _lost_the_jvm(error: BaseException | None) -> bool:
    """Py4J reports a dead JVM as its own error, or lets the socket's error through."""
    while error is not None:
        modules = {frame.f_globals.get("__name__") for frame, _ in walk_tb(error.__traceback__)}
        is_refused = isinstance(error, ConnectionError) and "py4j.clientserver" in modules
        # An answer that breaks off leaves Py4J with no cause to give.
        is_cut_off = type(error).__name__ == "Py4JError" and _NO_ANSWER.fullmatch(str(error))
        if is_refused or is_cut_off or type(error).__name__ == "Py4JNetworkError":
            return True
        error = error.__context__
    return False
