import math
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tie_table import oracle
from tests.tie_table.oracle import DAY, HOUR
from tiewise.clock import local_hours
from tiewise.events.histories import Histories
from tiewise.settings import MICROS
from tiewise.tie_table.columns import SEQUENCE_FEATURES
from tiewise.tie_table.features import count_trains, group_shares, sequence_features, week_hours


def one_tie(times, durations=None, forward=None):
    return Histories(
        np.array([1]),
        np.array([2]),
        np.array([0, len(times)]),
        np.array(times) * MICROS,
        np.array(durations or [None] * len(times), float),
        np.array(forward or [True] * len(times)),
    )


def features(tie, start=0, end=100 * HOUR, zone="UTC", directed=True):
    hours = local_hours(tie.time, zone)
    found = sequence_features(
        tie, hours, start * MICROS, end * MICROS, 26 * HOUR * MICROS, directed
    )
    return {name: None if np.isnan(value) else value for name, (value,) in found.items()}


# Gaps of 1, 26, 33 and 0 hours; trains of 3 and 2 events that begin at hours 10 and 70 of 100.
WORKED = one_tie(
    [10 * HOUR, 11 * HOUR, 37 * HOUR, 70 * HOUR, 70 * HOUR],
    [60, None, 0, 30, 10],
    [True, True, False, True, True],
)
STD = math.sqrt((14**2 + 11**2 + 18**2 + 15**2) / 4)
BY_HAND = {
    "contacts": 5,
    "total_duration": 100,
    "mean_duration": 25,
    "reciprocity": 0.3,
    "active_days": 3,
    "active_hours": 4,
    "iet_mean": 15 * HOUR,
    "iet_std": STD * HOUR,
    "burstiness": (STD - 15) / (STD + 15),
    "relay_time": (1 + 676 + 1089) / 120 * HOUR,
    "age": 10 * HOUR,
    "stability": 60 * HOUR,
    "freshness": 30 * HOUR,
    "relative_freshness": 2,
    "bursts": 2,
    "burst_size_mean": 2.5,
    "burst_size_std": 0.5,
    "burst_size_cv": 0.2,
    "burst_time_mean": 0.4,
    "burst_time_std": 0.3,
    "burst_time_log_t": math.log(0.1 * math.sqrt(2) / 0.3),
    # (1, 26, 33) against (26, 33, 0): deviations (-19, 6, 13) and (19, 40, -59) / 3.
    "memory": (-361 + 240 - 767) / math.sqrt(566 * 5442),
    "burstiness_corrected": (5**0.5 * STD / 15 - 3**0.5) / ((5**0.5 - 2) * STD / 15 + 3**0.5),
    # Of ten gaps, 10 h and 30 h are censored. Survival falls to 0.8, 0.6, 0.36 and 0.
    "iet_mean_censored": (0.8 * 1 + 0.6 * 25 + 0.36 * 7) * HOUR,
}


@pytest.mark.parametrize("name", [feature.name for feature in SEQUENCE_FEATURES])
def test_each_feature_by_hand(name):
    assert features(WORKED)[name] == pytest.approx(BY_HAND[name])


@pytest.mark.parametrize(
    ("times", "defined"),
    [
        ([5], ""),
        ([5, 5, 5, 5], "iet_mean iet_std"),
        ([5, 9], "iet_mean relay_time relative_freshness"),
        ([10 * HOUR, 90 * HOUR], "iet_mean relay_time relative_freshness"),
        (
            [0, 7, 14, 21],
            "iet_mean iet_std burstiness burstiness_corrected relay_time relative_freshness",
        ),
    ],
)
def test_what_is_undefined_is_null(times, defined):
    found = features(one_tie(times), directed=False)
    optional = {feature.name for feature in SEQUENCE_FEATURES if feature.null_when}
    expected = {"burst_time_mean", "burst_time_std", *defined.split()}
    expected |= {"iet_mean_censored"} if len(times) > 1 else set()
    assert {name for name in optional if found[name] is not None} == expected


@given(st.lists(st.integers(0, 12), min_size=2, max_size=7))
def test_censored_gaps_as_long_as_whole_ones(times):
    times.sort()
    expected = oracle.kaplan_meier_mean(np.diff(times).tolist() * 2, [times[0], 12 - times[-1]])
    assert features(one_tie(times), end=12)["iet_mean_censored"] == pytest.approx(expected)


def test_an_observation_of_no_length_has_no_burst_times():
    assert features(one_tie([0]), end=0)["burst_time_mean"] is None


def test_trains_at_another_gap():
    assert [count_trains(WORKED, hours * HOUR * MICROS)[0] for hours in (0, 1, 33)] == [4, 3, 1]


def test_weekly_shares_count_from_monday():
    monday = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp())
    tie = one_tie([monday - 1, monday, monday + 60, monday + 2 * DAY])
    days = week_hours(local_hours(tie.time, "UTC")) // 24
    assert group_shares(tie.offsets, days, 7).ravel().tolist() == [0.5, 0, 0.25, 0, 0, 0, 0.25]


CLOCK_CHANGES = [
    ("Europe/Madrid", "2023-10-29T01:00Z"),
    ("America/Los_Angeles", "2004-04-04T10:00Z"),
    ("Asia/Kolkata", "2020-01-01T18:30Z"),
    ("Pacific/Chatham", "2024-04-06T14:00Z"),
    ("America/St_Johns", "2006-10-29T02:31Z"),
]


@pytest.mark.parametrize(("zone", "change"), CLOCK_CHANGES)
@given(
    st.lists(
        st.integers(-90, 90).map(lambda m: m * 60) | st.integers(-9 * DAY, 9 * DAY),
        min_size=1,
        max_size=14,
    ),
    st.randoms(),
)
def test_against_a_plain_reading(zone, change, offsets, random):
    middle = int(datetime.fromisoformat(change).timestamp())
    times = sorted(middle + offset for offset in offsets)
    durations = [random.choice([None, 0, 12.5, 300]) for _ in times]
    forward = [random.random() < 0.5 for _ in times]
    span = middle - 9 * DAY, middle + 11 * DAY + 1
    expected = oracle.sequence(times, durations, forward, *span, zone)
    for name, value in features(one_tie(times, durations, forward), *span, zone).items():
        wanted = expected[name]
        assert value == (wanted if wanted is None else pytest.approx(wanted, 1e-7, 1e-9)), name
