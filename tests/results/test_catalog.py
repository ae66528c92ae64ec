from datetime import date

import pyarrow as pa
import pytest

from tiewise.commands.catalog import publish, require_catalog
from tiewise.errors import InputError
from tiewise.results.folder import ResultsFolder
from tiewise.results.manifest import Summary

APRIL_IN_MADRID, DAY = 1_711_922_400, 86_400


@pytest.fixture
def database(spark, tmp_path):
    spark.sql(f"CREATE DATABASE monthly LOCATION '{tmp_path}/warehouse'")
    yield "monthly"
    spark.sql("DROP DATABASE monthly CASCADE")


@pytest.fixture
def results(engine, tmp_path_factory):
    def make(days, ties, strength=None, dated=True):
        provenance = {
            "start": APRIL_IN_MADRID,
            "end": APRIL_IN_MADRID + days * DAY,
            "timezone": "Europe/Madrid",
            "dated": dated,
            "directed": True,
            "burst_gap": 1,
            "weekly_groups": [],
        }
        folder = ResultsFolder(str(tmp_path_factory.mktemp("results")), lambda: engine)
        with folder.writing():
            for job, name, table in [("ties", "ties", ties), ("score", "strength", strength)]:

                def build(staging, name=name, table=table):
                    staging.write(name, pa.table(table))
                    return Summary([], {"provenance": provenance})

                if table:
                    folder.produce(job, build, outputs=[name])
        return folder

    return make


def test_a_retry_replaces_its_own_month_and_keeps_the_others(spark, database, results):
    two = {"node_a": [1, 1], "node_b": [2, 3]}
    april = results(30, two | {"contacts": [5, 6]}, two | {"strength": [0.25, 0.75]})
    may = results(61, two | {"contacts": [7, 8]})
    corrected_may = results(61, {"contacts": [9], "node_a": [1], "node_b": [2]})
    assert [publish(month, "monthly.ties") for month in (april, may, corrected_may)] == [2, 2, 1]
    assert sorted(map(tuple, spark.table("monthly.ties").collect())) == [
        (1, 2, 5, 0.25, date(2024, 4, 1), date(2024, 5, 1)),
        (1, 2, 9, None, date(2024, 4, 1), date(2024, 6, 1)),
        (1, 3, 6, 0.75, date(2024, 4, 1), date(2024, 5, 1)),
    ]
    text_ids = results(30, {"node_a": ["01"], "node_b": ["02"], "contacts": [1]})
    with pytest.raises(InputError, match="differs from these ties in node_a, node_b"):
        publish(text_ids, "monthly.ties")


def test_what_cannot_be_published_is_refused(spark, database, results):
    spark.sql("CREATE TABLE monthly.mine (x INT) USING parquet")
    for name, message in [
        ("monthly.mine", "exists, and is not partitioned"),
        ("nowhere.ties", "no database nowhere"),
        ("ties; DROP TABLE monthly.mine", "write a name"),
    ]:
        with pytest.raises(InputError, match=message):
            require_catalog(spark, name)
    with pytest.raises(InputError, match="--time-origin"):
        publish(results(1, {"node_a": [1], "node_b": [2]}, dated=False), "monthly.ties")
