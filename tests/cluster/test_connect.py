"""A Spark Connect server."""

import sys

import pytest

from tests.cluster.expectations import EVERYTHING, MAIN_JOBS, assert_same_results
from tests.cluster.processes import (
    LOOPBACK,
    conf_flags,
    environment,
    free_port,
    is_listening,
    run,
    started,
    wait_for,
)

pytestmark = pytest.mark.cluster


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
