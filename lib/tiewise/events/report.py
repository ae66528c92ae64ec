"""What reading found: where each row went, and whether the events can be trusted."""

from dataclasses import dataclass
from typing import Any

from tiewise.clock import DAY, HOUR, local_datetime
from tiewise.errors import InputError
from tiewise.events.columns import EXTRA_RECIPIENTS, KINDS
from tiewise.events.histories import MOST_CHANNELS
from tiewise.events.plan import Plan
from tiewise.events.timeline import Timeline
from tiewise.input.records import RowCounts
from tiewise.input.values.times import UNDATED_BEFORE
from tiewise.settings import MICROS

_REMEDIES = {
    "time": "say how times are written with --time-format or --time-unit",
    "duration": "give --decimal if a duration such as 1,200 is the cause",
    "direction": "give --columns direction=_ if that column is not a side of the call",
    "shape": "check the separator and quotes with `tiewise inspect`",
}
_REPORTED_SILENCE = DAY


def check_rejected(found: RowCounts, allowed: float) -> None:
    rejected, rows = (
        found.counts["rejected"],
        found.counts["rows_read"] - found.counts["comment_lines"],
    )
    if rejected <= allowed * rows * (1 + 1e-12) and rejected < max(rows, 1):
        return
    remedy = max(_REMEDIES, key=lambda role: found.counts[f"rejected_{role}"])
    lines = [
        f"{rejected:,} of {rows:,} rows cannot be read; --max-rejected allows {allowed * 100:g}%.",
        *(f"  {file}{f', line {n}' if n else ''}: {why}" for file, n, why in found.examples),
        f"Mend them, {_REMEDIES[remedy]}, or raise --max-rejected.",
    ]
    raise InputError("\n".join(lines))


