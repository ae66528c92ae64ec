"""Real processes, killed outright. Each starts a JVM, so these run with the cluster tests."""

import subprocess
import sys

import pandas as pd
import psutil
import pytest

from tests.tie_table.oracle import assert_same_ties
from tests.tie_table.test_pipeline import random_events
from tiewise.results.folder import ResultsFolder

pytestmark = pytest.mark.cluster


def kill_during(stage, arguments):
    command = [sys.executable, "-m", "tiewise", *map(str, arguments)]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as driver:
        assert any(line.startswith(stage) for line in driver.stderr)
        driver.kill()


def test_a_killed_driver_leaves_results_whole_or_absent(cli, tmp_path):
    random_events(0).to_parquet(tmp_path / "events.parquet")
    out, undisturbed = tmp_path / "out", tmp_path / "undisturbed"
    first = ["ties", tmp_path / "events.parquet", "--burst-gap", "1h", "--out"]
    second = ["ties", tmp_path / "events.parquet", "--overwrite", "--out"]

    for arguments, stages in [
        (first, ["Building the graph", "Computing features: "]),
        (second, ["Measuring overlap", "Computing features ..."]),
    ]:
        before = pd.read_parquet(out / "ties") if (out / "ties").exists() else None
        assert cli(*arguments, undisturbed).code == 0
        expected = pd.read_parquet(undisturbed / "ties")
        for stage in stages:
            kill_during(stage, [*arguments, out])
            if manifest := ResultsFolder(str(out)).current("ties"):
                is_new = before is None or manifest.settings["burst_gap"] != "1h"
                assert_same_ties(pd.read_parquet(out / "ties"), expected if is_new else before)
            else:
                assert before is None
        assert cli(*arguments, out).code == 0
        assert_same_ties(pd.read_parquet(out / "ties"), expected, rtol=0, atol=0)
