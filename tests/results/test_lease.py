"""Runs that overlap on a folder at a URI, where no system frees a dead run's lock."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pyarrow as pa
import pytest

from tiewise.errors import InputError, TiewiseError
from tiewise.results import lock, staging
from tiewise.results.folder import ResultsFolder
from tiewise.results.manifest import Summary


@pytest.fixture(params=["hadoop", "arrow"])
def folder(request, engine, tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "HEARTBEAT_SECONDS", 0.05)
    monkeypatch.setattr(lock, "SILENT_BEATS", 400)
    connection = engine if request.param == "hadoop" else SimpleNamespace(is_connect=True)
    return lambda: ResultsFolder(f"file://{tmp_path}", lambda: connection, paths_are_local=False)


def produce(folder, value, meanwhile=lambda: None):
    def build(staged):
        staged.write("ties", pa.table({"x": [value]}))
        meanwhile()
        return Summary([], {})

    with folder.writing():
        folder.produce("ties", build, outputs=["ties"], fingerprint=str(value), overwrite=True)


def published(folder):
    return folder.require("ties").input_fingerprint


def test_a_second_run_is_refused_and_the_first_is_unharmed(folder):
    def overlap():
        with pytest.raises(InputError, match="Another tiewise run"):
            produce(folder(), 2)

    produce(folder(), 1, overlap)
    assert published(folder()) == "1" and folder().storage.files(".tiewise") == []


def test_a_silent_run_blocks_nobody_and_publishes_nothing_if_it_wakes(folder, monkeypatch):
    monkeypatch.setattr(lock._Lease, "_beat", lambda *_: None)
    monkeypatch.setattr(lock, "SILENT_BEATS", 2)
    with pytest.raises(TiewiseError, match="another took over"):
        produce(folder(), 1, lambda: produce(folder(), 2))
    assert published(folder()) == "2"


def test_of_runs_that_start_together_one_writes(folder):
    start, refused = threading.Barrier(3), threading.Semaphore(0)

    def contend(_):
        start.wait()
        try:
            with folder().writing():
                return all(refused.acquire(timeout=20) for _ in range(2))
        except InputError:
            refused.release()
            return None

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(contend, range(3)), key=bool) == [None, None, True]


def test_rows_that_spark_wrote_are_counted_before_the_swap(cluster_engine, tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "_DRIVER_COUNTS_FILES", 0)
    folder = ResultsFolder(f"file://{tmp_path}", lambda: cluster_engine, paths_are_local=False)

    def build(staged):
        assert staged.write("ties", cluster_engine.spark.range(0, 10, 1, 2)) == 10
        min(tmp_path.glob(".tiewise/work/*/ties/part-*")).unlink()
        return Summary([], {})

    with folder.writing(), pytest.raises(TiewiseError, match="10 rows, but its files hold 5"):
        folder.produce("ties", build, outputs=["ties"])
    assert not (tmp_path / "ties").exists()
