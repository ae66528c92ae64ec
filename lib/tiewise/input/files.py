"""Which files the input names, and what kind each is."""

import glob
import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from tiewise.errors import InputError
from tiewise.input.presets import FILE_NAME
from tiewise.storage.base import local_path

PARQUET_MAGIC = b"PAR1"
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\x28\xb5\x2f\xfd": "zstd"}
_FILE_ENDING = r"\.(csv|tsv|txt|dat|gz|jsonl?|parquet|xlsx?)$"
_EXTENSIONS = r"(\.(csv|tsv|txt|dat|jsonl?|ndjson|parquet))?(\.(gz|bz2|zst))?$"


class File(NamedTuple):
    path: str
    size: int
    modified: int

    @property
    def partition(self) -> dict[str, str]:
        return partition_of(str(PurePosixPath(self.path).parent))

    @property
    def constants(self) -> dict[str, str]:
        """The columns that the path supplies."""
        stem = re.sub(_EXTENSIONS, "", PurePosixPath(self.path).name, count=1, flags=re.I)
        return self.partition | {FILE_NAME: stem}


def partition_of(folder: str) -> dict[str, str]:
    """The values in a path such as `calls/dt=2024-05-01/type=voice`."""
    pairs = (re.fullmatch(r"(\w+)=(.*)", part) for part in folder.split("/"))
    return {pair[1]: unquote(pair[2]) for pair in pairs if pair}


def list_local(patterns: Sequence[str]) -> list[File]:
    """Each file once, however many patterns or links lead to it."""
    found: dict[object, File] = {}
    for pattern in patterns:
        with naming(pattern):
            paths = sorted(path for match in _expand(pattern) for path in _files_in(match))
            if not paths:
                raise InputError(f"{pattern} holds no files to read.")
            for path in paths:
                status = path.stat()
                identity = (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
                file = File(os.path.abspath(path), status.st_size, status.st_mtime_ns)  # noqa: PTH100
                found.setdefault(identity, file)
    return sorted(found.values())


def may_name_table(name: str) -> bool:
    """Whether a side table's name could be that of a catalog table, and is no file's."""
    is_plain = re.fullmatch(r"[\w.]+", name) and not re.search(_FILE_ENDING, name.lower())
    return bool(is_plain) and not Path(name).exists()


def without_empty_parts(files: Sequence[File]) -> list[File]:
    """Spark and Hadoop write empty `part-` files. Any other is what a failed export leaves."""
    filled = [file for file in files if file.size]
    for file in files:
        if not file.size and not (filled and PurePosixPath(file.path).name.startswith("part-")):
            raise InputError(f"{file.path} is empty.")
    return filled


def fingerprint(files: Sequence[File]) -> str:
    return hashlib.sha256(json.dumps(sorted(files)).encode()).hexdigest()[:32]


def compression_of(start: bytes) -> str | None:
    start = re.sub(rb"^BZh\d", b"BZh9", start)
    return next((name for magic, name in _COMPRESSIONS.items() if start.startswith(magic)), None)


def decompressed(file: pa.NativeFile) -> pa.NativeFile:
    compression = compression_of(file.read(8))
    file.seek(0)
    return pa.CompressedInputStream(file, compression) if compression else file


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Turn a failure to read `path` into an error that names it."""
    try:
        yield
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "the given")
        raise InputError(
            f"{path} is not {encoding.upper()} text. Name its encoding with --encoding, "
            "such as cp1252 or utf-16."
        ) from None
    except (PermissionError, FileNotFoundError) as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"Cannot read {error.filename or path}: {cause}.") from None
    except (OSError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        cause = str(error).strip().splitlines()[0].rstrip(".")
        raise InputError(f"{path} is truncated or damaged: {cause}.") from None


def _expand(pattern: str) -> list[Path]:
    path = local_path(pattern)
    assert path is not None
    if pattern and path.exists():
        return [path]
    # The folders that exist are taken as written, even if their names hold brackets.
    root = next(parent for parent in path.parents if parent.exists()) if pattern else path
    names = glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    matches = [root / name for name in names if not _is_hidden(*Path(name).parts)]
    if not matches:
        has_wildcard = glob.escape(pattern) != pattern
        raise InputError(
            f"No file matches {pattern}." if has_wildcard else f"{pattern} does not exist."
        )
    return matches


def _files_in(path: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif not path.is_dir():
        raise InputError(f"{path} is a pipe or a broken link. Save the input to a file first.")
    elif (real := path.resolve()) not in above:
        for child in path.iterdir():
            if child.name in ("_delta_log", ".hoodie"):
                raise InputError(
                    f"{path} is a Delta or Hudi table, whose files include deleted rows. "
                    "Read it through the catalog, with --table."
                )
            if not _is_hidden(child.name):
                yield from _files_in(child, above | {real})


def _is_hidden(*names: str) -> bool:
    """As in Spark, which keeps `_SUCCESS` and `.crc` files beside its data."""
    return any(name.startswith((".", "_")) and "=" not in name and name != ".." for name in names)
