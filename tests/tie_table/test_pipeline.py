import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tiewise
from tests.conftest import ROOT
from tests.tie_table import oracle
from tests.tie_table.oracle import DAY, assert_same_ties
from tiewise.engine.blocks import Blocks
from tiewise.errors import InputError
from tiewise.tie_table import adjacency, focal, hubs, pipeline, sampling
from tiewise.tie_table.columns import features_in
from tiewise.tie_table.provenance import Provenance

AUTUMN = 1_696_118_400  # 1 October 2023: Europe's clocks go back four weeks later.


def random_events(seed, text=False, people=40, count=900):
    """A dense corner, a hub, repeated instants, and ten days of silence."""
    random = np.random.default_rng(seed)
    source = (people * random.random(count) ** 2).astype(int)
    target = np.where(random.random(count) < 0.1, people, source + random.integers(1, 9, count))
    time = random.integers(0, 70 * DAY, count) // 600 * 600
    events = pd.DataFrame(
        {
            "source": source * 37 % 101 - 20,
            "target": target * 37 % 101 - 20,
            "time": AUTUMN + time + 10 * DAY * (time > 50 * DAY),
            "duration": random.choice([np.nan, 0, 61, 12.5], count),
        }
    )
    return events.astype({"source": str, "target": str}) if text else events


def run_ties(cli, tmp_path, events, *options, **keywords):
    events.to_parquet(tmp_path / "events.parquet")
    out = tmp_path / "out"
    outcome = cli(
        "ties", tmp_path / "events.parquet", "--out", out, "--overwrite", *options, **keywords
    )
    assert outcome.code == 0, outcome.err
    return pd.read_parquet(out / "ties"), json.loads((out / "ties.json").read_text())


