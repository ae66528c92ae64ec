import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

import tiewise
from tests.forecasting.logs import DAY, PAIR, calibration_error, city, day, falling, outcomes
from tiewise.cli import execute
from tiewise.engine.core import Engine
from tiewise.events.api import read_frame
from tiewise.forecasting import dataset
from tiewise.forecasting.cuts import BACKTEST_CUT, Cuts
from tiewise.forecasting.features import Describer, feature_names
from tiewise.settings import MICROS, Span

PLAIN = {"freshness": "last", "contacts": "contacts", "active_days": "days"}


@pytest.fixture(scope="module")
def events():
    """A city of 150 days whose activity falls steadily, with text ids."""
    calls = falling(city(1500, days=150), to=0.4)
    return calls.astype({"source": str, "target": str})


@pytest.fixture(scope="module")
def folder(spark, events, tmp_path_factory):
    """The forecast at day 120. Tests must not change it."""
    folder = tmp_path_factory.mktemp("forecast")
    events.to_parquet(folder / "calls.parquet")
    assert (
        execute(command(folder, folder / "out", "--horizon", "30d", "--quiet"), Engine(spark)) == 0
    )
    return folder


def command(folder, out, *options, end=120):
    words = ["forecast", folder / "calls.parquet", "--end", day(end), "--out", out, *options]
    return [str(word) for word in words]


def chances(out):
    return pd.read_parquet(out / "forecast").set_index(PAIR)["p_active"].sort_index()


def manifest(out):
    return json.loads((out / "forecast.json").read_text())


def test_it_beats_the_plain_predictors_and_follows_falling_activity(events, folder):
    truth, found = outcomes(events, day(120), 30 * DAY), chances(folder / "out")
    assert found.index.equals(truth.index)
    best = max(roc_auc_score(truth["active"], truth[column]) for column in PLAIN.values())
    assert roc_auc_score(truth["active"], found) > best + 0.02
    assert calibration_error(found, truth["active"]) < 0.03


def test_the_backtest_is_the_forecast_of_a_horizon_earlier(cli, events, folder, tmp_path):
    assert cli(*command(folder, tmp_path, "--horizon", "30d", end=90)).code == 0
    truth, earlier = outcomes(events, day(90), 30 * DAY), chances(tmp_path)
    scores = pd.read_parquet(folder / "out/backtest").set_index("predictor")
    assert scores.loc["forecast"].to_dict() == pytest.approx(
        {
            "ties": len(truth),
            "auc": roc_auc_score(truth["active"], earlier),
            "brier": brier_score_loss(truth["active"], earlier),
            "calibration_error": calibration_error(earlier, truth["active"]),
            "predicted": earlier.mean(),
            "observed": truth["active"].mean(),
        },
        rel=1e-9,
    )
    for name, column in PLAIN.items():
        expected = roc_auc_score(truth["active"], truth[column])
        assert scores.loc[name, "auc"] == pytest.approx(expected, abs=1e-6)
    for out in folder / "out", tmp_path:
        error = pd.read_parquet(out / "backtest")["calibration_error"][0]
        assert ("unreliable" in " ".join(manifest(out)["summary"])) == (error > 0.03)


def test_a_saved_model_on_a_cluster_gives_the_same(cli, cluster_engine, events, folder, tmp_path):
    model = folder / "out/forecast-model.json"
    arguments = command(folder, tmp_path, "--model", model, "--buckets", 3, "--window", "7d")
    outcome = cli(*arguments, engine=cluster_engine)
    assert "does not depend on --window" in outcome.out
    assert "so the backtest uses one learned before that" in outcome.out
    pd.testing.assert_series_equal(chances(tmp_path), chances(folder / "out"), check_exact=True)
    assert manifest(tmp_path)["facts"]["backtest"] == manifest(folder / "out")["facts"]["backtest"]
    assert "up to date" in cli(*arguments).out
    stored = model.read_text() + (folder / "out/forecast.json").read_text()
    assert not any(f'"{person}"' in stored for person in set(events["source"]))


