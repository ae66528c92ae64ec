"""The features that one tie's own events determine.

To add one, declare it in `columns.SEQUENCE_FEATURES` and assign it below. A field that no
formula assigns stays NaN, which becomes null.
"""

import math
from typing import Any

import numpy as np

from tiewise.clock import EPOCH_WEEK_HOUR, WEEK_HOURS
from tiewise.events.histories import Histories
from tiewise.kernels.arrays import Array, Bools, Floats, Ints
from tiewise.kernels.jit import kernel
from tiewise.settings import MICROS
from tiewise.tie_table.columns import SEQUENCE_FEATURES

_RECORD = np.dtype(
    [(f.name, np.float64 if f.null_when else np.dtype(f.type)) for f in SEQUENCE_FEATURES],
    align=True,
)
_RUN = 4096
"""So many records stay in the processor's cache while their fields are copied to columns."""


def sequence_features(
    ties: Histories, hours: Ints, start: int, end: int, burst_gap: int, directed: bool
) -> dict[str, Array]:
    """`hours` are the events' local hours; all other times are in microseconds."""
    blank = np.zeros((), _RECORD)
    for feature in SEQUENCE_FEATURES:
        blank[feature.name] = np.nan if feature.null_when else 0
    blanks = blank.tobytes() * min(_RUN, len(ties.a))
    columns = {f.name: np.empty(len(ties.a), _RECORD[f.name]) for f in SEQUENCE_FEATURES}
    events = ties.time, hours, ties.duration, ties.forward
    for first in range(0, len(ties.a), _RUN):
        offsets = ties.offsets[first : first + _RUN + 1]
        records = np.frombuffer(bytearray(blanks), _RECORD, len(offsets) - 1)
        _describe_all(records, offsets, *events, start, end, burst_gap, directed)
        for name, column in columns.items():
            column[first : first + _RUN] = records[name]
    return columns


@kernel
def _describe_all(
    records: Array,
    offsets: Ints,
    time: Ints,
    hours: Ints,
    duration: Floats,
    forward: Bools,
    start: int,
    end: int,
    burst_gap: int,
    directed: bool,
) -> None:
    for i in range(len(records)):
        tie, first, last = records[i], offsets[i], offsets[i + 1]
        _intensity(tie, duration[first:last], forward[first:last], directed)
        tie.active_hours = _count_distinct(hours[first:last], 1)
        tie.active_days = _count_distinct(hours[first:last], 24)
        _gaps(tie, time[first:last])
        _lifetime(tie, time[first], time[last - 1], start, end)
        _censored_gaps(tie, time[first:last], start, end)
        _trains(tie, time[first:last], start, end, burst_gap)


@kernel
def _intensity(tie: Any, duration: Floats, forward: Bools, directed: bool) -> None:
    timed, total, from_a = 0, 0.0, 0
    for k in range(len(duration)):
        from_a += forward[k]
        if not math.isnan(duration[k]):
            timed += 1
            total += duration[k]
    tie.contacts = len(duration)
    if timed:
        tie.total_duration = total
        tie.mean_duration = total / timed
    if directed:
        tie.reciprocity = abs(2 * from_a - len(forward)) / (2 * len(forward))


@kernel
def _count_distinct(hours: Ints, hours_each: int) -> int:
    """Local time steps back when clocks do, so the last 63 periods are remembered as bits."""
    latest, seen, count = hours[0] // hours_each, 1, 1
    for k in range(1, len(hours)):
        ahead = hours[k] // hours_each - latest
        if ahead > 0:
            seen = (seen << ahead if ahead < 63 else 0) | 1
            latest += ahead
            count += 1
        elif not seen >> -ahead & 1:
            seen |= 1 << -ahead
            count += 1
    return count


@kernel
def _gaps(tie: Any, time: Ints) -> None:
    n, total = len(time) - 1, time[-1] - time[0]
    if n == 0:
        return
    mean = total / n
    spread = 0.0
    for k in range(n):
        spread += (time[k + 1] - time[k] - mean) ** 2
    std = math.sqrt(spread / n)
    tie.iet_mean = mean / MICROS
    if total:
        tie.relay_time = (spread + n * mean**2) / (2 * total) / MICROS
    if n >= 2:
        tie.iet_std = std / MICROS
    if n >= 2 and total:
        r, above, below = std / mean, math.sqrt(n + 1), math.sqrt(n - 1)
        tie.burstiness = (r - 1) / (r + 1)
        tie.burstiness_corrected = (above * r - below) / ((above - 2) * r + below)
    if n >= 3:
        tie.memory = _gap_memory(time)


