"""A folder on any file system that Spark's Hadoop client knows, with its credentials."""

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from tiewise.errors import InputError, TiewiseError
from tiewise.storage.interface import Entry, Storage

# These show a file while it is being written. An object store shows it once it is closed.
_WITH_FOLDERS = ("hdfs", "viewfs", "webhdfs", "swebhdfs", "file")
_MOST_BYTES_BY_PY4J = 1 << 16
_NO_CONNECTOR = re.compile("ClassNotFound|NoClassDefFound|UnsupportedFileSystem")
_MENDABLE = re.compile(
    "AccessDenied|AccessControl|NoAuth|Credential|UnknownStore|UnknownHost|FileNotFound"
    "|IllegalArgument|ParentNotDirectory|FileAlreadyExists"
)


def default_file_system(spark: SparkSession) -> str:
    """What a path without a scheme is on."""
    return str(_configuration(spark).get("fs.defaultFS"))


class HadoopStorage(Storage):
    def __init__(self, location: str, spark: SparkSession) -> None:
        self._location = location
        self._jvm = cast(Any, spark._jvm)
        self._hadoop = self._jvm.org.apache.hadoop
        self._conf = _configuration(spark)
        with self._translate_errors():
            path = self._hadoop.fs.Path(location)
            self._fs = path.getFileSystem(self._conf)
            self._root: str = self._fs.makeQualified(path).toString().rstrip("/")

    def locate(self, name: str) -> str:
        return f"{self._root}/{name}" if name else self._root

    def exists(self, name: str) -> bool:
        with self._translate_errors():
            return bool(self._fs.exists(self._path(name)))

    def entries(self, name: str) -> list[Entry]:
        if not self.exists(name):
            return []
        found = []
        with self._translate_errors():
            top = self._path(name)
            prefix = top.toUri().getPath()
            listing = self._fs.listFiles(top, True)
            while listing.hasNext():
                status = listing.next()
                below = status.getPath().toUri().getPath().removeprefix(prefix)
                modified = status.getModificationTime() * 1_000_000
                found.append(Entry((name + below).lstrip("/"), status.getLen(), modified))
        return sorted(found)

    def open(self, name: str) -> pa.NativeFile:
        with self._translate_errors():
            path = self._path(name)
            size = self._fs.getFileStatus(path).getLen()
            return pa.PythonFile(_JavaFile(self._jvm, self._fs.open(path), size), "r")

    def read(self, name: str) -> bytes:
        with self._translate_errors():
            stream = self._fs.open(self._path(name))
            try:
                return bytes(self._hadoop.io.IOUtils.readFullyToByteArray(stream))
            finally:
                stream.close()

    def write(self, name: str, content: bytes) -> None:
        with self._translate_errors():
            path = self._path(name)
            if path.toUri().getScheme() not in _WITH_FOLDERS:
                self._create(path, content)
                return
            partial = self._hadoop.fs.Path(path.getParent(), f".{path.getName()}.partial")
            self._create(partial, content)
            rename = getattr(self._hadoop.fs, "Options$Rename")
            options = self._jvm.java.lang.reflect.Array.newInstance(rename._java_lang_class, 1)
            options[0] = rename.OVERWRITE
            context = self._hadoop.fs.FileContext.getFileContext(path.toUri(), self._conf)
            context.rename(partial, path, options)

    def move(self, name: str, destination: str) -> None:
        if not self.exists(destination):
            self._rename(name, destination)
            return
        # An object store moves a folder by copying its files, and an earlier run stopped halfway.
        for file in self.files(name):
            moved = destination + file.removeprefix(name)
            self.delete(moved)
            self._rename(file, moved)
        self.delete(name)

    def delete(self, name: str) -> None:
        with self._translate_errors():
            self._fs.delete(self._path(name), True)

    def _path(self, name: str) -> Any:
        return self._hadoop.fs.Path(self.locate(name))

    def _create(self, path: Any, content: bytes) -> None:
        stream = self._fs.create(path, True)
        stream.write(bytearray(content))
        stream.close()

    def _rename(self, name: str, destination: str) -> None:
        with self._translate_errors():
            target = self._path(destination)
            self._fs.mkdirs(target.getParent())
            if not self._fs.rename(self._path(name), target):
                raise TiewiseError(f"Cannot move {self.locate(name)} to {destination}.")

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (Py4JJavaError, PySparkException) as error:
            raised = getattr(error, "java_exception", None)
            cause = (raised.toString() if raised else repr(error)).splitlines()[0]
            if _NO_CONNECTOR.search(cause):
                raise InputError(f"{self._location}: {self._connector_advice()}") from None
            kind = InputError if _MENDABLE.search(cause) else TiewiseError
            raise kind(f"Cannot use {self._location}: {cause}") from None

    def _connector_advice(self) -> str:
        scheme = self._location.partition(":")[0]
        if scheme not in ("s3", "s3a", "s3n"):
            return f"Spark has no connector for {scheme}://. Add its jar with spark.jars.packages."
        version = self._hadoop.util.VersionInfo.getVersion()
        return (
            "Spark reaches S3 as s3a://, with "
            f"--conf spark.jars.packages=org.apache.hadoop:hadoop-aws:{version}"
        )


class _JavaFile(io.RawIOBase):
    """A Hadoop input stream as a Python file.

    Py4J would decode bytes one by one, so a large read passes through a temporary file.
    The driver's JVM is always on this machine.
    """

    def __init__(self, jvm: Any, stream: Any, size: int) -> None:
        self._jvm, self._stream, self._size, self._position = jvm, stream, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._size - self._position)
        if wanted <= 0:
            return 0
        try:
            self._stream.seek(self._position)
            is_small = wanted <= _MOST_BYTES_BY_PY4J
            content = self._stream.readNBytes(wanted) if is_small else self._relayed(wanted)
        except Py4JJavaError as error:
            raise OSError(error.java_exception.toString()) from None
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)

    def _relayed(self, count: int) -> bytes:
        with tempfile.NamedTemporaryFile() as relay:
            sink = self._jvm.java.io.FileOutputStream(relay.name)
            try:
                self._jvm.org.apache.commons.io.IOUtils.copyLarge(self._stream, sink, 0, count)
            finally:
                sink.close()
            return relay.read()

    def close(self) -> None:
        if not self.closed:
            self._stream.close()
        super().close()


def _configuration(spark: SparkSession) -> Any:
    """Hadoop's settings with the session's on top, as Spark's own readers and writers see them."""
    return spark._jsparkSession.sessionState().newHadoopConf()
