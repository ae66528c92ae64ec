"""What every job that reads events records: where its rows went, and two tables."""

from tiewise.results.columns import Column, Table

KINDS = {
    "paired_sides": "second sides of a call",
    "merged_legs": "further legs of a call",
    "merged_snapshots": "snapshots merged into a contact",
    "repeated_snapshots": "repeated snapshots",
    "duplicates_dropped": "duplicates dropped",
    "self_calls": "calls to oneself",
    "empty_ids": "with an empty id",
    "outside_observation": "outside the observation",
    "other_channels": "of other channels",
    "mass_mailings": "in mass mailings",
    "excluded": "of excluded people",
    "above_max_degree": "of people above --max-degree",
    "comment_lines": "comment lines",
    "rejected": "rejected",
}
"""Rows read + extra recipients = events + these."""
EXTRA_RECIPIENTS = "extra_recipients"
"""A row with several recipients gives an event for each. This counts those after the first."""

ACTIVITY = Table(
    "activity",
    "A stretch of time that has events.",
    (
        Column("time", "int64", "When it starts, in Unix seconds."),
        Column("seconds", "int64", "Its length: 300 for up to two weeks of events, else 3600."),
        Column("events", "int64", "The events that begin in it."),
    ),
)
REJECTED = Table(
    "rejected",
    "A row that could not be read. It holds the ids that the row does.",
    (
        Column("file", "string", "The file or table that the row is in."),
        Column("line", "int64", "Its line.", "not text, or far into a file read in pieces"),
        Column("reason", "string", "What is wrong with it."),
        Column("row", "string", "The line as written, or the values that were read."),
    ),
)