@kernel
def _gap_memory(time: Ints) -> float:
    pairs = len(time) - 2
    earlier_mean, later_mean = (time[-2] - time[0]) / pairs, (time[-1] - time[1]) / pairs
    both = earlier_spread = later_spread = 0.0
    for k in range(pairs):
        earlier = time[k + 1] - time[k] - earlier_mean
        later = time[k + 2] - time[k + 1] - later_mean
        both += earlier * later
        earlier_spread += earlier**2
        later_spread += later**2
    if earlier_spread == 0 or later_spread == 0:
        return math.nan
    return min(max(both / math.sqrt(earlier_spread * later_spread), -1.0), 1.0)


@kernel
def _lifetime(tie: Any, first: int, last: int, start: int, end: int) -> None:
    tie.age = (first - start) / MICROS
    tie.stability = (last - first) / MICROS
    tie.freshness = (end - last) / MICROS
    if last > first:
        tie.relative_freshness = tie.freshness / tie.iet_mean


@kernel
def _censored_gaps(tie: Any, time: Ints, start: int, end: int) -> None:
    """Kaplan-Meier shares a censored gap's weight among all longer gaps.

    With two censored gaps, a whole gap has one of three weights, so nothing needs sorting.
    """
    if len(time) < 2:
        return
    age, freshness = time[0] - start, end - time[-1]
    shorter, longer = min(age, freshness), max(age, freshness)
    past_shorter = past_longer = sum_past_shorter = sum_past_longer = 0
    for k in range(1, len(time)):
        gap = time[k] - time[k - 1]
        past_shorter += gap > shorter
        past_longer += gap > longer
        sum_past_shorter += gap * (gap > shorter)
        sum_past_longer += gap * (gap > longer)
    # With no gap past it, the longer censored gap keeps its weight.
    heir = sum_past_longer / past_longer if past_longer else longer
    past = 2 * sum_past_shorter + heir
    total = 2 * (time[-1] - time[0]) + heir + past / (2 * past_shorter + 1)
    tie.iet_mean_censored = total / (2 * len(time)) / MICROS


@kernel
def _trains(tie: Any, time: Ints, start: int, end: int, burst_gap: int) -> None:
    # Times count from the first train, so sums stay small and one train has no spread at all.
    trains, opened = 1, 0
    size_squares = begins = begin_squares = 0.0
    for k in range(1, len(time)):
        if time[k] - time[k - 1] > burst_gap:
            trains += 1
            size_squares += (k - opened) ** 2
            opened = k
            begins += time[k] - time[0]
            begin_squares += float(time[k] - time[0]) ** 2
    size_squares += (len(time) - opened) ** 2
    tie.bursts = trains
    tie.burst_size_mean = len(time) / trains
    tie.burst_size_std = math.sqrt(max(size_squares * trains - len(time) ** 2, 0.0)) / trains
    tie.burst_size_cv = tie.burst_size_std / tie.burst_size_mean
    if end > start:
        mean = (time[0] - start + begins / trains) / (end - start)
        std = math.sqrt(max(begin_squares / trains - (begins / trains) ** 2, 0.0)) / (end - start)
        tie.burst_time_mean, tie.burst_time_std = mean, std
        if std > 0 and mean != 0.5:
            tie.burst_time_log_t = math.log(abs(mean - 0.5) * math.sqrt(trains) / std)


def count_trains(ties: Histories, burst_gap: int) -> Array:
    opens = np.diff(ties.time, prepend=0) > burst_gap
    opens[ties.offsets[:-1]] = True
    return np.add.reduceat(opens, ties.offsets[:-1], dtype=np.int32)


def week_hours(hours: Ints) -> Ints:
    return (hours + EPOCH_WEEK_HOUR) % WEEK_HOURS


@kernel
def channel_counts(offsets: Ints, event_channels: Array, channels: int) -> Ints:
    """For each channel (rows), the number of each tie's events in it. An event may have none."""
    counts = np.zeros((channels, len(offsets) - 1), np.int64)
    for tie in range(len(offsets) - 1):
        for event in range(offsets[tie], offsets[tie + 1]):
            if event_channels[event] < channels:
                counts[event_channels[event], tie] += 1
    return counts


@kernel
def group_shares(offsets: Ints, event_groups: Ints, groups: int) -> Floats:
    """For each group (rows), the share of each tie's events in it."""
    shares = np.zeros((groups, len(offsets) - 1))
    for tie in range(len(offsets) - 1):
        for event in range(offsets[tie], offsets[tie + 1]):
            shares[event_groups[event], tie] += 1
    for group in range(groups):
        for tie in range(len(offsets) - 1):
            shares[group, tie] /= offsets[tie + 1] - offsets[tie]
    return shares
