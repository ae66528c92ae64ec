"""Where raw batches come from: tasks that open local files, or Spark's own readers."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

from tiewise.engine.serialisation import Addressed
from tiewise.errors import InputError
from tiewise.events.partitions import Window
from tiewise.events.raw import Raw, Sample
from tiewise.input.files import File, without_empty_parts

if TYPE_CHECKING:
    from tiewise.engine.blocks import Blocks
    from tiewise.engine.core import Engine

Wanted = Sequence[Collection[str]]
"""For each sample's part of the input, the columns to read."""
Step = Callable[[Iterable[tuple[int, Raw]]], Iterable[Addressed]]
"""Takes batches, each with the number of its part."""


class Source(Protocol):
    samples: list[Sample]
    fingerprint: str
    notes: list[str]

    def scan(self, engine: Engine, wanted: Wanted, step: Step) -> Blocks: ...

    def running(self) -> AbstractContextManager[None]:
        """Wraps the Spark job that runs a scan."""


def choose_files(files: Sequence[File], window: Window, where: str) -> tuple[list[File], list[str]]:
    """The files that may hold events of the observation, and a note if there are others."""
    needed = window.needs([file.partition for file in files])
    chosen = [file for file, is_needed in zip(files, needed, strict=True) if is_needed]
    if not chosen:
        raise InputError(f"{where} has no date partition between --start and --end.")
    return without_empty_parts(chosen), pruning_note(len(files) - len(chosen), "files")


def pruning_note(count: int, things: str) -> list[str]:
    return [f"{count:,} {things} dated outside the observation were not opened."] if count else []
