"""Every column that `tiewise generate` writes."""

from tiewise.results.columns import Column, Table

EVENTS = Table(
    "events",
    "One row for each call that the operator records.",
    (
        Column("caller", "int64", "Who called."),
        Column("callee", "int64", "Who was called."),
        Column("timestamp", "int64", "Unix seconds."),
        Column("duration", "int32", "Seconds."),
    ),
)

SUBSCRIBERS = Table(
    "subscribers", "One row for each customer of the operator.", (Column("id", "int64", "Who."),)
)

HIDDEN_STRENGTH = Table(
    "hidden_strength",
    "One row for each tie between two subscribers.",
    (
        Column("node_a", "int64", "The smaller id."),
        Column("node_b", "int64", "The larger id."),
        Column("hidden_strength", "float64", "From 0 to 1: what shaped the tie and its calls."),
    ),
)
