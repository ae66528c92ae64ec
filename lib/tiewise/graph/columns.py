"""The table that `tiewise bridges` writes."""

from tiewise.results.columns import Column, Table

ORDERS = ("weakest_first", "strongest_first", "random")

PERCOLATION = Table(
    "percolation",
    "One row for each order of removal and each step, from no tie removed to all.",
    (
        Column("order", "string", "`weakest_first`, `strongest_first` or `random`."),
        Column("removed_share", "float64", "Share of the ties removed, from 0 to 1."),
        Column("removed_ties", "int64", "Number of ties removed."),
        Column("largest_component", "int64", "People in the largest connected component."),
        Column("largest_share", "float64", "Their share of all the people in the tie table."),
        Column("components", "int64", "Number of components. A person with no tie left is one."),
        Column(
            "susceptibility",
            "float64",
            "Sum of the other components' squared sizes, over the number of people. "
            "It peaks where the network falls apart.",
        ),
        Column(
            "largest_share_by_chance",
            "float64",
            "Mean `largest_share` when weights are permuted among ties whose people have like "
            "degrees and activity.",
            "the order is not `weakest_first`",
        ),
    ),
)
