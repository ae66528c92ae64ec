"""Read input by every way that its bytes can travel.

The `reader` fixture runs a test once for each transport. Reading in this process is quick, and
each Spark run takes a second. So `make test` gives a test that uses `thorough_reader` one Spark
transport. `make test-cluster` gives it the rest, and gives every other test one. With
TIEWISE_EVERY_TRANSPORT set, it gives every test all of them.
"""

import math
import os
import zlib
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pytest

from tests.input.plain import in_order
from tiewise.engine.core import Engine
from tiewise.engine.session import spark_session
from tiewise.events.histories import Histories, Names, People
from tiewise.events.preview import Preview
from tiewise.events.reading import open_input
from tiewise.input import spark_transport, transports
from tiewise.input.records import Rejects
from tiewise.input.settings import InputSettings

ON_SPARK = ("executors", "where", "uri", "uri-in-pieces")
MOUNT = "viewfs://tests"
"""Hadoop shows the local disk under this URI, which only Spark can read."""


def events_in(histories, names):
    """List the blocks' events as (source, target, seconds, duration)."""
    known = text_of_keys(names)
    events = []
    for ties in histories:
        for tie, pair in enumerate(zip(ties.a.tolist(), ties.b.tolist(), strict=True)):
            ends = [known.get(key, key) for key in pair]
            for event in range(ties.offsets[tie], ties.offsets[tie + 1]):
                duration = None if np.isnan(ties.duration[event]) else float(ties.duration[event])
                people = ends if ties.forward[event] else ends[::-1]
                events.append((*people, int(ties.time[event]) / 1e6, duration))
    return in_order(events)


def text_of_keys(names):
    return {k: t for one in names for k, t in zip(one.keys, one.text.to_pylist(), strict=True)}


class Read:
    """The result of reading, on Spark if there is an `engine` and otherwise in this process."""

    def __init__(self, *inputs, engine=None, mount="", **settings):
        is_uri = [mount and str(path).startswith("file:") for path in inputs]
        paths = [
            f"{mount}{Path.from_uri(p) if uri else p}"
            for p, uri in zip(inputs, is_uri, strict=True)
        ]
        chosen = InputSettings.parse({"inputs": paths, **settings})
        self.opened = open_input(chosen, lambda: engine, local=engine is None)
        if engine is None:
            preview = Preview(self.opened)
            self.report, self.blocks = preview.report(), preview.blocks
        else:
            events = self.opened.read(engine)
            self.report, self.blocks = events.report, events.blocks.collect
        self.accounting = self.report.accounting
        self.summary = "\n".join(self.report.summary)

    @cached_property
    def events(self):
        return events_in(self.blocks(Histories), self.blocks(Names))

    @property
    def times(self):
        return [event[2] for event in self.events]

    @property
    def totals(self):
        """Events, ties and seconds."""
        ties = {frozenset(event[:2]) for event in self.events}
        return len(self.events), len(ties), sum(event[3] or 0 for event in self.events)

    @property
    def served(self):
        names = text_of_keys(self.blocks(Names))
        return {names.get(key, key) for block in self.blocks(People) for key in block.keys}

    @property
    def rejected(self):
        rows = (zip(*block[1:], strict=True) for block in self.blocks(Rejects))
        found = (tuple(cell.as_py() for cell in row) for some in rows for row in some)
        # Only the first piece of a file knows its line numbers.
        return sorted(found, key=lambda row: row[0] or math.inf)


def executors(request):
    """An engine whose tasks share no disk, on the session of spark-submit if there is one."""
    is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    spark = spark_session() if is_submitted else request.getfixturevalue("spark")
    if not spark.conf.get("fs.viewfs.mounttable.tests.linkFallback", None):
        spark.conf.set("fs.viewfs.mounttable.tests.linkFallback", "file:///")
        # Like a bucket, this file system has no checksum files. Hadoop keeps it once it is made.
        settings = spark._jsparkSession.sessionState().newHadoopConf()
        settings.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem")
        spark._jvm.org.apache.hadoop.fs.Path(f"{MOUNT}/").getFileSystem(settings)
    return Engine(spark, shares_disk=False)


def _reader(request, monkeypatch):
    if request.param == "local":
        yield Read
        return
    engine = executors(request)
    read = partial(Read, engine=engine)
    if request.param == "executors":
        monkeypatch.setattr(transports, "PIECE_BYTES", 150)
        yield partial(read, buckets=2)
    elif request.param == "where":
        yield partial(read, where="1 = 1")
    elif request.param == "uri":
        monkeypatch.setattr(spark_transport, "_FEW_FILES", 1)
        yield partial(read, mount=MOUNT)
    else:
        monkeypatch.setattr(spark_transport, "WHOLE_UP_TO_BYTES", 0)
        yield partial(read, mount=MOUNT)


@pytest.fixture
def reader(request, monkeypatch):
    yield from _reader(request, monkeypatch)


@pytest.fixture
def thorough_reader(request, monkeypatch):
    yield from _reader(request, monkeypatch)


def pytest_generate_tests(metafunc):
    for name in {"reader", "thorough_reader"} & set(metafunc.fixturenames):
        turn = ON_SPARK[zlib.crc32(metafunc.function.__name__.encode()) % len(ON_SPARK)]
        quick = ("local", turn) if name == "thorough_reader" else ("local",)
        is_thorough = name == "thorough_reader" or "TIEWISE_EVERY_TRANSPORT" in os.environ
        ways = [
            pytest.param(way, marks=() if way in quick else pytest.mark.cluster)
            for way in ("local", *(ON_SPARK if is_thorough else [turn]))
        ]
        metafunc.parametrize(name, ways, indirect=True)
