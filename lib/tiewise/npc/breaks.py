"""Find the breaks of a gathering in its activity timeline (the paper's Appendix C).

Activity is the mean number of contacts under way in each minute. Every threshold is relative to
the day's own baseline and peak, or is a length of time that holds for any programme.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tiewise.kernels.arrays import Bools, Floats

# Lengths, in minutes.
_SMOOTHING = 5
_NIGHT = 240
_SHORTEST_BREAK = 10
_LONGEST_BREAK = 360
_LULL = 5
_DAY_EDGE = 45
_BRIEF = 60

_NIGHT_SHARE_OF_PEAK = 0.02
_BASELINE_PERCENTILE = 30
_PEAK_PERCENTILE = 99
_TIMES_BASELINE = 2.5
_NOISE_DEVIATIONS = 3
_RISE_SHARE_OF_PEAK = 0.2
_EDGE_SHARE_OF_RISE = 0.25


class _Burst(NamedTuple):
    start: int
    end: int
    level: float


def find_breaks(activity: Floats) -> list[tuple[int, int]]:
    """The first minute of each break, and the minute after its last."""
    smooth = ndimage.median_filter(activity, _SMOOTHING, mode="constant")
    if not smooth.any():
        return []
    awake = smooth > _NIGHT_SHARE_OF_PEAK * np.percentile(smooth[smooth > 0], _PEAK_PERCENTILE)
    return [found for day in _runs(awake, _NIGHT) for found in _breaks_of_day(smooth, *day)]


def _breaks_of_day(smooth: Floats, first: int, last: int) -> Iterator[tuple[int, int]]:
    day = smooth[first:last]
    baseline, peak = np.percentile(day, [_BASELINE_PERCENTILE, _PEAK_PERCENTILE])
    bursts = _bursts(day, baseline, peak)
    # A few early or late people do not open the day.
    crowded = _runs(day > baseline / 2, _LULL)
    opening, *_, closing = [
        minute for run in crowded if run[1] - run[0] >= _SHORTEST_BREAK for minute in run
    ] or [0, len(day)]
    strongest = max((burst.level for burst in bursts), default=0)
    for start, end, level in bursts:
        if end - start > _LONGEST_BREAK:
            # Where sensors never fall silent, it is whole days that rise above the baseline.
            if end - start < len(day):
                yield from _breaks_of_day(smooth, first + start, first + end)
            continue
        at_edge = start < opening + _DAY_EDGE or end > closing - _DAY_EDGE
        # If talks are silent the day seems to open with its first break, which may be short.
        brief = end - start < (_BRIEF if baseline else 2 * _SHORTEST_BREAK)
        if not (at_edge and (brief or level < strongest / 2)):
            yield first + start, first + end


def _bursts(day: Floats, baseline: float, peak: float) -> list[_Burst]:
    """Stretches that stay clearly above the baseline, widened to where they leave and rejoin it."""
    threshold = max(
        _TIMES_BASELINE * baseline,
        baseline + _NOISE_DEVIATIONS * np.sqrt(baseline + 1),
        baseline + _RISE_SHARE_OF_PEAK * (peak - baseline),
    )
    covered = np.zeros(len(day), bool)
    for start, end in _runs(day > threshold, _LULL):
        if np.count_nonzero(day[start:end] > threshold) < _SHORTEST_BREAK:
            continue
        edge = min(threshold, baseline + _EDGE_SHARE_OF_RISE * (day[start:end].mean() - baseline))
        # A slope may be as long as the break's core, and no longer.
        earliest, latest = max(0, 2 * start - end), min(len(day), 2 * end - start)
        while start > earliest and day[start - 1] > edge:
            start -= 1
        while end < latest and day[end] > edge:
            end += 1
        covered[start:end] = True
    return [_Burst(start, end, day[start:end].mean()) for start, end in _runs(covered, _LULL)]


def _runs(chosen: Bools, shortest_gap: int) -> list[tuple[int, int]]:
    """Stretches of chosen minutes, joined across shorter gaps."""
    minutes = np.flatnonzero(chosen)
    stretches = np.split(minutes, np.flatnonzero(np.diff(minutes) > shortest_gap) + 1)
    return [(int(stretch[0]), int(stretch[-1]) + 1) for stretch in stretches if len(stretch)]
