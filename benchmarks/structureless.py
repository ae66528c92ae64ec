"""Events with no structure for a finding to find, as pandas DataFrames."""

import os
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

DAY = 86_400
_START = 1_704_067_200  # Monday 1 January 2024


class Case(NamedTuple):
    name: str
    events: pd.DataFrame
    attributes: pd.DataFrame
    options: dict[str, Any]


def random_graph(people: int, events: int, days: int, spread: float, seed: int) -> Case:
    """Each event joins two people drawn by their activity, whose logarithm has that `spread`.

    One attribute is a coin toss. The other marks the busier half, who have more partners.
    """
    random = np.random.default_rng(seed)
    activity = random.lognormal(0, spread, people)
    source, target = random.choice(people, (2, events), p=activity / activity.sum())
    time = _START + np.sort(random.integers(0, days * DAY, events))
    duration = random.exponential(100, events).round()
    busier = (activity + random.random(people) * 1e-9).argsort().argsort() >= people // 2
    attributes = {"id": range(people), "coin": random.choice(["heads", "tails"], people)}
    return Case(
        f"{people:,} people, {events:,} events, {days} days, spread {spread}",
        pd.DataFrame({"source": source, "target": target, "time": time, "duration": duration}),
        pd.DataFrame(attributes | {"half": np.where(busier, "busier", "quieter")}),
        {"periods": "day" if days < 14 else "week" if days < 90 else "month"},
    )


def random_graphs() -> Iterator[Case]:
    sizes = (150, 4000, 2), (200, 9000, 6), (400, 6000, 42), (1000, 12_000, 120)
    for seed, (size, spread, _) in enumerate(product(sizes, (0, 0.7, 1.4), range(2))):
        yield random_graph(*size, spread, seed)


def shuffled_public_data() -> Iterator[Case]:
    """Each set with its recipients permuted, which keeps what everyone sent and received."""
    if "TIEWISE_TEST_DATA" not in os.environ:
        return
    data = Path(os.environ["TIEWISE_TEST_DATA"], "data")
    for seed, ((name, events, periods), _) in enumerate(product(_public_data(data), range(2))):
        random = np.random.default_rng(seed)
        people = np.union1d(events["source"], events["target"])
        coin = pd.DataFrame({"id": people, "coin": random.choice(["heads", "tails"], len(people))})
        if periods == "day":
            # Sensors list the smaller id first, which is no property of a person.
            pairs = random.permuted(events[["source", "target"]].to_numpy(), axis=1)
            events = events.assign(source=pairs[:, 0], target=pairs[:, 1])
        shuffled = events.assign(target=random.permutation(events["target"].to_numpy()))
        yield Case(f"{name}, shuffled", shuffled, coin, {"periods": periods})


def _public_data(data: Path) -> Iterator[tuple[str, pd.DataFrame, str]]:
    def spaced(file: str, *names: str) -> pd.DataFrame:
        return pd.read_csv(data / file, sep=r"\s+", header=None, usecols=[0, 1, 2], names=names)

    for name in "calls", "sms":
        events = pd.read_csv(data / f"copenhagen/{name}.csv").iloc[:, :3]
        events.columns = ["time", "source", "target"]
        yield f"Copenhagen {name}", events.assign(time=events["time"] + _START), "week"
    yield "CollegeMsg", spaced("collegemsg/CollegeMsg.txt.gz", "source", "target", "time"), "month"
    phones = pd.read_csv(data / "friends-family/records.csv.gz").query("direction == 'out'")
    phones = phones[phones["other"].isin(phones["served"])]
    phones = phones.rename(columns={"served": "source", "other": "target"})
    yield "Friends and Family", phones[["source", "target", "time"]], "month"
    for name, file, origin in (
        ("WS16", "ws16/tij_WS16.dat.gz", 0),
        ("SFHH", "sfhh/SFHH_tij.dat.gz", _START),
        ("The high school", "highschool/proximity.txt.gz", 0),
        ("The workplace", "workplace/workplace_InVS15_tij.dat.gz", _START),
    ):
        events = spaced(file, "time", "source", "target")
        yield name, events.assign(time=events["time"] + origin), "day"
