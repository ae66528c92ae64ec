"""The burst gap that is used where none is given."""

from tiewise.clock import DAY
from tiewise.settings import MICROS, Span

PAPER_GAP = Span.parse("26h")
_PAPER_OBSERVATION = 120 * DAY
_SHORT_OBSERVATION = 14 * DAY
_FEWEST_SNAPSHOTS = 3
"""Two contacts begin at least two snapshots apart, so a shorter gap would join almost none."""
_ROUND_GAPS = [
    Span.parse(gap)
    for gap in ("10s", "30s", "1m", "2m", "5m", "10m", "15m", "30m", "1h", "2h", "3h", "6h", "12h")
]


def default_burst_gap(observed: int, resolution: float | None) -> Span:
    """The paper's gap, shrunk in proportion for snapshots `observed` (microseconds) only briefly.

    The gap is a round one, so that studies of about equal length get the same.
    """
    if resolution is None or observed >= _SHORT_OBSERVATION:
        return PAPER_GAP
    in_proportion = max(PAPER_GAP * observed / _PAPER_OBSERVATION, 1 / MICROS)
    gaps = [gap for gap in _ROUND_GAPS if gap >= _FEWEST_SNAPSHOTS * resolution]
    return min(
        gaps, key=lambda gap: max(gap / in_proportion, in_proportion / gap), default=PAPER_GAP
    )
