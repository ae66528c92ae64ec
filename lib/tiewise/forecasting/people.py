"""Each person's recent activity on all their ties, summed in the person's bucket and sent back."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from tiewise.engine.serialisation import Addressed, Inbox
from tiewise.events.histories import Histories
from tiewise.forecasting.cuts import CUTS, Cuts
from tiewise.forecasting.recency import LONG_HALF_LIFE, SLOTS_PER_HORIZON, recency
from tiewise.kernels.arrays import Array, Ints, key_buckets, split_rows
from tiewise.kernels.jit import kernel
from tiewise.tie_table.subscribers import SubscriberFilter

# Values travel as 16-bit fixed point. They are small, and their sums do not depend on order.
_ONE = 256
_NO_EVENT = 2**16 - 1


class _TieActivity(NamedTuple):
    tie_bucket: int
    people: Ints
    values: Array
    """By person's tie, cut, and then the short count, the long count and the idle time."""


class PersonFeatures(NamedTuple):
    keys: Ints
    values: Array
    """By person, cut and `PERSON_FEATURES`, in half precision."""


PERSON_FEATURES = ("short", "long", "degree", "freshness", "silence")


def send_to_people(
    bucket: int, ties: Histories, cuts: Cuts, subscribers: SubscriberFilter | None, buckets: int
) -> Iterator[Addressed]:
    values = np.empty((len(ties.a), CUTS, 3), np.uint16)
    for cut in range(CUTS):
        recent = recency(ties, cuts.time(cut), cuts.horizon)
        values[:, cut, 0] = recent.short * _ONE + 0.5
        values[:, cut, 1] = recent.long * _ONE + 0.5
        values[:, cut, 2] = np.minimum(recent.idle * _ONE, _NO_EVENT - (recent.slots > 0))
    ends = np.column_stack([ties.a, ties.b]).ravel()
    wanted = np.flatnonzero(subscribers.may_hold(ends)) if subscribers else np.arange(len(ends))
    for person_bucket, rows in split_rows(key_buckets(ends.take(wanted), buckets), buckets):
        chosen = wanted.take(rows)
        yield person_bucket, _TieActivity(bucket, ends.take(chosen), values.take(chosen >> 1, 0))


def answer_ties(_: int, inbox: Inbox) -> Iterator[Addressed]:
    """Tell each bucket of ties, once, about each person that it named."""
    messages = list(inbox.each(_TieActivity))
    rows, keys = pd.factorize(np.concatenate([message.people for message in messages]))
    rows_by_message = np.split(rows, np.cumsum([len(m.people) for m in messages])[:-1])
    totals = np.zeros((len(keys), CUTS, 4), np.int64)
    totals[:, :, 3] = _NO_EVENT
    for message, own_rows in zip(messages, rows_by_message, strict=True):
        _add(totals, own_rows, message.values)
    features = _features(totals)
    for message, own_rows in zip(messages, rows_by_message, strict=True):
        named = pd.unique(own_rows)
        yield message.tie_bucket, PersonFeatures(keys.take(named), features.take(named, axis=0))


@kernel
def _add(totals: Ints, rows: Ints, values: Array) -> None:
    for i in range(len(rows)):
        for cut in range(CUTS):
            totals[rows[i], cut, 0] += values[i, cut, 0]
            totals[rows[i], cut, 1] += values[i, cut, 1]
            totals[rows[i], cut, 2] += values[i, cut, 2] != _NO_EVENT
            totals[rows[i], cut, 3] = min(totals[rows[i], cut, 3], values[i, cut, 2])


def _features(totals: Ints) -> Array:
    short, long, idle = (totals[:, :, place] / _ONE for place in (0, 1, 3))
    # About how many active slots the person's usual pace would have put into their present silence.
    missed = long / LONG_HALF_LIFE * idle
    logs = np.log(
        [1 + short, 1 + long, 1 + totals[:, :, 2], idle + 1 / SLOTS_PER_HORIZON, 1 + missed]
    )
    return np.ascontiguousarray(np.moveaxis(logs, 0, -1), np.float16)
