"""A small network with planted answers, ids that are easy to find, and awkward text."""

from itertools import combinations

import numpy as np
import pandas as pd

PEOPLE, HOUSEHOLD = 120, 6
ID_PREFIX = "villager"
FEATURE = r"<script>$\alpha$&$^"
ATTRIBUTE = "<img src=x onerror=alert(1)>"
LOYAL_GROUP = "</td><script>alert($1$)</script>"
SMALL_GROUP = "only-ten-of-us"
PERIOD_LABEL = "{{ 7*7 }} <b>$x$"
START = pd.Timestamp("2024-03-04")


def write_village(folder):
    """Households talk every week, except that the last third of the village drifts.

    Strangers meet in one burst of as many calls, so days with contact beat the count.
    """
    random = np.random.default_rng(0)
    calls = []
    for first in range(0, PEOPLE, HOUSEHOLD):
        for pair in combinations(range(first, first + HOUSEHOLD), 2):
            days = random.uniform(0, 42, random.integers(12, 30) if first < 80 else 3)
            calls += [(*random.permutation(pair), day) for day in days]
    for _ in range(300):
        pair, day = random.choice(PEOPLE, 2, replace=False), random.uniform(0, 41)
        calls += [(*pair, day + late) for late in random.uniform(0, 0.2, random.integers(1, 14))]
    source, target, days = np.array(calls).T
    ids = np.array([f"{ID_PREFIX}{person:03}" for person in range(PEOPLE)])
    events = pd.DataFrame(
        {
            "caller": ids[source.astype(int)],
            "callee": ids[target.astype(int)],
            "time": (START + pd.to_timedelta(days, "D")).floor("s"),
            "duration": random.integers(1, 600, len(days)),
        }
    )
    events.loc[:6, "callee"] = events["caller"]
    events.to_csv(folder / "calls.csv", index=False)

    pairs = pd.DataFrame(np.sort(events[["caller", "callee"]][7:]), columns=["node_a", "node_b"])
    pairs = pairs.drop_duplicates()
    pairs[FEATURE] = random.random(len(pairs))
    pairs.to_csv(folder / "features.csv", index=False)
    groups = np.repeat([LOYAL_GROUP, SMALL_GROUP, "drifters"], [68, 10, 42])
    pd.DataFrame({"id": ids, ATTRIBUTE: groups}).to_csv(folder / "people.csv", index=False)
    edges = pd.date_range(START, periods=5, freq="10D")
    labels = [PERIOD_LABEL, "b", "c", "d"]
    periods = pd.DataFrame({"start": edges[:-1], "end": edges[1:], "label": labels})
    periods.to_csv(folder / "periods.csv", index=False)
