"""The seven made-up behaviours on which the paper compares dispersion estimators (Appendix A)."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tiewise.npc.dispersion import ESTIMATORS, describe

# Each one's usual alpha (None: anywhere), and how many of its alphas lapse to 0: share and number.
ARCHETYPES = {
    "super loyal": (1, 0.0, 0),
    "loyal": (1, 0.1, 2),
    "mildly loyal": (1, 0.2, 5),
    "bursty": (None, 0.0, 0),
    "mildly disloyal": (-1, 0.2, 5),
    "disloyal": (-1, 0.1, 2),
    "super disloyal": (-1, 0.0, 0),
}


def archetypes(
    sizes: Sequence[int] = (10, 30, 50, 70),
    noise: float = 0.1,
    trials: int = 100,
    trim: float = 12,
    seed: int = 0,
) -> pd.DataFrame:
    """Each estimator's mean over `trials` people of each archetype, who have `size` alphas each.

    `lapses` says whether a fixed `share` or a fixed `number` of a person's alphas is near 0.
    """
    random = np.random.default_rng(seed)
    rows = []
    for lapses, size, archetype in product(("share", "number"), sizes, ARCHETYPES):
        usual, share, number = ARCHETYPES[archetype]
        alphas = random.uniform(-1, 1, (trials, size))
        if usual is not None:
            alphas *= noise
            lapsed = round(share * size) if lapses == "share" else number
            alphas[:, lapsed:] = usual * (1 - np.abs(alphas[:, lapsed:]))
        found = describe(alphas.ravel(), np.arange(trials + 1) * size, trim)
        rows.append((lapses, size, archetype, *(found[name].mean() for name in ESTIMATORS)))
    return pd.DataFrame(rows, columns=["lapses", "size", "archetype", *ESTIMATORS])


def archetype_figure(table: pd.DataFrame) -> Figure:
    """A panel for each estimator, from the result of `archetypes`."""
    figure = Figure(figsize=(10, 7.5), layout="constrained")
    panels = figure.subplots(3, 3, sharey=True, squeeze=False).ravel()
    sizes = table["size"].min(), table["size"].max()
    for panel, estimator in zip(panels, ESTIMATORS, strict=True):
        for size, colour in zip(sizes, ("#d55e00", "#0072b2"), strict=True):
            for lapses, line in {"share": "o-", "number": "x:"}.items():
                rows = table[(table["size"] == size) & (table["lapses"] == lapses)]
                label = f"{size} alphas, a fixed {lapses} near 0"
                panel.plot(rows[estimator], rows["archetype"], line, color=colour, label=label)
        panel.set_title(estimator)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.legend(handles=panels[0].lines, loc="outside lower center", ncols=2, frameon=False)
    return figure
