import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from tiewise.report.observation import DAY, Observation, Stretch

NEW_YEAR_2024 = 1_704_067_200


def observed(times, timezone="UTC", dated=True, width=3600):
    starts, events = np.unique(np.array(times) // width * width, return_counts=True)
    activity = pd.DataFrame({"time": starts, "seconds": width, "events": events})
    return Observation(Stretch(min(times), max(times)), timezone, dated, activity)


@given(
    st.lists(st.integers(0, 900 * DAY), min_size=2, unique=True),
    st.sampled_from(["UTC", "Asia/Kathmandu", "America/Los_Angeles"]),
    st.sampled_from([300, 3600]),
)
def test_the_timeline_loses_no_event(offsets, timezone, width):
    observation = observed([NEW_YEAR_2024 + offset for offset in offsets], timezone, width=width)
    bins = observation.binned(observation.whole, 200)
    assert bins.events.sum() == len(offsets)
    assert len(bins.events) <= 202
    assert bins.seconds % width == 0


def test_daily_bins_begin_at_local_midnight():
    observation = observed([NEW_YEAR_2024 + hour * 3600 for hour in range(240)], "Asia/Tokyo")
    bins = observation.binned(observation.whole, 10)
    assert observation.moment(bins.edges[0]) == "1 Jan 2024, 00:00"
    assert list(bins.events) == [15, *[24] * 9, 9]


def test_silences_are_long_and_longest_first():
    hours = [0, 5, 30, 31, 100]
    found = observed([hour * 3600 for hour in hours]).silences()
    assert [(start / 3600, end / 3600) for start, end in found] == [(32, 100), (6, 30)]


def test_undated_times_name_no_date():
    assert observed([0, DAY], dated=False).moment(3 * DAY + 5400) == "day 3, 01:30"
