"""Overlap against intensity, example ties, and the weekly groups."""

from functools import partial

import numpy as np

from tiewise.report.content import Cell, Exhibit, Finding, Listing, Part, Plot
from tiewise.report.embeddedness import FEWEST_TIES, by_contacts, contrast
from tiewise.report.observation import DAY
from tiewise.report.plots import ties as plots
from tiewise.report.results import Results
from tiewise.report.words import count, decimal, percent, sentences


def embeddedness_finding(results: Results) -> Finding:
    finding = partial(Finding, "Are strong ties more embedded?", id="embedded")
    facts, sample = results.jobs["ties"].facts, results.ties
    if not facts["embedded_ties"]:
        answer = "This network cannot tell: no tie has a common neighbour."
        return finding(answer, "Overlap is 0 everywhere.", "network")
    share = percent(facts["embedded_ties"] / facts["focal_ties"])
    embedded = f"Of all ties, {share} have a common neighbour."
    if "events_a" not in sample.rows:
        answer = "These results lack each person's activity. Running `ties` again adds it."
        return finding(answer, embedded, "network")
    found = contrast(sample.rows)
    if found is None:
        answer = "Too few ties differ in their number of contacts to tell."
        return finding(answer, embedded, "network")
    observed = found.busy / found.quiet if found.quiet else None
    chance = found.busy_by_chance / found.quiet_by_chance if found.quiet_by_chance > 0 else None
    ratios = sentences(
        observed is not None
        and chance is not None
        and f"Busy ties have {observed:,.2f} times the overlap of quiet ones, and their people's "
        f"degrees and activity alone would give {chance:,.2f}."
    )
    quiet = count(found.quiet_up_to, "contact") + " or fewer" * (found.quiet_up_to > 1)
    digits = 1 if found.quiet >= 0.01 else 2
    evidence = sentences(
        f"Pairs with {found.busy_from:,} contacts or more share {100 * found.busy:.{digits}f}% of "
        f"their neighbours on average, and pairs with {quiet} share "
        f"{100 * found.quiet:.{digits}f}%. Beyond degree and activity, contacts go with overlap by "
        f"{decimal(found.z, 1, signed=True)} standard errors, and a yes needs +2.",
        embedded,
        not sample.is_whole and f"The means are from a sample of {len(sample.rows):,} ties.",
    )
    return finding(
        sentences("Yes." if found.beyond_chance else "Not beyond chance.", ratios),
        evidence,
        "overlap",
        observed=observed,
        chance=chance,
        beyond_chance=found.beyond_chance,
    )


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
