"""The manual's YARN recipe: the driver runs from the archive, and everything is on HDFS."""

import pyspark
import pytest

from tests.cluster import hadoop
from tests.cluster.expectations import EVERYTHING, MAIN_JOBS, assert_same_results
from tests.cluster.processes import ROOT, conf_flags, environment, run

pytestmark = pytest.mark.cluster


@pytest.fixture
def yarn(warm, tmp_path_factory):
    passed_on = [*warm, "SPARK_LOCAL_IP", "JAVA_TOOL_OPTIONS"]
    with hadoop.yarn(tmp_path_factory.mktemp("hadoop"), environment(**warm), passed_on) as yarn:
        yield yarn


def test_cluster_deploy_mode(yarn, archive, spark_settings, city, reference, tmp_path):
    yarn.fs("-put", city / "events", city / "subscribers", "/")
    small = {
        "spark.yarn.jars": f"local:{pyspark.__path__[0]}/jars/*",
        "spark.driver.memoryOverhead": "2g",
        "spark.executor.memoryOverhead": "1g",
    }
    command = [
        *("spark-submit", "--master", "yarn", "--deploy-mode", "cluster"),
        *("--properties-file", spark_settings, *conf_flags(small)),
        *("--archives", f"{archive}#environment", ROOT / "jobs/run.py"),
        # A plain path is on HDFS too, since that is Hadoop's default here.
        *("hdfs:///events", "--subscribers", "/subscribers", "--buckets", 4, *EVERYTHING),
        *("--out", "hdfs:///results"),
    ]
    run(command, yarn.env, tmp_path)
    yarn.fs("-get", "/results", tmp_path / "out")
    assert_same_results(tmp_path / "out", reference, MAIN_JOBS)
    assert (tmp_path / "out/report.html").exists()
