"""Random numbers by counter: number n of a stream is the same in whichever task computes it."""

from typing import Any

import numpy as np

from tiewise.kernels.arrays import Array, Ints, mix, mix_pair
from tiewise.kernels.jit import kernel

_SHUFFLE_BATCH = 256


@kernel
def stream_of(seed: int, period: int, draw: int, purpose: int) -> int:
    return np.int64(mix_pair(mix_pair(mix_pair(seed, period), draw), purpose))  # type: ignore[return-value]


@kernel
def random_bits(stream: Any, number: Any) -> Any:
    """64 bits from SplitMix64."""
    return mix(np.uint64(stream) + np.uint64(number) * np.uint64(0x9E3779B97F4A7C15))


@kernel
def random_below(stream: Any, number: Any, limit: int) -> Any:
    return np.int64(np.int64(random_bits(stream, number) >> np.uint64(11)) * 2.0**-53 * limit)


@kernel
def shuffle(values: Array, stream: int) -> None:
    """Fisher-Yates, in place. Positions are drawn in batches, so that cache misses overlap."""
    others = np.empty(_SHUFFLE_BATCH, np.uint64)
    for first in range(0, len(values), _SHUFFLE_BATCH):
        size = min(_SHUFFLE_BATCH, len(values) - first)
        for step in range(size):
            others[step] = random_below(stream, first + step, first + step + 1)
        for step in range(size):
            here, there = np.uint64(first + step), others[step]
            values[here], values[there] = values[there], values[here]


@kernel
def streams_of(seed: int, periods: Ints, draw: int, purposes: Ints) -> Ints:
    return np.array([stream_of(seed, periods[i], draw, purposes[i]) for i in range(len(periods))])


@kernel
def shuffle_each(values: Array, offsets: Ints, streams: Ints) -> None:
    """Shuffle each ragged row with its own stream."""
    for row, stream in enumerate(streams):
        shuffle(values[offsets[row] : offsets[row + 1]], stream)
