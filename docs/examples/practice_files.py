"""Write made-up files for the tutorials into the current folder."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from tiewise.synthetic.settings import CitySettings
from tiewise.synthetic.tables import as_city, events_of, subscribers_of

FIRST_MORNING = 1_717_398_000  # 09:00 on 3 June 2024 in Berlin
BREAKS = [(1.5, 2), (3.5, 4.5), (6, 6.5)]  # in hours from then


def write_calls() -> None:
    city = as_city(CitySettings(people=400, market_share=0.7))
    calls = events_of(city, 0, city.people).to_pandas()
    calls["timestamp"] = pd.to_datetime(calls["timestamp"], unit="s")
    calls.to_csv("calls.csv", header=["A_PARTY", "B_PARTY", "START", "SECONDS"], index=False)
    subscribers = subscribers_of(city, 0, city.people).to_pandas()
    subscribers.to_csv("subscribers.txt", header=False, index=False)


def write_conference(people: int = 60) -> None:
    """Two days. Students keep to their own group of six, and professors mingle."""
    random = np.random.default_rng(0)
    pairs = np.array(list(combinations(range(people), 2)))
    together = (pairs[:, 0] // 6 == pairs[:, 1] // 6) & (pairs[:, 1] < people // 2)
    appeal = np.where(together, 30, 1)
    snapshots = set()
    for day, step in np.ndindex(2, 8 * 180):
        in_break = any(start <= step / 180 < end for start, end in BREAKS)
        for pair in random.choice(
            pairs, random.poisson(4 if in_break else 0.2), p=appeal / appeal.sum()
        ):
            for later in range(random.geometric(0.25)):
                snapshots.add((FIRST_MORNING + day * 86_400 + 20 * (step + later), *pair))
    np.savetxt("contacts.dat", sorted(snapshots), fmt="%d")
    roles = (f"{i},{'student' if i < people // 2 else 'professor'}\n" for i in range(people))
    Path("people.csv").write_text("id,role\n" + "".join(roles))


if __name__ == "__main__":
    write_calls()
    write_conference()
