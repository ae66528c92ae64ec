"""How the graph's DataFrames are held and divided."""

from pyspark.sql import DataFrame, GroupedData, SparkSession


def has_checkpoint_folder(spark: SparkSession) -> bool:
    return bool(spark.conf.get("spark.checkpoint.dir", None))


def pinned(frame: DataFrame) -> DataFrame:
    """Computed once and never again, so that the numbers given to its rows cannot change."""
    reliable = has_checkpoint_folder(frame.sparkSession)
    return frame.checkpoint() if reliable else frame.localCheckpoint()


def one_task_each(frame: DataFrame, number: str, groups: int) -> GroupedData:
    """Group by a `number` below `groups`. Spark's own hash would put some in one task."""
    return frame.repartitionById(groups, number).groupBy(number)
