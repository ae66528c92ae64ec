from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.sql import functions as sql

from tiewise.engine.blocks import Blocks
from tiewise.engine.routing import route
from tiewise.engine.rows import Rows
from tiewise.engine.serialisation import DRIVER, deserialise, wrap
from tiewise.errors import InputError


class Numbers(NamedTuple):
    values: np.ndarray


class Count(NamedTuple):
    sent: int


@pytest.fixture(params=["engine", "cluster_engine"])
def either_engine(request):
    return request.getfixturevalue(request.param)


def deal(start):
    values = np.arange(start, start + 9000)
    yield from ((bucket, Numbers(values[values % 3 == bucket])) for bucket in range(3))
    yield DRIVER, Count(len(values))


def total(bucket, inbox):
    yield bucket, pa.table({"bucket": [bucket], "sum": [inbox.joined(Numbers).values.sum()]})


def test_blocks_reach_their_bucket_and_notes_the_driver(either_engine, tmp_path):
    kept = Blocks.tasks(either_engine, [0, 9000], deal).group(3, total).keep()
    assert kept.driver_results(Count) == [Count(9000)] * 2

    bucket = pa.field("bucket", pa.int64(), metadata={"note": "kept"})
    rows = Rows(kept, pa.schema([bucket, ("sum", pa.int64())]))
    rows.write(str(tmp_path / "sums"))
    sums = pd.read_parquet(tmp_path / "sums").set_index("bucket")["sum"].to_dict()
    assert sums == {b: sum(range(b, 18000, 3)) for b in range(3)}
    stored = either_engine.spark.read.parquet(str(tmp_path / "sums"))
    assert stored.schema["bucket"].metadata == {"note": "kept"}


def test_parked_blocks_are_deleted_once_used(engine):
    kept = Blocks.tasks(engine, [0], deal).group(3, lambda b, inbox: [(b, inbox.joined(Numbers))])
    kept = kept.keep()
    assert len(list(engine.scratch.iterdir())) == 1
    assert sum(len(block.values) for block in kept.collect(Numbers)) == 9000
    kept.release()
    assert not list(engine.scratch.iterdir())


def test_each_task_gets_one_bucket(spark):
    buckets = spark.range(7).select(sql.col("id").cast("int").alias("bucket"))
    routed = buckets.withColumn("route", route(7)).repartition(7, "route")
    assert all(b == task for b, task in routed.select("bucket", sql.spark_partition_id()).collect())


def test_an_input_error_in_a_task_reaches_the_driver_as_itself(engine):
    def fail(_):
        raise InputError("calls.csv ends early.\nGet it again.")

    with pytest.raises(InputError) as raised:
        Blocks.tasks(engine, [0], fail).keep()
    assert str(raised.value) == "calls.csv ends early.\nGet it again."


@pytest.mark.parametrize(
    "pattern",
    [
        [2**63 - 1, 2**63 - 2**32],
        [-(2**63), 2**63 - 1],
        [-5, 2**32 - 5],
        [-7, (2**32 - 1) * 10**6 - 7],
        [0, 2**32 * 10**6],
        [0, 10**13, 10**13 + 1],
        [0.1, 2.0],
        [np.nan, 1e300],
        [np.nan, 3.0],
        np.array([255] * 30 + [-1, 256, 2**31 - 1], np.int32),
        np.array([[0] * 9 + [700], [3] * 10], np.int32),
        np.array([1, 300], np.int32),
    ],
)
def test_packing_loses_nothing(pattern, tmp_path):
    values = np.tile(pattern, 1000)
    for shelf in (None, tmp_path):
        (parcel,) = wrap([(0, Numbers(values))], shelf)
        np.testing.assert_array_equal(deserialise(parcel.payload).values, values, strict=True)
