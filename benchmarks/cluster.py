"""Jobs by spark-submit on two executors of one core and 4 GB, with default settings."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pyspark

from benchmarks.harness import CACHE, Measurement, city, fresh, python, row
from benchmarks.paper_scale import check_sample, paper_city
from benchmarks.ties import PEOPLE_FOR_20M, against_duckdb, assert_agree, other_shapes

JOBS = Path(__file__).parent.parent / "jobs"
_MOUNT = "viewfs://benchmarks/data"
MOUNTED = {"spark.hadoop.fs.viewfs.mounttable.benchmarks.link./data": CACHE.as_uri()}
_RUN_SQL = """import json, sys, tiewise
spark = tiewise.spark_session(conf=json.loads(sys.argv[1]), metastore=True)
for statement in sys.argv[2:]: spark.sql(statement)"""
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
        **MOUNTED,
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


def ties_on_executors(*arguments: object, conf: Mapping[str, object] = {}) -> Submitted:
    return on_executors("ties", *arguments, "--out", uri(fresh("ours")), conf=conf)


def against_local_and_duckdb(label: str, events: Path) -> Submitted:
    local, peer = against_duckdb(f"{label}, local mode", events)
    ours = ties_on_executors(uri(events))
    assert_agree(CACHE / "peer")
    for name, other in ("DuckDB", peer), ("Local mode", local):
        row(
            f"{label}, on executors",
            ours,
            f"{name}: {other}",
            f"{other.seconds / ours.seconds:.2f}x",
        )
    return ours


def from_files_and_tables(events: Path) -> None:
    """A Parquet table is read as its files. A view's rows come through Spark, as Delta's."""
    files = against_local_and_duckdb("Tie table", events)
    catalog = fresh("catalog")
    conf = {
        "spark.sql.warehouse.dir": catalog / "warehouse",
        "spark.hadoop.javax.jdo.option.ConnectionURL": f"jdbc:derby:{catalog}/db;create=true",
        "spark.driver.extraJavaOptions": f"-Dderby.stream.error.file={catalog}/derby.log",
    }
    statements = (
        f"CREATE TABLE calls USING parquet LOCATION '{uri(events)}'",
        "CREATE VIEW some_calls AS SELECT * FROM calls WHERE caller <> callee",
    )
    python("-c", _RUN_SQL, json.dumps(MOUNTED | conf, default=str), *statements)
    for label, table in ("a Parquet table", "calls"), ("a view", "some_calls"):
        ours = ties_on_executors("--table", table, conf=conf)
        assert_agree(CACHE / "peer")
        row(
            f"The same from {label}",
            ours,
            f"Files: {files}",
            f"{files.seconds / ours.seconds:.2f}x",
        )


def cluster_20m() -> None:
    from_files_and_tables(city(PEOPLE_FOR_20M) / "events")


def cluster_100m() -> None:
    from_files_and_tables(city(5 * PEOPLE_FOR_20M) / "events")


def cluster_shapes() -> None:
    for label, events in other_shapes(scale=5):
        against_local_and_duckdb(label, events)


def cluster_paper_scale() -> None:
    """The input of `paper_scale`, whose size also follows TIEWISE_PAPER_FRACTION."""
    operator = paper_city()
    events, subscribers = operator / "events", operator / "subscribers"
    ours = ties_on_executors(uri(events), "--subscribers", uri(subscribers))
    manifest = json.loads((CACHE / "ours/ties.json").read_text())
    size = "{events:,} events, {focal_ties:,} focal ties of {all_ties:,}".format(
        **manifest["facts"]
    )
    used = f"largest task {ours.run.task_mib} MiB, disk {ours.run.disk_mib / 1024:.1f} GiB"
    row(f"On executors: {size}", ours, used, manifest["stage_seconds"])
    row(f"{check_sample(events, CACHE / 'ours'):,} sampled ties agree with NetworkX", "", "", "")
