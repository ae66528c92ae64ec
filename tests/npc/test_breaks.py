import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from tiewise.npc.breaks import find_breaks

PROGRAMMES = {
    "coffee, lunch, coffee": [(110, 135, 1), (230, 300, 0.7), (400, 425, 0.9)],
    "short and many": [(start, start + 15, 1) for start in range(80, 480, 75)],
    "a weak lunch": [(100, 130, 1), (240, 320, 0.4), (420, 450, 1)],
    "a long poster session": [(90, 120, 1), (200, 440, 0.8)],
    "an evening reception": [(150, 180, 1), (440, 540, 0.9)],
}


def conference(programme, baseline, peak, night=0.0, ramp=1, seed=0):
    """Three days of nine hours, each with an arrival and a departure burst."""
    level, breaks = np.full(3 * 1440, night), []
    for opening in (480, 1920, 3360):
        day = level[opening : opening + 540]
        day[:] = baseline
        day[5:30], day[525:537] = baseline + 0.35 * peak, baseline + 0.8 * peak
        for start, end, height in programme:
            day[start:end] = baseline + height * peak
            breaks.append((opening + start, opening + end))
    random = np.random.default_rng(seed)
    drift = np.exp(ndimage.uniform_filter1d(random.normal(0, 0.3, len(level)), 8))
    return random.poisson(ndimage.uniform_filter1d(level, ramp).clip(0) * drift).astype(
        float
    ), breaks


def assert_found(activity, breaks):
    found = find_breaks(activity)
    assert len(found) == len(breaks)
    for (a, b), (c, d) in zip(found, breaks, strict=True):
        assert (min(b, d) - max(a, c)) / (max(b, d) - min(a, c)) >= 0.75


@pytest.mark.parametrize("programme", PROGRAMMES)
@pytest.mark.parametrize(("baseline", "peak"), [(0, 60), (2, 40), (12, 120), (150, 900)])
@pytest.mark.parametrize(("night", "ramp"), [(0.0, 1), (0.0, 5), (0.3, 3)])
def test_programmes_of_other_shapes_and_sizes(programme, baseline, peak, night, ramp):
    assert_found(*conference(PROGRAMMES[programme], baseline, peak, night * baseline, ramp))


def test_a_quiet_last_day_is_judged_by_its_own_levels():
    activity, breaks = conference(PROGRAMMES["coffee, lunch, coffee"], 20, 200)
    activity[2880:] /= 5
    assert_found(activity, breaks)


@pytest.mark.parametrize("baseline", [0, 0.5, 5, 200])
def test_days_without_breaks_have_none(baseline):
    assert find_breaks(conference([], baseline, 0)[0]) == []
    assert find_breaks(conference([], baseline, 10 * baseline)[0]) == []


def test_a_daily_rhythm_is_no_break():
    level = 60 * np.sin(np.arange(7 * 1440) * np.pi / 1440) ** 2 + 3
    assert find_breaks(np.random.default_rng(0).poisson(level).astype(float)) == []


def breaks_in_hours(file):
    minutes = pd.read_csv(file, sep=r"\s+", header=None)[0] // 60
    return np.array(find_breaks(np.bincount(minutes) / 3)) / 60


def test_sfhh_has_its_coffee_and_lunch_peaks(shared_data):
    found = breaks_in_hours(shared_data / "data/sfhh/SFHH_tij.dat.gz")
    for peak in (11.5, 14.5, 16.9, 24 + 11.3, 24 + 14.2):
        assert ((found[:, 0] < peak) & (peak < found[:, 1])).sum() == 1
    assert len(found) == 5


def test_an_office_has_its_lunches(shared_data):
    found = breaks_in_hours(shared_data / "data/workplace/workplace_InVS15_tij.dat.gz") % 24
    lunches = ((found[:, 0] < 13.25) & (found[:, 1] > 13.25)).sum()
    assert lunches >= 8
    assert len(found) - lunches <= 3
