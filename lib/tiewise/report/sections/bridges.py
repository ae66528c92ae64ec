"""Whether weak ties hold the network together."""

from collections.abc import Iterator
from functools import partial

from tiewise.report.content import Exhibit, Finding, Part, Plot
from tiewise.report.plots import ties as plots
from tiewise.report.results import Results
from tiewise.report.words import sentences


def parts(results: Results) -> Iterator[Part]:
    facts, steps = results.jobs["bridges"].facts, results.table("bridges", "percolation")
    by, means = results.names(facts["by"]), facts["mean_largest_share"]
    chance = facts.get("mean_largest_share_by_chance")
    if chance is None:
        answer = "These results have no baseline to tell by. Running `bridges` again adds it."
    elif facts["weak_ties_bridge"]:
        answer = "Yes. Removing the weakest ties first breaks it up faster than by chance."
    else:
        answer = "Not beyond chance. Where the weakest ties lie does not show them to be bridges."
    evidence = sentences(
        f"With ties ordered by {by}, the largest connected part holds on average "
        f"{means['weakest_first']:.1%} of people when the weakest go first.",
        chance is not None
        and f"With weights permuted among people of like degree and activity, it is {chance:.1%}.",
        f"It holds {means['strongest_first']:.1%} when the strongest go first, and "
        f"{means['random']:.1%} in one random order.",
    )
    fitted = facts["by"] in ("strength", "predicted_overlap")
    yield Finding(
        "Do weak ties hold the network together?",
        answer,
        evidence,
        "bridges",
        sentences(fitted and "That order is fitted to overlap, so this is no independent test."),
        id="bridges",
        observed=means["weakest_first"],
        chance=chance,
        beyond_chance=None if chance is None else facts["weak_ties_bridge"],
    )

    draw = partial(plots.percolation, steps=steps)
    largest = partial(draw, column="largest_share", y="Share of people", title="Largest component")
    rest = partial(
        draw, column="susceptibility", y="Susceptibility (people)", title="The other components"
    )
    yield Exhibit(
        "bridges",
        "Connectivity as ties are removed",
        f"Ties are removed in order of {by}. If weak ties are the bridges between groups, the "
        "largest component shrinks fastest when they go first, and faster than by chance, "
        "which keeps each person's degree and activity. Susceptibility, the other "
        "components' squared sizes for each person, peaks where the network falls apart.",
        [
            Plot("percolation", "The largest component as ties are removed", largest, 3.2),
            Plot("susceptibility", "Susceptibility as ties are removed", rest, 3.2),
        ],
    )
