"""The settings and limits of `tiewise persistence`."""

from contextlib import suppress
from datetime import timedelta
from typing import Literal

from pydantic import Field

from tiewise.errors import InputError
from tiewise.input.settings import ServiceNumbers
from tiewise.settings import Seeded, Span

MAX_PERIODS = 10_000
MAX_PERIODS_ALL_PAIRS = 2000
"""For one person, whose rows are held together."""
MAX_RANDOMISATIONS = 100_000
PERMUTED_UP_TO = 5000
"""People with a value of an attribute. For more, the permutations' moments stand in for them."""
FALSE_DISCOVERY_RATE = 0.05
LEAST_RETENTION = 0.05
"""Less than this is no finding, however sure. A null that keeps only degrees leaves a little."""

PERIOD_FORMS = (
    "It takes a file of start,end[,label]; day, week or month; a span such as 7d; or auto, for "
    "the breaks of a conference."
)


class PersistenceSettings(ServiceNumbers, Seeded):
    """Persistence"""

    periods: str | None = None
    """What to compare: a file of start,end[,label]; day, week or month; a span such as 7d; or
    auto, for the breaks of a conference. There is no default."""
    merge_periods: bool = False
    """Make one period of the rows of --periods that have the same label."""
    subscribers: str | None = None
    """A list of ids. Only these people get rows; everyone still counts as a partner."""
    pairs: Literal["all", "consecutive"] = "all"
    """Which pairs of periods are compared."""
    drop_contacts: Span | None = None
    """Remove contacts that last no longer than this. By default one snapshot, or none for
    other data."""
    weight: Literal["duration", "count"] | None = None
    """An edge's weight in a period. By default duration for snapshots, and otherwise count."""
    null_model: Literal["auto", "rewiring", "degrees"] = "auto"
    """rewiring is exact, and degrees scales to any graph. auto rewires small or dense periods."""
    randomisations: int = Field(1000, ge=1, le=MAX_RANDOMISATIONS)
    """Draws from each null model."""
    trim: float = Field(12, ge=0, lt=50)
    """The percentile q that TMDT's window is built on."""
    switcher_above: float = Field(0.3, ge=0, le=2)
    """A switcher's TMDT is above this."""
    loyal_above: float = Field(0.5, ge=0, le=1)
    """A loyal person's mean alpha is above this."""
    loyal_retention: float = Field(0.5, ge=0, le=1)
    """A loyal person's retention is at least this."""
    avoider_below: float = Field(-0.5, ge=-1, le=0)
    """An avoider's mean alpha is below this."""
    attributes: str | None = None
    """A table of an id and categories, whose groups are compared with everyone."""
    within: str = "auto"
    """A column of --attributes, such as class, whose blocks the null models and the permutations
    keep; none; or auto, which takes one if most edges lie inside its blocks."""
    permutations: int = Field(9999, ge=99, le=1_000_000)
    """How often each attribute is permuted among people."""
    robustness: bool = False
    """Also write the robustness tables, which repeat the run at six contact filters."""
    tasks: int | None = Field(None, ge=1, le=1024, exclude=True)
    """How many tasks share the draws of rewiring. By default as many as cores and memory allow.
    The results do not depend on it."""


def check_combinations(
    settings: PersistenceSettings, periods: object, has_attributes: bool
) -> None:
    """Refuse, before any event is read, settings that need what is not given."""
    if period_rule(periods) is not None and settings.merge_periods:
        raise InputError("--merge-periods needs --periods to be a table of start,end,label.")
    if settings.within not in ("auto", "none") and not has_attributes:
        raise InputError(f"--within {settings.within} names a column of --attributes. Give both.")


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
