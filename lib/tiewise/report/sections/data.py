"""What was read, when it happened, and the shape of the network."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from tiewise.events.columns import EXTRA_RECIPIENTS, KINDS
from tiewise.report.content import Cell, Exhibit, Listing, Part, Plot
from tiewise.report.observation import Observation, Stretch
from tiewise.report.plots import ties as plots
from tiewise.report.plots.timeline import timeline
from tiewise.report.results import Results
from tiewise.report.sampling import Sample
from tiewise.report.sections.persistence import stretches_of
from tiewise.report.words import count, percent, sentences, span
from tiewise.settings import Span
from tiewise.tie_table.summary import describe_hubs

_READERS = {"ties": "Tie strength", "persistence": "Persistence", "forecast": "Forecast"}
_NIGHT = slice(1, 6)


def parts(results: Results) -> Iterator[Part]:
    readings = _readings(results)
    yield _accounting(results, readings)
    for jobs in readings:
        yield _timeline(results, jobs, is_only=len(readings) == 1)
    if "ties" in results.jobs:
        yield _time_of_day(results)
        yield _network(results)


def _readings(results: Results) -> list[list[str]]:
    """The jobs that read events, together if they read the same ones."""
    jobs = [job for job in _READERS if job in results.jobs]
    read = [(results.jobs[job].accounting, results.jobs[job].facts["reading"]) for job in jobs]
    return [jobs] if read.count(read[0]) == len(read) else [[job] for job in jobs]


def _accounting(results: Results, readings: list[list[str]]) -> Exhibit:
    ledgers = [results.jobs[jobs[0]].accounting or {} for jobs in readings]
    kinds = [kind for kind in KINDS if any(ledger.get(kind) for ledger in ledgers)]
    has_lists = any(ledger.get(EXTRA_RECIPIENTS) for ledger in ledgers)
    lines = {
        "rows_read": Cell("Rows read", "strong"),
        **({EXTRA_RECIPIENTS: Cell("Further recipients of a row", "strong")} if has_lists else {}),
        **{kind: Cell(KINDS[kind], "inset") for kind in kinds},
        "events": Cell("Events kept", "strong"),
    }
    rows = []
    for kind, label in lines.items():
        row = [label]
        for ledger in ledgers:
            number = ledger.get(kind, 0)
            row.append(Cell(f"{number:,}", label.style))
            total = ledger["rows_read"] + ledger.get(EXTRA_RECIPIENTS, 0)
            row.append(Cell(percent(number / total), "faint"))
        rows.append(row)
    names = ["Rows"] if len(readings) == 1 else [_READERS[jobs[0]] for jobs in readings]
    header = ["", *(word for name in names for word in (name, "Share"))]
    duplicates = results.jobs[readings[0][0]].facts["reading"]["duplicates"]
    caption = sentences(
        "Every row of the input is an event or is counted here."
        if kinds
        else "Every row of the input became an event.",
        has_lists and "A row with several recipients counts once for each.",
        len(readings) > 1 and "The analyses did not keep the same events.",
        duplicates
        and f"Rows that repeat another and were kept: {duplicates:,}; see --deduplicate.",
        "rejected" in kinds and "The folder rejected/ has each unreadable row, with its reason.",
    )
    listing = Listing(header, rows, range(1, len(header)))
    return Exhibit("rows", "Where the rows went", caption, listings=[listing])


def _timeline(results: Results, jobs: list[str], is_only: bool) -> Exhibit:
    observation = Observation.of(results, jobs[0])
    whole, silence = observation.whole, results.jobs[jobs[0]].facts["reading"]["longest_silence"]
    windows = _windows(results, whole) if "ties" in jobs else []
    periods = []
    if "persistence" in jobs:
        periods = list(stretches_of(results.table("persistence", "periods")).values())
    outages = len(results.jobs["ties"].facts["outage_windows"]) if windows else 0
    caption = sentences(
        f"From {observation.moment(whole.start)} to {observation.moment(whole.end)}"
        + f" ({observation.timezone})" * observation.dated
        + f": {span(whole.seconds)}.",
        silence
        and f"The longest silence is {span(silence[1] - silence[0])}, from "
        f"{observation.moment(silence[0])}.",
        windows and f"Dynamic overlap is measured in {count(len(windows), 'window')}.",
        outages and f"It leaves out {outages:,} more with no event.",
        periods and f"Persistence compares {count(len(periods), 'period')}.",
    )
    name = "activity" if is_only else f"activity-{jobs[0]}"
    title = "Activity over time" + f": {_READERS[jobs[0]].lower()}" * (not is_only)
    draw = partial(timeline, observation=observation, windows=windows, periods=periods)
    height = 2.5 + 0.35 * bool(windows) + 0.2 * bool(periods)
    return Exhibit(name, title, caption, [Plot(name, "Events over time", draw, height, height)])


def _windows(results: Results, whole: Stretch) -> list[Stretch]:
    manifest = results.jobs["ties"]
    if manifest.facts["shorter_than_a_window"]:
        return []
    width, step = (Span.parse(manifest.settings[name]) for name in ("window", "step"))
    used = sorted(set(range(manifest.facts["windows"])) - set(manifest.facts["outage_windows"]))
    return [Stretch(whole.start + k * step, whole.start + k * step + width) for k in used]


def _time_of_day(results: Results) -> Exhibit:
    observation = Observation.of(results, "ties")
    hours = results.table("ties", "weekly_groups").sort_values("hour")
    shares = hours["event_share"].to_numpy().reshape(7, 24).sum(axis=0)
    if observation.dated:
        axis, night = f"Hour of the day ({observation.timezone})", shares[_NIGHT].sum()
        caption = sentences(
            f"Hours, days and weeks are local to {observation.timezone}. Activity peaks in the "
            f"hour from {shares.argmax():02}:00, and {percent(night)} of events fall between "
            "01:00 and 06:00.",
            "That is a busy night. If people were asleep then, set --timezone: days with contact "
            "and the weekly groups depend on it."
            if night > 0.25
            else "If the quiet hours are not the night, check --timezone.",
        )
    else:
        axis = "Hour of a 24-hour cycle from time 0"
        caption = (
            "The times count from 0 and carry no dates, so the report names no weekday, and a "
            "day begins at each multiple of 24 hours. If you know when 0 was, give --time-origin."
        )
    draw = partial(plots.daily_rhythm, shares=shares, x=axis)
    plot = Plot("time-of-day", "The share of events in each hour of the day", draw, 2.1)
    return Exhibit("time-of-day", "Time of day", caption, [plot])


def _network(results: Results) -> Exhibit:
    facts, sample = results.jobs["ties"].facts, results.ties
    contacts = sample.rows["contacts"]
    who = "subscribers" if facts["has_subscribers"] else "people"
    caption = sentences(
        f"{count(facts['focal_ties'], 'tie')} join {facts['people']:,} {who}"
        + f", out of {facts['all_ties']:,} ties in all" * facts["has_subscribers"]
        + f". The median tie has {count(int(contacts.quantile(0.5, 'lower')), 'contact')}.",
        facts["removed_ties"]
        and f"{count(facts['removed_ties'], 'tie')} of service numbers were removed first.",
        describe_hubs(facts),
        not sample.is_whole and f"The curves are estimates from {len(contacts):,} sampled ties.",
    )
    degrees = partial(
        plots.tail,
        weights=people_by_degree(sample),
        x="Partners (log scale)",
        y=f"{who.title()} with at least so many",
        title="Partners per person",
    )
    weights = partial(
        plots.tail,
        weights=contacts.value_counts().sort_index(),
        x="Contacts (log scale)",
        y="Ties with at least so many",
        title="Contacts per tie",
    )
    drawn = [
        Plot("degrees", "The distribution of partners per person", degrees, 2.7),
        Plot("contacts", "The distribution of contacts per tie", weights, 2.7),
    ]
    return Exhibit("network", "Partners, contacts and hubs", caption, drawn)


def people_by_degree(sample: Sample) -> pd.Series[float]:
    """A sample of ties meets people in proportion to their degree, which the weights undo."""
    ties = sample.rows
    people, degrees = np.append(ties["a"], ties["b"]), np.append(ties["degree_a"], ties["degree_b"])
    ends = np.bincount(people)[people] if sample.is_whole else degrees
    return pd.Series(1 / ends).groupby(degrees).sum()
