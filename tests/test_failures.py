import os
import signal

import numpy as np
import pytest

from tiewise.engine.blocks import Blocks
from tiewise.engine.failures import translate_spark_errors
from tiewise.errors import TiewiseError


@pytest.mark.parametrize(
    "step",
    [lambda _: os.kill(os.getpid(), signal.SIGKILL), lambda _: np.empty(1 << 60, np.uint8)],
    ids=["killed", "refused"],
)
def test_a_worker_that_dies_for_memory_gets_one_message(engine, step):
    with pytest.raises(TiewiseError, match=r"^A Python worker .*memory.*--buckets.*Overhead\.$"):
        Blocks.tasks(engine, [0], step).collect(int)


def test_a_heap_that_is_too_small_names_its_setting(spark):
    with pytest.raises(TiewiseError, match=r"spark\.driver\.memory"), translate_spark_errors():
        spark._jvm.java.nio.LongBuffer.allocate(2**31 - 9)


@pytest.mark.parametrize(
    "reason",
    [
        "Container killed by YARN for exceeding physical memory limits. 5.1 GB of 5 GB used.",
        "The executor with id 3 exited with exit code 137(SIGKILL, possible container OOM).",
        "Command exited with code 137",
    ],
)
def test_a_killed_executor_names_its_setting(reason):
    with pytest.raises(TiewiseError, match="memoryOverhead"), translate_spark_errors():
        raise RuntimeError(f"ExecutorLostFailure (executor 3 exited) Reason: {reason}")


@pytest.mark.parametrize("error", [ConnectionRefusedError(), KeyError("exit code 1370")])
def test_other_failures_are_not_blamed_on_memory(error):
    with pytest.raises(type(error)), translate_spark_errors():
        raise error
