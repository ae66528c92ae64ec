"""From events to the results folder, and the Python functions."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import tiewise
from tiewise.cli import execute
from tiewise.engine.core import Engine
from tiewise.prediction.columns import MODEL_FILE, PREDICT_TABLES
from tiewise.prediction.pair_hashing import pair_hash
from tiewise.prediction.scoring import score_table
from tiewise.prediction.settings import LearningSettings
from tiewise.tie_table.provenance import Provenance

PAIR = ["node_a", "node_b"]
SMALL_GRID = ["--cutoff-step", 25, "--scenarios", "single,full"]


def table(folder, name):
    return pd.read_parquet(folder / name)


def facts(folder, job):
    return json.loads((folder / f"{job}.json").read_text())["facts"]


def strengths(frame):
    return frame.set_index(PAIR).strength.sort_index()


@pytest.fixture(scope="module")
def city(spark, tmp_path_factory):
    """A generated city's folder, with its ties under `results`."""
    city = tmp_path_factory.mktemp("city")
    for command in (
        ["generate", "--people", 800, "--out", city],
        ["ties", city / "events", "--out", city / "results"],
        ["score", city / "results", "--cutoff-step", 25],
    ):
        assert execute([*map(str, command), "--quiet"], Engine(spark)) == 0
    return city


@pytest.fixture
def results(city, tmp_path):
    return shutil.copytree(city / "results", tmp_path / "results [2024]")  # Not a glob.


def test_predict_writes_its_tables_and_ranks_own_features(cli, results, tmp_path):
    ties, rng = table(results, "ties"), np.random.default_rng(0)
    own = ties[PAIR[::-1]].assign(
        planted=ties.dynamic_overlap * rng.lognormal(0, 0.3, len(ties)), noise=rng.random(len(ties))
    )
    own.to_csv(tmp_path / "own.csv", index=False)
    command = ["predict", results, "--features", tmp_path / "own.csv", *SMALL_GRID]
    assert "planted (own)" in cli(*command).out

    for declared in PREDICT_TABLES:
        assert list(table(results, declared.name)) == [column.name for column in declared.columns]
    ranking = table(results, "ranking").set_index("predictor")
    assert ranking["rank"]["planted"] == 1
    assert ranking.adds_beyond_chance[["planted", "noise"]].tolist() == [True, False]
    assert ranking["rank"]["noise"] > len(ranking) - 5
    assert ranking.origin[["bursts", "memory", "noise"]].tolist() == ["paper", "addition", "own"]
    assert not ranking.index.str.contains("degree|overlap|neighbours|reserved").any()
    assert "weekly_profile" in ranking.index

    assert "up to date" in cli(*command).out
    own[:-1].to_csv(tmp_path / "own.csv", index=False)
    assert "--overwrite" in cli(*command).err


def test_a_run_that_cannot_learn_does_not_pass_earlier_results_for_its_own(cli, city, results):
    ran = cli("run", city / "events", "--out", results, "--min-contacts", 10**6, "--overwrite")
    assert ran.code == 2 and "predict is left out" in ran.out and "--min-contacts" in ran.err


def test_own_features_may_have_another_encoding(cli, results, tmp_path):
    own = table(results, "ties")[[*PAIR, "overlap"]].rename(columns={"overlap": "amitié"})
    own.to_csv(tmp_path / "own.csv", index=False, encoding="cp1252")
    command = ["predict", results, "--features", tmp_path / "own.csv", "--classifiers", "qda"]
    assert "--encoding" in cli(*command, *SMALL_GRID).err
    assert "amitié (own)" in cli(*command, *SMALL_GRID, "--encoding", "cp1252").out


def test_the_scores_track_the_hidden_strength(city):
    results = city / "results"
    ties = table(results, "ties").merge(table(results, "strength"), validate="1:1")
    assert len(ties) == facts(results, "score")["scored_ties"] == len(table(results, "ties"))
    assert ties.strength.between(0, 1).all()
    held_out = spearmanr(ties.predicted_overlap, ties.dynamic_overlap).statistic
    assert facts(results, "score")["spearman"]["predicted_overlap"] == pytest.approx(held_out)

    ties = ties.merge(table(city, "hidden_strength"))
    features = json.loads((results / MODEL_FILE).read_text())["overlap"]["features"]
    ranks = ties[[*features, "strength", "predicted_overlap"]].rank(na_option="top")
    found = ranks.corrwith(ties.hidden_strength.rank()).abs()
    assert found.idxmax() == "predicted_overlap"
    assert found["strength"] > found["contacts"] + 0.1


