"""The seeded hash of a pair, which picks the sample and the folds, in Spark and in Arrow.

Saved models depend on it, so the two must agree bit for bit. Both are XXH64 of the ids as text.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column
from pyspark.sql import functions as sql

from tiewise.kernels.arrays import Array, Hashes, Ints
from tiewise.kernels.jit import kernel

_SPARK_SEED = 42
_P1, _P2 = np.uint64(0x9E3779B185EBCA87), np.uint64(0xC2B2AE3D27D4EB4F)
_P3, _P4 = np.uint64(0x165667B19E3779F9), np.uint64(0x85EBCA77C2B2AE63)
_P5 = np.uint64(0x27D4EB2F165667C5)


def pair_hash(seed: int) -> Column:
    """A uniform int64 for each pair, the same whether its ids were read as numbers or as text."""
    ends = [sql.col(end).cast("string") for end in ("node_a", "node_b")]
    return sql.xxhash64(sql.lit(seed).cast("long"), sql.least(*ends), sql.greatest(*ends))


def hash_pairs(a: pa.Array, b: pa.Array, seed: int) -> Ints:
    """What `pair_hash` gives for these ids."""
    a, b = a.cast(pa.string()), b.cast(pa.string())
    (start,) = _extended(np.array([_SPARK_SEED], np.uint64), pa.array([seed.to_bytes(8, "little")]))
    hashes, in_order = np.full(len(a), start), pc.less(a, b)
    for ids in pc.if_else(in_order, a, b), pc.if_else(in_order, b, a):
        hashes = _extended(hashes, ids)
    return hashes.view(np.int64)


def hash_ids(ids: pa.Array) -> Ints:
    seeds = np.full(len(ids), _SPARK_SEED, np.uint64)
    return _extended(seeds, ids.cast(pa.string())).view(np.int64)


def _extended(seeds: Hashes, text: pa.Array) -> Hashes:
    _, offsets, content = text.buffers()
    bounds = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text) + 1]
    return _xxh64(seeds, np.frombuffer(content or b"", np.uint8).copy(), bounds.astype(np.int64))


@kernel
def _xxh64(seeds: Hashes, content: Array, bounds: Ints) -> Hashes:
    hashes, lanes = np.empty_like(seeds), np.empty(4, np.uint64)
    for row, seed in enumerate(seeds):
        at, end = bounds[row], bounds[row + 1]
        state = seed + _P5
        if end - at >= 32:
            lanes[0], lanes[1], lanes[2], lanes[3] = seed + _P1 + _P2, seed + _P2, seed, seed - _P1
            while end - at >= 32:
                for lane in range(4):
                    lanes[lane] = _round(lanes[lane], _word(content, at, 8))
                    at += 8
            state = np.uint64(0)
            for lane, bits in enumerate((1, 7, 12, 18)):
                state += _rotated(lanes[lane], bits)
            for value in lanes:
                state = (state ^ _round(np.uint64(0), value)) * _P1 + _P4
        state += np.uint64(end - bounds[row])
        while end - at >= 8:
            state = _rotated(state ^ _round(np.uint64(0), _word(content, at, 8)), 27) * _P1 + _P4
            at += 8
        if end - at >= 4:
            state = _rotated(state ^ _word(content, at, 4) * _P1, 23) * _P2 + _P3
            at += 4
        for place in range(at, end):
            state = _rotated(state ^ _word(content, place, 1) * _P5, 11) * _P1
        state = (state ^ state >> np.uint64(33)) * _P2
        state = (state ^ state >> np.uint64(29)) * _P3
        hashes[row] = state ^ state >> np.uint64(32)
    return hashes


@kernel
def _round(state: np.uint64, word: np.uint64) -> np.uint64:
    return _rotated(state + word * _P2, 31) * _P1


@kernel
def _rotated(value: np.uint64, bits: int) -> np.uint64:
    return value << np.uint64(bits) | value >> np.uint64(64 - bits)


@kernel
def _word(content: Array, at: int, size: int) -> np.uint64:
    """The little-endian number in `size` bytes."""
    word = np.uint64(0)
    for place in range(size):
        word |= np.uint64(content[at + place]) << np.uint64(8 * place)
    return word
