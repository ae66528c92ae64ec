"""Validated events, as the other subjects receive them."""

from dataclasses import dataclass

from tiewise.engine.blocks import Kept
from tiewise.engine.core import Engine
from tiewise.events.ids import Ids


@dataclass(frozen=True)
class Events:
    blocks: Kept
    """`Histories` by pair bucket; `Names` for text ids; `People`, the served, if `has_served`."""
    buckets: int
    ids: Ids
    directed: bool
    resolution: float | None
    """Seconds a snapshot, where events are contacts merged from snapshots."""
    timezone: str
    dated: bool
    """False for seconds from 0 with no origin, where weekdays mean nothing."""
    has_served: bool
    start: int
    end: int
    """The observation in Unix microseconds: as set, or else the first and the last event."""
    event_count: int
    tie_count: int
    accounting: dict[str, int]

    @property
    def engine(self) -> Engine:
        return self.blocks.engine
