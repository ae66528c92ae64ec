"""What a forecast knows of a tie at a cut. Times are in horizons, and counts are logarithms."""

from dataclasses import dataclass

import numpy as np

from tiewise.clock import local_hours
from tiewise.events.histories import Histories
from tiewise.forecasting.cuts import Cuts
from tiewise.forecasting.people import PERSON_FEATURES
from tiewise.forecasting.recency import SLOTS_PER_HORIZON, recency
from tiewise.kernels.arrays import Array, Floats
from tiewise.settings import MICROS, Span
from tiewise.tie_table.columns import bursts_at
from tiewise.tie_table.features import count_trains, sequence_features

_SLOT = 1 / SLOTS_PER_HORIZON

PEOPLE_FEATURES = (
    *(f"people_{name}_min" for name in ("short", "long", "degree")),
    *(f"people_{name}_max" for name in PERSON_FEATURES),
)
"""The lesser and the greater of the two people's values, since a pair has no order."""

_TIE_FEATURES = (
    "contacts",
    "active_days",
    "bursts",
    "reciprocity",
    "stability",
    "freshness",
    "idle",
    "relative_freshness",
    "slots",
    "short",
    "medium",
    "long",
    "overlap",
)


def feature_names(burst_gaps: tuple[Span, ...]) -> list[str]:
    return [*_TIE_FEATURES, *PEOPLE_FEATURES, *(bursts_at(gap).name for gap in burst_gaps)]


@dataclass(frozen=True)
class Describer:
    cuts: Cuts
    timezone: str
    directed: bool
    burst_gap: Span
    burst_gaps: tuple[Span, ...]

    def matrix(
        self, ties: Histories, cut: int, overlap: Floats, people: tuple[Array, Array]
    ) -> Array:
        """A float32 row of `feature_names` for each tie. Each must have an event before the cut.

        `overlap` and the two ends' `people` features are those at this cut.
        """
        time = self.cuts.time(cut)
        columns = self._of_events(_before(ties, time), time) | {"overlap": np.sqrt(overlap)}
        one, other = (values.astype(np.float32).T for values in people)
        for name, x, y in zip(PERSON_FEATURES, one, other, strict=True):
            columns[f"people_{name}_min"] = np.minimum(x, y)
            columns[f"people_{name}_max"] = np.maximum(x, y)
        return np.array([columns[name] for name in feature_names(self.burst_gaps)], np.float32).T

    def _of_events(self, past: Histories, cut: int) -> dict[str, Array]:
        hours, start = local_hours(past.time, self.timezone), self.cuts.first_event
        table = sequence_features(past, hours, start, cut, self.burst_gap.micros, self.directed)
        recent = recency(past, cut, self.cuts.horizon)
        span = table["stability"] * (MICROS / self.cuts.horizon)
        # A tie with one active slot has no rhythm yet, so a horizon stands for its usual gap.
        usual_gap = np.where(recent.slots > 1, span / np.maximum(recent.slots - 1, 1), 1)
        # What is added before a logarithm keeps values near 0 from counting as far apart.
        positive = {
            **{name: table[name] for name in ("contacts", "active_days", "bursts")},
            **{bursts_at(gap).name: count_trains(past, gap.micros) for gap in self.burst_gaps},
            "stability": span + 0.1,
            "freshness": recent.idle + _SLOT,
            "relative_freshness": (recent.idle + 0.01) / (usual_gap + _SLOT),
            "slots": recent.slots,
            "short": recent.short + 0.1,
            "medium": recent.medium + 0.01,
            "long": recent.long + 0.01,
        }
        logs = {name: np.log(values, dtype=np.float32) for name, values in positive.items()}
        return logs | {"idle": recent.idle, "reciprocity": np.nan_to_num(table["reciprocity"])}


def _before(ties: Histories, cut: int) -> Histories:
    is_past = ties.time < cut
    if is_past.all():
        return ties
    offsets = np.cumulative_sum(is_past, dtype=np.int64, include_initial=True)[ties.offsets]
    per_event = ties.time[is_past], ties.duration[is_past], ties.forward[is_past]
    return Histories(ties.a, ties.b, offsets, *per_event)
