"""The command and the Python function, on Spark."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tiewise
from tests.npc.graphs import random_weights
from tests.npc.in_memory import npc
from tiewise.npc import study

ROOT = Path(__file__).parents[2]
MONDAY, DAY = 1_704_067_200, 86_400
ROW = ["node", "period_a", "period_b"]


def read(folder, name):
    table = pd.read_parquet(folder / name)
    return table.sort_values(list(table.columns[:3]), ignore_index=True)


@pytest.fixture(scope="module")
def days():
    """Numbers of calls by pair, on four days of which the third is silent."""
    random = np.random.default_rng(0)
    drawn = [random_weights(random, 30, density) for density in (0.2, 0.3, 0, 0.1)]
    return [{pair: int(weight) + 1 for pair, weight in day.items()} for day in drawn]


@pytest.fixture(scope="module")
def calls(days):
    rows = [
        (a, b, MONDAY + day * DAY + 3600 + 60 * call, 30 * call)
        for day, counts in enumerate(days)
        for (a, b), count in counts.items()
        for call in range(count)
    ]
    return pd.DataFrame(rows, columns=["caller", "callee", "time", "duration"])


@pytest.fixture
def calls_file(calls, tmp_path):
    named = calls.assign(**{side: "p" + calls[side].astype(str) for side in ("caller", "callee")})
    named.to_csv(tmp_path / "calls.csv", index=False)
    return tmp_path / "calls.csv"


def test_the_function_gives_what_the_kernels_do(spark, calls, days):
    teams = pd.DataFrame({"id": range(30), "team": ["red"] * 12 + ["blue"] * 15 + [None] * 3})
    found = tiewise.persistence(calls, "day", attributes=teams, randomisations=200, seed=3)
    expected = npc(days, 200, seed=3).rows
    rows = found.persistence.toPandas().set_index(ROW).sort_index()
    pd.testing.assert_frame_equal(rows, expected, check_like=True, check_index_type=False)
    egos = found.egos.toPandas().set_index("node").sort_index()
    by_person = expected.groupby("node")["alpha_cosine"]
    np.testing.assert_allclose(egos["mean_alpha_cosine"], by_person.mean(), atol=1e-12)
    assert egos["measures"].tolist() == by_person.size().tolist()
    assert found.periods["edges"].tolist() == list(map(len, days))
    assert found.groups.groupby("group")["people"].max().to_dict() == {"blue": 15, "red": 12}
    assert found.facts["mean_alpha"]["jaccard"] == pytest.approx(expected["alpha_jaccard"].mean())
    assert "4 periods (1 empty)" in repr(found)


@pytest.mark.parametrize("null_model", ["rewiring", "degrees"])
def test_one_bucket_here_and_several_on_a_cluster_give_identical_tables(
    cli, cluster_engine, calls_file, tmp_path, monkeypatch, null_model
):
    (tmp_path / "teams.txt").write_text(
        "id team\n" + "".join(f"p{n} t{n % 2}\n" for n in range(30))
    )
    (tmp_path / "served.txt").write_text("".join(f"p{n}\n" for n in range(26)))
    command = "persistence", calls_file, "--periods", "day", "--attributes", tmp_path / "teams.txt"
    command += (
        "--subscribers",
        tmp_path / "served.txt",
        "--within",
        "team",
        "--null-model",
        null_model,
    )
    one = cli(*command, "--tasks", 1, "--out", tmp_path / "one")
    monkeypatch.setattr(study, "ARCS_PER_BUCKET", 800)
    four = cli(*command, "--tasks", 4, "--out", tmp_path / "four", engine=cluster_engine)
    assert (one.code, four.code) == (0, 0)
    for name in "periods", "persistence", "egos", "groups":
        ours, theirs = read(tmp_path / "one", name), read(tmp_path / "four", name)
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
    assert set(read(tmp_path / "one", "egos")["node"]) == {f"p{n}" for n in range(26)}
    assert f"Null model: {null_model}, within the 2 blocks of 'team'" in one.out
    assert not re.search(r"\bp\d", one.out + (tmp_path / "one/persistence.json").read_text())

    assert "up to date" in cli(*command, "--tasks", 2, "--out", tmp_path / "one").out
    (tmp_path / "teams.txt").write_text("p0 changed\n")
    assert "--overwrite" in cli(*command, "--out", tmp_path / "one").err


def test_listed_periods_and_consecutive_pairs(spark, calls, days):
    periods = [(MONDAY + day * DAY, MONDAY + (day + 1) * DAY) for day in range(4)]
    found = tiewise.persistence(calls, periods, pairs="consecutive", randomisations=200)
    rows = found.persistence.toPandas().set_index(ROW).sort_index()
    expected = npc(days, 200, pairs="consecutive").rows
    pd.testing.assert_frame_equal(rows, expected, check_like=True, check_index_type=False)


def test_merged_periods_add_up_their_stretches(spark, calls, days):
    table = [(MONDAY + day * DAY, MONDAY + (day + 1) * DAY, "ab"[day % 2]) for day in range(4)]
    found = tiewise.persistence(calls, table, merge_periods=True, randomisations=50)
    merged = [Counter(days[0]) + Counter(days[2]), Counter(days[1]) + Counter(days[3])]
    rows = found.persistence.toPandas().set_index(ROW).sort_index()
    pd.testing.assert_frame_equal(
        rows, npc(merged, 50).rows, check_like=True, check_index_type=False
    )
    assert found.periods[["label", "seconds"]].to_numpy().tolist() == [
        ["a", 2 * DAY],
        ["b", 2 * DAY],
    ]


def test_records_that_name_who_is_served_give_only_them_rows(spark, calls):
    sides = calls[calls["caller"] < 8].rename(columns={"caller": "served", "callee": "other"})
    found = tiewise.persistence(sides.assign(direction="out"), "day", randomisations=1)
    assert found.egos.toPandas()["node"].max() == 7
    assert "active subscribers" in found.summary


def test_a_contact_is_filtered_whole_and_then_split_up_to_its_last_snapshot(spark):
    snapshots = [(t, "a", "b") for t in range(0, 200, 20)]
    snapshots += [(80, "a", "c"), (100, "c", "a"), (40, "b", "c")]
    frame = pd.DataFrame(snapshots, columns=["t", "i", "j"])
    found = tiewise.persistence(frame, "100s", resolution="20s", undirected=True, randomisations=1)
    assert found.periods[["start", "end", "edges"]].to_numpy().tolist() == [
        [0, 100, 2],
        [100, 200, 2],
    ]


def test_service_numbers_are_in_no_egonet(spark, calls, days):
    service = pd.DataFrame({"caller": range(30), "callee": 99, "duration": 1})
    daily = [service.assign(time=MONDAY + day * DAY + 4000) for day in (0, 1, 3)]
    for removal in {"exclude": [99]}, {"max_degree": 29}:
        found = tiewise.persistence(pd.concat([calls, *daily]), "day", randomisations=1, **removal)
        assert found.periods["edges"].tolist() == list(map(len, days))


def test_a_period_inside_the_observation_but_past_the_data_is_dropped(spark, calls):
    found = tiewise.persistence(calls, "36h", end=MONDAY + 6 * DAY, randomisations=1)
    assert len(found.periods) == 2


def test_periods_that_share_no_one_give_empty_tables(cli, tmp_path):
    (tmp_path / "two.csv").write_text(f"source,target,time\na,b,{MONDAY}\nc,d,{MONDAY + DAY}\n")
    run = cli("persistence", tmp_path / "two.csv", "--periods", "day", "--out", tmp_path / "out")
    assert "nothing was measured" in run.out
    assert read(tmp_path / "out", "persistence").empty
    assert read(tmp_path / "out", "periods")["edges"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--periods is required"),
        (["--periods", "weekly"], "--periods weekly"),
        (["--periods", "week"], "--periods week gives no period"),
        (["--periods", "auto"], "found no breaks"),
        (["--periods", "day", "--drop-contacts", "9h"], "No contact falls in any period"),
        (["--periods", "day", "--randomisations", 10**6], "--randomisations"),
        (["--periods", "day", "--merge-periods"], "needs --periods to be a table"),
        (["--periods", "day", "--within", "class"], "names a column of --attributes"),
    ],
)
def test_faults_are_named(cli, calls_file, tmp_path, options, message):
    run = cli("persistence", calls_file, *options, "--out", tmp_path / "out")
    assert run.code == 2
    assert message in run.err


def test_a_list_of_strangers_is_refused(spark, calls):
    with pytest.raises(tiewise.InputError, match="--subscribers matches none"):
        tiewise.persistence(calls, "day", subscribers=[777, 778])


def test_robustness_tables(spark, calls):
    found = tiewise.persistence(calls, "day", robustness=True, randomisations=50)
    tables, rows = found.robustness, found.persistence.toPandas()
    egos = found.egos.toPandas().set_index("node")

    dispersion = tables["dispersion"].toPandas().set_index(["similarity", "node"]).loc["cosine"]
    assert dispersion["tmdt"].to_dict() == egos["tmdt_cosine"].to_dict()
    spread = rows.groupby("node")["alpha_cosine"].std(ddof=0).to_dict()
    assert dispersion["std"].to_dict() == pytest.approx(spread)

    distances = tables["distances"].query("similarity == 'jaccard'")
    by_distance = rows.groupby(rows["period_b"] - rows["period_a"])["alpha_jaccard"]
    np.testing.assert_allclose(distances["median"], by_distance.median())
    assert tables["consecutive"]["rows"].tolist() == [by_distance.size()[1]] * 2
    assert len(tables["trims"]) == 2 * 16 * 16

    # Calls last 0, 30, 60 ... seconds, so only the first two filters remove the same ones.
    agreement = tables["filters"].set_index(["measure", "drop_a", "drop_b"])["agreement"]
    assert agreement["mean_alpha_jaccard", 0, 20] == pytest.approx(1)
    assert agreement["mean_alpha_jaccard", 0, 40] < 0.99
    people = tables["filtered_types"].query("similarity == 'cosine'").set_index("drop_contacts")
    long = calls[calls["duration"] > 60].melt("time", ["caller", "callee"])
    days_active = (long["time"] // DAY).groupby(long["value"]).nunique()
    assert people.loc[60, "people"] == (days_active > 1).sum()


def test_ws16_reproduces_the_paper(cli, shared_data, tmp_path):
    data = shared_data / "data/ws16"
    tables = "--periods", data / "breaks.csv", "--attributes", data / "attributes.csv"
    options = "--format", "sociopatterns", *tables, "--out", tmp_path
    assert cli("persistence", data / "tij_WS16.dat.gz", *options).code == 0

    expected = pd.read_csv(shared_data / "expected/ws16-persistence.csv", dtype={"node": str})
    expected = expected.sort_values(ROW, ignore_index=True)
    found = read(tmp_path, "persistence")[expected.columns]
    assert found[ROW].to_numpy().tolist() == expected[ROW].to_numpy().tolist()
    difference = (found.drop(columns=ROW) - expected.drop(columns=ROW)).abs()
    assert (difference.max() < [1e-6, 1e-6, 0.16, 0.16]).all()
    assert (difference.mean() < 0.02).all()
    facts = json.loads((tmp_path / "persistence.json").read_text())["facts"]
    assert (facts["active_in_two_periods"], facts["active_at_least_once"]) == (136, 138)
    assert (facts["retention"]["beyond_chance"], facts["within"]) == (True, None)

    published = pd.read_csv(shared_data / "expected/ws16-published-groups.csv")
    statistics = read(tmp_path, "groups").pivot(
        index=["attribute", "group"], columns="measure", values="bm_statistic"
    )
    both = published.join(statistics, on=["attribute", "group"], how="inner")
    assert len(both) == len(published)
    assert both["bm_alpha_cosine"].corr(both["alpha_cosine"]) >= 0.98
    assert both["bm_alpha_jaccard"].corr(both["alpha_jaccard"]) >= 0.85


def test_auto_finds_the_six_breaks_of_ws16(cli, shared_data, tmp_path):
    data = shared_data / "data/ws16"
    options = "--config", ROOT / "conf/ws16.toml", "--randomisations", 1, "--out", tmp_path
    assert cli("persistence", data / "tij_WS16.dat.gz", *options).code == 0
    found = read(tmp_path, "periods")[["start", "end"]].to_numpy()
    breaks = pd.read_csv(data / "breaks.csv").to_numpy()
    assert len(found) == len(breaks)
    _, inner_start, inner_end, _ = bounds = np.sort(np.hstack([found, breaks])).T
    assert (np.maximum(found, breaks)[:, 0] == inner_start).all()
    assert ((inner_end - inner_start) / np.ptp(bounds, axis=0) >= 0.8).all()
