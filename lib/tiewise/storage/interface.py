"""The file operations that every kind of storage offers, on names relative to its root."""

from abc import ABC, abstractmethod
from typing import NamedTuple

lazy import pyarrow as pa


class Entry(NamedTuple):
    """One file of a listing."""

    name: str
    size: int
    modified: int
    """Nanoseconds since 1970, by the storage's own clock."""


class Storage(ABC):
    """A folder on some file system. The name "" is the root itself, which may also be a file."""

    @abstractmethod
    def locate(self, name: str) -> str:
        """The path or URI that Spark knows `name` by."""

    @abstractmethod
    def exists(self, name: str) -> bool: ...

    @abstractmethod
    def entries(self, name: str) -> list[Entry]:
        """The file `name`, or all the files below it, hidden ones included, sorted by name."""

    @abstractmethod
    def open(self, name: str) -> pa.NativeFile:
        """Open a file for reading and seeking on the driver. Nothing is decompressed."""

    @abstractmethod
    def write(self, name: str, content: bytes) -> None:
        """Write a file that appears whole or not at all."""

    @abstractmethod
    def move(self, name: str, destination: str) -> None:
        """Move a file or folder to a name that is free, or finish such a move that was cut off."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """Delete a file or folder, if it is there."""

    @abstractmethod
    def read(self, name: str) -> bytes: ...

    def files(self, name: str) -> list[str]:
        """The names of the entries at or below `name`."""
        return [entry.name for entry in self.entries(name)]
