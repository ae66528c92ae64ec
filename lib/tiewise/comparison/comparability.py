"""Whether two observations can be compared, and how they overlap."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from tiewise.comparison.chance import Exposure
from tiewise.comparison.sides import Side
from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.engine.serialisation import DRIVER, Addressed
from tiewise.errors import InputError
from tiewise.settings import Span, flag

# --where is not among them, since it often chooses the month.
_SAME_SETTINGS = ("resolution", "channel", "deduplicate", "max_recipients", "max_degree")
_LATE_RECORDS = 0.1
"""By this share, two folders may disagree on the events of the time that they both cover."""


def require_comparable(old: Side, new: Side) -> Exposure:
    """Refuse, with every reason, two sides in which a tie would differ for another cause."""
    problems = list(_differences(old, new)) or list(_misplaced(old, new))
    if problems:
        lines = (f"\n  {problem}" for problem in problems)
        raise InputError("OLD and NEW cannot be compared:" + "".join(lines))
    shared = min(_shared_events(old, new))
    return Exposure(old.events - shared, shared, new.events - shared)


def require_one_spelling(engine: Engine, old: Side, new: Side) -> None:
    """Refuse if one side keeps ids as written that the other would have spelt otherwise."""
    merging, exact = sorted((old, new), key=lambda side: side.provenance.spelling.exact)
    spelling = merging.provenance.spelling
    is_text = old.facts["reading"]["text_ids"]
    if not is_text or spelling.exact or not exact.provenance.spelling.exact:
        return

    def find_respelt(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
        written = (ids.unique() for batch in batches for ids in batch.columns)
        yield DRIVER, any(spelling.apply(ids).to_pylist() != ids.to_pylist() for ids in written)

    ids = exact.ties().select("node_a", "node_b")
    if any(Blocks.scan(engine, ids, find_respelt).collect(bool)):
        raise InputError(
            f"OLD and NEW cannot be compared: {'OLD' if exact is old else 'NEW'} keeps ids as "
            "written that the other merges or drops, such as mail addresses in another case. "
            "Run `ties` again for one of them, so that both or neither have --exact-ids."
        )


def _differences(old: Side, new: Side) -> Iterator[str]:
    before, after = _how_made(old), _how_made(new)
    for name in before:
        if before[name] != after[name]:
            yield f"{name}: {before[name]} in OLD, but {after[name]} in NEW"


def _how_made(side: Side) -> dict[str, str]:
    provenance = side.provenance
    return {
        "ids": "text" if side.facts["reading"]["text_ids"] else "integers",
        "times": "dates" if provenance.dated else "counted from 0 with no --time-origin",
        "events": "directed" if provenance.directed else "undirected",
        "ties": "between subscribers" if side.facts["has_subscribers"] else "between anyone",
        "--phone-region": _shown(provenance.spelling.phone_region),
        "--timezone": provenance.timezone,
        "--burst-gap": str(Span(provenance.burst_gap)),
        "--exclude": _shown(bool(side.settings["exclude"])),
        **{flag(name): _shown(side.settings[name]) for name in _SAME_SETTINGS},
    }


def _shown(value: Any) -> str:
    if not value:
        return "unset"
    if isinstance(value, list):
        return ",".join(sorted(map(str.lower, value)))
    return "given" if value is True else str(value)


def _misplaced(old: Side, new: Side) -> Iterator[str]:
    before, after = old.provenance, new.provenance
    in_old, in_new = _shared_events(old, new)
    # The bin that each end of the shared time falls in may be divided wrongly.
    rounding = 2 * max(old.activity["events"].max(), new.activity["events"].max())
    if (after.end, after.start) < (before.end, before.start):
        yield "NEW is the earlier observation; give the earlier folder first"
    elif abs(in_old - in_new) > _LATE_RECORDS * max(in_old, in_new) + rounding:
        yield (
            f"in the time that both cover, OLD has about {in_old:,.0f} events and NEW "
            f"{in_new:,.0f}, so they were not made from the same records"
        )
    elif old.events - in_old < 1 and new.events - in_new < 1:
        yield "they cover the same time, so neither shows a change from the other"


def _shared_events(old: Side, new: Side) -> tuple[float, float]:
    """Each side's count of the events in the time that both cover."""
    start = max(old.provenance.start, new.provenance.start)
    end = min(old.provenance.end, new.provenance.end)
    if start >= end:
        return 0.0, 0.0
    return old.events_between(start, end), new.events_between(start, end)
