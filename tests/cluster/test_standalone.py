"""spark-submit to a master and two workers, whose executors have only the packed archive."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest

from tests.cluster.expectations import GRID, LEARNING, MAIN_JOBS, PERIODS, assert_same_results
from tests.cluster.processes import ROOT, conf_flags, finished, run, started, wait_for

pytestmark = pytest.mark.cluster

EAGER_SPECULATION = {
    "spark.speculation.quantile": 0.01,
    "spark.speculation.multiplier": 0,
    "spark.speculation.minTaskRuntime": "1ms",
    "spark.speculation.interval": "20ms",
    "spark.speculation.efficiency.enabled": "false",
}


@pytest.fixture
def submit(cluster, archive, spark_settings):
    def command(job, *arguments, conf=()):
        return [
            *("spark-submit", "--master", cluster.url, "--properties-file", spark_settings),
            *("--archives", f"{archive}#environment"),
            *conf_flags({"spark.pyspark.driver.python": sys.executable, **dict(conf)}),
            *(ROOT / f"jobs/{job}.py", *arguments),
        ]

    return command


def test_the_archive_holds_everything_but_spark(unpacked, cluster, tmp_path):
    script = "import importlib.util as u, tiewise, lightgbm; print(tiewise, u.find_spec('pyspark'))"
    printed = run([unpacked / "bin/python", "-c", script], cluster.env, tmp_path)
    assert f"{unpacked}/packages/tiewise/__init__.py'> None" in printed


def test_the_main_jobs_give_the_tables_of_local_mode(submit, cluster, calls, reference, tmp_path):
    out = tmp_path / "out"
    # These executors compile their own kernels, with no home to keep them in.
    cold = {"spark.executorEnv.NUMBA_CACHE_LOCATOR_CLASSES": ""}
    for command in [
        submit("ties", *calls, "--out", out),
        submit("predict", out, *LEARNING, *GRID),
        submit("score", out, *LEARNING),
        submit("persistence", *calls, *PERIODS, "--out", out, conf=cold),
    ]:
        run(command, cluster.env, tmp_path)
    assert_same_results(out, reference, MAIN_JOBS)
    # Spark chooses which worker gets the tasks of so small a job.
    kernels = "work/*/*/environment/packages/tiewise/**/*.nbi"
    compiled = [file for worker in cluster.workers for file in worker.folder.glob(kernels)]
    assert compiled, "No executor ran the archive's tiewise."


def test_killed_executors_and_speculation_change_nothing_on_s3(
    submit, cluster, bucket, calls_on_s3, reference, tmp_path
):
    log, history = tmp_path / "log", tmp_path / "history"
    history.mkdir()
    watched = {
        "spark.log.level": "INFO",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": history.as_uri(),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
    }
    conf = bucket.spark_settings | EAGER_SPECULATION | watched
    command = submit("ties", *calls_on_s3, "--out", bucket.uri("shaken"), conf=conf)

    def kill_during(stage, moment):
        """Kill the executor that the first line of `moment` after `stage` names."""
        pattern = re.compile(rf"^{stage} \.\.\.$.*?{moment}", re.DOTALL | re.MULTILINE)
        host = wait_for(lambda: pattern.search(log.read_text()), driver, log)["host"]
        (worker,) = (worker for worker in cluster.workers if worker.host == host)
        (executor,) = subprocess.check_output(["pgrep", "-P", str(worker.pid), "java"]).split()
        os.kill(int(executor), signal.SIGKILL)

    with started(command, cluster.env, tmp_path) as driver:
        # First one that has written shuffle output, and then one that holds kept blocks.
        kill_during("Reading events", r"Finished task [^\n]* on (?P<host>127\.0\.0\.\d)")
        kill_during("Computing features", r"Starting task [^\n]*\((?P<host>127\.0\.0\.\d),")
        finished(driver, log)

    assert_same_results(bucket.download("shaken", tmp_path / "out"), reference, ["ties"])
    events = [json.loads(line) for line in next(history.glob("app-*")).read_text().splitlines()]
    ends = [event for event in events if event["Event"] == "SparkListenerTaskEnd"]
    assert sum(event["Event"] == "SparkListenerExecutorRemoved" for event in events) >= 2
    # Spark may learn of a loss before any fetch fails, so look for the shuffle written again.
    stages = [e["Stage Info"] for e in events if e["Event"] == "SparkListenerStageSubmitted"]
    mapping = {end["Stage ID"] for end in ends if end["Task Type"] == "ShuffleMapTask"}
    shuffles = [max(r["RDD ID"] for r in s["RDD Info"]) for s in stages if s["Stage ID"] in mapping]
    reasons = {end["Task End Reason"]["Reason"] for end in ends}
    assert len(set(shuffles)) < len(shuffles) or "Resubmitted" in reasons
    assert any(end["Task Info"]["Speculative"] for end in ends)