def test_changing_the_future_changes_nothing_before_it(engine, monkeypatch):
    monkeypatch.setattr(dataset, "SAMPLE_SIZE", 300)
    events = city(200, days=90, events_per_tie=10)
    later = city(300, days=90, seed=1).query(f"time >= {day(60)}")
    cuts = Cuts(events["time"].min() * MICROS, day(90) * MICROS, 30 * DAY * MICROS)
    describer = Describer(cuts, "UTC", True, Span.parse("26h"), ())
    found = []
    for log in events, pd.concat([events.query(f"time < {day(60)}"), later]):
        read = read_frame(engine, log, {"buckets": 2 + len(found)})
        found.append(dataset.build_dataset(read, None, describer, 0))
        for blocks in read.blocks, found[-1].blocks:
            blocks.release()
    one, other = found
    assert one.levels[BACKTEST_CUT] == other.levels[BACKTEST_CUT]
    assert (one.samples[0].active == other.samples[0].active).all()
    same = [
        np.array_equal(x.matrix, y.matrix) for x, y in zip(one.samples, other.samples, strict=True)
    ]
    assert same == [True, True, False]

    # The sampled rows are some of those that the events before the cut give.
    ties = outcomes(events, day(60), 30 * DAY).reset_index()
    partners = pd.concat([ties, ties.rename(columns={"node_a": "node_b", "node_b": "node_a"})])
    circles = partners.groupby("node_a")["node_b"].agg(set)
    expected = set()
    for a, b, contacts, active in ties[[*PAIR, "contacts", "active"]].itertuples(index=False):
        overlap = len(circles[a] & circles[b]) / max(len(circles[a] | circles[b]) - 2, 1)
        fewer = min(len(circles[a]), len(circles[b]))
        expected.add((contacts, fewer, round(overlap * 997), active))
    sample = one.samples[BACKTEST_CUT]
    rows = pd.DataFrame(sample.matrix, columns=feature_names(()), dtype=float)
    columns = (
        np.exp(rows["contacts"]),
        np.expm1(rows["people_degree_min"]),
        rows["overlap"] ** 2 * 997,
    )
    assert len(rows) == 300
    assert set(zip(*map(round, columns), sample.active, strict=True)) <= expected


def test_the_function_keeps_to_subscribers_and_finds_nothing_in_noise(spark, tmp_path):
    random = np.random.default_rng(0)
    activity = random.lognormal(0, 0.8, 200)
    source, target = random.choice(200, (2, 12_000), p=activity / activity.sum())
    time = random.integers(day(0), day(28), len(source))
    events = pd.DataFrame({"source": source, "target": target, "time": time})
    found = tiewise.forecast(events, "7d", subscribers=list(range(150)), spark=spark)
    truth = outcomes(events[events["source"] != events["target"]], day(28), 0)
    table = found.forecast.toPandas().set_index(PAIR).sort_index()
    assert table.index.equals(truth.query("node_b < 150").index)
    # Busy people meet again, which says nothing of any tie.
    assert found.backtest["auc"][0] > 0.6
    assert found.summary.facts["backtest"]["beats_baselines"] is False
    tiewise.save(tmp_path, found)
    assert len(chances(tmp_path)) == len(table)


@pytest.mark.parametrize(
    ("options", "end", "reason"),
    [
        ((), 120, "--horizon is required"),
        (("--horizon", "60d"), 120, "longest horizon that it allows is 47d"),
        (("--horizon", "0s"), 120, "--horizon: must be at least 1s"),
        (("--horizon", "7d", "--window", "0s"), 120, "--window: must be longer"),
        (("--horizon", "7d"), 170, "None of the"),
    ],
)
def test_refusals_name_the_cause(cli, folder, tmp_path, options, end, reason):
    outcome = cli(*command(folder, tmp_path, *options, end=end))
    assert outcome.code == 2
    assert reason in outcome.err
    assert not (tmp_path / "forecast").exists()
