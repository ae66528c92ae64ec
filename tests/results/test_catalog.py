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
    assert sorted(map(tuple, spark.table("monthly.ties").drop("predicted_overlap").collect())) == [
        (1, 2, 5, 0.25, date(2024, 4, 1), date(2024, 5, 1)),
        (1, 2, 9, None, date(2024, 4, 1), date(2024, 6, 1)),
        (1, 3, 6, 0.75, date(2024, 4, 1), date(2024, 5, 1)),
    ]
    text_ids = results(30, {"node_a": ["01"], "node_b": ["02"], "contacts": [1]})
    with pytest.raises(InputError, match="differs from these ties in node_a, node_b"):
        publish(text_ids, "monthly.ties")


def test_columns_of_other_versions_and_channels_come_and_go(spark, database, results):
    pair = {"node_a": [1], "node_b": [2], "contacts": [5]}
    months = [
        pair,
        {"contacts_sms": [4], "events_a": [9], **pair, "iet_mean_censored": [0.5]},
        pair | {"contacts_call": [3], "events_a": [8]},
    ]
    for days, ties in enumerate(months, 1):
        assert publish(results(days, ties), "monthly.ties") == 1
    table = spark.table("monthly.ties").sort("observation_end")
    columns = ["contacts", "events_a", "iet_mean_censored", "contacts_sms", "contacts_call"]
    assert list(map(tuple, table.select(columns).collect())) == [
        (5, None, None, None, None),
        (5, 9, 0.5, 4, None),
        (5, 8, None, None, 3),
    ]
    assert "events" in table.schema["events_a"].metadata["comment"]

    other_settings = results(4, pair | {"week_03": [1.0], "events_b": [1]})
    with pytest.raises(InputError, match=r"differs from these ties in week_03\."):
        publish(other_settings, "monthly.ties")
    assert spark.table("monthly.ties").columns == table.columns
    spark.sql("ALTER TABLE monthly.ties ADD COLUMNS (my_note STRING)")
    with pytest.raises(InputError, match="differs from these ties in my_note"):
        publish(results(1, pair), "monthly.ties")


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
