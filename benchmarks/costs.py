"""What the tie table costs where executors share no disk: the basis for sizing a cluster."""

import json
import os
import sys
from pathlib import Path

import pyspark

from benchmarks.harness import CACHE, city, fresh, row
from benchmarks.ties import PEOPLE_FOR_20M, rows_in, ties


def on_executors(events: Path, *options: object) -> None:
    """Two executors in JVMs of their own, with Spark's readers, shuffle and writers."""
    history = fresh("history")
    conf = {
        "spark.executor.memory": "4g",
        "spark.default.parallelism": 2,
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": history.as_uri(),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
    }
    flags = [f"--conf={key}={value}" for key, value in conf.items()]
    run = ties(events, "--master", "local-cluster[2,1,4096]", *flags, *options)
    log = map(json.loads, next(history.glob("app-*")).read_text().splitlines())
    tasks = [event["Task Metrics"] for event in log if "Task Metrics" in event]
    shuffled = sum(task["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in tasks)
    facts = json.loads((CACHE / "ours/ties.json").read_text())["facts"]
    written = sum(file.stat().st_size for file in (CACHE / "ours/ties").glob("*.parquet"))
    size = f"{rows_in(events):,} events, {facts['all_ties']:,} ties, {facts['focal_ties']:,} focal"
    used = f"{run.cpu_seconds:.0f} CPU s, {shuffled / 1e6:.0f} MB shuffled"
    row(f"On executors: {size}", run, f"{used}, {written / 1e6:.0f} MB written", "")


def cluster_costs() -> None:
    """Start-up alone, then loads that differ in events, in ties and in focal ties."""
    os.environ |= {
        "SPARK_HOME": pyspark.__path__[0],
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": sys.executable,
    }
    try:
        on_executors(city(75) / "events")
        on_executors(city(25_000, events_per_tie=100) / "events")
        on_executors(city(PEOPLE_FOR_20M) / "events")
        operator = city(1_150_000, market_share=0.2)
        on_executors(operator / "events", "--subscribers", operator / "subscribers")
    finally:
        del os.environ["SPARK_HOME"], os.environ["SPARK_SCALA_VERSION"]
