"""The settings and limits of `tiewise persistence`."""

from contextlib import suppress
from datetime import timedelta
from typing import Literal

from pydantic import Field

from tiewise.errors import InputError
from tiewise.input.settings import ServiceNumbers
from tiewise.settings import Seeded, Span

MAX_PERIODS = 10_000
MAX_EDGES = 60_000_000
"""Over all periods. Every task that randomises holds them all."""
MAX_ROWS = 50_000_000
MAX_RANDOMISATIONS = 100_000

PERIOD_FORMS = (
    "It takes a file of start,end[,label]; day, week or month; a span such as 7d; or auto, for "
    "the breaks of a conference."
)


class PersistenceSettings(ServiceNumbers, Seeded):
    """Persistence"""

    periods: str | None = None
    """What to compare: a file of start,end[,label]; day, week or month; a span such as 7d; or
    auto, for the breaks of a conference. There is no default."""
    pairs: Literal["all", "consecutive"] = "all"
    """Which pairs of periods are compared."""
    drop_contacts: Span | None = None
    """Remove contacts that last no longer than this. By default one snapshot, or none for
    other data."""
    weight: Literal["duration", "count"] | None = None
    """An edge's weight in a period. By default duration for snapshots, and otherwise count."""
    randomisations: int = Field(1000, ge=1, le=MAX_RANDOMISATIONS)
    """Draws from each null model."""
    trim: float = Field(12, ge=0, lt=50)
    """The percentile q that TMDT's window is built on."""
    switcher_above: float = Field(0.3, ge=0, le=2)
    """A person whose TMDT is above this is a switcher."""
    loyal_above: float = Field(0.5, ge=0, le=1)
    """Anyone else whose mean alpha is above this is loyal."""
    avoider_below: float = Field(-0.5, ge=-1, le=0)
    """Anyone else whose mean alpha is below this is an avoider."""
    attributes: str | None = None
    """A table of an id and categories, whose groups are compared with everyone."""
    permutations: int = Field(9999, ge=99, le=1_000_000)
    """How often each attribute is permuted among people."""
    robustness: bool = False
    """Also write the robustness tables, which repeat the run at six contact filters."""
    tasks: int | None = Field(None, ge=1, le=1024, exclude=True)
    """How many tasks share the draws. By default as many as cores and memory allow. The
    results do not depend on it."""


def period_rule(periods: object) -> Span | str | None:
    """The span, calendar unit or `auto` that `periods` names. None if it is a table."""
    if periods is None:
        raise InputError(f"--periods is required. {PERIOD_FORMS}")
    if isinstance(periods, str) and periods.lower() in ("day", "week", "month", "auto"):
        return periods.lower()
    if isinstance(periods, str | timedelta | Span):
        with suppress(ValueError):
            return Span.parse(periods)
    return None
