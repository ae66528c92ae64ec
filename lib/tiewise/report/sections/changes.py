"""What changed since an earlier observation."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from tiewise.comparison.columns import KINDS, RATIO_EDGES
from tiewise.report.content import Exhibit, Finding, Part, Plot, Section
from tiewise.report.observation import Observation
from tiewise.report.plots import changes as plots
from tiewise.report.results import Results
from tiewise.report.words import count, decimal, percent, sentences


def section(results: Results) -> Section:
    facts, observation = results.jobs["compare"].facts, Observation.of(results, "ties")
    first, last = (observation.day(facts["old"][edge]) for edge in ("start", "end"))
    return Section.of(
        "changes",
        "What changed",
        f"These ties are compared with those from {first} to {last}. Contact comes in bursts, so "
        "two observations differ even if no relationship does: a quiet tie is seen in one and "
        "missed in the other. Each count stands beside what chance alone would give.",
        _parts(facts),
    )


def _answer(facts: dict[str, Any]) -> str:
    found = {"came or went": facts["turnover_is_high"], "faded or grew": facts["rates_changed"]}
    if facts["beyond_chance"]:
        changes = ", and more ".join(what for what, is_found in found.items() if is_found)
        return f"Yes, more ties {changes} than chance would explain."
    if facts["beyond_chance"] is None:
        return "Too few ties are busy enough in both observations to tell."
    return "Not clearly more than bursts and silences would explain."


def _parts(facts: dict[str, Any]) -> Iterator[Part]:
    ties, chance, people = facts["ties"], facts["by_chance"], facts["people"]
    changed = ties["fading"] + ties["growing"]
    yield Finding(
        "Have ties changed since the earlier observation?",
        _answer(facts),
        f"Of {count(changed + ties['steady'], 'tie')} in both, {ties['fading']:,} faded and "
        f"{ties['growing']:,} grew, where chance would mark up to about "
        f"{chance['fading_or_growing']:,.0f} in all. New and lost ties number {ties['new']:,} and "
        f"{ties['lost']:,}, against {chance['new']:,.0f} and {chance['lost']:,.0f} by chance.",
        "changed-ties",
        id="changes",
        observed=changed + ties["new"] + ties["lost"],
        chance=sum(chance.values()),
        beyond_chance=facts["beyond_chance"],
    )

    by_chance = {kind: chance[kind] for kind in ("new", "lost")}
    draw = partial(plots.kinds, ties={kind: ties[kind] for kind in KINDS[:-1]}, by_chance=by_chance)
    drawn = [Plot("changes", "The number of ties with each kind of change", draw, 2.7)]
    if changed + ties["steady"]:
        draw = partial(plots.rate_ratios, edges=RATIO_EDGES, ties=facts["rate_ratios"])
        drawn.append(Plot("rate-ratios", "How much the rates of ties changed", draw, 2.7))
    caption = sentences(
        "A tie fades or grows only if its change is beyond what its own burstiness would give, so "
        "a quiet tie can change severalfold and stay steady.",
        f"An unchanged tie has {decimal(facts['activity_ratio'])} times as many events as before.",
        facts["shared_activity"]
        and f"The observations overlap: {percent(facts['shared_activity'])} of these events are "
        "in the earlier one too.",
        "The folder changes/ has each tie.",
    )
    yield Exhibit("changed-ties", "New, lost, fading and growing ties", caption, drawn)

    draw = partial(plots.turnover, observed=people["turnover"], expected=people["turnover_chance"])
    yield Exhibit(
        "turnover",
        "Each person's turnover",
        f"Of the people with a tie, {people['both']:,} are in both observations and shown here; "
        f"{people['new'] - people['both']:,} came and {people['old'] - people['both']:,} left. "
        "The line counts people by their expected share, which varies less than any one outcome. "
        "The folder turnover/ has each person.",
        [Plot("turnover", "The distribution of people's turnover of ties", draw, 2.6)],
    )
