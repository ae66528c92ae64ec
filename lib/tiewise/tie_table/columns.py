"""Every column that `tiewise ties` writes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from tiewise.results.columns import Column, Table
from tiewise.settings import Span


@dataclass(frozen=True)
class Feature(Column):
    """A temporal column: `predict` ranks it and `score` learns from it."""

    symbol: str = ""
    """Its name in the paper. Empty for an addition."""

    @property
    def is_addition(self) -> bool:
        return not self.symbol


PAIR = (
    Column("node_a", "id", "The smaller id: in text order if ids are text."),
    Column("node_b", "id", "The larger id."),
)

_NO_SPREAD = "under 3 events, or every gap is 0"
_NO_SPAN = "the observation has no length"

# Each name here is assigned by a formula in `features.py`.
SEQUENCE_FEATURES = (
    Feature("contacts", "int64", "Number of events.", symbol="w"),
    Feature("total_duration", "float64", "Sum of durations.", "no event has a duration", "l"),
    Feature(
        "mean_duration",
        "float64",
        "Mean of the durations that are known.",
        "no event has a duration",
        "l̂",
    ),
    Feature(
        "reciprocity",
        "float64",
        "How far one side's share of the events is from ½; 0 is balanced.",
        "the data is undirected",
        "r",
    ),
    Feature("active_days", "int32", "Local dates with an event.", symbol="a_d"),
    Feature("active_hours", "int32", "Local (date, hour) pairs with an event.", symbol="a_h"),
    Feature("iet_mean", "float64", "Mean gap τ between consecutive events.", "under 2 events", "τ̄"),
    Feature("iet_std", "float64", "Standard deviation s of the gaps.", "under 3 events", "σ_τ"),
    Feature(
        "burstiness",
        "float64",
        "(s − τ̄) / (s + τ̄): −1 for clockwork, 0 for Poisson.",
        _NO_SPREAD,
        "B",
    ),
    Feature(
        "relay_time",
        "float64",
        "Στ² / (2 Στ): the mean wait for the next event.",
        "the gaps sum to 0",
        "τ̄_R",
    ),
    Feature("age", "float64", "From the observation's start to the first event.", symbol="age"),
    Feature("stability", "float64", "From the first event to the last.", symbol="TS"),
    Feature("freshness", "float64", "From the last event to the observation's end."),
    Feature(
        "relative_freshness", "float64", "`freshness` / `iet_mean`.", "`iet_mean` is null or 0", "f̂"
    ),
    Feature(
        "bursts",
        "int32",
        "Number of trains: runs of events with gaps of at most `--burst-gap`.",
        symbol="N^E",
    ),
    Feature("burst_size_mean", "float64", "Mean number of events in a train.", symbol="Ē"),
    Feature("burst_size_std", "float64", "Standard deviation of that number.", symbol="σ^E"),
    Feature("burst_size_cv", "float64", "`burst_size_std` / `burst_size_mean`.", symbol="CV^E"),
    Feature(
        "burst_time_mean",
        "float64",
        "Mean time at which trains begin, with the observation scaled to [0, 1].",
        _NO_SPAN,
        "t̄",
    ),
    Feature("burst_time_std", "float64", "Standard deviation of those times.", _NO_SPAN, "σ_t"),
    Feature(
        "burst_time_log_t",
        "float64",
        "ln(abs(t̄ − ½) · √`bursts` / `burst_time_std`): how lopsided the trains are.",
        "`burst_time_std` is 0, or t̄ is ½",
        "log T",
    ),
    Feature(
        "memory",
        "float64",
        "Pearson correlation of each gap with the next (Goh and Barabási 2008).",
        "under 4 events, or the earlier or later gaps are constant",
    ),
    Feature(
        "burstiness_corrected",
        "float64",
        "`burstiness` freed from its dependence on the number of gaps (Kim and Jo 2016).",
        "`burstiness` is null",
    ),
    Feature(
        "iet_mean_censored",
        "float64",
        "Mean of the Kaplan-Meier estimate of the gaps (Kivelä and Porter 2015), up to the longest "
        "one seen. Each whole gap counts twice, and `age` and `freshness` once each as censored.",
        "under 2 events",
    ),
)

_NO_CALLS = "either person has no outgoing event"

RHYTHM_FEATURES = (
    Feature(
        "daily_jsd",
        "float64",
        "Jensen-Shannon divergence, in nats, between the two people's outgoing events by hour "
        "of day (all their events, if undirected).",
        _NO_CALLS,
        "JSD",
    ),
    Feature(
        "daily_jsd_corrected",
        "float64",
        "`daily_jsd` less its mean over all ways of dealing the pair's pooled events between the "
        "two, to within 1% of that mean. It can be negative.",
        _NO_CALLS,
    ),
)

TOPOLOGY = (
    Column("degree_a", "int32", "Number of people that `node_a` has an event with."),
    Column("degree_b", "int32", "The same for `node_b`."),
    Column("common_neighbours", "int32", "Number of people that both have an event with."),
    Column(
        "overlap",
        "float64",
        "Common neighbours as a share of all the pair's other neighbours; 0 if there are none.",
    ),
    Column("dynamic_overlap", "float64", "Mean of the overlap in each window that has any event."),
)

PERSON_EVENTS = (
    Column("events_a", "int64", "Number of events of `node_a` with anyone, in either direction."),
    Column("events_b", "int64", "The same for `node_b`."),
)

OVERLAP_SERIES = Column(
    "overlap_series",
    "list<float64>",
    "With `--overlap-series`: the overlap in each window, in time order.",
    "(an element) the window is an outage",
)
RESERVED = Column(
    "reserved",
    "bool",
    "True if this tie's overlap helped to choose the weekly groups. `predict` and `score` "
    "never train or test on it.",
)


def weekly_share(group: int) -> Feature:
    return Feature(
        f"week_{group:02}",
        "float64",
        f"Share of the events in weekly group {group}.",
        symbol=f"C{group}",
    )


def bursts_at(gap: Span) -> Feature:
    name = f"bursts_{gap}".replace(".", "_")
    return Feature(name, "int32", f"`bursts` with a gap of {gap}.")


def burst_gap_of(column_name: str) -> Span | None:
    match = re.fullmatch(r"bursts_(\d+(?:_\d+)?[smhd])", column_name)
    return Span.parse(match[1].replace("_", ".")) if match else None


def channel_features(channel: str) -> tuple[Feature, Feature]:
    """A channel's count and share. `channel` is its name as `Provenance.channels` has it."""
    return (
        Feature(f"contacts_{channel}", "int64", f"Number of events of the channel `{channel}`."),
        Feature(f"share_{channel}", "float64", f"Share of the events of the channel `{channel}`."),
    )


