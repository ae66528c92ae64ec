import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tiewise
from tests.comparison.plain import counts
from tests.forecasting.logs import DAY, PAIR, city, day
from tiewise.cli import execute
from tiewise.comparison.chance import NullModel
from tiewise.comparison.columns import KINDS
from tiewise.comparison.comparability import require_comparable
from tiewise.comparison.sides import Side
from tiewise.engine.core import Engine
from tiewise.errors import InputError
from tiewise.results.folder import ResultsFolder

OLD, NEW = (0, 70), (28, 126)


@pytest.fixture(scope="module")
def events():
    return city(800, days=126, churn=False).astype({"source": str, "target": str})


@pytest.fixture(scope="module")
def folders(spark, events, tmp_path_factory):
    """Two overlapping observations, compared. Tests must not change them."""
    root, engine = tmp_path_factory.mktemp("compare"), Engine(spark)
    events.to_parquet(root / "calls.parquet")
    commands = [
        f"ties {root}/calls.parquet --start {day(start)} --end {day(end)} --out {root}/{name}"
        for name, (start, end) in {"old": OLD, "new": NEW}.items()
    ]
    for command in *commands, f"compare {root}/old {root}/new":
        assert execute([*command.split(), "--quiet"], engine) == 0
    return root / "old", root / "new"


def table(folder, name):
    rows = pd.read_parquet(folder / name)
    return rows.set_index(PAIR if name != "turnover" else "node").sort_index()


def test_each_tie_is_judged_as_its_events_would_have_it(events, folders):
    pairs, ties, exposure = counts(events, OLD, NEW)
    changes, (old, new) = table(folders[1], "changes"), ties.contacts.T
    assert changes.index.equals(pairs)
    assert (changes[["contacts_old", "contacts_new"]] == ties.contacts).all(axis=None)
    null = NullModel.fit(ties, exposure)
    p, rose, _ = null.test(ties)
    assert changes["p"].to_numpy() == pytest.approx(p, abs=1e-4)
    expected = np.select(
        [old == 0, new == 0, p >= 0.05, rose], ["new", "lost", "steady", "growing"], "fading"
    )
    assert (changes["change"] == expected).all()
    assert set(expected) == set(KINDS)
    ratio = changes["contacts_new"] / changes["contacts_old"].replace(0, np.nan) / (98 / 70)
    assert changes["rate_ratio"].to_numpy() == pytest.approx(ratio, rel=0.02, nan_ok=True)
    assert changes[["strength_old", "strength_new"]].isna().all(axis=None)


def test_with_no_change_new_and_lost_are_what_chance_expects(folders):
    facts = json.loads((folders[1] / "compare.json").read_text())["facts"]
    assert facts["ties"] == table(folders[1], "changes")["change"].value_counts().to_dict()
    for kind in "new", "lost":
        assert facts["ties"][kind] == pytest.approx(facts["by_chance"][kind], rel=0.1)
    assert facts["beyond_chance"] is False


def test_turnover_counts_each_persons_ties(folders):
    changes, people = table(folders[1], "changes").reset_index(), table(folders[1], "turnover")
    ends = changes.melt("change", PAIR, value_name="node")
    expected = pd.crosstab(ends["node"], ends["change"])[list(KINDS)]
    assert (people[list(KINDS)] == expected).all(axis=None)
    ties = expected.sum(axis=1)
    assert (people["ties_old"] == ties - expected["new"]).all()
    assert (people["ties_new"] == ties - expected["lost"]).all()
    assert (people["turnover"] == (expected["new"] + expected["lost"]) / ties).all()
    assert people["turnover_chance"].mean() == pytest.approx(people["turnover"].mean(), rel=0.1)


