"""Turn what Arrow and Spark say of the input into errors that name the cause, and no person."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import unquote

import pyarrow as pa
lazy from pyspark import errors as spark_errors

from tiewise.engine.failures import translate_spark_errors
from tiewise.errors import InputError, TiewiseError
lazy from tiewise.input.formats.text import wrong_encoding

_MENDABLE = r"\[(?:CAST_|CANNOT_PARSE|DIVIDE_BY|PARQUET_).*|No FileSystem for.*|Class \S+ not found"
_DAMAGED = r"Encountered error while reading file (\w+:[^\s;]*[^\s;.])"
_FILE_NAME = r"(?i)(?<=/)[^/\n<]*?\.(csv|tsv|txt|dat|jsonl?|parquet)\b(\.\w+)?"


@contextmanager
def translate_file_errors(path: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise wrong_encoding(path, getattr(error, "encoding", "the given")) from None
    except (PermissionError, FileNotFoundError) as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"Cannot read {error.filename or path}: {cause}.") from None
    except (OSError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"{path} is truncated or damaged: {cause}.") from None


@contextmanager
def translate_query_errors(what: str) -> Iterator[None]:
    """Put `what` before Spark's complaint about a path, a table or some SQL."""
    try:
        with translate_spark_errors():
            yield
    except TiewiseError:
        raise
    except Exception as error:
        report = str(error)
        cause = re.search(_MENDABLE, report)
        if not cause and (damaged := re.search(_DAMAGED, report)):
            raise InputError(f"{unquote(damaged[1])} is truncated or damaged.") from None
        if not cause and not isinstance(error, spark_errors.AnalysisException):
            raise
        said = cause[0] if cause else report.strip().splitlines()[0]
        # The value that Spark quotes may be a person's id.
        said = re.sub(r"The value '.*' of the type", "A value of the type", said)
        raise InputError(f"{what}: {re.sub(r' SQLSTATE.*', '', said)}") from None


def without_file_names(message: str, paths: Sequence[str]) -> str:
    """Name each file by its place in sorted order, where the files' names are people's ids."""
    for number, path in sorted(enumerate(paths, 1), key=lambda item: -len(item[1])):
        message = message.replace(path, f"{path.rpartition('/')[0]}/<file {number} by name>")
    return re.sub(_FILE_NAME, "<a file>", message)
