"""Whether people return to the same partners, and what kinds of people there are."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import groupby
from typing import Any

import pandas as pd

from tiewise.npc.columns import SIMILARITIES
from tiewise.npc.settings import LEAST_RETENTION
from tiewise.report.content import Exhibit, Finding, Listing, Part, Plot
from tiewise.report.observation import DAY, Observation, Stretch
from tiewise.report.plots import persistence as plots
from tiewise.report.plots.timeline import breaks
from tiewise.report.results import Results
from tiewise.report.sampling import Sample
from tiewise.report.sections import groups
from tiewise.report.words import count, decimal, listed, percent, printable, sentences, span

_ID = "persistence"
_QUESTION = "Do people return to the same partners?"
_MOST_PERIODS_LISTED = 100
_MOST_DAYS_DRAWN = 6
_TYPES = {"loyal": "loyal", "switcher": "switchers", "explorer": "explorers", "avoider": "avoiders"}


def parts(results: Results) -> Iterator[Part]:
    if not results.jobs["persistence"].facts["rows"]:
        answer = "It cannot be measured: no one is active in both periods of a pair."
        yield Finding(
            _QUESTION, answer, "Longer periods would hold more people.", "periods", id=_ID
        )
        yield _periods(results)
        return
    yield _finding(results)
    yield _retention(results)
    yield _types(results)
    yield _behaviour(results)
    yield _jaccard_against_cosine(results)
    yield from groups.parts(results)
    yield _periods(results)
    yield _consecutive(results)


def stretches_of(periods: pd.DataFrame) -> dict[int, Stretch]:
    """The periods that are one stretch of time. A merged period with gaps is left out."""
    rows = periods[~_has_gaps(periods)].sort_values("period").to_dict("records")
    return {row["period"]: Stretch(row["start"], row["end"]) for row in rows}


def _lengths(periods: pd.DataFrame) -> pd.Series[float]:
    return periods["seconds"] if "seconds" in periods else periods["end"] - periods["start"]


def _has_gaps(periods: pd.DataFrame) -> pd.Series[bool]:
    return _lengths(periods) < periods["end"] - periods["start"] - 0.001


def _finding(results: Results) -> Finding:
    facts = results.jobs["persistence"].facts
    alpha = {name: decimal(value, signed=True) for name, value in facts["mean_alpha"].items()}
    means = (
        f"Mean alpha, which says how sure a return is and not how large, is {alpha['jaccard']} for "
        f"who the partners are (Jaccard) and {alpha['cosine']} for how contact is shared among "
        "them (cosine), where 0 is chance."
    )
    if "retention" not in facts:
        answer = "These results have no retention. Running persistence again adds it."
        caution = "Their types were not tested against chance, and random data has such types too."
        return Finding(_QUESTION, answer, means, "behaviour", caution, id=_ID)
    retention = facts["retention"]
    if retention["value"] is None:
        answer = "It cannot be told: no rewiring of these networks changes anyone's partners."
        return Finding(_QUESTION, answer, means, "behaviour", id=_ID)
    verdict = {True: "Yes.", False: "Not beyond chance.", None: "There are too few ties to tell."}
    answer = (
        f"{verdict[retention['beyond_chance']]} Retention is {decimal(retention['value'])}: people "
        f"keep {percent(retention['kept'])} of the partners that they could, and chance would give "
        f"{percent(retention['by_chance'])}."
    )
    types = sorted(facts["types"]["jaccard"].items(), key=lambda item: -item[1])
    typed = sum(number for _, number in types)
    shares = (f"{percent(number / typed)} are {_TYPES[name]}" for name, number in types if number)
    evidence = sentences(
        typed and f"Of {count(typed, 'person')}, {listed(shares)}, by Jaccard.",
        means,
        _chance(facts),
    )
    once = (results.egos.rows["measures"] == 1).mean()
    caution = sentences(
        retention["beyond_chance"] is False
        and 0 < retention["value"] < LEAST_RETENTION
        and f"A retention under {LEAST_RETENTION} does not count, since data with no persistence "
        "can reach it.",
        once > 0.1
        and f"{percent(once)} of people are measured in only one pair of periods, and so cannot "
        "come out as switchers.",
    )
    return Finding(
        _QUESTION,
        answer,
        evidence,
        "retention",
        caution,
        id=_ID,
        observed=retention["value"],
        chance=0.0,
        beyond_chance=retention["beyond_chance"],
    )


def _chance(facts: Mapping[str, Any]) -> str:
    within = facts["within"]
    return sentences(
        f"Chance is the {facts['null_model']} null model, which keeps each person's number of "
        f"partners{f' in each block of “{printable(within["attribute"])}”' if within else ''}.",
        within
        and within["automatic"]
        and f"That attribute was taken because {percent(within['inside'])} of edges lie inside its "
        f"blocks, against {percent(within['by_chance'])} by chance.",
        facts["has_subscribers"] and "Only subscribers are measured.",
    )


def _retention(results: Results) -> Part:
    manifest = results.jobs["persistence"]
    if (overall := manifest.facts.get("retention", {}).get("value")) is None:
        return None
    people = results.egos.rows["retention"].dropna()
    draw = partial(plots.retention, people=people, loyal=manifest.settings["loyal_retention"])
    caption = sentences(
        "Retention is 0 for someone who keeps as many partners as chance would, and 1 for someone "
        f"who keeps all that they could. Over everyone's partners it is {decimal(overall)}.",
        not results.egos.is_whole and f"From a sample of {count(len(people), 'person')}.",
    )
    plot = Plot("retention", "The share of people at each level of retention", draw, 2.4)
    return Exhibit("retention", "How many partners people keep", caption, [plot])


def _types(results: Results) -> Part:
    manifest = results.jobs["persistence"]
    settings, counts = manifest.settings, pd.DataFrame(manifest.facts["types"]).T
    counts = counts[counts.sum(axis=1) > 0].rename(index=str.title)
    if counts.empty:
        return None
    loyal, avoider = (
        decimal(settings[name], signed=True) for name in ("loyal_above", "avoider_below")
    )
    caption = sentences(
        f"A switcher's alphas have a dispersion above {settings['switcher_above']:g}. Anyone else "
        f"may be loyal with a mean above {loyal}, or an avoider below {avoider}.",
        "retention" in manifest.facts
        and "Each type also needs alphas that chance would not give that person, at a false "
        f"discovery rate of 5%, and the loyal a retention of "
        f"{settings['loyal_retention']:g} or more.",
        "All others are explorers. Jaccard compares who the partners are, and cosine how contact "
        "is shared among them. The thresholds are conventions: behaviour shades from one type "
        "into the next.",
    )
    draw = partial(plots.type_shares, counts=counts)
    plot = Plot("types", "The share of people of each type", draw, 2.1)
    return Exhibit("types", "Four kinds of behaviour", caption, [plot])


def _points(egos: Sample) -> str:
    drawn = min(len(egos.rows), plots.MOST_POINTS)
    sampled = f", in a sample of {drawn:,} out of {egos.total:,}" * (drawn < egos.total)
    return f"Each point is a person{sampled}."


def _behaviour(results: Results) -> Exhibit:
    manifest = results.jobs["persistence"]
    draw = partial(plots.behaviour, egos=results.egos.rows, settings=manifest.settings)
    caption = sentences(
        _points(results.egos),
        "Alpha says how far the likeness of their partners in two periods is above chance; TMDT "
        "says how much it varies from one pair of periods to another. The mean describes only "
        "people with a low TMDT.",
        "retention" in manifest.facts
        and "The dotted lines are the types' thresholds. Chance alone puts many points beyond "
        "them, and those people count as explorers.",
        any(manifest.facts["uninformative_rows"].values())
        and "An alpha that chance could not have changed, as with one lone partner, counts as 0 "
        "here and is left out of the types, so some points lie outside their type's region.",
    )
    drawn = [
        Plot(
            f"behaviour-{similarity}",
            f"Each person's dispersion against their mean alpha, for {similarity.title()}",
            partial(draw, similarity=similarity),
            3.4,
        )
        for similarity in SIMILARITIES
    ]
    return Exhibit("behaviour", "Persistence and its consistency", caption, drawn)


def _jaccard_against_cosine(results: Results) -> Exhibit:
    consistent = results.jobs["persistence"].facts["consistent"]
    caption = sentences(
        _points(results.egos),
        "On the dotted line the two similarities agree.",
        any(consistent.values())
        and f"Counting as consistent anyone who is no switcher, {consistent['both']:,} are so in "
        f"both, {consistent['jaccard']:,} in Jaccard only, {consistent['cosine']:,} in cosine only "
        f"and {consistent['neither']:,} in neither.",
    )
    draw = partial(plots.jaccard_against_cosine, egos=results.egos.rows)
    measures = {"mean_alpha": "Mean alpha", "tmdt": "TMDT"}
    if results.egos.rows["measures"].max() == 1:
        del measures["tmdt"]
    drawn = [
        Plot(
            f"jaccard-cosine-{measure.replace('_', '-')}",
            f"Each person's {name} for cosine against that for Jaccard",
            partial(draw, measure=measure, name=name),
            3.6,
        )
        for measure, name in measures.items()
    ]
    return Exhibit("similarities", "Who the partners are, and how much they count", caption, drawn)


def _periods(results: Results) -> Exhibit:
    facts, observation = results.jobs["persistence"].facts, Observation.of(results, "persistence")
    table = results.table("persistence", "periods").sort_values("period")
    periods = stretches_of(table)
    days = _days_with(list(periods.values()), observation)
    drawn = []
    if (
        len(periods) == len(table)
        and len(days) <= _MOST_DAYS_DRAWN
        and all(p.seconds < DAY / 2 for p in periods.values())
    ):
        draw = partial(breaks, observation=observation, days=days, periods=periods)
        height = 0.4 + 1.7 * len(days)
        drawn.append(Plot("breaks", "Activity on each day, with its periods", draw, height, height))
    caption = sentences(
        f"The {count(facts['periods'], 'period')} hold {count(facts['edges'], 'edge')} in all.",
        drawn and "They are shaded and numbered. The bars count every contact, when it begins.",
        f"Of the {count(facts['active_at_least_once'], 'person')} active at all, "
        f"{facts['active_in_two_periods']:,} are in at least two periods.",
        facts["dropped_periods"]
        and "Left out, as the data covers under nine tenths of each: "
        f"{listed(map(printable, facts['dropped_periods']))}.",
        len(periods) < len(table) and "Stretches of time with the same label form one period.",
        len(table) > _MOST_PERIODS_LISTED and f"The table has the first {_MOST_PERIODS_LISTED}.",
    )
    rows = [
        [
            str(row["period"]),
            printable(row["label"]),
            observation.moment(row["start"]),
            span(row["seconds"]),
            f"{row['people']:,}",
            f"{row['edges']:,}",
        ]
        for row in table.assign(seconds=_lengths(table))
        .head(_MOST_PERIODS_LISTED)
        .to_dict("records")
    ]
    header = ["Period", "Label", "Start", "Length", "People", "Edges"]
    folded = "The periods as a table" * bool(drawn or len(rows) > 8)
    listing = Listing(header, rows, [3, 4, 5], folded)
    return Exhibit("periods", "The periods compared", caption, drawn, [listing])


def _days_with(periods: list[Stretch], observation: Observation) -> list[Stretch]:
    """For each day on which periods start, the time around them."""
    days = []
    for _, same_day in groupby(periods, lambda period: observation.midnight_before(period.start)):
        within = list(same_day)
        start, end = within[0].start, within[-1].end
        margin = max(0.25 * (end - start), 60)
        low = max(start - margin, observation.midnight_before(start))
        days.append(Stretch(low, end + margin))
    return days


def _consecutive(results: Results) -> Part:
    alphas = results.alphas.rows
    adjacent = alphas[alphas["period_b"] == alphas["period_a"] + 1]
    if adjacent["period_a"].nunique() < 2:
        return None
    as_violins = adjacent["period_a"].max() - adjacent["period_a"].min() < plots.MOST_VIOLINS
    caption = sentences(
        "Everyone's alpha from each period to the next.",
        "Each shape is a distribution, and the line joins the medians."
        if as_violins
        else "The line is the median, and the shading holds the middle half.",
        "A steady rise would mean that people settle on their partners as time goes by.",
        not results.alphas.is_whole and f"From a sample of {len(adjacent):,} alphas.",
    )
    drawn = [
        Plot(
            f"consecutive-{similarity}",
            f"Alpha for consecutive periods, for {similarity.title()}",
            partial(plots.consecutive, alphas=adjacent, similarity=similarity),
        )
        for similarity in SIMILARITIES
    ]
    return Exhibit("consecutive", "From one period to the next", caption, drawn)