def test_people_agree_with_their_ties_whether_or_not_the_table_has_their_activity(spark, city):
    results = city / "results"
    ties = table(results, "ties").merge(table(results, "strength"))
    ends = pd.concat(ties.assign(node=ties[end]) for end in PAIR).groupby("node")
    people = table(results, "people").set_index("node").sort_index()
    assert (people.degree == ends.size()).all() and (people.events == ends.contacts.sum()).all()
    assert (people.strong_ties == ends.strength.agg(lambda each: (each >= 0.75).sum())).all()
    assert people.top_share_1.to_numpy() == pytest.approx(ends.contacts.max() / people.events)

    older = spark.read.parquet(str(results / "ties")).drop("events_a", "events_b")
    scoring = tiewise.score(older, results)
    pd.testing.assert_frame_equal(scoring.people.toPandas().set_index("node").sort_index(), people)
    assert strengths(scoring.strength.toPandas()).equals(strengths(ties))


def test_validate_sets_a_strength_learned_from_labels_against_them(
    cli, cluster_engine, city, results, tmp_path
):
    survey = table(city, "hidden_strength").sample(900, random_state=0)
    survey.to_csv(tmp_path / "survey.csv", index=False)
    survey.rename(columns={"hidden_strength": "told"}).to_csv(tmp_path / "own.csv", index=False)
    labels, features = ["--labels", tmp_path / "survey.csv"], ["--features", tmp_path / "own.csv"]
    assert cli("score", results, *labels, *features, "--overwrite").code == 0
    assert "Spearman" in cli("validate", results, *labels, engine=cluster_engine).out

    found = table(results, "validation").set_index("predictor")
    ties = survey.merge(table(results, "ties")).merge(table(results, "strength"))
    for name in "strength", "predicted_overlap", "overlap", "contacts", "age":
        assert found.value[name] == pytest.approx(spearmanr(ties[name], ties.hidden_strength)[0])
    assert found.value["strength"] > 0.95 and found.gain_low["strength"] > 0
    assert ((found.low < found.value) & (found.value < found.high)).all()
    assert "told. Give them again" in cli("score", results, "--model", results, "--overwrite").err
    refused = cli("validate", results, *labels, "--threshold", 99, "--overwrite")
    assert "Only 0 of the" in refused.err


def test_a_channel_that_the_model_knows_and_the_events_lack_counts_as_zero(engine, city):
    ties = table(city / "results", "ties")[:600]
    channels = {"contacts_call": ties.bursts, "contacts_sms": ties.contacts - ties.bursts}
    channels |= {
        name.replace("contacts", "share"): n / ties.contacts for name, n in channels.items()
    }
    made = Provenance(**facts(city / "results", "ties")["provenance"])
    both = made.model_copy(update={"channels": ("call", "sms")})
    frames = [engine.spark.createDataFrame(each) for each in (ties.assign(**channels), ties)]
    model = score_table(engine, frames[0], both, None, LearningSettings(cutoff_step=50)).model
    assert list(model.blend.volumes) == ["contacts_call", "contacts_sms"]

    only_calls = made.model_copy(update={"sole_channel": "call"})
    scored = score_table(engine, frames[1], only_calls, model, LearningSettings())
    assert scored.summary.lines[-1].endswith("count as 0: sms.")
    rows = ties.merge(scored.rows.to_frame().withColumn("hash", pair_hash(0)).toPandas())
    rows = rows.assign(contacts_call=rows.contacts, share_call=1, contacts_sms=0, share_sms=0)
    columns = {name: rows[name].to_numpy(float) for name in model.features}
    assert (model.score(columns, rows.hash.to_numpy() % 3)[0] == rows.strength).all()


def test_a_saved_model_gives_the_same_strengths_on_a_cluster(cli, cluster_engine, city, results):
    command = ["score", results, "--model", results / MODEL_FILE, "--overwrite"]
    assert cli(*command, engine=cluster_engine).code == 0
    expected = strengths(table(city / "results", "strength"))
    pd.testing.assert_series_equal(strengths(table(results, "strength")), expected)
    assert "up to date" in cli(*command).out


