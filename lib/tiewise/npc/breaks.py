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
_DAY = 1440
_NIGHT = 360
_HALF_HOUR = 30
_SHORTEST_BREAK = 10
_LONGEST_BREAK = 360
_LULL = 5
_DAY_EDGE = 45
_BRIEF, _BRIEF_IF_SILENT = 60, 20

_TIMES_NIGHT = 2
_SILENT_SHARE_OF_PEAK = 0.01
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
    midnight, night_level = _quietest_time(activity)
    peak = np.percentile(smooth[smooth > 0], _PEAK_PERCENTILE)
    silence = max(_TIMES_NIGHT * night_level, _SILENT_SHARE_OF_PEAK * peak)
    awake = (smooth > 0) & (ndimage.uniform_filter1d(activity, _HALF_HOUR) > silence)
    breaks: list[tuple[int, int]] = []
    for cut in range(midnight - _DAY, len(activity), _DAY):
        minutes = max(cut, 0) + np.flatnonzero(awake[max(cut, 0) : cut + _DAY])
        if len(minutes):
            breaks += _breaks_of_day(smooth, int(minutes[0]), int(minutes[-1]) + 1, silence)
    return breaks


def _quietest_time(activity: Floats) -> tuple[int, float]:
    """The minute, in cycles of 24 hours, where days are cut; and the activity around it."""
    minute = np.arange(len(activity)) % _DAY
    usual = np.bincount(minute, activity, _DAY) / np.bincount(minute, minlength=_DAY).clip(1)
    around = ndimage.uniform_filter1d(usual, _NIGHT, mode="wrap")
    return int(around.argmin()), float(around.min())


def _breaks_of_day(
    smooth: Floats, first: int, last: int, silence: float
) -> Iterator[tuple[int, int]]:
    day = smooth[first:last]
    baseline, peak = np.percentile(day, [_BASELINE_PERCENTILE, _PEAK_PERCENTILE])
    bursts = _bursts(day, baseline, peak)
    # A few early or late people do not open the day.
    crowded = [run for run in _runs(day > baseline / 2) if run[1] - run[0] >= _SHORTEST_BREAK]
    opening, closing = (crowded[0][0], crowded[-1][1]) if crowded else (0, len(day))
    # If talks are silent the day seems to open with its first break, which may be short.
    brief = _BRIEF if baseline > silence else _BRIEF_IF_SILENT
    strongest = max((burst.level for burst in bursts), default=0)
    for start, end, level in bursts:
        at_edge = start < opening + _DAY_EDGE or end > closing - _DAY_EDGE
        is_passage = at_edge and (end - start < brief or level < strongest / 2)
        if not is_passage and end - start <= _LONGEST_BREAK:
            yield first + start, first + end


def _bursts(day: Floats, baseline: float, peak: float) -> list[_Burst]:
    """Stretches that stay clearly above the baseline, widened to where they leave and rejoin it."""
    threshold = max(
        _TIMES_BASELINE * baseline,
        baseline + _NOISE_DEVIATIONS * np.sqrt(baseline + 1),
        baseline + _RISE_SHARE_OF_PEAK * (peak - baseline),
    )
    covered = np.zeros(len(day), bool)
    for start, end in _runs(day > threshold):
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
    return [_Burst(start, end, day[start:end].mean()) for start, end in _runs(covered)]


def _runs(chosen: Bools) -> list[tuple[int, int]]:
    """Stretches of chosen minutes, joined across lulls."""
    minutes = np.flatnonzero(chosen)
    stretches = np.split(minutes, np.flatnonzero(np.diff(minutes) > _LULL) + 1)
    return [(int(stretch[0]), int(stretch[-1]) + 1) for stretch in stretches if len(stretch)]
