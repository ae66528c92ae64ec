"""How a block travels: as bytes in Spark's shuffle or, if tasks share a disk, as a reference.

The JVM's copying of rows is the main cost of a shuffle, so in local mode a large block stays in
a file and only its address moves. Both ways hand the same objects to the same kernels.
"""

import io
import pickle
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from tiewise.kernels.arrays import Array, Ints, split_rows
from tiewise.kernels.jit import kernel
from tiewise.settings import MICROS

DRIVER = -1
"""The address of a driver result: a small block that passes all later stages to the driver."""

SPILLED_FROM_BYTES = 2048


Addressed = tuple[int, Any]
"""A block, usually a NamedTuple of arrays, with the bucket it is for."""


class SerialisedBlock(NamedTuple):
    bucket: int
    kind: str
    payload: bytes


class _Spilled(NamedTuple):
    path: str
    offset: int


def kind_of(block_type: type) -> str:
    return f"{block_type.__module__}.{block_type.__name__}"


def serialise(blocks: Iterable[Addressed], spill_folder: Path | None) -> Iterator[SerialisedBlock]:
    """Serialise blocks. With a `spill_folder`, the large ones go to one new file in it."""
    with ExitStack() as stack:
        file: BinaryIO | None = None
        for bucket, block in blocks:
            if spill_folder is not None and bucket != DRIVER and _size(block) >= SPILLED_FROM_BYTES:
                if file is None:
                    spill_folder.mkdir(exist_ok=True)
                    # A fresh name, so that a retried task never touches another attempt's file.
                    file = stack.enter_context((spill_folder / uuid.uuid4().hex).open("wb"))
                payload = pickle.dumps(_Spilled(file.name, file.tell()))
                _Packer(file, protocol=5).dump(block)
            else:
                buffer = io.BytesIO()
                _Packer(buffer, protocol=5).dump(block)
                payload = buffer.getvalue()
            yield SerialisedBlock(bucket, kind_of(type(block)), payload)


def deserialise(payload: bytes) -> Any:
    block = pickle.loads(payload)
    if not isinstance(block, _Spilled):
        return block
    with Path(block.path).open("rb") as file:
        file.seek(block.offset)
        return pickle.load(file)


class Inbox:
    """The blocks sent to one bucket, in no fixed order. Each is loaded when it is asked for."""

    def __init__(self, serialised: Iterable[tuple[str, bytes]]) -> None:
        self._serialised = list(serialised)

    def each[B](self, block_type: type[B]) -> Iterator[B]:
        kind = kind_of(block_type)
        return (deserialise(payload) for sent, payload in self._serialised if sent == kind)

    def joined[B](self, block_type: type[B]) -> B | None:
        """The blocks of one type end to end, or None if there are none."""
        blocks = list(self.each(block_type))
        return concatenate(blocks) if blocks else None


def concatenate[B](blocks: list[B]) -> B:
    """Join NamedTuples of NumPy or Arrow arrays, field by field. None stays None."""
    if len(blocks) == 1:
        return blocks[0]
    fields = (_join(parts) for parts in zip(*blocks, strict=True))
    return type(blocks[0])(*fields)


def take[B](block: B, rows: Any) -> B:
    """The chosen rows of a NamedTuple of equally long arrays."""
    fields: Any = block
    return type(block)(*(_take(field, rows) for field in fields))


def scatter[B](block: B, labels: Ints, buckets: int) -> Iterator[tuple[int, B]]:
    """Address each row of a NamedTuple of equally long arrays to the bucket in `labels`."""
    return ((bucket, take(block, rows)) for bucket, rows in split_rows(labels, buckets))


def _join(parts: tuple[Any, ...]) -> Any:
    if parts[0] is None:
        return None
    return pa.concat_arrays(parts) if isinstance(parts[0], pa.Array) else np.concatenate(parts)


def _take(field: Any, rows: Any) -> Any:
    if field is None:
        return None
    return field.take(rows) if isinstance(field, pa.Array) else field.take(rows, axis=0)


def _size(block: Any) -> int:
    return sum(map(_size, block)) if isinstance(block, tuple) else getattr(block, "nbytes", 0)


class _Packer(pickle.Pickler):
    """Stores arrays in fewer bits where nothing is lost.

    Most ids and durations fit 32, as do times in whole seconds. Most counts (int32) fit 8.
    """

    def reducer_override(self, value: Any) -> Any:
        if type(value) is not np.ndarray or value.size < 1024:
            return NotImplemented
        if value.dtype == np.int64:
            lowest = int(value.min())
            span = int(value.max()) - lowest
            if span < 2**32:
                narrow = np.empty(value.shape, np.uint32)
                np.subtract(value, lowest, out=narrow, casting="unsafe")
                return np.add, (narrow, np.int64(lowest))
            if span < 2**32 * MICROS and (seconds := _whole_seconds(value.ravel(), lowest)).size:
                return _from_seconds, (seconds.reshape(value.shape), lowest)
        elif value.dtype == np.int32:
            low = value.astype(np.uint8, order="C")
            large = np.flatnonzero(value.view(np.uint32) > 255)
            if len(large) < value.size // 8:
                return _from_bytes, (low, large, value.take(large))
        elif value.dtype == np.float64:
            with np.errstate(over="ignore"):
                single = value.astype(np.float32)
            if ((single == value) | np.isnan(single)).all():
                return np.asarray, (single, np.float64)
        return NotImplemented


@kernel
def _whole_seconds(times: Ints, first: int) -> Array:
    """The seconds since `first`, or nothing if any time has a fraction."""
    seconds = np.empty(len(times), np.uint32)
    for i in range(len(times)):
        seconds[i] = (times[i] - first) // MICROS
        if first + seconds[i] * MICROS != times[i]:
            return seconds[:0]
    return seconds


def _from_bytes(low: Array, places: Ints, large: Array) -> Array:
    counts = low.astype(np.int32)
    counts.put(places, large)
    return counts


def _from_seconds(seconds: Array, first: int) -> Ints:
    times: Ints = seconds * np.int64(MICROS)
    times += first
    return times