@pytest.mark.parametrize(
    ("seed", "buckets", "zone", "text", "with_subscribers", "where"),
    [
        (1, 1, "UTC", False, False, "engine"),
        (2, 3, "Europe/Madrid", True, True, "engine"),
        (3, 9, "Asia/Kolkata", False, True, "cluster_engine"),
    ],
)
def test_against_networkx_and_a_plain_reading(
    cli, tmp_path, monkeypatch, request, seed, buckets, zone, text, with_subscribers, where
):
    monkeypatch.setattr(adjacency, "ARCS_PER_BUCKET", 6000 // buckets)
    monkeypatch.setattr(pipeline, "EVENTS_PER_MERGED_BUCKET", 100)
    events = random_events(seed, text)
    options = ["--timezone", zone, "--buckets", buckets, "--window", "5d", "--step", "1d"]
    subscribers = set(sorted({*events.source})[::2]) if with_subscribers else None
    if subscribers:
        (tmp_path / "subscribers.txt").write_text("\n".join(map(str, subscribers)))
        options += ["--subscribers", tmp_path / "subscribers.txt"]
    ties, manifest = run_ties(
        cli, tmp_path, events, *options, "--overlap-series", "--burst-gaps", "1h",
        engine=request.getfixturevalue(where),
    )  # fmt: skip

    facts = manifest["facts"]
    assert facts["windows"] > 64 and facts["outage_windows"]
    grouping = facts["provenance"]["weekly_groups"]
    assert_same_ties(ties, oracle.tie_table(events, zone, subscribers, 5 * DAY, DAY, grouping))
    signatures = pd.read_parquet(tmp_path / "out/signatures").set_index("node").sort_index()
    expected = oracle.signatures(events, subscribers)
    pd.testing.assert_frame_equal(signatures, expected, check_dtype=False)
    assert facts["largest_degree"] == oracle.signatures(events).degree.max()


def test_row_order_and_bucket_counts_change_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(focal, "SAMPLE_SIZE", 100)
    monkeypatch.setattr(sampling, "LEFT_FOR_PREDICT", 150)
    monkeypatch.setattr(sampling, "_FEWEST_WORTH_RESERVING", 10)
    events = random_events(4)
    first, _ = run_ties(cli, tmp_path, events, "--buckets", 1)
    second, _ = run_ties(cli, tmp_path, events.sample(frac=1, random_state=0), "--buckets", 4)
    assert_same_ties(first, second, rtol=0, atol=0)
    assert 0 < first.reserved.sum() < len(first) - 100


def test_removing_service_numbers_equals_never_having_read_them(cli, tmp_path):
    events = random_events(5)
    listed, hub = events.sort_values("time").source.iloc[0], 40 * 37 % 101 - 20
    (tmp_path / "exclude.txt").write_text(f"{listed}\n")
    options = "--exclude", tmp_path / "exclude.txt", "--max-degree", 20
    ties, manifest = run_ties(cli, tmp_path, events, *options)
    remaining = events[~events[["source", "target"]].isin([listed, hub]).any(axis=1)]
    expected = oracle.tie_table(remaining).drop(columns=["overlap_series", "bursts_1h"])
    assert_same_ties(ties, expected)
    assert manifest["accounting"]["events"] == len(remaining)


def test_a_short_undirected_observation_with_a_hub(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(hubs, "_FEWEST_TIES", 3)
    monkeypatch.setattr(hubs, "_TIMES_THE_MEAN", 2)
    # A triangle 1-2-3 with leaves 4 and 5 on 1, which is the common neighbour of one tie in three.
    events = pd.DataFrame({"source": [1, 2, 3, 1, 1], "target": [2, 3, 1, 4, 5]})
    events["time"] = AUTUMN + 3600 * np.array([0, 0, 1, 1, 2])
    ties, manifest = run_ties(cli, tmp_path, events, "--undirected")
    ties = ties.set_index(["node_a", "node_b"]).sort_index()
    assert ties.overlap.tolist() == ties.dynamic_overlap.tolist() == [1 / 3, 1 / 3, 0, 0, 1]
    assert ties.reciprocity.isna().all()
    # Person 2 is active at (0, 0) o'clock and person 3 at (0, 1).
    assert ties.daily_jsd[2, 3] == pytest.approx(0.75 * np.log(4 / 3))
    assert manifest["facts"]["hub_share"] == pytest.approx(1 / 3)
    assert "The largest degree is 4. The one hub" in " ".join(manifest["summary"])
    assert any("one window" in line for line in manifest["summary"])


def ring(people, reach, days):
    """Everyone is tied to the next `reach` people."""
    source = np.arange(people).repeat(reach)
    target = (source + np.tile(np.arange(reach), people) + 1) % people
    time = AUTUMN + np.linspace(0, days * DAY, len(source)).astype(int) // 20 * 20
    return pd.DataFrame({"source": source, "target": target, "time": time})


def test_equal_degrees_have_no_hubs_and_the_days_after_the_windows_are_told(cli, tmp_path):
    _, manifest = run_ties(cli, tmp_path, ring(100, 15, days=38.5), "--resolution", "20s")
    summary = "\n".join(manifest["summary"])
    assert "The largest degree is 30.\n" in summary and "hub" not in summary.replace(
        str(tmp_path), ""
    )
    assert "The last 3.5 days of the observation fall after the last window." in summary
    assert manifest["facts"]["provenance"]["burst_gap"] == 26 * 3600


def test_an_outsider_who_is_a_hub_is_counted_exactly(spark, monkeypatch):
    monkeypatch.setattr(focal, "SAMPLED_TIES", 50)
    centre = pd.DataFrame({"source": -1, "target": range(237), "time": AUTUMN})
    ties = tiewise.ties(pd.concat([ring(300, 2, 5), centre]), list(range(200)), spark=spark)
    facts = ties.computed.summary.facts
    assert (facts["hubs"], facts["largest_degree"]) == (1, 237)
    # 199 ties of neighbours on the ring have two others in common, and 198 of next neighbours one.
    assert facts["hub_share"] == pytest.approx(397 / (397 + 2 * 199 + 198))


def test_five_days_of_snapshots_get_a_shorter_burst_gap_unless_one_is_given(cli, tmp_path):
    events = ring(10, 1, days=5)
    events = pd.concat([events, events.assign(time=events.time + 2 * 3600)])
    ties, manifest = run_ties(cli, tmp_path, events, "--resolution", "20s")
    assert set(ties.bursts) == {2} and "The burst gap is 1h" in " ".join(manifest["summary"])
    ties, manifest = run_ties(cli, tmp_path, events, "--resolution", "20s", "--burst-gap", "26h")
    assert set(ties.bursts) == {1} and "burst gap" not in " ".join(manifest["summary"])


@pytest.mark.parametrize("where", ["engine", "cluster_engine"])
def test_each_channel_has_a_count_and_a_share(cli, tmp_path, request, where):
    events = random_events(10, count=300)
    names = {"SMS": "sms", "Voice `call`": "voice_call", None: None}
    events["channel"] = np.random.default_rng(0).choice(list(names), len(events))
    ties, manifest = run_ties(cli, tmp_path, events, engine=request.getfixturevalue(where))

    ends = events[["source", "target"]]
    pairs = [ends.min(axis=1).rename("node_a"), ends.max(axis=1).rename("node_b")]
    by_tie = pd.get_dummies(events.channel.map(names)).groupby(pairs)
    expected = by_tie.sum().add_prefix("contacts_").join(by_tie.mean().add_prefix("share_"))
    assert_same_ties(ties, expected.reset_index())
    assert manifest["facts"]["provenance"]["channels"] == ["sms", "voice_call"]
    assert {feature.name for feature in features_in(ties.columns)} > set(expected)


def test_the_function_reuses_weekly_groups_and_leaves_settings_alone(spark):
    before = dict(spark.conf.getAll)
    first = tiewise.ties(random_events(6), spark=spark, weekly_groups=4, timezone="Asia/Kolkata")
    second = tiewise.ties(random_events(7), spark=spark, weekly_groups_from=first)
    assert Provenance.of(second).weekly_groups == Provenance.of(first).weekly_groups
    assert [name for name in second.columns if name.startswith("week_")][-1] == "week_04"
    assert dict(spark.conf.getAll) == before


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"subscribers": [777, 778]}, "--subscribers"),
        ({"subscribers": [-20]}, "No tie joins two"),
        ({"exclude": [777]}, "--exclude"),
    ],
)
def test_lists_that_match_too_little_are_errors(spark, lists, message):
    with pytest.raises(InputError, match=message):
        tiewise.ties(random_events(8), spark=spark, **lists)


