"""Python's results become a folder like the commands' own, and its report."""

import json

import pandas as pd
import pytest

import tiewise
from tests.cluster.expectations import assert_same_results

GRID = {"cutoff_step": 50, "scenarios": "single", "classifiers": "qda"}
PERIODS = {"periods": "month", "randomisations": 20}


def test_a_saved_folder_has_the_tables_and_findings_of_the_commands(spark, cli, released, tmp_path):
    calls, saved, ran = released / "results/events", tmp_path / "saved", tmp_path / "ran"
    events = tiewise.read_events(spark, calls)
    ties = tiewise.ties(events)
    results = [
        tiewise.persistence(events, **PERIODS),
        tiewise.score(ties, cutoff_step=50),
        tiewise.predict(ties, **GRID),
        ties,
    ]
    tiewise.save(saved, *results)
    assert tiewise.write_report(saved) == str(saved / "report.html")

    flags = [f"--{name.replace('_', '-')}={value}" for name, value in (GRID | PERIODS).items()]
    assert cli("run", calls, *flags, "--out", ran).code == 0
    assert_same_results(saved, ran, ["ties", "predict", "score", "persistence"])
    first, second = (json.loads((out / "report.json").read_text()) for out in (saved, ran))
    assert first["summary"][:-1] == second["summary"][:-1]

    with pytest.raises(tiewise.InputError, match="overwrite"):
        tiewise.save(saved, ties)
    tiewise.save(saved, ties, overwrite=True)
    assert not (saved / "persistence.json").exists()
    assert len(pd.read_parquet(saved / "ties")) == ties.count()

    for given, fault in (
        ([ties.filter("contacts > 1")], "filtered or changed"),
        ([ties, tiewise.ties(events)], "two were given"),
        (results[:2], "score needs that of ties"),
        ([], "Give save"),
    ):
        with pytest.raises(tiewise.InputError, match=fault):
            tiewise.save(tmp_path / "refused", *given)
    assert not (tmp_path / "refused").exists()
