"""Plots of what changed since an earlier observation."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from tiewise.report import style
from tiewise.report.style import BLUE, GREEN, GREY, INK, ORANGE, PALE, SKY, VERMILION

_COLOURS = {"new": GREEN, "lost": VERMILION, "fading": ORANGE, "growing": SKY, "steady": PALE}


def kinds(figure: Figure, ties: Mapping[str, int], by_chance: Mapping[str, float]) -> None:
    axes = style.panel(figure, "Ties", "", "Ties that are not steady")
    style.name_rows(axes, list(ties))
    axes.barh(range(len(ties)), list(ties.values()), 0.64, color=[_COLOURS[k] for k in ties])
    rows = [list(ties).index(kind) for kind in by_chance]
    marks = list(by_chance.values())
    axes.plot(marks, rows, "|", color=INK, markersize=15, mew=1.6, label="if no tie had changed")
    axes.grid(axis="x")
    style.as_counts(axes.xaxis)
    style.legend_below(figure, 1)


def rate_ratios(figure: Figure, edges: Sequence[float], ties: Mapping[str, Sequence[int]]) -> None:
    """`edges` are in doublings."""
    x = "New rate over old, relative to overall activity"
    axes = style.panel(figure, x, "Ties", "Ties in both observations")
    middles, width = np.add(edges[:-1], edges[1:]) / 2, 0.92 * np.diff(edges)
    below = np.zeros(len(middles))
    for kind, counts in ties.items():
        axes.bar(middles, counts, width, below, fc=_COLOURS[kind], label=kind)
        below += counts
    axes.set_xticks([-4, -2, 0, 2, 4], ["1/16", "1/4", "1", "4", "16"])
    style.as_counts(axes.yaxis)
    style.legend_below(figure, len(ties))


def turnover(figure: Figure, observed: Sequence[int], expected: Sequence[int]) -> None:
    axes = style.panel(figure, "Share of a person's ties that are new or lost", "People")
    edges = np.linspace(0, 1, len(observed) + 1)
    axes.bar(edges[:-1] + edges[1] / 2, observed, 0.92 * edges[1], color=BLUE, label="observed")
    axes.stairs(expected, edges, color=GREY, linewidth=1.4, label="expected if no tie had changed")
    axes.set_xlim(0, 1)
    style.as_percent(axes.xaxis)
    style.as_counts(axes.yaxis)
    style.legend_below(figure, 2)
