"""Overlap against intensity, example ties, the weekly groups, and bridges."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from tiewise.report.content import Cell, Exhibit, Finding, Listing, Part, Plot
from tiewise.report.embeddedness import FEWEST_TIES, by_contacts, contrast
from tiewise.report.observation import DAY
from tiewise.report.plots import ties as plots
from tiewise.report.results import Results
from tiewise.report.words import count, decimal, percent, sentences


def embeddedness_finding(results: Results) -> Finding:
    question = "Are strong ties more embedded?"
    facts, sample = results.jobs["ties"].facts, results.ties
    if not facts["embedded_ties"]:
        answer = "This network cannot tell: no tie has a common neighbour."
        return Finding(question, answer, "Overlap is 0 everywhere.", "network")
    share = percent(facts["embedded_ties"] / facts["focal_ties"])
    embedded = f"Of all ties, {share} have a common neighbour."
    found = contrast(sample.rows)
    if found is None:
        answer = "Too few ties differ in their number of contacts to tell."
        return Finding(question, answer, embedded, "network")
    difference = found.busy - found.quiet
    if difference > found.noise:
        ratio = found.busy / found.quiet if found.quiet else 0
        more = (
            f"{ratio:,.{int(ratio < 10)}f} times the overlap of"
            if ratio >= 1.1
            else "more overlap than"
        )
        answer = f"Yes. Busy ties have {more} quiet ones."
    elif -difference > found.noise:
        answer = "No. Busy ties have less overlap than quiet ones."
    else:
        answer = "No clear sign of it. Busy and quiet ties differ by less than the noise."
    quiet = count(found.quiet_up_to, "contact") + " or fewer" * (found.quiet_up_to > 1)
    digits = 1 if found.noise >= 0.001 else 2
    busy_share, quiet_share, noise = (
        decimal(100 * value, digits) for value in (found.busy, found.quiet, found.noise)
    )
    evidence = (
        f"Pairs with {found.busy_from:,} contacts or more share {busy_share}% of their neighbours "
        f"on average, and pairs with {quiet} share {quiet_share}%. The noise in that difference "
        f"is ±{noise} points. {embedded}"
    )
    sampled = f"The means are from a sample of {len(sample.rows):,} ties." * (not sample.is_whole)
    return Finding(question, answer, sentences(evidence, sampled), "overlap")


def overlap(results: Results) -> Part:
    facts, sample = results.jobs["ties"].facts, results.ties
    ties = sample.rows
    targets = ["overlap"] if facts["windows"] == 1 else ["overlap", "dynamic_overlap"]
    means = {name.replace("_", " "): by_contacts(ties, ties[name].to_numpy()) for name in targets}
    if not facts["embedded_ties"] or len(means["overlap"]) < 2:
        return None
    caption = sentences(
        "Overlap is the share of a pair's other neighbours that they have in common.",
        len(targets) > 1 and "Dynamic overlap is its mean over the sliding windows.",
        f"Each point stands for at least {FEWEST_TIES} ties. The shading is two standard errors, "
        "allowing for ties that share a person.",
        not sample.is_whole and f"From a sample of {len(ties):,} ties.",
    )
    mean = partial(plots.by_contacts, curves=means, y="Mean overlap", title="Overlap")
    drawn = [Plot("overlap-by-contacts", "Mean overlap by number of contacts", mean)]
    if facts["embedded_ties"] < 0.98 * facts["focal_ties"]:
        shares = {"": by_contacts(ties, np.sign(ties["overlap"].to_numpy(float)))}
        title = "Ties with a common neighbour"
        embedded = partial(plots.by_contacts, curves=shares, y="Share of ties", title=title)
        drawn.append(Plot("embedded-by-contacts", f"{title}, by number of contacts", embedded))
    return Exhibit("overlap", "Overlap against intensity", caption, drawn)


def examples(results: Results) -> Part:
    ties = results.table("ties", "examples")
    if ties.empty:
        return None
    observed = results.jobs["ties"].facts["provenance"]
    days = (observed["end"] - observed["start"]) / DAY
    edges = np.linspace(0, max(days, 0.01), int(np.clip(days * 100, 1, 60)) + 1)
    # Without Arrow, Spark hands over lists.
    ties = ties.assign(times=ties["times"].map(np.asarray))
    tallest = max(np.histogram(times.clip(0, edges[-1]), edges)[0].max() for times in ties["times"])
    drawn = [
        Plot(
            f"example-{tie['kind']}-tie",
            f"A {tie['kind']} tie among its neighbours, and the times of its contacts",
            partial(plots.example, tie=tie, edges=edges, tallest=int(tallest)),
            3.3,
        )
        for tie in ties.to_dict("records")
    ]
    most = ties[["degree_a", "degree_b"]].to_numpy().max() - 1
    caption = sentences(
        "The least and the most embedded of some ties with about the same number of contacts.",
        "Common neighbours are in colour and the others grey.",
        most > plots.MOST_NEIGHBOURS_DRAWN and "A large neighbourhood is thinned in proportion.",
        "They are extremes, chosen by overlap alone, so they are only an illustration.",
    )
    return Exhibit("examples", "Two ties of equal intensity", caption, drawn)


def weekly_groups(results: Results) -> Part:
    facts, hours = results.jobs["ties"].facts, results.table("ties", "weekly_groups")
    correlations = hours["overlap_correlation"].astype(float)
    if correlations.isna().all():
        return None
    dated, noise = facts["provenance"]["dated"], 2 / np.sqrt(facts["focal_ties"])
    draw = partial(
        plots.weekly_groups,
        hours=hours,
        limit=min(1, max(correlations.abs().max(), 2 * noise, 0.05)),
        zone=facts["provenance"]["timezone"] if dated else None,
    )
    caption = sentences(
        f"The week's 168 hours fall into {count(hours['group'].nunique(), 'group')}.",
        "A cell's number is its group. Blue means that ties with more of their contacts in that "
        "group tend to have higher overlap, and orange lower.",
        (hours["event_share"] == 0).any()
        and "Uncoloured hours had no event among the ties sampled.",
        noise > 0.01 and f"Chance alone gives correlations of ±{decimal(noise)} or more.",
        not dated and "The times carry no dates, so no weekday is named.",
    )
    groups = hours.assign(correlation=correlations).groupby("group")
    rows = [
        [
            Cell(f"week_{number:02}", "code"),
            *([group["label"].iloc[0]] if dated else []),
            percent(group["event_share"].sum()),
            "" if group["correlation"].isna().all() else decimal(group["correlation"].iloc[0], 3),
        ]
        for number, group in groups
    ]
    header = ["Column", *["Hours"] * dated, "Share of events", "Correlation"]
    return Exhibit(
        "weekly-groups",
        "When in the week embedded ties are active",
        caption,
        [Plot("weekly-groups", "The hours of the week by group", draw, 2.9, 5.6)],
        [Listing(header, rows, [len(header) - 2, len(header) - 1], "The groups as a table")],
    )


def bridges(results: Results) -> Iterator[Part]:
    facts, steps = results.jobs["bridges"].facts, results.table("bridges", "percolation")
    by, means = results.names(facts["by"]), facts["mean_largest_share"]
    margin = min(means["strongest_first"], means["random"]) - means["weakest_first"]
    if not facts["weak_ties_bridge"]:
        answer = "Not here. Removing the weakest ties first does not break it up fastest."
    elif margin < 0.01:
        answer = "Barely. Removing the weakest ties first breaks it up only a little faster."
    else:
        answer = "Yes. Removing the weakest ties first breaks it up fastest."
    evidence = (
        f"With ties ordered by {by}, the largest connected part holds on average "
        f"{means['weakest_first']:.1%} of people when the weakest go first, "
        f"{means['strongest_first']:.1%} when the strongest do, and {means['random']:.1%} in one "
        "random order."
    )
    fitted = facts["by"] == "strength"
    caution = sentences(fitted and "Strength is fitted to overlap, so this is no independent test.")
    question = "Do weak ties hold the network together?"
    yield Finding(question, answer, evidence, "bridges", caution)

    draw = partial(plots.percolation, steps=steps)
    largest = partial(draw, column="largest_share", y="Share of people", title="Largest component")
    rest = partial(
        draw, column="susceptibility", y="Susceptibility (people)", title="The other components"
    )
    yield Exhibit(
        "bridges",
        "Connectivity as ties are removed",
        f"Ties are removed in order of {by}. If weak ties are the bridges between groups, the "
        "largest component shrinks fastest when they go first. Susceptibility, the other "
        "components' squared sizes for each person, peaks where the network falls apart.",
        [
            Plot("percolation", "The largest component as ties are removed", largest, 3.2),
            Plot("susceptibility", "Susceptibility as ties are removed", rest, 3.2),
        ],
    )
