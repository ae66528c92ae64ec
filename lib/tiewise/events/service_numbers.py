"""Remove the people that `--exclude` lists and those above `--max-degree`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tiewise.engine.blocks import Blocks
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, scatter
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.histories import Histories, People
from tiewise.events.side_tables import read_people
from tiewise.kernels.arrays import Ints, key_buckets

MAX_REMOVED = 5_000_000
"""Every task is given the removed people's keys."""


class _Degrees(NamedTuple):
    keys: Ints
    degrees: Ints


def without_service_numbers(events: Events, exclude: Any, max_degree: int | None) -> Events:
    """The same object if nobody is removed. Otherwise the caller releases the new blocks."""
    if exclude is None and max_degree is None:
        return events
    with events.engine.progress.stage("Removing service numbers"):
        unlisted = events if exclude is None else _without_listed(events, exclude)
        remaining = unlisted if max_degree is None else _without_hubs(unlisted, max_degree)
        if unlisted is not events and unlisted is not remaining:
            unlisted.blocks.release()
    return remaining


def _without_listed(events: Events, exclude: Any) -> Events:
    listed = read_people(events, exclude, "--exclude")
    remaining = events.without(_gather(listed, "--exclude"), "excluded")
    if remaining.tie_count == events.tie_count:
        raise InputError(
            "--exclude matches none of the events' ids. Check that both files write ids alike "
            "(country prefix, leading zeros), and that the id is the list's first column."
        )
    return remaining


def _without_hubs(events: Events, max_degree: int) -> Events:
    buckets = events.engine.buckets_for(2 * events.tie_count, 8_000_000)

    def count(_: int, ties: Histories) -> Iterator[Addressed]:
        rows, keys = pd.factorize(np.concatenate([ties.a, ties.b]))
        return scatter(_Degrees(keys, np.bincount(rows)), key_buckets(keys, buckets), buckets)

    def select(bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        if parts := inbox.joined(_Degrees):
            rows, keys = pd.factorize(parts.keys)
            yield bucket, People(keys[np.bincount(rows, parts.degrees) > max_degree])

    hubs = _gather(events.blocks.each(Histories, count).group(buckets, select), "--max-degree")
    return events.without(hubs, "above_max_degree") if len(hubs) else events


def _gather(people: Blocks, option: str) -> Ints:
    counted = people.each(People, lambda at, block: [(at, block), (DRIVER, len(block.keys))]).keep()
    try:
        if (total := sum(counted.driver_results(int))) > MAX_REMOVED:
            raise InputError(
                f"{option} would remove {total:,} people, and the limit is {MAX_REMOVED:,}. "
                "It is meant for service numbers; --subscribers chooses whose ties get a row."
            )
        keys = [block.keys for block in counted.collect(People)]
        return np.unique(np.concatenate([np.empty(0, np.int64), *keys]))
    finally:
        counted.release()
