"""How a block travels: as bytes in Spark's shuffle or, if tasks share a disk, as a reference.

The JVM's copying of rows is the main cost of a shuffle, so in local mode a large block stays in
a file and only its address moves. Both ways hand the same objects to the same kernels.
"""

import io
import math
import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from tiewise.kernels.arrays import Array, Ints, split_rows
from tiewise.kernels.bit_packing import as_counts, in_millions, pack_bits, unpack_bits
from tiewise.settings import MICROS

DRIVER = -1
"""The address of a driver result: a small block that passes all later stages to the driver."""

_SPILLED_FROM_BYTES = 2048
_PACKED_FROM_SIZE = 512
_PACKED_TYPES = (np.int64, np.int32, np.uint8)

type _Shape = tuple[int, ...]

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
            if bucket == DRIVER:
                # Not packed, so that the driver needs no kernel to read it.
                payload = pickle.dumps(block, protocol=5)
            elif spill_folder is not None and _size(block) >= _SPILLED_FROM_BYTES:
                if file is None:
                    spill_folder.mkdir(exist_ok=True)
                    # A fresh name, so that a retried task never touches another attempt's file.
                    file = stack.enter_context((spill_folder / uuid.uuid4().hex).open("wb"))
                payload = pickle.dumps(_Spilled(file.name, file.tell()))
                _Packer(file, protocol=5).dump(block)
                # Another process of the same task may follow the address at once.
                file.flush()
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
    """The blocks sent to one bucket, in no particular order. Each is loaded when it is asked for.

    `serialised` are pairs of kind and payload. Those of the `streamed` type must come last:
    they are not held, and can be read only once.
    """

    def __init__(
        self, serialised: Iterable[tuple[str, bytes]], streamed: type | None = None
    ) -> None:
        self._held: list[tuple[str, bytes]] = []
        self._streamed, self._stream = streamed, iter(serialised)
        for sent in self._stream:
            if streamed and sent[0] == kind_of(streamed):
                self._stream = chain([sent], self._stream)
                break
            self._held.append(sent)

    def each[B](self, block_type: type[B]) -> Iterator[B]:
        kind = kind_of(block_type)
        serialised = self._stream if block_type is self._streamed else self._held
        return (deserialise(payload) for sent, payload in serialised if sent == kind)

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


def batched_by_size[B](
    blocks: Iterable[B], size: Callable[[B], int], least: int
) -> Iterator[list[B]]:
    """Gather consecutive blocks until their sizes add up to `least`. The last batch may be less."""
    batch: list[B] = []
    total = 0
    for block in blocks:
        batch.append(block)
        total += size(block)
        if total >= least:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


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
    """A pickler that stores arrays of whole numbers in fewer bits. It loses nothing."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is not np.ndarray or value.dtype.kind not in "biuf":
            return NotImplemented
        flat = value.ravel()
        if value.size >= _PACKED_FROM_SIZE:
            if value.dtype == np.bool_:
                return _from_flags, (np.packbits(flat).tobytes(), value.shape)
            # Numba would compile each kernel once more for arrays that are read-only.
            flat = flat if flat.flags.writeable else flat.copy()
            if value.dtype == np.int64 and len(seconds := in_millions(flat)):
                return _from_seconds, (_packed(seconds), value.shape)
            if value.dtype == np.float64 and len(counts := as_counts(flat)):
                return _from_counts, (_packed(counts), value.shape)
            if value.dtype in _PACKED_TYPES:
                return _unpacked, (_packed(flat), value.shape, value.dtype.str)
        # NumPy's own way takes several times as long for a small array.
        return _from_buffer, (pickle.PickleBuffer(flat), value.shape, value.dtype.str)


def _packed(values: Array) -> pickle.PickleBuffer:
    return pickle.PickleBuffer(pack_bits(values))


def _unpacked(words: bytearray, shape: _Shape, dtype: DTypeLike) -> Array:
    values = np.empty(shape, dtype)
    unpack_bits(np.frombuffer(words, np.uint64), values.reshape(-1))
    return values


def _from_buffer(buffer: bytes | bytearray, shape: _Shape, dtype: str) -> Array:
    return np.ndarray(shape, dtype, bytearray(buffer) if isinstance(buffer, bytes) else buffer)


def _from_flags(bits: bytes, shape: _Shape) -> Array:
    flags = np.unpackbits(np.frombuffer(bits, np.uint8), count=math.prod(shape))
    return flags.view(np.bool_).reshape(shape)


def _from_seconds(words: bytearray, shape: _Shape) -> Array:
    times = _unpacked(words, shape, np.int64)
    times *= MICROS
    return times


def _from_counts(words: bytearray, shape: _Shape) -> Array:
    values = _unpacked(words, shape, np.float64)
    values[values < 0] = np.nan
    return values
