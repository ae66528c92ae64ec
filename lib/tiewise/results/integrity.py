"""Record a job's files as they are written, and notice later if they have changed."""

import zlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

from tiewise.results.manifest import FileRecord, Manifest
from tiewise.storage.interface import Entry, Storage
from tiewise.storage.local import LocalStorage

_CHECKSUMMED_UP_TO_BYTES = 4 << 30
"""Larger results have left the page cache, and reading them again would slow the job."""
_ALWAYS_READ_UP_TO_BYTES = 1 << 20
_CHUNK_BYTES = 1 << 20


def record(storage: Storage, entries: Sequence[Entry]) -> dict[str, FileRecord]:
    """HDFS and object stores keep checksums of their own, so there the size is enough."""
    is_local = isinstance(storage, LocalStorage)
    if not is_local or sum(entry.size for entry in entries) > _CHECKSUMMED_UP_TO_BYTES:
        return {entry.name: FileRecord(size=entry.size) for entry in entries}
    with ThreadPoolExecutor() as pool:
        checksums = pool.map(_crc32, [storage.locate(entry.name) for entry in entries])
    return {
        entry.name: FileRecord(size=entry.size, modified=entry.modified, crc32=checksum)
        for entry, checksum in zip(entries, checksums, strict=True)
    }


def damage(storage: Storage, manifest: Manifest) -> str | None:
    """Say which of a job's files is not as it was written, if any."""
    for output, names in manifest.outputs.items():
        found = {entry.name: entry for entry in storage.entries(output)}
        for name in filter(is_data, names):
            if name not in found:
                return f"{storage.locate(name)} is missing"
            if not _is_intact(storage, found[name], manifest.files.get(name)):
                return f"{storage.locate(name)} is truncated or altered"
        # Spark and pandas read every file in a table's folder.
        is_table = any(name.endswith(".parquet") for name in names)
        if is_table and (added := sorted(filter(is_data, found.keys() - names))):
            return f"{storage.locate(added[0])} is not part of the table"
    return None


def foreign_files(storage: Storage, manifest: Manifest | None, paths: Iterable[str]) -> list[str]:
    """List the files at or below `paths` that are not the manifest's."""
    ours = {file for files in (manifest.outputs if manifest else {}).values() for file in files}
    found = (file for path in paths for file in storage.files(path))
    return [file for file in found if file not in ours and not file.endswith((".DS_Store", ".crc"))]


def is_data(name: str) -> bool:
    """Tell a table's files from markers such as `_SUCCESS`, which readers and copies pass over."""
    return not any(part.startswith((".", "_")) for part in name.split("/"))


def _is_intact(storage: Storage, found: Entry, written: FileRecord | None) -> bool:
    is_local = isinstance(storage, LocalStorage)
    if written is None:
        if not found.size or not is_local or not found.name.endswith(".parquet"):
            return found.size > 0
        with storage.open(found.name) as file:
            return bool(file.read_at(4, max(found.size - 4, 0)) == b"PAR1")
    if found.size != written.size or written.crc32 is None or not is_local:
        return found.size == written.size
    path = storage.locate(found.name)
    if found.size <= _ALWAYS_READ_UP_TO_BYTES:
        return _crc32(path) == written.crc32
    # A copy has a new time too, so a new time only calls for a closer look.
    return found.modified == written.modified or _crc32_at(path, found.modified) == written.crc32


@lru_cache(maxsize=4096)
def _crc32_at(path: str, modified: int) -> int:
    return _crc32(path)


def _crc32(path: str) -> int:
    checksum = 0
    with Path(path).open("rb", buffering=0) as file:
        while chunk := file.read(_CHUNK_BYTES):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
