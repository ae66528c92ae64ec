"""Find, inside Spark's report of a failed task, the causes that a user can mend."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tiewise.errors import InputError, TiewiseError

_RAISED_IN_TASK = re.compile(r"tiewise\.errors\.InputError: (.*?)(?:\n\s*\n|\n\tat |\Z)", re.DOTALL)
_OTHER_CODE = re.compile(r"No module named 'tiewise\.|Can't get attribute .* <module 'tiewise\.")


@contextmanager
def translate_spark_errors() -> Iterator[None]:
    """Wrap anything that runs a Spark job or writes files."""
    try:
        yield
    except TiewiseError:
        raise
    except Exception as error:
        report = str(error)
        if raised := _RAISED_IN_TASK.search(report):
            raise InputError(raised[1].strip()) from None
        if "No space left on device" in report:
            raise TiewiseError(
                "The disk is full. Earlier results are untouched. Free some space, or point "
                "--out or --work-dir at a larger disk, and run the command again."
            ) from error
        if "No module named 'tiewise'" in report:
            raise InputError(
                "Spark's workers run a Python without tiewise. Set PYSPARK_PYTHON to the one "
                "that has it or, on a cluster, ship the packed environment with --archives."
            ) from None
        if _OTHER_CODE.search(report):
            raise InputError(
                "Spark's workers have another version of tiewise than the driver. "
                "Run `make pack` again, and give that archive to --archives."
            ) from None
        raise
