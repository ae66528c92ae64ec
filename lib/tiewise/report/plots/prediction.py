"""Plots of the classifier suite and the strength score. Predictors have plain names here."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tiewise.report import style
from tiewise.report.style import BLUE, FAINT, GREY, INK, MUTED, SMALL, VERMILION
from tiewise.report.words import decimal, printable

MODELS = {"logistic": "logistic", "forest": "forest", "qda": "QDA", "adaboost": "AdaBoost"}
MEAN_MCC = "MCC, mean over cutoffs"
Limits = tuple[float, float]
"""Of the vertical axis, so that plots which stand together share it."""


def model_name(model: object) -> str:
    return MODELS.get(str(model)) or printable(model, 40)


def rows_height(rows: int, margin: float = 1.0) -> float:
    return margin + 0.175 * rows


def ranking(figure: Figure, ranked: pd.DataFrame, by_cutoff: pd.DataFrame) -> None:
    """`by_cutoff` has the rows of `ranked`, and a column for each cutoff's percentile."""
    narrow = style.is_narrow(figure)
    heat, means = figure.subplots(1, 2, width_ratios=[1, 1] if narrow else [1.35, 1])
    rows, cutoffs = by_cutoff.shape
    mesh = heat.pcolormesh(
        np.arange(cutoffs + 1) - 0.5,
        np.arange(rows + 1) - 0.5,
        by_cutoff.to_numpy(),
        cmap=style.SEQUENTIAL,
        vmin=0,
        vmax=max(by_cutoff.to_numpy().max(), 0.1),
        edgecolors="white",
        linewidth=0.1 if narrow else 0.5,
    )
    style.name_rows(heat, list(ranked["name"]))
    style.unframe(heat)
    every = -(-cutoffs // (5 if narrow else 10))
    heat.set_xticks(range(0, cutoffs, every), map(str, by_cutoff.columns[::every]))
    heat.set_xlabel("Cutoff (percentile)")
    heat.set_title("At each cutoff")
    key = figure.colorbar(mesh, ax=heat, location="bottom", label="MCC", pad=0.01, aspect=30)
    key.ax.spines[:].set_visible(False)
    key.ax.locator_params(nbins=3 if narrow else 6)

    means.set_title("On average")
    against_contacts(means, ranked)
    means.tick_params(labelleft=False)
    means.locator_params(axis="x", nbins=3 if narrow else 6)
    means.set_xlabel("Mean MCC" if narrow else MEAN_MCC)
    figure.legend(loc="outside upper right", ncols=3)
    _stress_contacts(heat, ranked)


def against_contacts(axes: Axes, ranked: pd.DataFrame) -> None:
    style.name_rows(axes, list(ranked["name"]))
    axes.grid(axis="x")
    ranked = ranked.reset_index(drop=True)
    is_contacts, beats = ranked["predictor"] == "contacts", ranked["beats_contacts"]
    baseline = (ranked["mcc"] - ranked["gain"]).iloc[0]
    axes.axvline(baseline, color=VERMILION, linewidth=0.9)
    for members, label, colour, face, marker in (
        (beats, "beats contacts", BLUE, BLUE, "o"),
        (~beats & ~is_contacts, "no better", GREY, "white", "o"),
        (is_contacts, "contacts", VERMILION, VERMILION, "D"),
    ):
        if members.any():
            rows = ranked[members]
            low, high = rows["mcc"] - rows["noise"], rows["mcc"] + rows["noise"]
            axes.hlines(rows.index, low, high, color=colour, linewidth=1.1)
            axes.plot(rows["mcc"], rows.index, marker, color=colour, mfc=face, ms=4.5, label=label)


def added(figure: Figure, ranked: pd.DataFrame, smallest: float) -> None:
    """Each feature's gain over the baseline, beside the gain that it needs."""
    axes = style.panel(figure, "Gain in mean MCC", "")
    rows, adds = np.arange(len(ranked)), ranked["adds_beyond_chance"].to_numpy()
    style.name_rows(axes, list(ranked["name"]))
    needed = np.fmax(ranked["added_noise"], smallest)
    axes.barh(rows, needed, 0.7, color=style.PALE, label="within chance")
    axes.axvline(0, color=GREY, linewidth=0.6)
    for members, label, colour, face in (
        (adds, "adds", BLUE, BLUE),
        (~adds, "does not", MUTED, "w"),
    ):
        if members.any():
            gains = ranked["added"].to_numpy()[members]
            axes.plot(gains, rows[members], "o", color=colour, mfc=face, ms=4.5, label=label)
    axes.locator_params(axis="x", nbins=4)
    style.legend_below(figure, 3)


def _stress_contacts(axes: Axes, ranked: pd.DataFrame) -> None:
    for label, predictor in zip(axes.get_yticklabels(), ranked["predictor"], strict=True):
        if predictor == "contacts":
            label.set(color=VERMILION, weight="bold")


def pairs(figure: Figure, alone: pd.DataFrame, paired: Mapping[str, Sequence[float]]) -> None:
    """`paired` holds, for each partner, a score for each row of `alone`."""
    narrow = style.is_narrow(figure)
    axes = style.panel(figure, MEAN_MCC, "")
    axes.locator_params(axis="x", nbins=4 if narrow else 8)
    rows = np.arange(len(alone))
    for row in rows[::2]:
        axes.axhspan(row - 0.5, row + 0.5, color=FAINT, alpha=0.6, linewidth=0, zorder=0)
    error = 2 * alone["mcc_sd"]
    axes.hlines(rows, alone["mcc"] - error, alone["mcc"] + error, color=GREY, linewidth=1.1)
    axes.plot(alone["mcc"], rows, "o", color=INK, mfc="white", markersize=5, label="alone")
    shifts = np.linspace(-0.24, 0.24, len(paired))
    for name, shift, (colour, marker) in zip(paired, shifts, style.SERIES, strict=False):
        axes.plot(paired[name], rows + shift, marker, color=colour, label=f"with {name}")
    style.name_rows(axes, list(alone["name"]))
    _stress_contacts(axes, alone)
    style.legend_below(figure, 1 if narrow else 3)


def stratified(
    figure: Figure, groups: pd.DataFrame, bands: Sequence[str], name: str, y: str, limits: Limits
) -> None:
    """`bands` are those of all these plots, so that a band has one colour. `p10` may be null."""
    axes = style.panel(figure, "Rank within the band (0 lowest, 1 highest)", y, f"By {name}")
    for band, colour in zip(bands, style.ORDERED(np.linspace(0, 1, len(bands))), strict=True):
        rows = groups[groups["band"] == band].sort_values("rank")
        if len(rows):
            axes.fill_between(rows["rank"], rows["p10"], rows["p90"], fc=colour, alpha=0.13)
            axes.plot(rows["rank"], rows["mean"], color=colour, marker="o", ms=3, label=band)
    axes.set(xlim=(-0.01, 1.01), ylim=limits)
    style.legend_below(figure, len(bands), "Contacts in the tie")


def full_model(figure: Figure, scores: pd.DataFrame, title: str, limits: Limits) -> None:
    axes = style.panel(figure, "Cutoff (percentile)", "MCC", title)
    models = set(scores["model"])
    for place, model in enumerate([*MODELS, *sorted(models - MODELS.keys())]):
        rows = scores[scores["model"] == model].sort_values("percentile")
        colour, marker = style.SERIES[place % len(style.SERIES)]
        if len(rows):
            x, mcc, error = rows["percentile"], rows["mcc"], 2 * rows["mcc_sd"]
            line: dict[str, Any] = {
                "linestyle": "-" if model in MODELS else "--",
                "label": model_name(model),
            }
            axes.fill_between(x, mcc - error, mcc + error, fc=colour, alpha=0.12)
            axes.plot(x, mcc, color=colour, marker=marker, markersize=3.2, lw=1.3, **line)
    axes.set(xlim=(-3, 100), ylim=limits)
    style.legend_below(figure, 4 if models <= MODELS.keys() else 2)


def bars(
    figure: Figure,
    values: Sequence[tuple[str, float]],
    colours: Sequence[str] | str,
    x: str,
    title: str = "",
) -> None:
    axes = style.panel(figure, x, "", title)
    names, lengths = zip(*values, strict=True)
    style.name_rows(axes, names)
    axes.barh(range(len(values)), lengths, 0.64, color=colours)
    axes.axvline(0, color=GREY, linewidth=0.6)
    for row, length in enumerate(lengths):
        text, end = decimal(length), (max(length, 0), row)
        axes.annotate(text, end, (3, 0), textcoords="offset points", va="center", size=SMALL)
    axes.set_xlim(min(0, 1.1 * min(lengths)), max(1.18 * max(lengths), 0.05))
    axes.locator_params(axis="x", nbins=5)


def burst_gaps(figure: Figure, sweep: pd.DataFrame) -> None:
    axes = style.panel(figure, "Longest gap inside a burst", MEAN_MCC)
    places = np.arange(len(sweep))
    baseline = (sweep["mcc"] - sweep["gain"]).iloc[0]
    axes.axhline(baseline, color=VERMILION, linewidth=0.9, label="number of contacts")
    axes.vlines(places, sweep["mcc"] - sweep["noise"], sweep["mcc"] + sweep["noise"], BLUE, lw=1)
    axes.plot(places, sweep["mcc"], color=BLUE, marker="o", label="number of bursts")
    every = -(-len(sweep) // 8)
    axes.set_xticks(places[::every], sweep["label"][::every])
    axes.margins(0.08, 0.15)
    style.legend_below(figure, 2)
