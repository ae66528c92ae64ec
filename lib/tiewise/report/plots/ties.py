"""Plots of the tie table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from tiewise.report import style
from tiewise.report.style import BLUE, GREY, INK, MUTED, PALE, SMALL, VERMILION
from tiewise.report.words import count, decimal, span

MOST_NEIGHBOURS_DRAWN = 45
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def tail(figure: Figure, weights: pd.Series[Any], x: str, y: str, title: str) -> None:
    """The share at or above each value. `weights` are by value, in ascending order."""
    values = weights.index.to_numpy()
    shares = weights.to_numpy()[::-1].cumsum()[::-1] / weights.sum()
    axes = style.panel(figure, x, y, title)
    axes.set(xscale="log", yscale="log", xlim=(0.9 * values[0], 1.3 * values[-1]))
    axes.set_ylim(min(shares[-1] / 1.5, 0.09), 1.3)
    marker = "o" if len(values) < 30 else ""
    axes.plot(values, shares, color=BLUE, marker=marker, drawstyle="steps-pre")
    style.as_log_counts(axes.xaxis, np.log10(values[-1] / values[0]))
    style.as_percent(axes.yaxis)
    axes.minorticks_off()


def daily_rhythm(figure: Figure, shares: NDArray[np.float64], x: str) -> None:
    axes = style.panel(figure, x, "Share of events")
    axes.bar(np.arange(24) + 0.5, shares, width=0.82, color=BLUE)
    axes.set_xticks(range(0, 25, 3), [f"{hour:02}" for hour in range(0, 25, 3)])
    axes.set_xlim(0, 24)
    style.as_percent(axes.yaxis)


def by_contacts(figure: Figure, curves: Mapping[str, pd.DataFrame], y: str, title: str) -> None:
    axes = style.panel(figure, "Contacts in the tie (log scale)", y, title)
    axes.set_xscale("log")
    for (name, curve), (colour, marker) in zip(curves.items(), style.SERIES, strict=False):
        x, mean, noise = curve["contacts"], curve["mean"], curve["noise"]
        low, high = (mean - noise).clip(0, 1), (mean + noise).clip(0, 1)
        axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
        axes.plot(x, mean, color=colour, marker=marker, label=name)
    axes.set_ylim(bottom=0)
    style.as_log_counts(axes.xaxis, np.ptp(np.log10(axes.get_xlim())))
    style.as_percent(axes.yaxis)
    if len(curves) > 1:
        axes.legend(loc="best")


def example(
    figure: Figure, tie: Mapping[Any, Any], edges: NDArray[np.float64], tallest: int
) -> None:
    """A tie among its neighbours, above its events in the bins between `edges`, in days."""
    colour = BLUE if tie["kind"] == "strong" else VERMILION
    around, history = figure.subplots(2, height_ratios=[1.7, 1])
    overlap, shared = decimal(tie["overlap"]), count(tie["common_neighbours"], "common neighbour")
    around.set_title(f"{tie['kind'].title()} tie: {shared}, overlap {overlap}")
    _neighbourhood(around, tie, colour)

    first, last = min(tie["times"]), max(tie["times"])
    events, _ = np.histogram(np.clip(tie["times"], 0, edges[-1]), edges)
    width, used = edges[1], events > 0
    history.axvspan(first, last, color=colour, alpha=0.08, linewidth=0)
    history.bar(edges[:-1][used] + width / 2, events[used], 0.8 * width, color=colour)
    history.set(xlim=(0, edges[-1]), ylim=(0, 1.05 * tallest), ylabel="Contacts")
    history.set_xlabel("Days from the start of the observation")
    told = f"{count(tie['contacts'], 'contact')} within {span(max(last - first, 0.01) * 86_400)}"
    history.set_title(told, weight="normal", size=8.5, color=MUTED)
    style.as_counts(history.yaxis)
    history.locator_params(axis="y", nbins=3)


def _neighbourhood(axes: Axes, tie: Mapping[Any, Any], colour: str) -> None:
    common = tie["common_neighbours"]
    own = [tie[degree] - 1 - common for degree in ("degree_a", "degree_b")]
    scale = min(1, MOST_NEIGHBOURS_DRAWN / max(*own, common, 1))
    ends = np.array([[-1.0, 0], [1, 0]])

    def join(points: NDArray[np.float64], people: NDArray[np.float64], ink: str, line: str) -> None:
        spokes = [(end, point) for end in people for point in points]
        axes.add_collection(LineCollection(spokes, colors=line, linewidths=0.5, zorder=1))
        x, y = points.T
        axes.scatter(x, y, s=15, color=ink, edgecolors="white", linewidths=0.4, zorder=2)

    for end, others in zip(ends, own, strict=True):
        join(_disc(int(np.ceil(others * scale))) * 0.8 + 2.15 * end, end[None], GREY, PALE)
    between = _disc(int(np.ceil(common * scale))) * (0.55, 0.8)
    between[:, 1] += np.copysign(0.27, between[:, 1])
    join(between, ends, colour, colour + "55")
    axes.plot(*ends.T, color=INK, linewidth=2.4, marker="o", markersize=9, mec="white", zorder=3)
    axes.set(xlim=(-3.1, 3.1), ylim=(-1.15, 1.15))
    axes.set_axis_off()


def _disc(points: int) -> NDArray[np.float64]:
    """Points spread evenly over the unit disc, as a sunflower's seeds are."""
    seeds = np.arange(points)
    radius, angle = np.sqrt((seeds + 0.5) / max(points, 1)), seeds * _GOLDEN_ANGLE + 1
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def weekly_groups(figure: Figure, hours: pd.DataFrame, limit: float, zone: str | None) -> None:
    """`zone` is None where the times carry no dates, and so no weekdays."""
    # Undated times are read as Unix times, whose first day is a Thursday.
    hours = hours.sort_values("hour", key=lambda hour: hour if zone else (hour - 3 * 24) % 168)
    correlation = hours["overlap_correlation"].astype(float).where(hours["event_share"] > 0)
    groups, colours = (column.to_numpy().reshape(7, 24) for column in (hours["group"], correlation))
    axes = figure.add_subplot()
    day_axis: Axis = axes.yaxis
    hour_axis: Axis = axes.xaxis
    if style.is_narrow(figure):
        groups, colours, day_axis, hour_axis = groups.T, colours.T, hour_axis, day_axis
    mesh = axes.pcolormesh(colours, cmap=style.DIVERGING, vmin=-limit, vmax=limit)
    axes.add_collection(LineCollection(_borders(groups), colors="white", linewidths=1.8))
    for (row, column), group in np.ndenumerate(groups):
        shade = abs(colours[row, column]) / limit
        ink = PALE if np.isnan(shade) else "white" if shade > 0.7 else INK
        place = {"ha": "center", "va": "center", "in_layout": False}
        axes.text(column + 0.5, row + 0.5, str(group), place, color=ink, size=SMALL)
    axes.set(xlim=(0, groups.shape[1]), ylim=(groups.shape[0], 0))
    days = _WEEKDAYS if zone else [str(day) for day in range(7)]
    day_axis.set_ticks(np.arange(7) + 0.5, days)
    day_axis.set_label_text("" if zone else "Day of a seven-day cycle from time 0")
    hour_axis.set_ticks(range(0, 25, 3), [f"{hour:02}" for hour in range(0, 25, 3)])
    hour_axis.set_label_text(f"Hour of the day ({zone})" if zone else "Hour of that day")
    style.unframe(axes)
    style.colour_key(figure, mesh, axes, "Correlation with dynamic overlap")


