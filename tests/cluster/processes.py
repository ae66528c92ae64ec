"""Run commands and servers as a user would: outside the checkout, in a plain environment."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".cache/cluster"
BIN = Path(sys.executable).parent
LOOPBACK = "127.0.0.1"
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
"""Halves the processor time of a JVM that lives for a minute."""

_PATIENCE = 900
_NOT_INHERITED = ("PYTHON", "PYSPARK_", "SPARK_", "HADOOP_", "YARN_", "AWS_", "AIRFLOW", "NUMBA_")


def environment(programs=BIN, **extra):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
    return inherited | {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "SPARK_LOCAL_IP": LOOPBACK,
        "JAVA_TOOL_OPTIONS": QUICK_JVM,
        "AWS_EC2_METADATA_DISABLED": "true",
        **{name: str(value) for name, value in extra.items()},
    }


def jars(name):
    found = sorted(map(str, (CACHE / name / "jars").glob("*.jar")))
    assert found, "`make test-cluster` fetches the jars."
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def conf_flags(settings):
    return [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]


@contextmanager
def started(command, env, cwd, log=None):
    """A process in a group of its own, so that its children end with it."""
    with Path(log or cwd / "log").open("w") as output:
        process = subprocess.Popen(
            [str(word) for word in command],
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def run(command, env, cwd, code=0):
    """What the command printed, once it has exited with `code`."""
    log = cwd / f"log-{time.monotonic_ns()}"
    with started(command, env, cwd, log) as process:
        return finished(process, log, code)


def finished(process, log, code=0):
    exited = process.wait(_PATIENCE)
    printed = log.read_text()
    assert exited == code, f"{log}\n{printed[-6000:]}"
    return printed


def wait_for(condition, process, log):
    deadline = time.monotonic() + _PATIENCE
    while not (met := condition()):
        assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-6000:]
        time.sleep(0.2)
    return met


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
