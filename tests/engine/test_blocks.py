import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pyspark import TaskContext

from tiewise.engine.blocks import Blocks
from tiewise.engine.rows import Rows
from tiewise.engine.serialisation import DRIVER, Inbox, deserialise, serialise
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


def test_blocks_reach_their_bucket_and_results_the_driver(either_engine, tmp_path):
    kept = Blocks.tasks(either_engine, [0, 9000], deal).group(3, total).keep()
    assert kept.driver_results(Count) == [Count(9000)] * 2

    bucket = pa.field("bucket", pa.int64(), metadata={"note": "kept"})
    rows = Rows(kept, pa.schema([bucket, ("sum", pa.int64())]))
    rows.write(str(tmp_path / "sums"))
    sums = pd.read_parquet(tmp_path / "sums").set_index("bucket")["sum"].to_dict()
    assert sums == {b: sum(range(b, 18000, 3)) for b in range(3)}
    stored = either_engine.spark.read.parquet(str(tmp_path / "sums"))
    assert stored.schema["bucket"].metadata == {"note": "kept"}


def test_spilled_blocks_are_deleted_once_used(engine):
    kept = Blocks.tasks(engine, [0], deal).group(3, lambda b, inbox: [(b, inbox.joined(Numbers))])
    kept = kept.keep()
    assert len(list(engine.scratch.glob("*/"))) == 1
    assert sum(len(block.values) for block in kept.collect(Numbers)) == 9000
    kept.release()
    assert not list(engine.scratch.glob("*/"))


def test_kept_blocks_take_none_of_an_executors_heap(cluster_engine):
    def cached():
        stored = cluster_engine.spark.sparkContext._jsc.sc().getRDDStorageInfo()
        return {one.id(): (one.memSize(), one.diskSize()) for one in stored}

    before = cached()
    kept = Blocks.tasks(cluster_engine, [0], deal).keep()
    [(in_memory, on_disk)] = [sizes for key, sizes in cached().items() if key not in before]
    kept.release()
    assert in_memory == 0 < on_disk


def test_each_task_gets_one_bucket(engine):
    sent = Blocks.tasks(engine, [0], deal)
    found = sent.group(3, lambda b, _: [(DRIVER, (b, TaskContext.get().partitionId()))])
    assert sorted(found.collect(tuple)) == [(0, 0), (1, 1), (2, 2)]


def test_a_bucket_sees_one_order_whoever_sends_first(cluster_engine):
    def listed(bucket, inbox):
        return [(bucket, [count.sent for count in inbox.each(Count)])]

    def order(numbers):
        sent = Blocks.tasks(cluster_engine, [numbers], lambda all: [(0, Count(n)) for n in all])
        return sent.group(1, listed).collect(list)

    assert order(range(20)) == order(range(19, -1, -1))


def test_streamed_blocks_come_after_the_others_and_may_be_left_unread(cluster_engine):
    def send(_):
        for number in range(40):
            yield from [(number % 2, Numbers(np.array([number]))), (number % 2, Count(number))]

    def read(bucket, inbox):
        streamed = list(inbox.each(Numbers)) if bucket else []
        yield DRIVER, (len(list(inbox.each(Count))), len(streamed), len(list(inbox.each(Count))))

    # The two buckets share one task.
    found = Blocks.tasks(cluster_engine, [0], send).group(1, read, streamed=Numbers).collect(tuple)
    assert found == [(20, 0, 20), (20, 20, 20)]


def test_an_inbox_reads_a_streamed_block_only_when_asked():
    blocks = serialise([(0, Count(1)), *[(0, Numbers(np.arange(3)))] * 5], None)
    serialised = ((block.kind, block.payload) for block in blocks)
    stream = Inbox(serialised, streamed=Numbers).each(Numbers)
    next(stream), next(stream)
    assert len(list(serialised)) == 3


def test_a_table_with_no_rows_is_written_with_its_columns(either_engine, tmp_path):
    rows = Rows.of(either_engine, pa.table({"a": pa.array([], pa.int64())}))
    assert rows.write(str(tmp_path / "empty")) == 0
    assert pd.read_parquet(tmp_path / "empty").dtypes.to_dict() == {"a": np.int64}


def test_files_of_any_bytes_pass_through_spark_whole(cluster_engine, tmp_path, monkeypatch):
    monkeypatch.setattr("tiewise.engine.rows._FILE_BYTES", 4000)
    random = np.random.default_rng(0)
    table = pa.table({"noise": [random.bytes(96) for _ in range(100)] + [b"PAR1\r\n"]})
    # Equal files must not be joined, nor be taken for one another.
    blocks = Blocks.tasks(cluster_engine, [0, 1], lambda _: [(0, table), (0, table)])
    assert Rows(blocks, table.schema).write(str(tmp_path / "a b")) == 404
    files = [file.name for file in (tmp_path / "a b").iterdir()]
    assert len(files) > 4 and all(re.fullmatch(r"part-\d{5}\.parquet", name) for name in files)
    assert sorted(pd.read_parquet(tmp_path / "a b").noise) == sorted(table["noise"].to_pylist() * 4)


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
    for spill_folder in (None, tmp_path):
        (block,) = serialise([(0, Numbers(values))], spill_folder)
        np.testing.assert_array_equal(deserialise(block.payload).values, values, strict=True)


@given(
    arrays(
        st.sampled_from(["i8", "i4", "u1", "u2", "u8", "f8", "f4", "?"]),
        st.integers(0, 900) | st.tuples(st.integers(0, 40), st.just(24)),
    ),
    st.sampled_from([np.asarray, np.transpose, np.flip]),
)
def test_any_array_comes_back_equal_and_writable(values, view):
    values = view(values)
    values.flags.writeable = False
    (block,) = serialise([(0, values)], None)
    back = deserialise(block.payload)
    np.testing.assert_array_equal(back, values, strict=True)
    assert back.flags.writeable


@pytest.mark.parametrize("bits", range(1, 65))
def test_numbers_take_the_bits_that_they_need(bits):
    values = np.random.default_rng(bits).integers(-(2 ** (bits - 1)), 2 ** (bits - 1), 10_001)
    (block,) = serialise([(0, values)], None)
    np.testing.assert_array_equal(deserialise(block.payload), values)
    assert len(block.payload) < len(values) * (bits + 1.2) / 8
