"""The DataFrames that GraphFrames is given."""

from pyspark.sql import DataFrame, SparkSession


def has_checkpoint_folder(spark: SparkSession) -> bool:
    return bool(spark.conf.get("spark.checkpoint.dir", None))


def pinned(frame: DataFrame) -> DataFrame:
    """Computed once and never again, so that the numbers given to its rows cannot change."""
    reliable = has_checkpoint_folder(frame.sparkSession)
    return frame.checkpoint() if reliable else frame.localCheckpoint()
