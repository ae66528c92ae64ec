import os
import shutil

import pytest

from tests.cluster import servers
from tests.cluster.expectations import EVERYTHING, table
from tests.cluster.processes import QUICK_JVM, ROOT, environment, jars, run
from tiewise.cli import execute
from tiewise.engine.core import Engine
from tiewise.engine.session import spark_session


@pytest.fixture(scope="session")
def bucket(tmp_path_factory):
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with servers.seaweed(tmp_path_factory.mktemp("s3")) as bucket:
        yield bucket


@pytest.fixture(scope="session")
def spark(bucket):
    """Local Spark that also has GraphFrames and S3."""
    own = {"spark.jars": ",".join(jars("graphframes")), "spark.driver.memory": "2g"}
    own["spark.driver.extraJavaOptions"] = QUICK_JVM
    return spark_session("local[2]", conf=bucket.spark_settings | own)


@pytest.fixture(scope="session")
def city(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("city")
    command = ["generate", "--people", "700", "--days", "130", "--market-share", "0.7"]
    assert execute([*command, "--events-per-tie", "12", "--out", str(folder)], Engine(spark)) == 0
    return folder


@pytest.fixture(scope="session")
def calls(city):
    """Several buckets, so that every stage is spread over the executors."""
    return [city / "events", "--subscribers", city / "subscribers", "--buckets", 4]


@pytest.fixture(scope="session")
def calls_on_s3(city, bucket):
    events, subscribers = (bucket.upload(city / name, name) for name in ("events", "subscribers"))
    return [events, "--subscribers", subscribers, "--buckets", 4]


@pytest.fixture(scope="session")
def reference(spark, city, tmp_path_factory):
    """The results of local mode."""
    folder = tmp_path_factory.mktemp("reference")
    command = ["run", city / "events", "--subscribers", city / "subscribers", *EVERYTHING]
    assert execute([*map(str, command), "--out", str(folder)], Engine(spark)) == 0
    assert len(table(folder / "ties")) > 1500
    return folder


@pytest.fixture(scope="session")
def warm(reference, tmp_path_factory):
    """Variables with which any copy of tiewise finds the kernels that `reference` compiled."""
    folder, package = tmp_path_factory.mktemp("kernels"), ROOT / "lib/tiewise"
    for cache in package.rglob("__pycache__"):
        shutil.copytree(cache, folder / cache.relative_to(package))
    return {
        "PYTHONPATH": ROOT / "tests/cluster/site",
        "NUMBA_CACHE_LOCATOR_CLASSES": "shared_kernels.Locator",
        "SHARED_KERNELS": folder,
    }


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    run([ROOT / "cluster/pack.sh", folder / "tiewise-env.tar.gz"], environment(), folder)
    return folder / "tiewise-env.tar.gz"


@pytest.fixture(scope="session")
def unpacked(archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    run(["tar", "-xzf", archive], environment(), folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def cluster(warm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with servers.standalone(folder, environment(**warm)) as cluster:
        yield cluster
    # Each executor of each job has unpacked the archive.
    for node in folder.iterdir():
        for unpacked in [*node.glob("work/*/*/environment"), node / "spill"]:
            shutil.rmtree(unpacked, ignore_errors=True)


@pytest.fixture(scope="session")
def spark_settings(tmp_path_factory):
    """conf/spark-cluster.conf, with the sizes of a small machine."""
    file = tmp_path_factory.mktemp("conf") / "spark.conf"
    small = (ROOT / "conf/spark-mini-cluster.conf").read_text()
    own = "spark.executor.cores 1\nspark.ui.enabled false\nspark.cores.max 2\n"
    file.write_text((ROOT / "conf/spark-cluster.conf").read_text() + small + own)
    return file
