"""Activity over time. The horizontal axis is in days: since 1970, or since an undated time 0."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tiewise.report import style
from tiewise.report.observation import DAY, MONTHS, Bins, Observation, Stretch
from tiewise.report.style import BLUE, GREEN, ORANGE, VERMILION
from tiewise.report.words import span

_MOST_LANES = 6
_TICK_STEPS = {
    f"{number}{unit}": number * seconds
    for unit, seconds, numbers in (
        ("s", 1, (10, 30)),
        ("min", 60, (1, 5, 15, 30)),
        ("h", 3600, (1, 2, 3, 6, 12)),
        ("D", DAY, (1, 2, 4)),
        ("W-MON", 7 * DAY, (1, 2)),
        ("MS", 30 * DAY, (1, 2, 3, 6)),
    )
    for number in numbers
}


def timeline(
    figure: Figure, observation: Observation, windows: Sequence[Stretch], periods: Sequence[Stretch]
) -> None:
    """Events over the whole observation, above a track each for the windows and the periods."""
    narrow = style.is_narrow(figure)
    tracks = {"windows": (windows, GREEN), "periods": (periods, ORANGE)}
    tracks = {name: track for name, track in tracks.items() if track[0]}
    lanes = [_lanes(stretches) for stretches, _ in tracks.values()]
    ratios = [5, *(0.3 + 0.13 * number for number in lanes)]
    grid = figure.subplots(len(ratios), sharex=True, height_ratios=ratios, squeeze=False)
    activity, *below = grid[:, 0]

    bins = observation.binned(observation.whole, 200 if narrow else 400)
    _area(activity, bins)
    for place, silence in enumerate(observation.silences()):
        label = "no events" if place == 0 else None
        activity.axvspan(*np.divide(silence, DAY), fc=VERMILION, alpha=0.14, label=label)
    if observation.silences():
        figure.legend(loc="outside upper right")
    for axes, (name, (stretches, colour)), number in zip(below, tracks.items(), lanes, strict=True):
        for lane in range(number):
            bars = [(start / DAY, (end - start) / DAY) for start, end in stretches[lane::number]]
            edge = "white" if len(stretches) < 100 else colour
            axes.broken_barh(bars, (lane, 1), fc=colour, ec=edge, linewidth=0.7)
        axes.set_ylim(number, 0)
        axes.set_yticks([number / 2], [name])
        style.unframe(axes)
    _time_axis(grid[-1, 0], observation, observation.whole, 5 if narrow else 10)


def breaks(
    figure: Figure,
    observation: Observation,
    days: Sequence[Stretch],
    periods: Mapping[int, Stretch],
) -> None:
    """A row for each day, with its periods shaded and numbered."""
    narrow = style.is_narrow(figure)
    rows = figure.subplots(len(days), sharey=True, squeeze=False)[:, 0]
    longest = max(day.seconds for day in days)
    all_bins = [observation.binned(day, 160 if narrow else 330, longest) for day in days]
    for axes, day, bins in zip(rows, days, all_bins, strict=True):
        _area(axes, bins)
        for number, period in periods.items():
            if day.start <= period.start < day.end:
                axes.axvspan(*np.divide(period, DAY), fc=ORANGE, ec="white", alpha=0.25, zorder=0)
                if period.seconds > day.seconds / (45 if narrow else 90):
                    middle, top = np.mean(period) / DAY, axes.get_xaxis_transform()
                    axes.text(middle, 0.97, str(number), transform=top, ha="center", va="top")
        _time_axis(axes, observation, day, 6 if narrow else 12)
        axes.set_title(observation.day(day.start).title())
        if axes is not rows[-1]:
            axes.set_xlabel("")
    rows[0].set_ylim(0, 1.2 * max(1, *(bins.events.max() for bins in all_bins)))


def _area(axes: Axes, bins: Bins) -> None:
    axes.stairs(bins.events, bins.edges / DAY, fill=True, fc="#9ccbe9", ec=BLUE, linewidth=0.6)
    axes.set_ylim(0, 1.05 * max(bins.events.max(), 1))
    axes.grid(axis="y")
    axes.set_ylabel(f"Events per {span(bins.seconds).removeprefix('1 ')}")
    style.as_counts(axes.yaxis)


def _time_axis(axes: Axes, observation: Observation, stretch: Stretch, ticks: int) -> None:
    low, high = np.divide(stretch, DAY)
    axes.tick_params(axis="x", length=2.5)
    if not observation.dated:
        axes.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
        axes.set(xlim=(low, high), xlabel="Days from time 0")
        return
    times = _round_times(observation, stretch, ticks)
    axes.set_xticks([time.timestamp() / DAY for time in times], _time_labels(times))
    axes.set(xlim=(low, high), xlabel=f"Time ({observation.timezone})")


def _round_times(observation: Observation, stretch: Stretch, most: int) -> list[datetime]:
    """Times that are round on the local wall clock."""
    fitting = (step for step, seconds in _TICK_STEPS.items() if seconds * most >= stretch.seconds)
    step = next(fitting, f"{np.ceil(stretch.seconds / most / (365 * DAY)):.0f}YS")
    first, last = (observation.local(time) for time in stretch)
    origin = first.date().replace(month=1, day=1) if step.endswith("S") else first.date()
    walls = pd.date_range(origin, last.replace(tzinfo=None), freq=step).to_pydatetime()
    times = (wall.replace(tzinfo=first.tzinfo) for wall in walls)
    return list({time.timestamp(): time for time in times if time >= first}.values())


def _time_labels(times: Sequence[datetime]) -> list[str]:
    """Each tick's own unit, above the larger unit wherever that changes."""
    if any(time.hour or time.minute or time.second for time in times):
        clock = "%H:%M:%S" if any(time.second for time in times) else "%H:%M"
        parts = [(f"{time:{clock}}", f"{time.day} {MONTHS[time.month - 1]}") for time in times]
        if len({day for _, day in parts}) == 1:
            return [hour for hour, _ in parts]
    else:
        daily = any(time.day > 1 for time in times)
        parts = [(f"{t.day} " * daily + MONTHS[t.month - 1], str(t.year)) for t in times]
    return [
        f"{unit}\n" if place and larger == parts[place - 1][1] else f"{unit}\n{larger}"
        for place, (unit, larger) in enumerate(parts)
    ]


def _lanes(stretches: Sequence[Stretch]) -> int:
    """How many rows keep overlapping stretches apart, up to a limit."""
    overlapping = sum(later.start < stretches[0].end for later in stretches[1:])
    return min(overlapping + 2, len(stretches), _MOST_LANES) if overlapping else 1
