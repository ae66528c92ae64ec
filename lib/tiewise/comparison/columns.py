"""Every column that `tiewise compare` writes."""

from tiewise.results.columns import Column, Table
from tiewise.tie_table.columns import PAIR

KINDS = ("new", "lost", "fading", "growing", "steady")
RATIO_EDGES = tuple(half / 2 - 5.25 for half in range(22))
"""The bins of log2 `rate_ratio` in the manifest. The outer two also hold all beyond them."""

_NO_STRENGTH = "the tie is not there, or one model did not score both folders"

CHANGES = Table(
    "changes",
    "One row for each tie in either folder.",
    (
        *PAIR,
        Column(
            "change",
            "string",
            "`new` or `lost` if it is in one folder only; else `fading` or `growing` if `p` is "
            "under 0.05; else `steady`.",
        ),
        Column("contacts_old", "int64", "Its events in OLD."),
        Column("contacts_new", "int64", "Its events in NEW."),
        Column(
            "rate_ratio",
            "float64",
            "`contacts_new` / `contacts_old`, over the same ratio for the ties that did not "
            "change. So 1 means that it kept pace with overall activity.",
            "the tie is new",
        ),
        Column("p", "float64", "The chance of so large a change in a tie this bursty, two-sided."),
        Column("strength_old", "float64", "Its `strength` in OLD.", _NO_STRENGTH),
        Column("strength_new", "float64", "Its `strength` in NEW.", _NO_STRENGTH),
    ),
)

TURNOVER = Table(
    "turnover",
    "One row for each person with a tie in either folder.",
    (
        Column("node", "id", "The person."),
        Column("ties_old", "int32", "Their ties in OLD."),
        Column("ties_new", "int32", "Their ties in NEW."),
        *(Column(kind, "int32", f"How many of their ties are {kind}.") for kind in KINDS),
        Column("turnover", "float64", "The share of their ties that are new or lost."),
        Column("turnover_chance", "float64", "That share as expected if no tie had changed."),
    ),
)

COMPARE_TABLES = (CHANGES, TURNOVER)
