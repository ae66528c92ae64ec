"""A folder at a URI, for a Spark Connect client, which has no Hadoop of its own.

The server writes the tables with its credentials. The client moves them into place and writes
the manifests with its own, which PyArrow finds where the store's other tools do.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
from pyarrow.fs import FileSelector, FileSystem, FileType

from tiewise.errors import InputError
from tiewise.storage.interface import Entry, Storage


class ArrowStorage(Storage):
    def __init__(self, location: str) -> None:
        self._location = location.rstrip("/")
        scheme, _, rest = self._location.partition("://")
        # Hadoop reads the path as it is written, and PyArrow would decode it.
        store, _, path = rest.partition("/")
        with self._translate_errors():
            self._fs, top = FileSystem.from_uri(f"{re.sub('^s3[an]$', 's3', scheme)}://{store}/")
        self._root = f"{top.rstrip('/')}/{path}".rstrip("/")
        self._has_folders = self._fs.type_name not in ("s3", "gcs", "abfs")

    def locate(self, name: str) -> str:
        return f"{self._location}/{name}" if name else self._location

    def exists(self, name: str) -> bool:
        return bool(self._type(name) != FileType.NotFound)

    def entries(self, name: str) -> list[Entry]:
        with self._translate_errors():
            found = [self._fs.get_file_info(self._path(name))]
            if found[0].type == FileType.Directory:
                below = FileSelector(self._path(name), allow_not_found=True, recursive=True)
                found = self._fs.get_file_info(below)
        return sorted(
            Entry(file.path.removeprefix(self._root).lstrip("/"), file.size, file.mtime_ns or 0)
            for file in found
            if file.is_file
        )

    def open(self, name: str) -> pa.NativeFile:
        with self._translate_errors():
            return self._fs.open_input_file(self._path(name))

    def read(self, name: str) -> bytes:
        with self._translate_errors(), self._fs.open_input_stream(self._path(name), None) as stream:
            return bytes(stream.read())

    def write(self, name: str, content: bytes) -> None:
        # An object store shows a file only once it is closed.
        first = f"{name}.partial" if self._has_folders else name
        with (
            self._translate_errors(),
            self._fs.open_output_stream(self._new(first), None) as stream,
        ):
            stream.write(content)
        if first != name:
            self.move(first, name)

    def move(self, name: str, destination: str) -> None:
        # Azure renames only in a hierarchical namespace, and S3 and GCS would copy anyway.
        transfer = self._fs.move if self._has_folders else self._fs.copy_file
        for file in self.files(name):
            with self._translate_errors():
                transfer(self._path(file), self._new(destination + file.removeprefix(name)))
        self.delete(name)

    def delete(self, name: str) -> None:
        kind = self._type(name)
        with self._translate_errors():
            if kind == FileType.Directory:
                self._fs.delete_dir(self._path(name))
            elif kind == FileType.File:
                self._fs.delete_file(self._path(name))

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}" if name else self._root

    def _new(self, name: str) -> str:
        if self._has_folders:
            self._fs.create_dir(self._path(name).rpartition("/")[0])
        return self._path(name)

    def _type(self, name: str) -> FileType:
        with self._translate_errors():
            return self._fs.get_file_info(self._path(name)).type

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            raise InputError(
                f"Cannot use {self._location}: {str(error).rstrip('.')}. Over Spark Connect this "
                "machine needs its own access to it: for S3, the AWS_* variables or an "
                "AWS profile."
            ) from None
