"""Predictors and targets under names that need no look-up."""

from collections.abc import Mapping
from dataclasses import dataclass

from tiewise.prediction.columns import LABEL, WEEKLY_PROFILE
from tiewise.report.words import printable
from tiewise.tie_table.columns import burst_gap_of, channel_of, features_in

# A column that is not listed goes by its own name.
_PLAIN = {
    "contacts": "number of contacts",
    "total_duration": "total duration",
    "mean_duration": "mean duration",
    "active_days": "days with contact",
    "active_hours": "hours with contact",
    "iet_mean": "mean gap",
    "iet_mean_censored": "censored mean gap",
    "iet_std": "spread of gaps",
    "relay_time": "relay time",
    "age": "time to first contact",
    "stability": "first-to-last span",
    "freshness": "time since last contact",
    "relative_freshness": "relative freshness",
    "bursts": "number of bursts",
    "burst_size_mean": "mean burst size",
    "burst_size_std": "spread of burst sizes",
    "burst_size_cv": "variation of burst sizes",
    "burst_time_mean": "mean burst time",
    "burst_time_std": "spread of burst times",
    "burst_time_log_t": "skew of burst times",
    "memory": "memory of gaps",
    "burstiness_corrected": "corrected burstiness",
    "daily_jsd": "daily rhythm difference",
    "daily_jsd_corrected": "corrected rhythm difference",
    "predicted_overlap": "predicted overlap",
    "dynamic_overlap": "dynamic overlap",
    WEEKLY_PROFILE: "weekly profile",
}
_TARGETS = {"dynamic_overlap": "dynamic overlap", "overlap": "overlap", LABEL: "the given label"}
_LONGEST = 28


@dataclass(frozen=True)
class Names:
    weekly_labels: Mapping[str, str]
    """The hours of each weekly share, where the data has real weekdays."""

    def __call__(self, predictor: str) -> str:
        if (gap := burst_gap_of(predictor)) is not None:
            return f"bursts at a {gap} gap"
        if predictor.startswith("week_") and features_in([predictor]):
            group = f"weekly group {int(predictor.removeprefix('week_'))}"
            hours = f"share on {self.weekly_labels.get(predictor, '')}"
            return hours if predictor in self.weekly_labels and len(hours) <= _LONGEST else group
        if (channel := channel_of(predictor)) is not None:
            is_share = predictor.startswith("share_")
            return printable(f"share of {channel}" if is_share else f"{channel} contacts", _LONGEST)
        return _PLAIN.get(predictor) or printable(predictor, _LONGEST)

    def meaning(self, predictor: str) -> str:
        if predictor in self.weekly_labels:
            return f"Share of the events on {self.weekly_labels[predictor]}."
        if predictor == WEEKLY_PROFILE:
            return "All weekly shares together."
        declared = features_in([predictor])
        return declared[0].meaning.replace("`", "") if declared else "From --features."


def target_name(target: str) -> str:
    return _TARGETS.get(target) or printable(target, _LONGEST)
