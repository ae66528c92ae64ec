"""Every other command, and each Python function, on a small city and a large one."""

import sys
import time
from collections.abc import Callable

from benchmarks.harness import Measurement, city, fresh, python, row, tiewise
from benchmarks.ties import PEOPLE_FOR_20M, as_hashed_csv

PEOPLE = 500, PEOPLE_FOR_20M
FEW_DRAWS = {"periods": "month", "pairs": "consecutive", "randomisations": 10}


def commands() -> None:
    _run_each(PEOPLE[0])  # Compiles.
    for people in PEOPLE:
        for command, run in _run_each(people).items():
            row(f"`{command}`: {people:,} people", run, "", "")


def _run_each(people: int) -> dict[str, Measurement]:
    out, text = fresh("commands"), as_hashed_csv(city(people))
    persistence = [f"--{name}={value}" for name, value in FEW_DRAWS.items()]
    return {
        "generate": tiewise("generate", "--people", people, "--out", out),
        "inspect": tiewise("inspect", text),
        "ties": tiewise("ties", out / "events", "--out", out),
        "score": tiewise("score", out),
        "score --model": tiewise("score", out, "--model", out, "--overwrite"),
        "persistence": tiewise("persistence", out / "events", *persistence, "--out", out),
        "report": tiewise("report", out),
        "export CSV": tiewise("export", out, "ties", out / "ties.csv"),
        "export GraphML": tiewise("export", out, "ties", out / "ties.graphml"),
    }


def functions() -> None:
    """In one session, whose start is not timed."""
    folders = [city(people) for people in PEOPLE]
    printed = python("-m", "benchmarks.interfaces", *folders).output
    print(*(line for line in printed.splitlines() if line.startswith("| ")), sep="\n")


def _call_each(spark, people: int, folder: str) -> dict[str, float]:
    import tiewise as api

    seconds = {}

    def timed(name: str, call: Callable):
        began = time.perf_counter()
        result = call()
        seconds[name] = time.perf_counter() - began
        return result

    timed("generate, counted", lambda: api.generate(spark, people).events.count())
    events = timed("read_events", lambda: api.read_events(spark, f"{folder}/events"))
    ties = timed("ties", lambda: api.ties(events))
    timed("ties of a Spark DataFrame", lambda: api.ties(spark.read.parquet(f"{folder}/events")))
    timed("predict, single", lambda: api.predict(ties, scenarios="single"))
    scoring = timed("score", lambda: api.score(ties))
    timed("score with a model", lambda: api.score(ties, scoring.model))
    timed("persistence", lambda: api.persistence(events, **FEW_DRAWS))
    return seconds


if __name__ == "__main__":
    from tiewise import spark_session

    session = spark_session()
    _call_each(session, PEOPLE[0], sys.argv[1])  # Compiles.
    for size, location in zip(PEOPLE, sys.argv[1:], strict=True):
        for function, taken in _call_each(session, size, location).items():
            row(f"Python, {function}: {size:,} people", f"{taken:.1f} s", "", "")
