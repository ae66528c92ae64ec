"""From two tie tables to each tie's change and each person's turnover."""

from dataclasses import dataclass
from typing import Any

from scipy.special import bdtrc, pdtrc

from tiewise.comparison.chance import SIGNIFICANCE, Exposure, NullModel
from tiewise.comparison.changes import Classifier, PeopleTally, TieEnds, TieTally, count_turnover
from tiewise.comparison.columns import CHANGES, KINDS, TURNOVER
from tiewise.comparison.comparability import require_one_spelling
from tiewise.comparison.join import TIES_PER_BUCKET, JoinedTies, join_ties
from tiewise.comparison.sides import Side
from tiewise.comparison.summary import describe
from tiewise.engine.blocks import Kept
from tiewise.engine.core import Engine
from tiewise.engine.rows import Rows
from tiewise.errors import InputError
from tiewise.events.ids import Ids
from tiewise.results.manifest import Summary

_FEWEST_TIES = 20
_TURNOVER_MARGIN = 1.5
"""Long silences can make this many times the expected ties seem new or lost."""
_VERDICT_LEVEL = 0.001
"""Strict, since ties that share a person do not change independently."""
_FEWEST_SHARED_PEOPLE = 0.01


@dataclass(frozen=True)
class Changes:
    tables: dict[str, tuple[Rows, Kept]]
    """Each table, with the blocks to release once it is written."""
    summary: Summary


def has_one_model(old: Side, new: Side) -> bool:
    return old.model is not None and old.model == new.model


def compare_ties(engine: Engine, old: Side, new: Side, exposure: Exposure) -> Changes:
    """`exposure` is what `require_comparable` returned for the two sides."""
    require_one_spelling(engine, old, new)
    ids, with_strength = Ids(old.facts["reading"]["text_ids"]), has_one_model(old, new)
    with engine.progress.stage("Joining the two tie tables"):
        joined, sample = join_ties(engine, old, new, ids, with_strength)
    with engine.progress.stage("Testing each tie's change"):
        null = NullModel.fit(sample, exposure)
        rows = old.facts["focal_ties"] + new.facts["focal_ties"]
        buckets = engine.buckets_for(2 * rows, 4 * TIES_PER_BUCKET)
        changes = joined.each(JoinedTies, Classifier(null, exposure, ids, buckets)).keep()
        joined.release()
        turnover = changes.only(TieEnds).group(buckets, count_turnover).keep()

    people = _total(turnover, PeopleTally)
    if people.both < _FEWEST_SHARED_PEOPLE * min(people.old, people.new):
        changes.release()
        turnover.release()
        raise InputError(
            f"OLD and NEW cannot be compared: only {people.both:,} of OLD's {people.old:,} people "
            f"are among NEW's {people.new:,}. Check that both write ids alike, and that a hash of "
            "them used the same salt."
        )
    ties = _total(changes, TieTally)
    facts = {
        **_tie_facts(ties),
        "people": {name: value.tolist() for name, value in people._asdict().items()},
        "old": {"start": old.provenance.start, "end": old.provenance.end},
        "shared_activity": exposure.shared / (exposure.shared + exposure.new_only),
        "activity_ratio": null.activity_ratio,
        "typical_dispersion": null.typical_dispersion,
        "has_strengths": with_strength,
    }
    tables = {
        table.name: (Rows(blocks, table.schema(ids.type)), blocks)
        for table, blocks in ((CHANGES, changes), (TURNOVER, turnover))
    }
    return Changes(tables, Summary(describe(facts), facts))


def _total[T: tuple[Any, ...]](blocks: Kept, tally: type[T]) -> T:
    fields: list[Any] = list(map(sum, zip(*blocks.driver_results(tally), strict=True)))
    return tally(*fields)


def _tie_facts(tally: TieTally) -> dict[str, Any]:
    kinds = dict(zip(KINDS, tally.kinds.tolist(), strict=True))
    rates = turnover = None
    if tally.testable >= _FEWEST_TIES:
        changed = min(kinds["fading"] + kinds["growing"], tally.testable)
        rates = bool(bdtrc(changed - 1, tally.testable, SIGNIFICANCE) < _VERDICT_LEVEL)
    if tally.kinds.sum() >= _FEWEST_TIES:
        allowed = _TURNOVER_MARGIN * (tally.new_by_chance + tally.lost_by_chance)
        turnover = bool(pdtrc(kinds["new"] + kinds["lost"] - 1, allowed) < _VERDICT_LEVEL)
    return {
        "ties": kinds,
        "by_chance": {
            "new": round(float(tally.new_by_chance), 2),
            "lost": round(float(tally.lost_by_chance), 2),
            "fading_or_growing": round(SIGNIFICANCE * tally.testable, 2),
        },
        "testable_ties": tally.testable,
        "rates_changed": rates,
        "turnover_is_high": turnover,
        "beyond_chance": turnover or rates,
        "rate_ratios": dict(zip(KINDS[2:], tally.ratios[2:].tolist(), strict=True)),
    }
