import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from tests.forecasting.logs import histories
from tiewise.clock import DAY
from tiewise.errors import InputError
from tiewise.forecasting.backtest import calibration_bins, calibration_error
from tiewise.forecasting.cuts import Cuts
from tiewise.forecasting.features import Describer, feature_names
from tiewise.forecasting.learning import learn_ranker, learn_regression
from tiewise.forecasting.level import Level, Seasons, probability
from tiewise.forecasting.model import ForecastModel
from tiewise.forecasting.recency import recency, slots_before
from tiewise.settings import Span
from tiewise.tie_table.settings import TieSettings

MONTH = Span.parse("30d")


def test_cuts_are_a_horizon_apart_and_hold_the_last_event():
    assert [Cuts.within(0, 90 * DAY, True, MONTH).time(cut) / DAY for cut in range(3)] == [
        30,
        60,
        90,
    ]
    assert Cuts.within(0, 90 * DAY, False, MONTH).last_cut == 90 * DAY + 1


@pytest.mark.parametrize(
    ("days", "longest"), [(74.9, "29d"), (28, "11d"), (2, "19h"), (0.1, "57m")]
)
def test_a_short_observation_is_refused_with_a_horizon_that_works(days, longest):
    end = round(days * DAY)
    with pytest.raises(InputError, match=f"longest horizon that it allows is {longest}"):
        Cuts.within(0, end, True, MONTH)
    assert Cuts.within(0, end, True, Span.parse(longest)).time(0) > 0


def test_recency_by_hand():
    # The first two events share a slot, and the last is at the cut, so it is in the future.
    ties = histories([60 * DAY, 60 * DAY + 5, 90 * DAY, 120 * DAY], [130 * DAY])
    found = recency(ties, 120 * DAY, 30 * DAY)
    assert found.slots.tolist() == [2, 0]
    assert found.idle.tolist() == [1, np.inf]
    assert found.medium == pytest.approx([1 / 4 + 1 / 2, 0])
    assert found.short == pytest.approx([2**-8 + 2**-4, 0])
    assert found.long == pytest.approx([2**-0.5 + 2**-0.25, 0])
    edges = np.array([60, 61, 91, 120]) * DAY
    assert slots_before(ties, edges, 30 * DAY).tolist() == [0, 1, 2, 2]


def test_features_by_hand_and_blind_to_the_future():
    gaps = (Span.parse("1h"),)
    describer = Describer(Cuts(0, 90 * DAY, 30 * DAY), "UTC", True, Span.parse("26h"), gaps)
    past = [0, 1, 15 * DAY, 16 * DAY]
    people = tuple(np.full((1, 5), value, np.float16) for value in (3, 2))
    row, *others = (
        describer.matrix(histories(past + future), 0, np.array([0.25]), people)[0]
        for future in ([], [30 * DAY], [31 * DAY, 80 * DAY])
    )
    assert all((row == other).all() for other in others)
    features = dict(zip(feature_names(gaps), row, strict=True))
    counts = {"contacts": 4, "active_days": 3, "bursts": 2, "bursts_1h": 3, "freshness": 15 / 30}
    assert {name: np.exp(features[name]) for name in counts} == pytest.approx(counts)
    plain = {"idle": 14 / 30, "reciprocity": 0.25, "overlap": 0.5, "people_long_min": 2}
    assert {name: features[name] for name in plain} == pytest.approx(plain)


