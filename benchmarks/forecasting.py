"""How right `forecast` and `compare` are on futures and changes that are known, and how quick."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import tiewise as library
from benchmarks.cluster import on_executors, uri
from benchmarks.harness import city, fresh, row, tiewise
from benchmarks.ties import PEOPLE_FOR_20M, rows_in
from tests.forecasting import logs
from tests.forecasting.logs import DAY, PAIR, day, with_pairs

# Each public log's file, reading options and horizon, and the days of it that tiewise is given.
PUBLIC = {
    "CollegeMsg": ("collegemsg/CollegeMsg.txt.gz", {"format": "snap"}, 30, (90, 163)),
    "Friends and Family": (
        "friends-family/records.csv.gz",
        {"timezone": "America/New_York"},
        30,
        (330, 420, 474),
    ),
    "Copenhagen texts": ("copenhagen/sms.csv", {}, 7, (21,)),
}


def forecast_accuracy() -> None:
    """The public logs need TIEWISE_TEST_DATA."""
    spark = library.spark_session()
    for label, source, options, events, horizon, cut in _futures(spark):
        given = library.read_events(spark, source, end=cut, **options)
        found = library.forecast(given, f"{horizon}d")
        truth = logs.outcomes(events, cut, horizon * DAY)
        ties = found.forecast.toPandas().join(truth, on=PAIR, validate="1:1")
        auc = roc_auc_score(ties["active"], ties["p_active"])
        best = max(roc_auc_score(ties["active"], ties[c]) for c in ("last", "contacts", "days"))
        row(
            f"Forecast: {label}, {len(ties):,} ties",
            f"AUC {auc:.3f}, calibration error "
            f"{logs.calibration_error(ties['p_active'], ties['active']):.3f}, "
            f"{ties['p_active'].mean():.1%} expected and {ties['active'].mean():.1%} active",
            f"Best plain predictor: {best:.3f}",
            f"{auc - best:+.3f}",
        )
    spark.stop()


def _futures(spark) -> Iterator[tuple]:
    usual = logs.city(3000)
    cities = {
        "City": usual,
        "City, activity falling to 30%": logs.falling(usual, 0.3),
        "City, 20 events a tie": logs.city(3000, events_per_tie=20),
    }
    for label, events in cities.items():
        yield f"{label}, 90 days", events, {}, events, 30, day(90)
    if "TIEWISE_TEST_DATA" not in os.environ:
        return
    for label, (file, options, horizon, lengths) in PUBLIC.items():
        path = Path(os.environ["TIEWISE_TEST_DATA"], "data", file)
        read = library.read_events(spark, path, **options)
        events = read.selectExpr("source", "target", "unix_seconds(time) AS time").toPandas()
        for days in lengths:
            cut = int(events["time"].min()) + days * DAY
            yield f"{label}, {days} days", path, options, events, horizon, cut


def compare_chance() -> None:
    """No tie of the city changes, except the tenth whose rate is planted to rise or fall."""
    spark, events = (
        library.spark_session(),
        logs.city(3000, days=126, events_per_tie=20, churn=False),
    )

    def changes(log: pd.DataFrame, *observations: tuple[int, int]) -> tuple[pd.DataFrame, dict]:
        sides = (library.ties(log, start=day(a), end=day(b), spark=spark) for a, b in observations)
        found = library.compare(*sides)
        return found.changes.toPandas(), found.summary.facts

    halves, is_late = ((0, 63), (63, 126)), events["time"] >= day(63)
    for label, log, observations in (
        ("disjoint", events, halves),
        ("overlapping", events, ((0, 98), (28, 126))),
        ("unequal, activity falling to 30%", logs.falling(events, 0.3), ((0, 84), (84, 126))),
    ):
        ties, facts = changes(log, *observations)
        marked = ties["change"].isin(["fading", "growing"])
        busy = ties.eval("contacts_old + contacts_new >= 20")
        row(
            f"Compare, no change: {label}",
            f"{marked.mean():.1%} fading or growing, {marked[busy].mean():.1%} of busy ties",
            f"{facts['ties']['lost']:,} lost, {facts['by_chance']['lost']:,.0f} by chance",
            "",
        )
    tie = with_pairs(events).groupby(PAIR).ngroup()
    planted = np.select([tie % 20 == 0, tie % 20 == 1], ["fading", "growing"], "steady")
    is_thinned = planted == np.where(is_late, "fading", "growing")
    ties, _ = changes(logs.thinned(events, np.where(is_thinned, 0.2, 1)), *halves)
    truth = with_pairs(events).assign(planted=planted).groupby(PAIR)["planted"].first()
    ties = ties.join(truth, on=PAIR).query("planted != 'steady'")
    ties = ties.query("contacts_old + contacts_new >= 20")
    found = ties["change"].replace({"lost": "fading", "new": "growing"}) == ties["planted"]
    row("Compare, fivefold changes", f"{found.mean():.0%} of {len(ties):,} busy ties found", "", "")
    spark.stop()


def forecast_20m() -> None:
    _against_ties(city(PEOPLE_FOR_20M) / "events")


def forecast_100m() -> None:
    _against_ties(city(5 * PEOPLE_FOR_20M) / "events")


def _against_ties(events: Path) -> None:
    size, old, new = f"{rows_in(events) / 1e6:.0f}M events", fresh("old"), fresh("ours")
    ours = tiewise("forecast", events, "--horizon", "30d", "--out", fresh("forecast"))
    ties = tiewise("ties", events, "--out", new)
    memory = f"driver {ours.driver_mib} MiB, largest task {ours.task_mib} MiB"
    row(f"Forecast: {size}", f"{ours}; {memory}", f"ties: {ties}", _ratio(ties, ours))
    tiewise("ties", events, "--end", day(90), "--out", old)
    ours = tiewise("compare", old, new)
    pairs = f"{rows_in(old / 'ties') / 1e6:.1f}M with {rows_in(new / 'ties') / 1e6:.1f}M ties"
    row(f"Compare: {pairs}", ours, f"ties: {ties}", _ratio(ties, ours))


def forecast_100m_submitted() -> None:
    events = uri(city(5 * PEOPLE_FOR_20M) / "events")
    ours = on_executors("forecast", events, "--horizon", "30d", "--out", uri(fresh("forecast")))
    ties = on_executors("ties", events, "--out", uri(fresh("ours")))
    row("Forecast by spark-submit: 100M events", ours, f"ties: {ties}", _ratio(ties, ours))


def _ratio(theirs, ours) -> str:
    return f"{theirs.seconds / ours.seconds:.2f}x"