def channel_of(column_name: str) -> str | None:
    """The channel that a tie table's column counts, or gives the share of."""
    match = re.fullmatch(r"(?:contacts|share)_([a-z0-9_]+)", column_name)
    return match[1] if match else None


def tie_columns(
    weekly_groups: int,
    burst_gaps: Iterable[Span] = (),
    overlap_series: bool = False,
    channels: Iterable[str] = (),
) -> tuple[Column, ...]:
    return (
        *PAIR,
        *SEQUENCE_FEATURES,
        *map(bursts_at, burst_gaps),
        *(feature for channel in channels for feature in channel_features(channel)),
        *RHYTHM_FEATURES,
        *map(weekly_share, range(1, weekly_groups + 1)),
        *TOPOLOGY,
        *PERSON_EVENTS,
        *([OVERLAP_SERIES] if overlap_series else []),
        RESERVED,
    )


def features_in(column_names: Iterable[str]) -> list[Feature]:
    """The temporal features among a tie table's columns."""
    fixed = {feature.name: feature for feature in (*SEQUENCE_FEATURES, *RHYTHM_FEATURES)}
    features = []
    for name in column_names:
        if name in fixed:
            features.append(fixed[name])
        elif match := re.fullmatch(r"week_(\d{2,3})", name):
            features.append(weekly_share(int(match[1])))
        elif (gap := burst_gap_of(name)) is not None:
            features.append(bursts_at(gap))
        elif channel := channel_of(name):
            features += [feature for feature in channel_features(channel) if feature.name == name]
    return features


TIES = Table("ties", "One row for each focal tie.", tie_columns(15, (), overlap_series=True))

TOP_SHARES = tuple(
    Column(
        f"top_share_{rank}",
        "float64",
        f"Share of those events that are on the person's {place}busiest tie.",
        f"`degree` is under {rank}" * (rank > 1),
    )
    for rank, place in enumerate(["", "second ", "third ", "fourth ", "fifth "], 1)
)

SIGNATURES = Table(
    "signatures",
    "One row for each subscriber who has an event. Ties to other networks count.",
    (
        Column("node", "id", "The person's id."),
        Column("degree", "int32", "Number of people that they have an event with."),
        Column("events", "int64", "Number of their events, in either direction."),
        *TOP_SHARES,
    ),
)

WEEKLY_GROUPS = Table(
    "weekly_groups",
    "One row for each hour of the week.",
    (
        Column("hour", "int32", "0 to 167, Monday 00:00 first."),
        Column("group", "int32", "The hour's group: 1 for `week_01`, and so on."),
        Column("label", "string", "The group's hours in words, such as Sat–Sun 12–16."),
        Column("event_share", "float64", "The hour's share of the sampled ties' events."),
        Column(
            "overlap_correlation",
            "float64",
            "Pearson correlation of the group's share with `dynamic_overlap`, on the sampled ties.",
            "either is constant",
        ),
    ),
)

EXAMPLES = Table(
    "examples",
    "A weak and a strong tie of about equal intensity, without ids.",
    (
        Column("kind", "string", "`weak` or `strong`, by overlap."),
        *(feature for feature in SEQUENCE_FEATURES if feature.name == "contacts"),
        *TOPOLOGY,
        Column(
            "times",
            "list<float64>",
            "The events, in days from the observation's start, rounded to a hundredth.",
        ),
    ),
)