@dataclass(frozen=True)
class ReadReport:
    plan: Plan
    found: RowCounts
    timeline: Timeline

    @classmethod
    def of(cls, plan: Plan, found: RowCounts, timelines: list[Timeline]) -> ReadReport:
        check_rejected(found, plan.settings.max_rejected)
        if timelines:
            return cls(plan, found, Timeline.merged(timelines))
        if not found.counts["rows_read"]:
            filtered = " that --where keeps" if plan.settings.where else ""
            raise InputError(f"{plan.where} has no rows{filtered}.")
        message = f"No event is left of {plan.where}: {_sum(found, 0)}."
        if found.counts["other_channels"]:
            message += f" --channel can choose from: {', '.join(sorted(found.channels))}."
        if found.counts["outside_observation"]:
            message += " Check --start and --end."
        raise InputError(message)

    @property
    def start(self) -> int:
        return self.timeline.first if self.plan.window.start is None else self.plan.window.start

    @property
    def end(self) -> int:
        return self.timeline.last if self.plan.window.end is None else self.plan.window.end

    @property
    def dated(self) -> bool:
        return not self.plan.may_be_undated or self.timeline.last >= UNDATED_BEFORE

    @property
    def has_served(self) -> bool:
        """Whether the rows name subscribers. The log of one phone or account has only partners."""
        return self.found.counts["served"] > 1 and not self.plan.is_one_account

    @property
    def accounting(self) -> dict[str, int]:
        counts = self.found.counts
        kinds = {kind: counts[kind] for kind in (EXTRA_RECIPIENTS, *KINDS) if counts[kind]}
        return {"rows_read": counts["rows_read"], "events": self.timeline.events, **kinds}

    def checked(self) -> ReadReport:
        """Refuse times that would distort every measure. This needs all of the input."""
        timeline, plan = self.timeline, self.plan
        if timeline.first == timeline.last:
            raise InputError(
                f"All events of {plan.where} are at one instant, {self.show(timeline.first)}, so "
                f"{plan.conventions[0].schema.roles['time']} is probably not the column of times. "
                "Choose that with --columns time=NAME."
            )
        first, last, before, after = timeline.without_strays()
        # An edge of the observation that the user has set is not moved by a stray.
        strays = before * (plan.window.start is None) + after * (plan.window.end is None)
        if strays:
            start, end = (self._option(time) for time in (first, last + DAY))
            raise InputError(
                f"{strays:,} of {timeline.events:,} events lie far from the rest, which run from "
                f"{self.show(first)} to {self.show(last)}; with them the observation would run "
                f"from {self.show(self.start)} to {self.show(self.end)}. "
                f"Leave them out with --start {start} --end {end}, or give wider ones to keep them."
            )
        silence, allowed = timeline.longest_silence(self.start, self.end), plan.settings.max_gap
        if silence and allowed is not None and silence[1] - silence[0] > allowed.micros:
            raise InputError(
                f"There are no events {self._between(*silence)}, and --max-gap allows {allowed}. "
                "Some input may be missing."
            )
        return self

    def show(self, time: int) -> str:
        if not self.dated:
            return f"{time / MICROS:f}".rstrip("0").rstrip(".") + " s"
        return f"{local_datetime(time, self.plan.settings.timezone):%Y-%m-%d %H:%M:%S}"

    @property
    def summary(self) -> list[str]:
        counts, plan = self.found.counts, self.plan
        clock = plan.settings.timezone if self.dated else "no --time-origin, so no weekdays"
        lines = [
            f"{_sum(self.found, self.timeline.events)}.",
            f"Observation: {self.show(self.start)} to {self.show(self.end)}, "
            f"{_length(self.end - self.start)} ({clock}).",
        ]
        if plan.ignored:
            lines.append(f"Ignored columns: {', '.join(plan.ignored)}.")
        if plan.channels:
            lines.append(f"Channels: {', '.join(plan.channels)}.")
        elif "channel" in plan.ignored and "dstchannel" in plan.ignored:
            lines.append("Asterisk's channel names a line, so no feature is made of it.")
        elif len(plan.channels_met(self.found)) > MOST_CHANNELS:
            lines.append(
                f"The channel has more than {MOST_CHANNELS} values, so no feature is made of it."
            )
        if counts["duplicates"]:
            lines.append(
                f"{counts['duplicates']:,} rows repeat another and were kept. "
                "--deduplicate drops those that are equal in every column."
            )
        if titles := max(one.schema.titles for one in plan.conventions):
            lines.append(f"Lines skipped as a title above the table: {titles:,}.")
        if plan.has_sides and not self.has_served:
            lines.append("One party is served, so its own ties are the table.")
        if counts["rejected"]:
            lines.append("A run lists the rejected rows in rejected/, with file and reason.")
        silence = self.timeline.longest_silence(self.start, self.end)
        if silence and silence[1] - silence[0] > _REPORTED_SILENCE:
            lines.append(f"Longest silence: no events {self._between(*silence)}.")
        return [*lines, *plan.notes]

    @property
    def facts(self) -> dict[str, Any]:
        silence = self.timeline.longest_silence(self.start, self.end)
        return {
            "start": self.start / MICROS,
            "end": self.end / MICROS,
            "timezone": self.plan.settings.timezone,
            "dated": self.dated,
            "directed": self.plan.directed,
            "text_ids": self.plan.ids.is_text,
            "spelling": self.plan.spelling._asdict(),
            "channels": list(self.plan.channels),
            "ties": self.found.counts["ties"],
            "duplicates": self.found.counts["duplicates"],
            "comment_lines": self.found.counts["comment_lines"],
            "ignored_columns": self.plan.ignored,
            "longest_silence": silence and [time / MICROS for time in silence],
        }

    def _between(self, since: int, until: int) -> str:
        return f"for {_length(until - since)}, from {self.show(since)} to {self.show(until)}"

    def _option(self, time: int) -> str:
        return self.show(time)[:10] if self.dated else str(time // MICROS)


def _sum(found: RowCounts, events: int) -> str:
    counts = found.counts
    terms = [f"{counts[kind]:,} {label}" for kind, label in KINDS.items() if counts[kind]]
    extra = f" + {counts[EXTRA_RECIPIENTS]:,} further recipients" * bool(counts[EXTRA_RECIPIENTS])
    return (
        f"{counts['rows_read']:,} rows read{extra} = {' + '.join([f'{events:,} events', *terms])}"
    )


def _length(micros: int) -> str:
    for unit, size in (("days", DAY), ("hours", HOUR), ("minutes", 60 * MICROS)):
        if micros >= 2 * size:
            return f"{micros / size:,.1f} {unit}"
    return f"{micros / MICROS:g} seconds"
