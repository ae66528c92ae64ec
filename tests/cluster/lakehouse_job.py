"""Submitted by test_lakehouse.py: two months from a table with deleted rows into another."""

import sys

from pyspark.sql import SparkSession

from tiewise.cli import execute

table_format, events, subscribers = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
spark.sql("CREATE DATABASE IF NOT EXISTS phone")
calls = spark.read.parquet(events)
source, target = calls.columns[:2]
mistakes = calls.withColumns({source: calls[target], target: calls[source]})
both = calls.selectExpr("*", "false AS mistake").union(mistakes.selectExpr("*", "true"))
both.repartition(2).writeTo("phone.calls").using(table_format).create()
spark.sql("DELETE FROM phone.calls WHERE mistake")


def month(end, *options):
    command = ["run", "--table", "phone.calls", "--subscribers", subscribers, "--end", end]
    command += ["--lookback", "60d", "--out", end, "--out-table", "phone.ties", *options]
    assert execute(command) == 0


quick = ["--sample", "1500", "--cutoff-step", "50", "--scenarios", "single"]
month("2024-04-01", *quick)
month("2024-05-01", "--model", "2024-04-01")
month("2024-05-01", "--model", "2024-04-01", "--overwrite")
details = dict(row[:2] for row in spark.sql("DESCRIBE EXTENDED phone.ties").collect())
assert details["Provider"] == table_format
spark.table("phone.ties").write.parquet("published")
