"""What the first release stored still opens whole, and gives what it gave."""

import json

import pandas as pd
import pytest

import tiewise
from tiewise.results.folder import ResultsFolder

JOBS = ("generate", "ties", "predict", "score", "bridges", "persistence", "report")
PAIR = ["node_a", "node_b"]
QUICK = ["--cutoff-step", 50]


def table(folder):
    return pd.read_parquet(folder).sort_values(PAIR, ignore_index=True)


def test_every_job_is_current_and_every_figure_is_still_drawn(cli, released):
    out = released / "results"
    assert all(ResultsFolder(str(out)).current(job) for job in JOBS)
    before = json.loads((out / "report.json").read_text())["facts"]
    assert cli("report", out).code == 0
    after = json.loads((out / "report.json").read_text())["facts"]
    assert set(before["figures"]) <= set(after["figures"])
    verdicts = {finding["id"]: finding["beyond_chance"] for finding in after["findings"]}
    assert len(verdicts) == len(before["findings"])
    # That release measured no baseline for them.
    assert verdicts["bridges"] is verdicts["persistence"] is None


def test_its_tables_are_exported_whole(cli, released):
    out = released / "results"
    assert cli("export", out, "ties", released / "ties.csv").code == 0
    exported = pd.read_csv(released / "ties.csv").sort_values(PAIR, ignore_index=True)
    stored = table(out / "ties").merge(table(out / "strength"))
    pd.testing.assert_frame_equal(exported[stored.columns], stored, check_dtype=False)


def test_every_command_runs_on_it_and_leaves_its_ties_alone(cli, released):
    out, labels = released / "results", released / "labels.csv"
    ties = table(out / "ties")
    ties[PAIR].assign(close=(ties["contacts"] > 5).astype(int)).to_csv(labels, index=False)
    later = released / "later"
    calls = [out / "events", "--subscribers", out / "subscribers", "--timezone", "Europe/Madrid"]
    assert cli("ties", *calls, "--start", "2024-02-01", "--out", later).code == 0
    for command in (
        ["validate", out, "--labels", labels],
        ["compare", out, later],
        ["predict", out, *QUICK, "--scenarios", "single", "--classifiers", "logistic"],
        ["score", out, *QUICK],
        ["bridges", out, "--removal-steps", 2],
    ):
        outcome = cli(*command, "--overwrite")
        assert outcome.code == 0, outcome.err
    assert tiewise.figures(out)
    pd.testing.assert_frame_equal(table(out / "ties"), ties)


@pytest.fixture
def month(cli, released):
    """Score the release's calls with its model, and publish to its table."""

    def run(*options):
        out = released / "results"
        reading = [out / "events", "--subscribers", out / "subscribers"]
        outcome = cli("run", *reading, "--model", out, "--out", released / "new", *options)
        assert outcome.code == 0, outcome.err
        return released / "new"

    return run


def test_its_model_gives_the_same_strength_and_its_columns_keep_their_types(month, released):
    new = month()
    for name in ("ties", "strength"):
        before = table(released / "results" / name).drop(columns="reserved", errors="ignore")
        exact = name == "strength"
        pd.testing.assert_frame_equal(table(new / name)[before.columns], before, check_exact=exact)


def test_its_catalog_table_takes_another_month(month, spark, released):
    declared = (released / "table.sql").read_text().replace("spark_catalog.default.ties", "old")
    spark.sql(f"{declared} LOCATION '{released / 'table'}'")
    try:
        spark.catalog.recoverPartitions("old")
        before = spark.table("old").toPandas().sort_values(PAIR, ignore_index=True)
        new = month("--end", "2024-03-28", "--out-table", "old")
        after = spark.table("old").toPandas().sort_values(PAIR)
    finally:
        spark.sql("DROP TABLE old")
    is_old = after["observation_end"] == before["observation_end"][0]
    pd.testing.assert_frame_equal(after[is_old][before.columns].reset_index(drop=True), before)
    expected = table(new / "ties").merge(table(new / "strength"))
    pd.testing.assert_frame_equal(
        after[~is_old][expected.columns].reset_index(drop=True), expected, check_dtype=False
    )
