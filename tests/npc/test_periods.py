import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiewise.errors import InputError
from tiewise.events.histories import Histories
from tiewise.npc.periods import Observation, calendar_periods, listed_periods, span_periods
from tiewise.npc.weights import MINUTE, Weighing, add_activity
from tiewise.settings import MICROS, Span


def observation(start, end, zone="UTC"):
    return Observation(*(pd.Timestamp(t, tz=zone).value // 1000 for t in (start, end)), zone, True)


def micros(seconds):
    return np.array(seconds, np.int64) * MICROS


def test_days_follow_the_local_clock_and_are_never_dropped():
    days = calendar_periods(
        "day", observation("2024-03-30 22:00", "2024-04-01 01:00", "Europe/Paris")
    )
    assert days.labels == ["2024-03-30", "2024-03-31", "2024-04-01"]
    assert ((days.ends - days.starts) / MICROS / 3600).tolist() == [24, 23, 24]


def test_weeks_and_months_covered_under_nine_tenths_are_dropped():
    months = calendar_periods("month", observation("2023-12-04", "2024-03-28"))
    assert (months.labels, months.dropped) == (["2023-12", "2024-01", "2024-02"], ("2024-03",))
    weeks = calendar_periods("week", observation("2024-01-02", "2024-01-22"))
    assert (weeks.labels, weeks.dropped) == (["2024-W02", "2024-W03"], ("2024-W01",))
    assert pd.Timestamp(weeks.starts[0], unit="us").day_name() == "Monday"


def test_spans_start_with_the_observation():
    whole = span_periods(Span.parse("10h"), observation("2024-01-01 03:00", "2024-01-02 08:00"))
    assert whole.labels == ["2024-01-01 03:00", "2024-01-01 13:00", "2024-01-01 23:00"]
    cut = span_periods(Span.parse("10h"), observation("2024-01-01 03:00", "2024-01-02 07:59"))
    assert (len(cut.labels), cut.dropped) == (2, ("2024-01-01 23:00",))


def test_undated_periods_claim_no_date():
    undated = Observation(0, 2 * 86_400 * MICROS, "UTC", False)
    assert calendar_periods("day", undated).labels == ["day 0", "day 1"]


def test_listed_periods_are_put_in_time_order():
    found = listed_periods(micros([60, 0]), micros([120, 60]), ["lunch", None], observation(0, 1))
    assert found.labels == ["1970-01-01 00:00", "lunch"]


@pytest.mark.parametrize(
    ("starts", "ends", "message"),
    [
        ([50, 200, 0], [100, 300, 51], "rows 3 and 1 overlap"),
        ([0, 20], [10, 20], "row 2 does not end after"),
        ([0], [10], "only one period"),
    ],
)
def test_bad_lists_are_refused(starts, ends, message):
    with pytest.raises(InputError, match=message):
        listed_periods(micros(starts), micros(ends), [None] * len(starts), observation(0, 1))


@pytest.mark.parametrize(
    ("span", "message"), [("20d", "only one period"), ("1s", "limit"), ("0s", "longer than 0s")]
)
def test_bad_spans_are_refused(span, message):
    with pytest.raises(InputError, match=message):
        span_periods(Span.parse(span), observation("2024-01-01", "2024-02-01"))


def one_tie(times, durations):
    ends = np.array([1]), np.array([2]), np.array([0, len(times)])
    return Histories(*ends, micros(times), np.array(durations, float), np.ones(len(times), bool))


def weights(tie, bounds, numbers=None, **rules):
    starts, ends = micros(bounds).T.copy()
    weighing = Weighing(starts, ends, np.array(numbers or range(len(starts))), **rules)
    _, period, weight = weighing.weigh(tie)
    assert (np.diff(period) > 0).all()
    return {
        p: w for p, w in zip(period.tolist(), weight.tolist(), strict=True) if p < weighing.periods
    }


@given(
    st.lists(st.tuples(st.integers(1, 5), st.integers(1, 8)), min_size=1, max_size=8),
    st.lists(st.integers(0, 900), min_size=4, max_size=10, unique=True),
    st.sampled_from([0, 20, 50]),
)
def test_each_snapshot_of_a_kept_contact_falls_where_its_time_does(contacts, cuts, drop):
    gaps, lengths = np.array(contacts).T * 20
    times = np.cumsum(gaps + lengths) - lengths
    bounds = np.sort(cuts)[: len(cuts) // 2 * 2].reshape(-1, 2)
    kept = [t for s, n in zip(times, lengths, strict=True) if n > drop for t in range(s, s + n, 20)]
    expected = {p: 20 * sum(a <= t < b for t in kept) for p, (a, b) in enumerate(bounds)}
    found = weights(
        one_tie(times, lengths), bounds, resolution=20, drop_up_to=drop, by_duration=True
    )
    assert found == {period: weight for period, weight in expected.items() if weight}


def test_calls_count_where_they_start_and_last_where_they_elapse():
    calls = one_tie([0, 10, 90, 200, 250], [0, np.nan, 30, 5, 1])
    bounds, rules = [(0, 100), (100, 200), (200, 250)], {"resolution": None}
    assert weights(calls, bounds, **rules, drop_up_to=None, by_duration=False) == {0: 3, 2: 1}
    assert weights(calls, bounds, **rules, drop_up_to=5, by_duration=False) == {0: 2}
    assert weights(calls, bounds, **rules, drop_up_to=None, by_duration=True) == {
        0: 10,
        1: 20,
        2: 5,
    }


def test_rows_with_one_label_merge_and_rows_without_stay_apart():
    starts = micros([40, 0, 20, 60, 80])
    labels = ["am", "am", "pm", None, None]
    merged = listed_periods(starts, starts + 10 * MICROS, labels, observation(0, 1), merge=True)
    assert merged.numbers.tolist() == [0, 1, 0, 2, 3]
    listing = pd.DataFrame(merged.listing())[["label", "start", "end", "seconds"]]
    assert listing.head(2).to_numpy().tolist() == [["am", 0, 50, 20], ["pm", 20, 30, 10]]
    for labels, message in ([None] * 5, "no labels"), (["am"] * 5, "only one period once merged"):
        with pytest.raises(InputError, match=message):
            listed_periods(starts, starts + 1, labels, observation(0, 1), merge=True)


def test_a_contact_counts_once_in_a_merged_period():
    contacts, bounds = one_tie([120, 260], [20, 80]), [(0, 100), (100, 200), (200, 300), (300, 400)]
    rules = {"numbers": [0, 1, 0, 0], "resolution": 20, "drop_up_to": None}
    assert weights(contacts, bounds, **rules, by_duration=False) == {0: 1, 1: 1}
    assert weights(contacts, bounds, **rules, by_duration=True) == {0: 80, 1: 20}


def test_activity_is_contacts_under_way():
    busy = np.zeros(3, np.int64)
    add_activity(micros([40, 60]), np.array([100.0, 20.0]), True, 0, busy)
    np.testing.assert_allclose(busy / MINUTE, [1 / 3, 4 / 3, 1 / 3])
