"""The blocks that validated events are held in. People are int64 keys (see `ids`)."""

from typing import NamedTuple

import pyarrow as pa

from tiewise.input.records import NO_CHANNEL as NO_CHANNEL
from tiewise.kernels.arrays import Array, Bools, Floats, Ints, take_ragged

MOST_CHANNELS = 8
"""A column with more values names something else, as Asterisk's `channel` names a line."""


class Histories(NamedTuple):
    """All the ties of one bucket (`pair_buckets`), each with its events in time order."""

    a: Ints
    b: Ints
    """The two keys, with a < b."""
    offsets: Ints
    """Tie i has the events `offsets[i]:offsets[i + 1]`, and at least one."""
    time: Ints
    """Unix microseconds."""
    duration: Floats
    """Seconds, or NaN for none."""
    forward: Bools
    """True where `a` is the source."""
    channel: Array | None = None
    """Each event's place in `Events.channels` as a uint8, or NO_CHANNEL. None if that is empty."""

    def take(self, ties: Ints) -> Histories:
        events, offsets = take_ragged(self.offsets, ties)
        per_event = self.time.take(events), self.duration.take(events), self.forward.take(events)
        channel = None if self.channel is None else self.channel.take(events)
        return Histories(self.a[ties], self.b[ties], offsets, *per_event, channel)


class Names(NamedTuple):
    """The text ids behind keys. Each key is in one block only. Integer ids have no names."""

    keys: Ints
    text: pa.Array
    """Of type `string`."""


class People(NamedTuple):
    """Some members of a set of people, such as the subscribers. Keys may repeat across blocks."""

    keys: Ints
