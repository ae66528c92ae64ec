"""Spark 3.5, and a Spark Connect server."""

import json
import sys

import pytest

from tests.cluster.expectations import EVERYTHING, MAIN_JOBS, assert_same_results
from tests.cluster.processes import (
    CACHE,
    LOOPBACK,
    ROOT,
    conf_flags,
    environment,
    free_port,
    is_listening,
    jars,
    run,
    started,
    wait_for,
)

pytestmark = pytest.mark.cluster


def test_spark_3_5(calls, reference, warm, tmp_path):
    """An executor in a JVM of its own takes the paths that a cluster does."""
    spark35 = CACHE / "spark35"
    home = next(spark35.glob("lib/*/site-packages/pyspark"))
    env = environment(spark35 / "bin", SPARK_HOME=home, SPARK_SCALA_VERSION="2.12", **warm)
    command = [
        *("spark-submit", "--master", "local-cluster[1,2,1024]"),
        *("--properties-file", ROOT / "conf/spark-mini-cluster.conf"),
        *("--jars", ",".join(jars("graphframes3")), ROOT / "jobs/run.py"),
    ]
    run([*command, *calls, *EVERYTHING, "--out", tmp_path / "out"], env, tmp_path)
    assert json.loads((tmp_path / "out/ties.json").read_text())["spark_version"].startswith("3.5.")
    assert_same_results(tmp_path / "out", reference, [*MAIN_JOBS, "bridges"])


@pytest.fixture
def connect(bucket, warm, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("connect"), free_port()
    conf = bucket.spark_settings | {
        "spark.connect.grpc.binding.address": LOOPBACK,
        "spark.connect.grpc.binding.port": port,
        "spark.ui.enabled": "false",
        "spark.default.parallelism": 2,
        "spark.sql.shuffle.partitions": 4,
    }
    server = "org.apache.spark.sql.connect.service.SparkConnectServer"
    command = ["spark-submit", "--master", "local[2]", "--class", server, *conf_flags(conf)]
    with started(command, environment(PYSPARK_PYTHON=sys.executable, **warm), folder) as process:
        wait_for(lambda: is_listening(port), process, folder / "log")
        yield f"sc://{LOOPBACK}:{port}"


def test_spark_connect_with_s3(connect, bucket, calls_on_s3, reference, warm, tmp_path):
    # The client needs no Java.
    env = environment(JAVA_HOME=tmp_path, **bucket.variables, **warm)
    command = ["tiewise", "run", *calls_on_s3, *EVERYTHING, "--remote", connect]
    command += ["--out", bucket.uri("connect"), "--out-table", "ties"]
    assert "Published" in run(command, env, tmp_path)
    assert_same_results(bucket.download("connect", tmp_path / "out"), reference, MAIN_JOBS)
    assert (tmp_path / "out/report.html").exists()
