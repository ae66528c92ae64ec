"""Plots of the forecast and its backtest."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tiewise.report import style
from tiewise.report.style import BLUE, GREY, INK, SMALL
from tiewise.report.words import decimal


def ranking(figure: Figure, aucs: Mapping[str, float]) -> None:
    """The first is the forecast. Bars grow from 0.5, which is a guess."""
    axes = style.panel(figure, "AUC (0.5 is a guess)", "", "Which ties were active")
    values = np.array(list(aucs.values()))
    style.name_rows(axes, list(aucs))
    colours = [BLUE, *[GREY] * (len(values) - 1)]
    axes.barh(range(len(values)), values - 0.5, 0.64, left=0.5, color=colours)
    axes.axvline(0.5, color=GREY, linewidth=0.6)
    for row, value in enumerate(values):
        text, end = decimal(value, 3), (max(value, 0.5), row)
        axes.annotate(text, end, (3, 0), textcoords="offset points", va="center", size=SMALL)
    axes.set_xlim(min(0.5, values.min() - 0.02), 1.1)
    axes.set_xticks([tick for tick in np.linspace(0, 1, 11) if tick >= axes.get_xlim()[0]])


def calibration(figure: Figure, bins: pd.DataFrame) -> None:
    """Bars are two binomial standard errors around the diagonal's value."""
    axes = style.panel(figure, "Forecast probability", "Share that was active", "How many")
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.9, linestyle="--", label="perfect")
    x, y = bins["predicted"], bins["observed"]
    error = 2 * np.sqrt(x * (1 - x) / bins["ties"])
    axes.vlines(x, y - error, y + error, color=BLUE, linewidth=1)
    axes.plot(x, y, color=BLUE, marker="o", label="backtest")
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    style.as_percent(axes.xaxis)
    style.as_percent(axes.yaxis)
    axes.legend(loc="upper left")


def probabilities(figure: Figure, shares: Sequence[float], mean: float) -> None:
    axes = style.panel(figure, "Probability of an event within the horizon", "Share of ties")
    width = 1 / len(shares)
    axes.bar((np.arange(len(shares)) + 0.5) * width, shares, 0.92 * width, color=BLUE)
    axes.axvline(mean, color=INK, linewidth=0.9, label="mean")
    axes.set_xlim(0, 1)
    style.as_percent(axes.xaxis)
    style.as_percent(axes.yaxis)
    axes.legend(loc="best")