def test_a_cluster_gives_the_same_and_a_retry_skips(cli, cluster_engine, folders, tmp_path):
    new = shutil.copytree(folders[1], tmp_path / "new")
    assert "up to date" in cli("compare", folders[0], new).out
    for name in "changes", "turnover":
        shutil.rmtree(new / name)
    (new / "compare.json").unlink()
    assert "Strengths are null" in cli("compare", folders[0], new, engine=cluster_engine).out
    for name in "changes", "turnover":
        pd.testing.assert_frame_equal(table(new, name), table(folders[1], name), check_exact=True)


def test_a_released_folder_compares_and_one_model_gives_strengths(cli, spark, released, tmp_path):
    old, new = released / "results", tmp_path / "new"
    later = pd.read_parquet(old / "events").eval(f"timestamp = timestamp + {91 * DAY}")
    later.sample(frac=0.8, random_state=0).to_parquet(tmp_path / "later.parquet")
    reading = f"--timezone Europe/Madrid --subscribers {old}/subscribers --burst-gaps 1h"
    for command in (
        f"ties {tmp_path}/later.parquet {reading} --weekly-groups-from {old} --out {new}",
        f"score {new} --model {old}/strength-model.json",
    ):
        assert cli(*command.split()).code == 0
    changes = tiewise.compare(old, new, spark=spark).changes.toPandas().set_index(PAIR)
    for name, folder in {"strength_old": old, "strength_new": new}.items():
        expected = table(folder, "strength")["strength"]
        assert changes[name].dropna().sort_index().equals(expected)


def test_other_people_are_refused(spark, events):
    old, new = (
        tiewise.ties(log.head(3000), spark=spark)
        for log in (
            events,
            ("x" + events[["source", "target"]]).assign(time=events["time"] + 126 * DAY),
        )
    )
    with pytest.raises(InputError, match=r"only 0 of OLD's .* same salt"):
        tiewise.compare(old, new)
    with pytest.raises(InputError, match=r"as `tiewise\.ties` returned them"):
        tiewise.compare(old, new.limit(5))


def test_ids_that_only_one_side_would_merge_are_refused(spark, events):
    mail = events.head(3000).copy()
    mail[["source", "target"]] += "@mill.example"
    new = tiewise.ties(mail.assign(time=mail["time"] + 126 * DAY), spark=spark)
    assert tiewise.compare(tiewise.ties(mail, spark=spark, exact_ids=True), new).changes.count()
    shouted = mail.assign(source=mail["source"].str.upper())
    with pytest.raises(InputError, match="OLD keeps ids as written"):
        tiewise.compare(tiewise.ties(shouted, spark=spark, exact_ids=True), new)


@pytest.fixture
def sides(folders):
    return [Side.stored(ResultsFolder(str(folder))) for folder in folders]


def test_the_shared_time_is_counted_from_the_activity(events, sides):
    assert require_comparable(*sides) == counts(events, OLD, NEW)[2]


def test_refusals_name_every_cause(sides):
    old, new = sides
    provenance = new.facts["provenance"] | {"timezone": "Asia/Tokyo", "directed": False}
    facts = new.facts | {"provenance": provenance, "reading": {"text_ids": False}}
    other = replace(new, facts=facts, settings=new.settings | {"channel": ["text"]})
    doubled = replace(new, activity=new.activity.eval("events = 2 * events"))
    for pair, reasons in [
        (
            (old, other),
            ["ids: text in OLD, but integers", "undirected", "Tokyo", "--channel: unset"],
        ),
        ((new, old), ["give the earlier folder first"]),
        ((old, old), ["cover the same time"]),
        ((old, doubled), ["not made from the same records"]),
    ]:
        with pytest.raises(InputError, match="cannot be compared") as refusal:
            require_comparable(*pair)
        assert all(reason in str(refusal.value) for reason in reasons)


def test_a_folder_with_no_ties_is_refused_and_not_made(cli, folders, tmp_path):
    outcome = cli("compare", folders[0], tmp_path / "none")
    assert outcome.code == 2
    assert "no current results of `tiewise ties`" in outcome.err
    assert not (tmp_path / "none").exists()
