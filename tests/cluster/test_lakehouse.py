"""Delta and Iceberg tables as `--table` and `--out-table`, from the packed archive."""

import pandas as pd
import pytest

from tests.cluster.expectations import table
from tests.cluster.processes import CACHE, ROOT, conf_flags, environment, jars, run

pytestmark = pytest.mark.cluster

CATALOGS = {
    "delta": {
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.sources.default": "delta",
        "spark.databricks.delta.snapshotPartitions": 1,
        "spark.databricks.delta.properties.defaults.enableDeletionVectors": "true",
    },
    "iceberg": {
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": "warehouse",
        "spark.sql.catalog.lake.table-default.write.delete.mode": "merge-on-read",
        "spark.sql.defaultCatalog": "lake",
    },
}
# Iceberg has no build for a Spark after 4.1.
OLDER = CACHE / "spark-for-iceberg"
SPARKS = {"iceberg": {"SPARK_HOME": OLDER / "pyspark", "JAVA_HOME": OLDER / "java/lib/jvm"}}


@pytest.mark.parametrize("table_format", CATALOGS)
def test_deleted_rows_and_a_repeated_month(table_format, unpacked, warm, cli, city, tmp_path):
    conf = CATALOGS[table_format] | {
        "spark.pyspark.python": unpacked / "bin/python",
        "spark.sql.shuffle.partitions": 2,
        "spark.ui.enabled": "false",
        "spark.log.level": "WARN",
    }
    events, subscribers = city / "events", city / "subscribers"
    command = [
        *("spark-submit", "--master", "local[2]", *conf_flags(conf)),
        *("--jars", ",".join(jars(table_format))),
        *(ROOT / "tests/cluster/lakehouse_job.py", table_format, events, subscribers),
    ]
    run(command, environment(**warm, **SPARKS.get(table_format, {})), tmp_path)

    published = table(tmp_path / "published").groupby("observation_end")
    assert len(published) == 2
    for end, (_, month) in zip(("2024-04-01", "2024-05-01"), published, strict=True):
        local = tmp_path / f"local-{end}"
        reading = [events, "--subscribers", subscribers, "--end", end, "--lookback", "60d"]
        groups = ["--weekly-groups-from", tmp_path / "2024-04-01"] * (end == "2024-05-01")
        assert cli("ties", *reading, *groups, "--out", local).code == 0
        expected = table(local / "ties").merge(table(tmp_path / end / "strength"))
        pd.testing.assert_frame_equal(month[expected.columns].reset_index(drop=True), expected)