def growth(daily, horizon):
    seasons = Seasons.before(len(daily) * DAY, 0, horizon * DAY)
    return seasons.growth(np.cumsum([0, *daily])[seasons.edges // DAY])


def test_growth_extends_a_steady_trend():
    daily = 100_000 - 500 * np.arange(120)
    assert growth(daily[:90], 30) == pytest.approx(daily[90:].sum() / daily[60:90].sum(), rel=0.01)


def test_growth_does_not_repeat_a_fall_that_has_ended():
    daily = np.array([8000] * 70 + [1000] * 22)
    assert growth(daily, 30) == pytest.approx(30 / (8 * 8 + 22), rel=0.001)


def test_growth_follows_the_week_and_ignores_noise():
    week = [4000] * 5 + [2000] * 2
    assert growth(np.array(week * 4)[:-2], 2) == pytest.approx(0.5, rel=0.001)
    noisy = np.repeat([1000, 1400, 800, 1200, 700, 1000], 7)
    assert growth(noisy, 7) == pytest.approx(1)


def test_the_level_is_between_the_same_number_and_the_same_share():
    scores = np.random.default_rng(0).normal(3, 2, 1000)
    steady = Level(known_before=90_000, active_before=36_000, known=160_000, growth=1)
    chances = probability(scores, steady.hazard_scale(scores))
    assert chances.mean() == pytest.approx(0.3, abs=1e-4)
    assert (np.argsort(chances) == np.argsort(scores)).all()
    halved = probability(scores, steady._replace(growth=0.5).hazard_scale(scores))
    assert 1 - halved == pytest.approx(np.sqrt(1 - chances))


def test_calibration_by_hand():
    bins = calibration_bins(np.array([0.05, 0.05, 0.9, 1.0]), np.array([1, 0, 1, 1], bool))
    expected = {"bin": [0, 9], "ties": [2, 2], "predicted": [0.05, 0.95], "observed": [0.5, 1]}
    pd.testing.assert_frame_equal(bins, pd.DataFrame(expected), check_dtype=False)
    assert calibration_error(bins) == pytest.approx(0.25)


@pytest.fixture(scope="module")
def interaction():
    random = np.random.default_rng(0)
    matrix = random.normal(size=(12_000, 3)).astype(np.float32)
    odds = matrix[:, 0] + 2 * np.abs(matrix[:, 1]) - 1.5
    return matrix, random.random(len(odds)) < expit(odds)


def test_the_regression_is_scikit_learns(interaction):
    matrix, active = (values[:500] for values in interaction)
    standard = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    expected = LogisticRegression(alpha=20, tol=1e-8).fit(standard, active)
    found = learn_regression(np.c_[matrix, np.ones(500)], active)
    assert found.weights[-1] == 0
    scores = found.scores(np.c_[matrix, np.ones(500)])
    assert scores == pytest.approx(expected.decision_function(standard), abs=1e-3)


def test_trees_find_what_the_regression_cannot(interaction):
    matrix, active = interaction
    linear, boosted = (
        roc_auc_score(active[9000:], ranker.scores(matrix[9000:]))
        for ranker in (
            learn_regression(matrix[:9000], active[:9000]),
            learn_ranker(matrix[:9000], active[:9000], 0),
        )
    )
    assert boosted > linear + 0.08
    assert not learn_ranker(matrix[:500], active[:500], 0).trees


def model_file(folder, **changes):
    features = feature_names(())
    content = {
        "format": "tiewise forecast model",
        "version": 1,
        "horizon": "30d",
        "burst_gap": "6h",
        "burst_gaps": [],
        "directed": True,
        "sampled_ties": 10,
        "learned_until": 0,
        "features": features,
        "ranker": {
            "intercept": 0,
            "weights": [0] * len(features),
            "trees": changes.pop("trees", []),
        },
    }
    (folder / "forecast-model.json").write_text(json.dumps(content | changes))
    return folder


@pytest.mark.parametrize(
    "damage",
    [
        {"version": 2},
        {"format": "tiewise strength model"},
        {"features": ["contacts"]},
        {"horizon": "0s"},
        {"trees": [[[99, 0.5, 1], 0.1, 0.2]]},
        {"ranker": {"intercept": 0, "weights": [1], "trees": []}},
    ],
)
def test_a_damaged_model_is_refused(tmp_path, damage):
    with pytest.raises(InputError, match="`tiewise forecast` writes one as"):
        ForecastModel.load(model_file(tmp_path, **damage), None)


def test_a_model_fills_in_settings_and_refuses_others(tmp_path):
    model = ForecastModel.load(model_file(tmp_path), None)
    assert str(model.followed_by(None, TieSettings()).burst_gap) == "6h"
    with pytest.raises(InputError, match="learned with --horizon 30d"):
        model.followed_by(Span.parse("7d"), TieSettings())
    with pytest.raises(InputError, match="learned with --burst-gap 6h"):
        model.followed_by(MONTH, TieSettings(burst_gap="1h"))
