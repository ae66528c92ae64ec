"""GraphFrames is optional, and comes in two parts: a Python package and a jar."""

from importlib.util import find_spec

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
lazy from graphframes import GraphFrame

from tiewise.errors import InputError

_RELEASE = "0.12.3"


def is_present(spark: SparkSession) -> bool:
    if find_spec("graphframes") is None:
        return False
    nobody = spark.range(0)
    try:
        graph = GraphFrame(nobody, nobody.selectExpr("id AS src", "id AS dst"))
        # Spark Connect meets the jar only when a plan is analysed.
        return bool(graph.triplets.columns)
    except Py4JError, PySparkException:
        return False


def require(spark: SparkSession, needed_by: str) -> None:
    if is_present(spark):
        return
    jar = f"io.graphframes:graphframes-spark4_2.13:{_RELEASE}"
    raise InputError(
        f"{needed_by} needs GraphFrames. `pip install graphframes-py=={_RELEASE}` and start "
        "Spark with its jar:\n"
        f"  tiewise ... --conf spark.jars.packages={jar}\n"
        f"  spark-submit --packages {jar} ...\n"
        "A Spark Connect server needs GraphFrames' Connect plugin instead."
    )
