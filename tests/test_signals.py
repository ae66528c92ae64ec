"""Real processes that are stopped. Each starts a JVM, so these run with the cluster tests."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import psutil
import pytest

pytestmark = pytest.mark.cluster


@pytest.fixture
def start(tmp_path):
    """Run `ties` in a process group of its own, as a terminal or a scheduler does."""
    random = np.random.default_rng(0)
    people = random.integers(0, 3000, (2, 300_000))
    times = 1_700_000_000 + random.integers(0, 9_000_000, 300_000)
    events = pd.DataFrame({"source": people[0], "target": people[1], "time": times})
    events.to_parquet(tmp_path / "events.parquet")
    (tmp_path / "tmp").mkdir()

    @contextmanager
    def running(stage, out="out"):
        command = [sys.executable, "-m", "tiewise", "ties", "events.parquet", "--out", out]
        command += ["--work-dir=work", f"--conf=spark.local.dir={tmp_path}/tmp"]
        if "://" in out:
            # Hadoop's mount table gives this test's folder a URI that tiewise cannot open itself.
            link = "spark.hadoop.fs.viewfs.mounttable.test.link./top"
            command.append(f"--conf={link}={tmp_path.as_uri()}")
        with psutil.Popen(
            command,
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as driver:
            try:
                assert any(line.startswith(stage) for line in driver.stderr)
                time.sleep(0.4)
                yield driver
            finally:
                if driver.poll() is None:
                    driver.kill()

    return running


def last_words(driver):
    return [line for line in driver.stderr if not line.endswith((" s\n", " ...\n"))]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("stage", "number", "send", "out"),
    [
        ("Starting Spark ...", signal.SIGINT, os.killpg, "out"),
        ("Building the graph ...", signal.SIGINT, os.killpg, "out"),
        ("Building the graph ...", signal.SIGTERM, os.killpg, "out"),
        ("Computing features ...", signal.SIGTERM, os.kill, "out"),
        ("Computing features ...", signal.SIGTERM, os.kill, "viewfs://test/top/out"),
    ],
)
def test_a_signal_ends_the_run_cleanly(start, tmp_path, stage, number, send, out):
    with start(stage, out) as driver:
        children = driver.children(recursive=True)
        send(driver.pid, number)
        assert last_words(driver) == ["tiewise: interrupted. Run the command again to go on.\n"]
        assert driver.wait() == 128 + number
    assert children and not any(map(is_alive, children))
    left = {path.name for path in tmp_path.glob("*/**/*") if path.is_file()}
    assert left <= {"lock"} and not list(tmp_path.glob("work/*"))


def test_a_jvm_that_is_killed_gets_one_message(start, tmp_path):
    with start("Building the graph ...") as driver:
        (jvm,) = driver.children()
        jvm.kill()
        message = "".join(last_words(driver))
        assert driver.wait() == 1
    assert message.count("\n") == 1, message
    assert "JVM died" in message and "spark.driver.memory" in message
    assert not list(tmp_path.glob("work/*"))
