"""Cut and join buckets of ties, so that each kernel call has a fitting amount of work."""

from collections.abc import Iterable, Iterator

import numpy as np

from tiewise.engine.serialisation import batched_by_size, concatenate
from tiewise.events.histories import Histories


def join_histories(parts: list[Histories]) -> Histories:
    """The ties of several buckets, one bucket after another."""
    if len(parts) == 1:
        return parts[0]
    lengths = concatenate([part._replace(offsets=np.diff(part.offsets)) for part in parts])
    return lengths._replace(offsets=np.cumulative_sum(lengths.offsets, include_initial=True))


def in_batches(
    buckets: Iterable[Histories], fewest_events: int, most_ties: int
) -> Iterator[Histories]:
    """Join buckets until they have `fewest_events`, and cut them after every `most_ties`."""
    for parts in batched_by_size(buckets, lambda part: len(part.time), fewest_events):
        ties = join_histories(parts)
        for first in range(0, len(ties.a), most_ties):
            last = min(first + most_ties, len(ties.a))
            yield ties if last - first == len(ties.a) else ties.take(np.arange(first, last))
