import gc
import subprocess
import sys
import time
from functools import partial

import pyarrow as pa
import pytest

from tiewise.engine import work_files
from tiewise.engine.core import Engine
from tiewise.engine.rows import Rows


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def test_a_result_keeps_its_files_until_its_last_use_has_gone(spark, tmp_path):
    def result(name):
        return Rows.of(Engine(spark, tmp_path / name), pa.table({"x": [1, 2, 3]})).materialise()

    def is_empty(name):
        return not any((tmp_path / name).iterdir())

    filtered = result("filtered").filter("x > 1")
    rdd = result("rdd").rdd
    result("view").createTempView("a_result")
    assert result("dropped").count() == 3
    gc.collect()
    # The collector has then also looked at the three that were dropped earlier.
    assert wait_until(partial(is_empty, "dropped"))
    assert (filtered.count(), rdd.count(), spark.table("a_result").count()) == (2, 3, 3)

    del filtered, rdd
    spark.catalog.dropTempView("a_result")
    result("next")
    assert wait_until(lambda: all(map(is_empty, ["filtered", "rdd", "view", "next"])))


def test_a_lazy_result_is_released_only_after_its_last_use(engine):
    released = []

    def result(name):
        frame = Rows.of(engine, pa.table({"x": [1, 2, 3]})).to_frame()
        return engine.release_with(frame, partial(released.append, name))

    filtered = result("filtered").filter("x > 1")
    result("dropped")
    assert wait_until(lambda: released) == ["dropped"] and filtered.count() == 2


class Owner:
    pass


@pytest.mark.parametrize("name", ["work", "my [work]"])
def test_the_folder_of_a_killed_run_is_removed_and_that_of_a_live_one_is_not(tmp_path, name):
    parent = tmp_path / name
    killed = (
        "import os, pathlib, sys; from tiewise.engine import work_files;"
        "work_files.new_folder(sys, pathlib.Path(sys.argv[1])); os._exit(0)"
    )
    first, second = Owner(), Owner()
    live = work_files.new_folder(first, parent)
    (parent / "tiewise-mine").mkdir()
    subprocess.run([sys.executable, "-c", killed, parent], check=True)
    assert len(list(parent.iterdir())) == 3
    new = work_files.new_folder(second, parent)
    assert set(parent.iterdir()) == {live, new, parent / "tiewise-mine"}
    del first
    assert not live.exists() and new.exists()
