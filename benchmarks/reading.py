"""What legs, recipient lists and phone spellings cost, against a clean CSV of as many events."""

from pathlib import Path

import duckdb

from benchmarks.harness import CACHE, city, row
from benchmarks.ties import PEOPLE_FOR_20M, ties

_NATIONAL = "(600000000 + {0} % 99999989)"
_NUMBER = f"'+34' || {_NATIONAL}"
_SPELT = f"['+34', '0034 ', ''][1 + (hash({{0}}, timestamp) % 3)::int] || {_NATIONAL}"
_ADDRESS = "'user' || {0} || '@mill.example'"
_NAMED = "'User ' || {0} || ' <User' || {0} || '@mill.example>'"


def _people(spelling: str) -> str:
    return f"{spelling.format('caller')} caller, {spelling.format('callee')} callee"


QUERIES = {
    "numbers": f"select {_people(_NUMBER)}, timestamp, duration from events",
    "spellings": f"select {_people(_SPELT)}, timestamp, duration from events",
    # A quarter of the calls ring a second phone, so there are 25M rows.
    "legs": f"""
        select {_people(_NUMBER)}, timestamp + leg "timestamp", duration,
            if(leg = 0, 'ANSWERED', 'NO ANSWER') disposition, timestamp || '.' || n call_id
        from (select *, row_number() over () n, unnest(range(1 + (timestamp % 4 = 0)::int)) leg
              from events)""",
    "addresses": f"select {_people(_ADDRESS)}, timestamp from events",
    # Whoever a person reaches in one week gets one message, and a third have display names.
    "lists": f"""
        select {_ADDRESS.format("caller")} "from", min(timestamp) "timestamp",
            string_agg(if(callee % 3 = 0, {_NAMED}, {_ADDRESS}), ', ') "to"
        from (select *, row_number() over (partition by caller, callee, timestamp // 604800) nth
              from events)
        group by caller, timestamp // 604800, nth""".format("callee"),
}


def as_csv(kind: str, people: int = PEOPLE_FOR_20M) -> Path:
    file = CACHE / f"{kind}{people}.csv"
    if not file.exists():
        events = duckdb.read_parquet(str(city(people) / "events/*.parquet"))
        events.query("events", QUERIES[kind]).write_csv(str(file))
    return file


def phone_logs() -> None:
    clean = ties(as_csv("numbers"))
    for label, run in (
        ("Legs", ties(as_csv("legs"))),
        ("Three spellings of each number", ties(as_csv("spellings"), "--phone-region", "ES")),
    ):
        row(f"{label}: 20M events", run, f"Clean: {clean}", f"{run.seconds / clean.seconds:.2f}")


def mail_logs() -> None:
    clean, run = ties(as_csv("addresses")), ties(as_csv("lists"))
    row("Recipient lists: 20M events", run, f"Clean: {clean}", f"{run.seconds / clean.seconds:.2f}")
