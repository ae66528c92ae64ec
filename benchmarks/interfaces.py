"""Every other command, and each Python function, on a small city and a large one."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.cluster import MOUNTED, on_executors, uri
from benchmarks.harness import city, fresh, python, row, tiewise
from benchmarks.ties import PEOPLE_FOR_20M, as_hashed_csv
from tests.forecasting.logs import day

PEOPLE = 500, PEOPLE_FOR_20M
FEW_DRAWS = {"periods": "month", "pairs": "consecutive", "randomisations": 10}


def commands() -> None:
    for people in PEOPLE:
        out = fresh("commands")
        for label, arguments in (_jobs(people, out, str) | _others(people, out)).items():
            row(f"`{label}`: {people:,} people", tiewise(*arguments), "", "")


def commands_on_executors() -> None:
    for people in PEOPLE:
        for label, arguments in _jobs(people, fresh("commands"), uri).items():
            row(f"`{label}` on executors: {people:,} people", on_executors(*arguments), "", "")


def _jobs(people: int, folder: Path, locate: Callable[[Path], str]) -> dict[str, list]:
    """The command lines that spark-submit also takes. Each may need those before it."""
    out, old, events, hidden = (
        locate(folder / name) for name in ("new", "old", "new/events", "new/hidden_strength")
    )
    draws = [f"--{name}={value}" for name, value in FEW_DRAWS.items()]
    return {
        "generate": ["generate", "--people", people, "--out", out],
        "ties": ["ties", events, "--out", out],
        "ties --end": ["ties", events, "--end", day(90), "--out", old],
        "score": ["score", out],
        "score --model": ["score", out, "--model", out, "--overwrite"],
        "validate": ["validate", out, "--labels", hidden],
        "bridges": ["bridges", out],
        "persistence": ["persistence", events, *draws, "--out", out],
        "forecast": ["forecast", events, "--horizon", "30d", "--out", out],
        "compare": ["compare", old, out],
        "report": ["report", out],
    }


def _others(people: int, folder: Path) -> dict[str, list]:
    out, mount = folder / "new", [f"--conf={key}={value}" for key, value in MOUNTED.items()]
    return {
        "inspect": ["inspect", as_hashed_csv(city(people))],
        "status": ["status", out],
        "export CSV": ["export", out, "ties", folder / "ties.csv"],
        "export GraphML": ["export", out, "ties", folder / "ties.graphml"],
        "export from a URI": ["export", uri(out), "ties", folder / "uri.csv", *mount],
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
    timed("validate", lambda: api.validate(ties, f"{folder}/hidden_strength", scoring))
    timed("bridges", lambda: api.bridges(ties))
    timed("persistence", lambda: api.persistence(events, **FEW_DRAWS))
    timed("forecast", lambda: api.forecast(events, "30d"))
    old = api.ties(api.read_events(spark, f"{folder}/events", end=day(90)))
    timed("compare", lambda: api.compare(old, ties))
    timed("save", lambda: api.save(fresh("saved"), ties, scoring))
    return seconds


if __name__ == "__main__":
    from tiewise import spark_session

    session = spark_session()
    _call_each(session, PEOPLE[0], sys.argv[1])  # Compiles.
    for size, location in zip(PEOPLE, sys.argv[1:], strict=True):
        for function, taken in _call_each(session, size, location).items():
            row(f"Python, {function}: {size:,} people", f"{taken:.1f} s", "", "")
