"""GraphFrames is optional, and comes in two parts: a Python package and a jar."""

from importlib.util import find_spec

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from tiewise.errors import InputError

# By Spark's major version: the jar's name, and the release that is tested with it.
_RELEASES = {"3": ("spark3_2.12", "0.11.0"), "4": ("spark4_2.13", "0.12.3")}


def is_present(spark: SparkSession) -> bool:
    if find_spec("graphframes") is None:
        return False
    from graphframes import GraphFrame

    nobody = spark.range(0)
    try:
        graph = GraphFrame(nobody, nobody.selectExpr("id AS src", "id AS dst"))
        # Spark Connect meets the jar only when a plan is analysed.
        return bool(graph.triplets.columns)
    except Py4JError, PySparkException:
        return False


def require(spark: SparkSession) -> None:
    if is_present(spark):
        return
    build, release = _RELEASES.get(spark.version.split(".")[0], _RELEASES["4"])
    jar = f"io.graphframes:graphframes-{build}:{release}"
    raise InputError(
        f"This needs GraphFrames. For Spark {spark.version}, `pip install "
        f"graphframes-py=={release}` and start Spark with its jar:\n"
        f"  tiewise ... --conf spark.jars.packages={jar}\n"
        f"  spark-submit --packages {jar} ...\n"
        "A Spark Connect server needs GraphFrames' Connect plugin instead."
    )