def _borders(groups: NDArray[Any]) -> list[list[tuple[int, int]]]:
    upright = [[(x + 1, y), (x + 1, y + 1)] for y, x in np.argwhere(np.diff(groups, axis=1))]
    level = [[(x, y + 1), (x + 1, y + 1)] for y, x in np.argwhere(np.diff(groups, axis=0))]
    return upright + level


def percolation(figure: Figure, steps: pd.DataFrame, column: str, y: str, title: str) -> None:
    axes = style.panel(figure, "Share of ties removed", y, title)
    looks = {
        "weakest_first": (VERMILION, "-", "o"),
        "strongest_first": (BLUE, "-", "s"),
        "random": (GREY, "--", ""),
    }
    for order, (colour, line, marker) in looks.items():
        curve = steps[steps["order"] == order].sort_values("removed_share")
        x, label = curve["removed_share"], order.replace("_", " ")
        axes.plot(x, curve[column], line, color=colour, marker=marker, markersize=3, label=label)
    if (by_chance := f"{column}_by_chance") in steps:
        curve = steps.dropna(subset=by_chance).sort_values("removed_share")
        label = "weakest first, by chance"
        axes.plot(curve["removed_share"], curve[by_chance], ":", color=INK, label=label)
    axes.set_ylim(bottom=0)
    style.as_percent(axes.xaxis)
    if column == "largest_share":
        style.as_percent(axes.yaxis)
    style.legend_below(figure, 2)
