"""Plots of egonet persistence and its robustness."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tiewise.report import style
from tiewise.report.style import BLUE, GREY, INK, MUTED, PALE, SMALL
from tiewise.report.words import decimal, percent

MOST_POINTS = 5000
MOST_VIOLINS = 12
TYPE_COLOURS = {
    "loyal": BLUE,
    "switcher": style.ORANGE,
    "explorer": style.SKY,
    "avoider": style.VERMILION,
}
_MOST_VECTOR_POINTS = 600
_ALPHA = "Alpha (0 is chance)"
_ALPHA_LIMITS = (-1.06, 1.06)


def type_shares(figure: Figure, counts: pd.DataFrame, y: str = "", title: str = "") -> None:
    """A bar for each row of `counts`, which has a column for each type."""
    axes = style.panel(figure, "Share of the people who have a type", y, title)
    style.name_rows(axes, list(counts.index))
    shares = counts.div(counts.sum(axis=1), axis=0)
    left = np.zeros(len(shares))
    for name, colour in TYPE_COLOURS.items():
        widths = shares[name].to_numpy()
        bars = axes.barh(range(len(shares)), widths, 0.7, left, color=colour, ec="white")
        bars.set_label(name)
        labels = [percent(width) if width >= 0.1 else "" for width in widths]
        ink = "white" if name in ("loyal", "avoider") else INK
        axes.bar_label(bars, labels, label_type="center", color=ink, size=8)
        left = left + widths
    axes.set_xlim(0, 1)
    style.as_percent(axes.xaxis)
    style.legend_below(figure, 4)


def retention(figure: Figure, people: pd.Series[float], loyal: float) -> None:
    """The few people far below chance are counted in the lowest bar."""
    axes = style.panel(figure, "Retention (0 is chance)", "Share of people")
    edges = np.linspace(-0.525, 1.025, 32)
    counts, _ = np.histogram(people.clip(lower=-0.5), edges)
    axes.bar(edges[:-1], counts / max(len(people), 1), 0.05, align="edge", color=BLUE, ec="white")
    axes.axvline(0, color=INK, linewidth=0.9)
    axes.axvline(loyal, color=GREY, linewidth=0.9, linestyle=":")
    axes.set_title(
        "dotted: the least for the loyal", loc="right", size=8, weight="normal", color=MUTED
    )
    axes.set_xlim(edges[0], edges[-1])
    style.as_percent(axes.yaxis)


def behaviour(
    figure: Figure, egos: pd.DataFrame, similarity: str, settings: Mapping[str, Any]
) -> None:
    axes = style.panel(figure, "Mean alpha (0 is chance)", "Dispersion (TMDT)", similarity.title())
    axes.grid(False)
    switcher, loyal, avoider = (
        settings[name] for name in ("switcher_above", "loyal_above", "avoider_below")
    )
    top = 1.12 * max(0.55, switcher, egos[["tmdt_jaccard", "tmdt_cosine"]].to_numpy().max())
    axes.axhline(switcher, color=GREY, linewidth=0.9, linestyle=":")
    axes.vlines([avoider, loyal], -0.11 * top, switcher, color=GREY, linewidth=0.9, linestyle=":")
    # Dispersion is never negative, so no point can cover a name below the axis.
    regions = {"avoider": (-1, avoider), "explorer": (avoider, loyal), "loyal": (loyal, 1)}
    for name, (low, high) in regions.items():
        if high - low >= 0.3:
            axes.text((low + high) / 2, -0.065 * top, name, ha="center", va="center", color=MUTED)
    axes.text(-1, top, "switcher", va="top", color=MUTED)
    axes.set(xlim=_ALPHA_LIMITS, ylim=(-0.11 * top, top))
    _people(figure, axes, egos, f"mean_alpha_{similarity}", f"tmdt_{similarity}")
    _ring_pile(axes, egos[[f"mean_alpha_{similarity}", f"tmdt_{similarity}"]])


def _ring_pile(axes: Axes, points: pd.DataFrame) -> None:
    """Many people on one spot would look like one person."""
    spots = ((points * 20).round() / 20).value_counts(normalize=True).reset_index()
    x, y, share = spots.iloc[0]
    if share >= 0.2:
        axes.plot(x, y, "o", ms=13, mfc="none", mec=style.VERMILION, clip_on=False, zorder=4)
        note = f"in the ring: {percent(share)} of people"
        axes.set_title(note, loc="right", size=8, weight="normal", color=style.VERMILION)


def jaccard_against_cosine(figure: Figure, egos: pd.DataFrame, measure: str, name: str) -> None:
    axes = style.panel(figure, f"{name}, Jaccard", f"{name}, cosine", name)
    axes.grid(False)
    columns = [f"{measure}_jaccard", f"{measure}_cosine"]
    widest = max(0.5, egos[columns].to_numpy().max())
    limits = _ALPHA_LIMITS if measure == "mean_alpha" else (-0.04 * widest, 1.05 * widest)
    axes.plot(limits, limits, color=GREY, linewidth=0.9, linestyle=":")
    axes.set(xlim=limits, ylim=limits)
    _people(figure, axes, egos, *columns)


def _people(figure: Figure, axes: Axes, egos: pd.DataFrame, x: str, y: str) -> None:
    if len(egos) > MOST_POINTS:
        egos = egos.sample(MOST_POINTS, random_state=0)
    crowded = len(egos) > _MOST_VECTOR_POINTS
    most = egos["measures"].max()
    points = axes.scatter(
        egos[x],
        egos[y],
        c=egos["measures"],
        cmap=style.ORDERED,
        vmin=1,
        vmax=max(most, 2),
        s=5 if crowded else 19,
        alpha=0.7 if crowded else 0.9,
        edgecolors="white",
        linewidths=0 if crowded else 0.4,
        rasterized=crowded,
        zorder=3,
    )
    if most > 1:
        key = style.colour_key(figure, points, axes, "Pairs of periods measured")
        key.locator = MaxNLocator(5, integer=True)


def consecutive(figure: Figure, alphas: pd.DataFrame, similarity: str) -> None:
    """`alphas` are rows of `persistence` for consecutive periods."""
    by_pair = alphas.groupby("period_a")[f"alpha_{similarity}"]
    quartiles = by_pair.quantile(np.array([0.25, 0.5, 0.75])).unstack()
    earlier = quartiles.index.to_numpy()
    if np.ptp(earlier) >= MOST_VIOLINS:
        axes = style.panel(figure, "The earlier period", _ALPHA, similarity.title())
        _median_and_quartiles(axes, earlier, *quartiles.to_numpy().T)
    else:
        axes = style.panel(figure, "Consecutive periods", _ALPHA, similarity.title())
        for period, (_, values) in zip(earlier, by_pair, strict=True):
            _violin(axes, period, values)
        axes.plot(earlier, quartiles[0.5], color=BLUE, marker="o", linewidth=1.2, mec="white", ms=5)
        labels = [f"{period}–{period + 1}" for period in earlier]
        every = 1 if len("".join(labels)) <= 36 else 2
        axes.set_xticks(earlier[::every], labels[::every])
        axes.set(xlim=(earlier[0] - 0.6, earlier[-1] + 0.6), ylim=_ALPHA_LIMITS)


def _violin(axes: Axes, place: int, alphas: pd.Series[float]) -> None:
    """Smoothed with mirrors at ±1, where alphas pile up."""
    counts, edges = np.histogram(alphas, 80, (-1, 1))
    kernel = np.exp(-0.5 * np.square(np.arange(-9, 10) / 3))
    density = np.convolve(np.pad(counts, 9, "symmetric"), kernel, "valid")
    half = 0.44 * density / density.max()
    heights = np.linspace(edges[0], edges[-1], len(half))
    axes.fill_betweenx(heights, place - half, place + half, fc=style.SKY, alpha=0.45)


def by_distance(figure: Figure, rows: pd.DataFrame, title: str) -> None:
    axes = style.panel(figure, "Distance between the two periods (periods)", _ALPHA, title)
    columns = ["distance", "lower_quartile", "median", "upper_quartile"]
    _median_and_quartiles(axes, *rows.sort_values("distance")[columns].to_numpy().T)


def _median_and_quartiles(axes: Axes, x: Any, low: Any, median: Any, high: Any) -> None:
    axes.fill_between(x, low, high, fc=style.SKY, alpha=0.3)
    axes.plot(x, median, color=BLUE, marker="o" if len(x) <= 30 else "")
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    axes.set_ylim(_ALPHA_LIMITS)


def estimators(figure: Figure, quantiles: pd.DataFrame, title: str) -> None:
    """`quantiles` has a row for each estimator: its 10th, 25th, 50th, 75th and 90th percentile."""
    axes = style.panel(figure, "Dispersion of a person's alphas", "", title)
    style.name_rows(axes, list(quantiles.index))
    axes.grid(axis="x")
    rows, (p10, p25, median, p75, p90) = np.arange(len(quantiles)), quantiles.to_numpy().T
    colours = [BLUE if name == "TMDT" else PALE for name in quantiles.index]
    axes.hlines(rows, p10, p90, colours, linewidth=1.2)
    axes.hlines(rows, p25, p75, colours, linewidth=7)
    axes.plot(median, rows, "o", color="white", mec=INK, markeredgewidth=0.8)


def agreement(figure: Figure, matrix: pd.DataFrame, axis: str, title: str, lowest: float) -> None:
    axes = style.panel(figure, axis, axis, title)
    size, values = len(matrix), matrix.to_numpy(dtype=float)
    edges = np.arange(size + 1) - 0.5
    mesh = axes.pcolormesh(
        edges, edges, values, cmap=style.SEQUENTIAL, vmin=lowest, vmax=1, ec="white", lw=0.5
    )
    places: Sequence[int] = range(0, size, 1 if size <= 8 else 3)
    labels = [str(matrix.index[place]) for place in places]
    axes.set_xticks(places, labels)
    axes.set_yticks(places, labels)
    style.unframe(axes)
    if size > 8:
        style.colour_key(figure, mesh, axes, "Agreement (cosine)")
        return
    for (row, column), value in np.ndenumerate(values):
        ink = "white" if value > lowest + 0.58 * (1 - lowest) else INK
        text = "" if np.isnan(value) else decimal(value)
        axes.text(column, row, text, ha="center", va="center", color=ink, size=SMALL)
