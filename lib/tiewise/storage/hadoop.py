"""A results folder on any file system that Spark's Hadoop client knows, with its credentials."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from tiewise.errors import InputError, TiewiseError

# These show a file while it is being written. An object store shows it once it is closed.
_WITH_FOLDERS = ("hdfs", "viewfs", "webhdfs", "swebhdfs", "file")
_NO_CONNECTOR = re.compile("ClassNotFound|NoClassDefFound|UnsupportedFileSystem")
_MENDABLE = re.compile(
    "AccessDenied|AccessControl|NoAuth|Credential|UnknownStore|UnknownHost|FileNotFound"
    "|IllegalArgument|ParentNotDirectory|FileAlreadyExists"
)


def default_file_system(spark: SparkSession) -> str:
    """What a path without a scheme is on."""
    return str(_configuration(spark).get("fs.defaultFS"))


class HadoopStorage:
    def __init__(self, location: str, spark: SparkSession) -> None:
        self._location = location
        self._jvm = cast(Any, spark._jvm)
        self._hadoop = self._jvm.org.apache.hadoop
        self._conf = _configuration(spark)
        with self._explained():
            path = self._hadoop.fs.Path(location)
            self._fs = path.getFileSystem(self._conf)
            self._root: str = self._fs.makeQualified(path).toString().rstrip("/")

    def locate(self, name: str) -> str:
        return f"{self._root}/{name}"

    def exists(self, name: str) -> bool:
        with self._explained():
            return bool(self._fs.exists(self._path(name)))

    def files(self, name: str) -> list[str]:
        if not self.exists(name):
            return []
        names = []
        with self._explained():
            top = self._path(name)
            prefix = top.toUri().getPath()
            listing = self._fs.listFiles(top, True)
            while listing.hasNext():
                names.append(name + listing.next().getPath().toUri().getPath().removeprefix(prefix))
        return sorted(names)

    def read(self, name: str) -> bytes:
        with self._explained():
            stream = self._fs.open(self._path(name))
            try:
                return bytes(self._hadoop.io.IOUtils.readFullyToByteArray(stream))
            finally:
                stream.close()

    def write(self, name: str, content: bytes) -> None:
        with self._explained():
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
        with self._explained():
            self._fs.delete(self._path(name), True)

    def _path(self, name: str) -> Any:
        return self._hadoop.fs.Path(self.locate(name))

    def _create(self, path: Any, content: bytes) -> None:
        stream = self._fs.create(path, True)
        stream.write(bytearray(content))
        stream.close()

    def _rename(self, name: str, destination: str) -> None:
        with self._explained():
            target = self._path(destination)
            self._fs.mkdirs(target.getParent())
            if not self._fs.rename(self._path(name), target):
                raise TiewiseError(f"Cannot move {self.locate(name)} to {destination}.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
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


def _configuration(spark: SparkSession) -> Any:
    """Hadoop's settings with the session's on top, as Spark's own readers and writers see them."""
    return spark._jsparkSession.sessionState().newHadoopConf()
