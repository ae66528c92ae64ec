"""The key under which anything is computed once and kept: compiled kernels, and results."""

import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

_SOURCE_SUFFIXES = (".py", ".html", ".css")


@cache
def source_digest() -> str:
    """Hash the whole package's source, which an upgrade changes even if the version stays."""
    digest = hashlib.sha256()
    for file in _source_files(files("tiewise")):
        digest.update(b"\0".join([file.name.encode(), file.read_bytes(), b""]))
    return digest.hexdigest()[:32]


def _source_files(folder: Traversable) -> Iterator[Traversable]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.startswith((".", "__pycache__")):
            continue
        if entry.name.endswith(_SOURCE_SUFFIXES):
            yield entry
        elif entry.is_dir():
            yield from _source_files(entry)
