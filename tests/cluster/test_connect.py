"""A Spark Connect server whose workers have only the packed archive."""

import numpy as np
import pandas as pd
import pyspark
import pytest

from tests.cluster.expectations import EVERYTHING, MAIN_JOBS, assert_same_results, table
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


@pytest.fixture(scope="module")
def connect(bucket, unpacked, warm, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("connect"), free_port()
    conf = bucket.spark_settings | {
        "spark.connect.grpc.binding.address": LOOPBACK,
        "spark.connect.grpc.binding.port": port,
        "spark.driver.memory": "3g",
        "spark.ui.enabled": "false",
        "spark.default.parallelism": 2,
        "spark.sql.shuffle.partitions": 4,
    }
    server = "org.apache.spark.sql.connect.service.SparkConnectServer"
    command = ["spark-submit", "--master", "local[2]", "--class", server, *conf_flags(conf)]
    env = environment(
        SPARK_HOME=pyspark.__path__[0], PYSPARK_PYTHON=unpacked / "bin/python", **warm
    )
    with started(command, env, folder) as process:
        wait_for(lambda: is_listening(port), process, folder / "log")
        yield f"sc://{LOOPBACK}:{port}"


def test_spark_connect_with_s3(connect, bucket, calls_on_s3, reference, warm, tmp_path):
    # The client needs no Java.
    env = environment(JAVA_HOME=tmp_path, **bucket.variables, **warm)
    command = ["tiewise", "run", *calls_on_s3, *EVERYTHING, "--remote", connect]
    command += ["--where", "duration IS NULL OR duration >= 0"]
    command += ["--out", bucket.uri("connect"), "--out-table", "ties"]
    assert "Published" in run(command, env, tmp_path)
    assert_same_results(bucket.download("connect", tmp_path / "out"), reference, MAIN_JOBS)
    assert (tmp_path / "out/report.html").exists()


def test_the_filter_of_twenty_million_subscribers_fits_a_message(
    connect, city, reference, warm, tmp_path
):
    silent = 10**9 + np.arange(20_000_000)
    served = table(city / "subscribers").iloc[:, 0]
    pd.DataFrame({"id": np.append(served, silent)}).to_parquet(tmp_path / "many.parquet")
    command = ["tiewise", "ties", city / "events", "--subscribers", tmp_path / "many.parquet"]
    run([*command, "--remote", connect, "--out", tmp_path / "out"], environment(**warm), tmp_path)
    pd.testing.assert_frame_equal(table(tmp_path / "out/ties"), table(reference / "ties"))
