"""The stretch of time that a job read: its bounds, its clock and its activity."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiewise.report.results import Results

DAY = 86_400
_BIN_SECONDS = (1, 5, 20, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, DAY, 7 * DAY, 28 * DAY)
# Spelled out, as `strftime` would follow the host's locale.
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_SHORTEST_SILENCE = 12 * 3600
_MOST_SILENCES = 5


class Stretch(NamedTuple):
    """In Unix seconds."""

    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


class Bins(NamedTuple):
    edges: NDArray[np.float64]
    events: NDArray[np.float64]
    seconds: float


@dataclass(frozen=True)
class Observation:
    whole: Stretch
    timezone: str
    dated: bool
    activity: pd.DataFrame

    @classmethod
    def of(cls, results: Results, job: str) -> Self:
        reading = results.jobs[job].facts["reading"]
        activity = results.table(job, "activity").sort_values("time", ignore_index=True)
        whole = Stretch(reading["start"], reading["end"])
        return cls(whole, reading["timezone"], reading["dated"], activity)

    def local(self, time: float) -> datetime:
        return datetime.fromtimestamp(time, ZoneInfo(self.timezone if self.dated else "UTC"))

    def day(self, time: float) -> str:
        if not self.dated:
            return f"day {time // DAY:,.0f}"
        local = self.local(time)
        return f"{local.day} {MONTHS[local.month - 1]} {local.year}"

    def moment(self, time: float) -> str:
        return f"{self.day(time)}, {self.local(time):%H:%M}"

    def midnight_before(self, time: float) -> float:
        return self.local(time).replace(hour=0, minute=0, second=0, microsecond=0).timestamp()

    def binned(self, stretch: Stretch, most: int, like: float = 0) -> Bins:
        """At most about `most` bins of a round length, or those that `like` seconds would get."""
        finest = float(self.activity["seconds"].iloc[0])
        wanted = max(like, stretch.seconds) / most
        fitting = (size for size in _BIN_SECONDS if size >= wanted and size % finest == 0)
        seconds = next(fitting, finest * np.ceil(wanted / finest))
        # Edges fall on those of the stored bins, as near to local midnight as they can.
        first = float(self.activity["time"].iloc[0])
        anchor = first + round((self.midnight_before(stretch.start) - first) / finest) * finest
        start = anchor + (stretch.start - anchor) // seconds * seconds
        edges = start + seconds * np.arange(max(np.ceil((stretch.end - start) / seconds), 1) + 1)
        events, _ = np.histogram(self.activity["time"], edges, weights=self.activity["events"])
        return Bins(edges, events.astype(float), seconds)

    def silences(self) -> list[Stretch]:
        """The longest stretches of half a day or more without an event, longest first."""
        times = self.activity["time"].to_numpy()
        starts = np.append(self.whole.start, times + self.activity["seconds"].to_numpy())
        ends = np.append(times, self.whole.end)
        longest = np.argsort(starts - ends, kind="stable")[:_MOST_SILENCES]
        found = (Stretch(starts[place], ends[place]) for place in longest)
        return [silence for silence in found if silence.seconds >= _SHORTEST_SILENCE]
