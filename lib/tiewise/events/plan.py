"""Everything that is decided about the input before it is read in full."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from tiewise.events.bucket import Consolidator, MailingFilter
from tiewise.events.consolidation import CALL_ID_LIFE, Merging
from tiewise.events.histories import MOST_CHANNELS
from tiewise.events.ids import Ids
from tiewise.events.packing import Packer
from tiewise.events.parsing import Findings, Rules
from tiewise.events.partitions import Window
from tiewise.events.parts import Part
from tiewise.events.timeline import Grain
from tiewise.input.settings import ReadSettings


class Inherited(NamedTuple):
    """What is known of events that tiewise has read before, and that their rows do not show."""

    dated: bool
    salt: int
    merged: bool
    """Its snapshots are contacts already."""


@dataclass(frozen=True)
class Plan:
    settings: ReadSettings
    window: Window
    where: str
    """The input, as messages name it."""
    parts: tuple[Part, ...]
    rows: int
    """An estimate."""
    notes: tuple[str, ...] = ()
    salt: int = 0
    inherited: Inherited | None = None
    channels: tuple[str, ...] = ()

    @property
    def ids(self) -> Ids:
        """Integers stay so only if all the input has them."""
        salt = self.salt + (self.inherited.salt if self.inherited else 0)
        return Ids(not all(part.integer_ids for part in self.parts), salt)

    @property
    def directed(self) -> bool:
        return not self.settings.undirected

    @property
    def has_sides(self) -> bool:
        return any("direction" in part.layout.roles for part in self.parts)

    @property
    def may_be_undated(self) -> bool:
        if self.inherited:
            return not self.inherited.dated
        counted = all(part.time.unit not in (None, "spreadsheet") for part in self.parts)
        return counted and self.settings.time_origin is None

    @property
    def ignored(self) -> list[str]:
        names = (name for part in self.parts if part.layout.has_header for name in part.ignored)
        return list(dict.fromkeys(names))

    @property
    def grain(self) -> Grain:
        max_gap, resolution = self.settings.max_gap, self.settings.resolution
        longest = None if max_gap is None else max_gap.micros
        return Grain.of(self.rows, longest, resolution.micros if resolution else 0)

    @property
    def rules(self) -> Rules:
        return Rules(
            self.ids.is_text,
            *self.window.bounds(CALL_ID_LIFE if self.has_sides else 0),
            tuple(channel.lower() for channel in self.settings.channel),
            self.settings.deduplicate,
            self.channels,
        )

    @property
    def wanted(self) -> list[set[str]]:
        return [part.wanted(self.settings.deduplicate) for part in self.parts]

    def packer(self, buckets: int) -> Packer:
        by_mailing = self.settings.max_recipients is not None
        within = self.window.bounds()
        return Packer(self.parts, self.rules, self.ids, self.directed, buckets, within, by_mailing)

    def stages(self, buckets: int) -> list[MailingFilter | Consolidator]:
        """What follows the packer, each after a shuffle."""
        settings = self.settings
        merged = self.inherited and self.inherited.merged
        resolution = settings.resolution.micros if settings.resolution and not merged else None
        window = self.window.bounds() if self.has_sides else None
        merging = Merging(settings.deduplicate, self.has_sides, resolution, window, self.directed)
        last = Consolidator(merging, self.grain)
        if settings.max_recipients is None:
            return [last]
        return [MailingFilter(settings.max_recipients, settings.deduplicate, buckets), last]

    def corrected(self, findings: Findings, whole: bool = True) -> Plan:
        """This plan or, if `findings` show that it misreads, the one to start again with."""
        plan = self
        if findings.counts["key_collisions"]:
            plan = replace(plan, salt=plan.salt + 1)
        met = sorted({channel.lower() for channel in self.settings.channel} or findings.channels)
        if (channels := tuple(met) if 2 <= len(met) <= MOST_CHANNELS else ()) != self.channels:
            plan = replace(plan, channels=channels)
        order = findings.order if whole else findings.order._replace(either=0)
        day_first = order.settle(self.where)
        if (order.day_first or order.month_first) and day_first != self.parts[0].time.day_first:
            parts = (p._replace(time=p.time._replace(day_first=day_first)) for p in self.parts)
            plan = replace(plan, parts=tuple(parts))
        return plan