def test_the_job_takes_five_shuffles_and_merges_small_buckets(cli, tmp_path, monkeypatch):
    rounds, shuffled = [], Blocks._shuffled
    monkeypatch.setattr(
        Blocks, "_shuffled", lambda *args: rounds.append(args[1]) or shuffled(*args)
    )
    run_ties(cli, tmp_path, random_events(9), "--buckets", 2)
    assert rounds == [2, 1, 1, 1, 1]


PUBLIC = {
    "copenhagen-calls-ties.csv": ("copenhagen/calls.csv", {}),
    "collegemsg-ties.csv.gz": (
        "collegemsg/CollegeMsg.txt.gz",
        {"format": "snap", "timezone": "America/Los_Angeles"},
    ),
}


@pytest.mark.parametrize("interface", ["command", "function", "spark-submit"])
@pytest.mark.parametrize("name", PUBLIC)
def test_public_data_gives_the_expected_table(cli, spark, shared_data, tmp_path, name, interface):
    file, settings = PUBLIC[name]
    arguments = [str(shared_data / "data" / file), "--out", str(tmp_path)]
    arguments += [f"--{key}={value}" for key, value in settings.items()]
    if interface == "function":
        ties = tiewise.ties(tiewise.read_events(spark, arguments[0], **settings)).toPandas()
    else:
        if interface == "command":
            assert cli("ties", *arguments).code == 0
        else:
            activated = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
            submit = ["spark-submit", "--master", "local[2]", ROOT / "jobs/ties.py", *arguments]
            subprocess.run(submit, env=os.environ | {"PATH": activated}, check=True)
        ties = pd.read_parquet(tmp_path / "ties")
    expected = pd.read_csv(shared_data / "expected" / name, dtype={"node_a": str, "node_b": str})
    assert_same_ties(ties, expected, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(ties.filter(regex="^week_").sum(axis=1), 1)