def test_a_saved_model_scores_a_later_table_unless_it_differs(cli, city, tmp_path):
    events = table(city, "events")
    events[["caller", "callee"]] += 10_000
    events["timestamp"] += 20 * 7 * 86_400
    events.to_parquet(tmp_path / "later.parquet")
    make = ["ties", tmp_path / "later.parquet", "--weekly-groups-from", city / "results"]
    model = city / "results" / MODEL_FILE

    cli(*make, "--out", tmp_path / "later")
    assert cli("score", tmp_path / "later", "--model", model).code == 0
    later = strengths(table(tmp_path / "later", "strength")).to_numpy()
    earlier = strengths(table(city / "results", "strength")).to_numpy()
    assert np.abs(later - earlier).mean() < 0.06

    cli(*make, "--out", tmp_path / "other", "--burst-gap", "1h")
    refused = cli("score", tmp_path / "other", "--model", model)
    assert refused.code == 2
    assert "--burst-gap 26h" in refused.err


def test_the_python_functions_agree_with_the_commands(spark, city):
    results = city / "results"
    ties = spark.read.parquet(str(results / "ties")).repartition(3)
    scoring = tiewise.score(ties, cutoff_step=25)
    expected = strengths(table(results, "strength"))
    pd.testing.assert_series_equal(strengths(scoring.strength.toPandas()), expected)
    assert scoring.model.to_bytes() == (results / MODEL_FILE).read_bytes()
    with pytest.raises(tiewise.InputError, match="needs bursts"):
        tiewise.score(ties.drop("bursts"), scoring.model)

    settings = {"sample": 900, "cutoff_step": 50, "scenarios": "single", "without": ["age"]}
    found = tiewise.predict(ties, **settings)
    assert "age" not in set(found.ranking.predictor)
    from_pandas = tiewise.predict(table(results, "ties"), **settings)
    pd.testing.assert_frame_equal(from_pandas.scores, found.scores)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "--target", "overlaps"], "Did you mean overlap?"),
        (["predict", "--without", "burst"], "Did you mean bursts?"),
        (["predict", "--without", "contacts"], "compared with contacts"),
        (["predict", "--classifiers", "svm"], "--classifiers svm"),
        (["predict", "--min-contacts", 10**6], "--min-contacts 1000000"),
        (["predict", "--sample", 12], "larger --sample"),
        (["validate"], "--labels is required"),
        (["score", "--model", "nowhere.json"], "Cannot read --model"),
    ],
)
def test_a_fault_names_its_cause(cli, results, arguments, message):
    outcome = cli(*arguments, results)
    assert outcome.code == 2
    assert message in outcome.err


def test_copenhagen_is_called_too_small(cli, shared_data, tmp_path):
    data = shared_data / "data/copenhagen"
    cli("ties", data / "calls.csv", "--out", tmp_path)
    assert "Too few ties" in cli("predict", tmp_path, *SMALL_GRID).out
    labelled = cli("predict", tmp_path, "--labels", data / "fb_friends.csv", "--overwrite")
    assert "Too few ties" in labelled.out

    friends = pd.read_csv(data / "fb_friends.csv", dtype=str)
    known = table(tmp_path, "ties")[PAIR].astype(str).isin(set(friends.stack())).all(axis=1)
    assert facts(tmp_path, "predict")["sampled_ties"] == known.sum()


def test_collegemsg_predicted_overlap_is_twice_as_close_to_overlap_as_contacts(spark, shared_data):
    ties = pd.read_csv(shared_data / "expected/collegemsg-ties.csv.gz")
    found = tiewise.score(spark.createDataFrame(ties)).summary.facts
    assert found["spearman"]["predicted_overlap"] > 2 * found["spearman"]["contacts"]
    assert found["left_out"] == {"total_duration": "all null", "mean_duration": "all null"}


def test_strength_follows_a_survey_better_than_contacts_do(spark, shared_data):
    data = shared_data / "data/friends-family"
    events = tiewise.read_events(spark, data / "records.csv.gz", timezone="America/New_York")
    ties = tiewise.ties(events)
    found = tiewise.validate(ties, data / "closeness.csv", threshold=4).summary.facts["values"]
    assert found["contacts"] == pytest.approx(0.653, abs=0.001)
    assert found["strength"] > found["contacts"] + 0.04
