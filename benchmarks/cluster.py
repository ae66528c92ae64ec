"""Jobs by spark-submit on two executors of one core and 4 GB, with Spark's default settings."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pyspark

from benchmarks.harness import CACHE, Measurement, fresh, python

JOBS = Path(__file__).parent.parent / "jobs"
_MOUNT = "viewfs://benchmarks/data"
_EXEC = "import os, sys; os.execvp('env', ['env', *sys.argv[1:]])"


class Submitted(NamedTuple):
    run: Measurement
    shuffled_mb: int
    tasks: list[dict]
    """Spark's record of each task that ended."""

    @property
    def seconds(self) -> float:
        return self.run.seconds

    def __str__(self) -> str:
        return f"{self.run}, {self.shuffled_mb:,} MB shuffled"


def uri(path: Path) -> str:
    """A folder of the benchmarks as a URI that only Hadoop can reach, as on HDFS or S3."""
    return f"{_MOUNT}/{path.relative_to(CACHE)}"


def on_executors(job: str, *arguments: object, conf: Mapping[str, object] = {}) -> Submitted:
    """Time `spark-submit jobs/JOB.py ARGUMENTS`. Give folders as `uri(folder)`."""
    history = fresh(f"history-{job}")
    settings = {
        "spark.executor.memory": "4g",
        # Work is otherwise divided by the executors that have arrived so far.
        "spark.default.parallelism": 2,
        "spark.hadoop.fs.viewfs.mounttable.benchmarks.link./data": CACHE.as_uri(),
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": history.as_uri(),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
        **conf,
    }
    home = pyspark.__path__[0]
    environment = {
        "SPARK_HOME": home,
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }
    run = python(
        *("-c", _EXEC, *(f"{name}={value}" for name, value in environment.items())),
        *(Path(home, "bin/spark-submit"), "--master", "local-cluster[2,1,4096]"),
        *(f"--conf={key}={value}" for key, value in settings.items()),
        *(JOBS / f"{job}.py", *arguments),
    )
    logs = (file.read_text().splitlines() for file in history.glob("app-*"))
    tasks = [event for log in logs for event in map(json.loads, log) if "Task Metrics" in event]
    written = (task["Task Metrics"]["Shuffle Write Metrics"] for task in tasks)
    return Submitted(run, sum(each["Shuffle Bytes Written"] for each in written) // 10**6, tasks)
