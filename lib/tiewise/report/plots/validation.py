"""The plot of each measure's agreement with a survey."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tiewise.prediction.columns import SCORE_NAMES
from tiewise.report import style
from tiewise.report.style import BLUE, GREY, MUTED, VERMILION


def agreement(figure: Figure, rows: pd.DataFrame, measure: str, chance: float) -> None:
    axes = style.panel(figure, measure, "")
    style.name_rows(axes, list(rows["name"]))
    axes.grid(axis="x")
    looks = dict.fromkeys(SCORE_NAMES, BLUE) | {"contacts": VERMILION}
    places, colours = np.arange(len(rows)), [looks.get(name, MUTED) for name in rows["predictor"]]
    axes.axvline(chance, color=GREY, linewidth=0.9, linestyle="--", label="chance")
    contacts = (rows["value"] - rows["gain"]).iloc[0]
    axes.axvline(contacts, color=VERMILION, linewidth=0.9, label="number of contacts")
    axes.hlines(places, rows["low"], rows["high"], color=colours, linewidth=1.1)
    axes.scatter(rows["value"], places, 20, colours, zorder=3)
    axes.locator_params(axis="x", nbins=4 if style.is_narrow(figure) else 8)
    style.legend_below(figure, 2)
