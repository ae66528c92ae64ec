import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from tests.comparison.plain import counts
from tests.forecasting.logs import DAY, PAIR, city, day, thinned, with_pairs
from tiewise.comparison.chance import Counts, Exposure, NullModel

DISJOINT = (0, 63), (63, 126)
OBSERVATIONS = {
    "disjoint": DISJOINT,
    "of unequal length": ((0, 98), (98, 126)),
    "overlapping": ((0, 98), (28, 126)),
    "nearly the same": ((0, 119), (7, 126)),
    "nested": ((0, 84), (0, 126)),
}


@pytest.fixture(scope="module")
def steady():
    return city(600, days=126, events_per_tie=30, churn=False)


def judged(events, old, new):
    pairs, ties, exposure = counts(events, old, new)
    p, rose, _ = NullModel.fit(ties, exposure).test(ties)
    found = {"events": ties.contacts.sum(axis=1), "changed": p < 0.05, "rose": rose}
    return pd.DataFrame(found, pairs)[ties.contacts.all(axis=1)]


@pytest.mark.parametrize("observations", OBSERVATIONS)
def test_ties_that_do_not_change_are_steady(steady, observations):
    quieter = thinned(steady, np.where(steady["time"] < day(63), 1, 0.5))
    for events in steady, quieter:
        ties = judged(events, *OBSERVATIONS[observations])
        assert ties["changed"].mean() < 0.05
        assert ties.query("events >= 20")["changed"].mean() < 0.05


def test_long_silences_are_put_down_to_burstiness():
    random = np.random.default_rng(0)
    times = day(-60) + np.cumsum(random.weibull(0.5, (1500, 300)) * DAY, axis=1).astype(int)
    source = np.repeat(np.arange(1500), 300)
    events = pd.DataFrame({"source": source, "target": source + 1, "time": times.ravel()})
    assert judged(events, *DISJOINT)["changed"].mean() < 0.05


def test_a_surge_in_many_ties_does_not_make_the_others_fade(steady):
    surges = with_pairs(steady).groupby(PAIR).ngroup() % 3 == 0
    events = thinned(steady, np.where(surges & (steady["time"] < day(63)), 0.2, 1))
    planted = with_pairs(steady).assign(surges=surges).groupby(PAIR).first()
    assert judged(events, *DISJOINT).join(planted).query("not surges")["changed"].mean() < 0.05


def test_fivefold_changes_are_found_and_leave_the_rest_steady(steady):
    tie = with_pairs(steady).groupby(PAIR).ngroup()
    is_new = steady["time"] >= day(63)
    fades, grows = tie % 10 == 0, tie % 10 == 1
    events = thinned(steady, np.where(fades & is_new | grows & ~is_new, 0.2, 1))
    planted = with_pairs(steady).assign(fades=fades, grows=grows).groupby(PAIR).first()
    ties = judged(events, *DISJOINT).join(planted).query("events >= 20")
    assert ties.query("fades").eval("changed and not rose").mean() > 0.8
    assert ties.query("grows").eval("changed and rose").mean() > 0.8
    assert ties.query("not fades and not grows")["changed"].mean() < 0.05


def regular(*hours):
    hours = np.array(hours)
    return Counts(hours, hours, 1 / np.maximum(hours, 1))


def test_a_regular_tie_gets_the_binomial_mid_p():
    ties = regular([30, 5], [2, 9], [7, 0], [30, 10])
    p, rose, testable = NullModel(0.25, 0.25, 1, 1).test(ties)
    new, total = ties.hours[:, 1], ties.hours.sum(axis=1)
    below = binom.cdf(new, total, 0.25) - binom.pmf(new, total, 0.25) / 2
    assert p == pytest.approx(2 * np.minimum(below, 1 - below), rel=1e-6)
    assert rose.tolist() == [False, True, False, False]
    assert testable.all()
    assert not NullModel(0.5, 0.5, 1, 1).test(regular([3, 1])).testable[0]


def test_a_tie_with_no_hour_to_spare_does_not_fade_when_everyone_doubles():
    saturated = regular([900, 1000])._replace(contacts=np.array([[9000, 18_000]]))
    assert NullModel(2 / 3, 2 / 3, 1, 1).test(saturated).p[0] > 0.9


def test_exposure_by_hand():
    exposure = Exposure(old_only=10, shared=60, new_only=30)
    assert exposure.unshared == 40 / 160
    seems_new, seems_lost = exposure.chances_of_turnover(np.array([1, 2]))
    assert (*seems_new, *seems_lost) == pytest.approx((0.3, 0.09, 0.1, 0.01))
