"""What `compare` reads off a tie table, worked out here from the events themselves."""

import numpy as np
import pandas as pd

from tests.forecasting.logs import PAIR, day, with_pairs
from tiewise.comparison.chance import Counts, Exposure


def counts(events, old, new):
    """The ties' pairs and `Counts`, and the `Exposure`, of two observations given in days."""
    events, sides, inside = with_pairs(events).sort_values("time"), [], []
    for start, end in map(day, old), map(day, new):
        inside.append(events["time"].between(start, end, "left"))
        seen = events[inside[-1]]
        seen = seen.assign(hour=seen["time"] // 3600, square=seen.groupby(PAIR)["time"].diff() ** 2)
        ties = seen.groupby(PAIR).agg(
            contacts=("time", "size"),
            hours=("hour", "nunique"),
            first=("time", "min"),
            last=("time", "max"),
            squares=("square", "sum"),
        )
        around = (end - start) - (ties["last"] - ties["first"])
        sides.append(ties.assign(concentration=(ties["squares"] + around**2) / (end - start) ** 2))
    both = pd.concat(sides, axis=1, sort=True).fillna(0)
    before, after = inside
    exposure = Exposure(
        *(np.sum(part) for part in (before & ~after, before & after, after & ~before))
    )
    return both.index, Counts(*(both[name].to_numpy() for name in Counts._fields)), exposure
