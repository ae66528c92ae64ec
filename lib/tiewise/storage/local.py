"""A folder on this machine's disk."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

lazy import pyarrow as pa

from tiewise.storage.interface import Entry, Storage


class LocalStorage(Storage):
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def locate(self, name: str) -> str:
        return str(self.root / name)

    def exists(self, name: str) -> bool:
        return os.path.lexists(self.root / name)

    def entries(self, name: str) -> list[Entry]:
        top = self.root / name
        found = []
        for path in top.rglob("*") if top.is_dir() else [top]:
            # A link may be broken, and a writer may move a file while it is being listed.
            with suppress(FileNotFoundError, NotADirectoryError):
                status = path.stat()
                if stat.S_ISREG(status.st_mode):
                    relative = "/".join(path.relative_to(self.root).parts)
                    found.append(Entry(relative, status.st_size, status.st_mtime_ns))
        return sorted(found)

    def open(self, name: str) -> pa.NativeFile:
        return pa.OSFile(self.locate(name))

    def read(self, name: str) -> bytes:
        return (self.root / name).read_bytes()

    def write(self, name: str, content: bytes) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            # Or a power cut could leave the new name on an empty file.
            os.fsync(file.fileno())
        partial.replace(path)

    def move(self, name: str, destination: str) -> None:
        (self.root / destination).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).rename(self.root / destination)

    def delete(self, name: str) -> None:
        path = self.root / name
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)
