import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import tiewise
from tests.tie_table.oracle import overlap
from tiewise.synthetic.calls import FIRST_MONDAY
from tiewise.synthetic.settings import CitySettings
from tiewise.synthetic.tables import as_city, events_of, strengths_of, subscribers_of


def made(table_of, cuts=(), **settings):
    city = as_city(CitySettings(**{"people": 4000} | settings))
    bounds = [0, *cuts, city.people]
    table = pa.concat_tables(
        map(table_of, [city] * len(bounds), bounds, bounds[1:], strict=False)
    ).to_pandas()
    return table.sort_values(list(table), ignore_index=True)


@pytest.fixture(scope="module")
def events():
    calls = made(events_of)
    pair = calls[["caller", "callee"]]
    return calls.assign(node_a=pair.min(axis=1), node_b=pair.max(axis=1))


@pytest.mark.parametrize("table_of", [events_of, subscribers_of, strengths_of])
def test_a_seed_fixes_the_city_however_it_is_split(table_of):
    whole = made(table_of, market_share=0.5)
    pd.testing.assert_frame_equal(whole, made(table_of, (1, 777, 2500), market_share=0.5))
    assert not whole.equals(made(table_of, market_share=0.5, seed=1))


def test_sizes_are_near_the_settings_with_a_heavy_tail(events):
    degrees = pd.Series(dict(nx.from_pandas_edgelist(events, "caller", "callee").degree))
    assert degrees.mean() == pytest.approx(16, rel=0.15)
    assert len(events) / (degrees.sum() / 2) == pytest.approx(6, rel=0.15)
    assert degrees.max() > 10 * degrees.median()
    assert events.timestamp.between(FIRST_MONDAY, FIRST_MONDAY + 120 * 86_400 - 1).all()


def test_calls_follow_the_day_and_come_in_bursts(events):
    by_hour = np.bincount(events.timestamp // 3600 % 24)
    assert by_hour[14] > 10 * by_hour[3]
    gaps = events.sort_values("timestamp").groupby(["node_a", "node_b"]).timestamp.diff().dropna()
    assert (gaps < 3600).mean() > 0.2 and gaps.mean() > 86_400


def test_hidden_strength_drives_embeddedness_and_timing(events):
    weekend = (events.timestamp - FIRST_MONDAY) // 86_400 % 7 >= 5
    ties = events.assign(weekend=weekend).groupby(["node_a", "node_b"], as_index=False)
    ties = ties.agg(
        contacts=("weekend", "size"), weekend=("weekend", "mean"), span=("timestamp", np.ptp)
    )
    ties = ties.merge(made(strengths_of), validate="1:1", how="outer")
    graph = nx.from_pandas_edgelist(ties, "node_a", "node_b")
    ties["overlap"] = [overlap(graph, a, b) for a, b in zip(ties.node_a, ties.node_b, strict=True)]
    assert ties.notna().all(axis=None)
    association = ties.corr("spearman").hidden_strength
    assert (association[["overlap", "contacts", "weekend", "span"]] > 0.2).all()


def test_the_operator_sees_only_calls_of_its_subscribers():
    subscribers = made(subscribers_of, market_share=0.2).id
    seen = made(events_of, market_share=0.2)
    everything = made(events_of)
    involved = everything.caller.isin(subscribers) | everything.callee.isin(subscribers)
    assert len(subscribers) == pytest.approx(800, rel=0.1)
    pd.testing.assert_frame_equal(seen, everything[involved].reset_index(drop=True))


def test_the_command_and_the_function_give_the_same_calls(cli, spark, tmp_path):
    assert cli("generate", "--people", 300, "--out", tmp_path).code == 0
    expected = made(events_of, people=300)
    for calls in (
        pd.read_parquet(tmp_path / "events"),
        tiewise.generate(spark, 300).events.toPandas(),
    ):
        pd.testing.assert_frame_equal(calls.sort_values(list(calls), ignore_index=True), expected)


def test_without_churn_ties_span_the_observation():
    def share_in_both_halves(**settings):
        calls = made(events_of, people=300, events_per_tie=60, **settings)
        pair = np.sort(calls[["caller", "callee"]]).T
        halves = (calls.timestamp < FIRST_MONDAY + 60 * 86_400).groupby(list(pair)).nunique()
        return (halves == 2).mean()

    assert share_in_both_halves(churn=False) > 0.95 > 0.85 > share_in_both_halves()
