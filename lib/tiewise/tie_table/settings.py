"""The settings of `tiewise ties`."""

from pydantic import Field, field_validator

from tiewise.input.settings import ServiceNumbers
from tiewise.settings import CommaList, Seeded, Span


class TieSettings(ServiceNumbers, Seeded):
    """Ties"""

    subscribers: str | None = None
    """A list of ids. Only ties between two of them get a row; all events still count."""
    burst_gap: Span | None = None
    """The longest gap inside a train of events: 26h, or less for under 14 days of snapshots."""
    burst_gaps: CommaList[Span] = Field((), max_length=32)
    """Further gaps, such as 1h,6h,3d. Each adds a column that counts its trains."""
    window: Span = Span.parse("28d")
    """The width of the windows for dynamic overlap."""
    step: Span = Span.parse("7d")
    """The time from one window's start to the next."""
    overlap_series: bool = False
    """Also keep the overlap in each window."""
    weekly_groups: int = Field(15, ge=1, le=168)
    """How many groups the week's hours are divided into."""
    weekly_groups_from: str | None = None
    """A results folder whose weekly groups are reused, so that runs are comparable."""

    @field_validator("window", "step")
    @classmethod
    def _has_length(cls, span: Span) -> Span:
        if span.micros == 0:
            raise ValueError("must be longer than 0s")
        return span

    @field_validator("burst_gaps")
    @classmethod
    def _in_order(cls, gaps: tuple[Span, ...]) -> tuple[Span, ...]:
        return tuple(sorted(set(gaps)))
