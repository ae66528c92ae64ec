"""The tie table by a plain reading of its definitions, with NetworkX for the graphs."""

import math
import statistics
from collections import Counter, defaultdict
from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import networkx as nx
import numpy as np
import pandas as pd

HOUR, DAY = 3600, 86_400


def ratio(numerator, denominator):
    return numerator / denominator if denominator else None


def trains_of(times, gap):
    trains = [[times[0]]]
    for earlier, later in pairwise(times):
        if later - earlier > gap:
            trains.append([])
        trains[-1].append(later)
    return trains


def kaplan_meier_mean(whole, censored):
    """The area under the survival curve, up to the longest gap."""
    area, surviving, before = 0, 1, 0
    for length in sorted({*whole, *censored}):
        area += surviving * (length - before)
        surviving *= 1 - whole.count(length) / sum(gap >= length for gap in whole + censored)
        before = length
    return area


def sequence(times, durations, forward, start, end, zone, gap=26 * HOUR):
    local = [datetime.fromtimestamp(time, ZoneInfo(zone)) for time in times]
    gaps = [later - earlier for earlier, later in pairwise(times)]
    known = [duration for duration in durations if not pd.isna(duration)]
    trains = trains_of(times, gap)
    sizes = [len(train) for train in trains]
    begins = [(train[0] - start) / (end - start) for train in trains]
    censored = [times[0] - start, end - times[-1]]
    mean = statistics.mean(gaps) if gaps else None
    std = statistics.pstdev(gaps) if len(gaps) > 1 else None
    row = {
        "contacts": len(times),
        "total_duration": sum(known) if known else None,
        "mean_duration": statistics.mean(known) if known else None,
        "reciprocity": abs(sum(forward) / len(times) - 0.5),
        "active_days": len({moment.date() for moment in local}),
        "active_hours": len({(moment.date(), moment.hour) for moment in local}),
        "iet_mean": mean,
        "iet_std": std,
        "iet_mean_censored": kaplan_meier_mean(gaps * 2, censored) if gaps else None,
        "relay_time": ratio(sum(gap**2 for gap in gaps), 2 * sum(gaps)),
        "age": times[0] - start,
        "stability": times[-1] - times[0],
        "freshness": end - times[-1],
        "relative_freshness": ratio(end - times[-1], mean),
        "bursts": len(trains),
        "burst_size_mean": statistics.mean(sizes),
        "burst_size_std": statistics.pstdev(sizes),
        "burst_size_cv": statistics.pstdev(sizes) / statistics.mean(sizes),
        "burst_time_mean": statistics.mean(begins),
        "burst_time_std": statistics.pstdev(begins),
    } | dict.fromkeys(["burstiness", "burstiness_corrected", "memory", "burst_time_log_t"])
    if std is not None and mean:
        r, n = std / mean, len(gaps)
        row["burstiness"] = (std - mean) / (std + mean)
        row["burstiness_corrected"] = ((n + 1) ** 0.5 * r - (n - 1) ** 0.5) / (
            ((n + 1) ** 0.5 - 2) * r + (n - 1) ** 0.5
        )
    if len(set(gaps[:-1])) > 1 and len(set(gaps[1:])) > 1:
        row["memory"] = statistics.correlation(gaps[:-1], gaps[1:])
    if t := ratio(abs(row["burst_time_mean"] - 0.5) * len(trains) ** 0.5, row["burst_time_std"]):
        row["burst_time_log_t"] = math.log(t)
    return row


def divergence(first, second):
    def entropy(shares):
        return -sum(share * math.log(share) for share in shares if share)

    if not first.total() or not second.total():
        return None
    p, q = ([counts[hour] / counts.total() for hour in range(24)] for counts in (first, second))
    return entropy((x + y) / 2 for x, y in zip(p, q, strict=True)) - (entropy(p) + entropy(q)) / 2


def overlap(graph, a, b):
    first, second = (set(graph.adj.get(node, ())) - {a, b} for node in (a, b))
    return len(first & second) / len(first | second) if first | second else 0


def tie_table(events, zone="UTC", subscribers=None, window=28 * DAY, step=7 * DAY, grouping=None):
    """`events` has `source`, `target`, `time` in seconds, and `duration`."""
    events = events.sort_values("time")
    start, end = int(events.time.min()), int(events.time.max())
    graph = nx.from_pandas_edgelist(events)
    in_windows = [
        events[(events.time >= opens) & (events.time < opens + window)]
        for opens in range(start, end - window + 1, step)
    ] or [events]
    windows = [nx.from_pandas_edgelist(some) if len(some) else None for some in in_windows]
    by_tie, hours = defaultdict(list), defaultdict(Counter)
    for event in events.itertuples():
        by_tie[min(event.source, event.target), max(event.source, event.target)].append(event)
        hours[event.source][datetime.fromtimestamp(event.time, ZoneInfo(zone)).hour] += 1

    activity = Counter([*events.source, *events.target])
    rows = []
    for (a, b), own in by_tie.items():
        if subscribers is not None and not {a, b} <= subscribers:
            continue
        times = [event.time for event in own]
        durations, forward = [e.duration for e in own], [e.source == a for e in own]
        series = [None if some is None else overlap(some, a, b) for some in windows]
        row = {
            "node_a": a,
            "node_b": b,
            **sequence(times, durations, forward, start, end, zone),
            "bursts_1h": len(trains_of(times, HOUR)),
            "daily_jsd": divergence(hours[a], hours[b]),
            "degree_a": graph.degree[a],
            "degree_b": graph.degree[b],
            "events_a": activity[a],
            "events_b": activity[b],
            "common_neighbours": len(nx.common_neighbors(graph, a, b)),
            "overlap": overlap(graph, a, b),
            "dynamic_overlap": statistics.mean(value for value in series if value is not None),
            "overlap_series": series,
        }
        if grouping is not None:
            local = [datetime.fromtimestamp(time, ZoneInfo(zone)) for time in times]
            groups = Counter(grouping[moment.weekday() * 24 + moment.hour] for moment in local)
            row |= {f"week_{group:02}": groups[group] / len(times) for group in set(grouping)}
        rows.append(row)
    return pd.DataFrame(rows)


def signatures(events, subscribers=None):
    partners = defaultdict(Counter)
    for a, b in zip(events.source, events.target, strict=True):
        partners[a][b] += 1
        partners[b][a] += 1
    rows = [
        {"node": node, "degree": len(own), "events": own.total()}
        | {f"top_share_{k}": n / own.total() for k, (_, n) in enumerate(own.most_common(5), 1)}
        for node, own in partners.items()
        if subscribers is None or node in subscribers
    ]
    return pd.DataFrame(rows).set_index("node").sort_index()


def assert_same_ties(actual, expected, rtol=1e-9, atol=1e-9):
    """The same pairs, and in each column of `expected` the same values and nulls."""
    actual, expected = (t.set_index(["node_a", "node_b"]).sort_index() for t in (actual, expected))
    assert list(actual.index) == list(expected.index)
    for name in expected:
        got, wanted = (np.array(table[name].tolist(), float) for table in (actual, expected))
        np.testing.assert_allclose(got, wanted, rtol, atol, err_msg=name)
