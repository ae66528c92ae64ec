"""Everything that is decided about the input before it is read in full."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from tiewise.events.calls import CALL_ID_LIFE
from tiewise.events.consolidation import Merging
from tiewise.events.histories import MOST_CHANNELS
from tiewise.events.ids import Ids
from tiewise.events.packing import Packer
from tiewise.events.stages import Consolidator, MailingFilter
from tiewise.events.timeline import Grain
from tiewise.input.conventions import Conventions
from tiewise.input.failures import without_file_names
from tiewise.input.partitions import Window
from tiewise.input.records import RowCounts, Rules
from tiewise.input.settings import ReadSettings
from tiewise.input.sources import names_are_ids
from tiewise.input.values.ids import Spelling
from tiewise.input.values.roles import plain


class Inherited(NamedTuple):
    """What is known of events that tiewise has read before, and that their rows do not show."""

    dated: bool
    salt: int
    merged: bool
    """Whether their snapshots are contacts already."""
    spelling: Spelling


@dataclass(frozen=True)
class Plan:
    settings: ReadSettings
    window: Window
    where: str
    """The input, as messages name it."""
    paths: tuple[str, ...]
    conventions: tuple[Conventions, ...]
    spelling: Spelling
    rows: int
    """This is an estimate."""
    notes: tuple[str, ...] = ()
    inherited: Inherited | None = None
    salt: int = 0
    channels: tuple[str, ...] = ()

    @property
    def ids(self) -> Ids:
        """Integer ids stay integers only if all the input has them."""
        salt = self.salt + (self.inherited.salt if self.inherited else 0)
        return Ids(not all(one.integer_ids for one in self.conventions), salt)

    @property
    def directed(self) -> bool:
        return not self.settings.undirected and not any(
            c.schema.undirected for c in self.conventions
        )

    @property
    def has_sides(self) -> bool:
        return self.has_role("direction")

    @property
    def has_calls(self) -> bool:
        return self.has_role("call_id", "leg_id")

    @property
    def is_one_account(self) -> bool:
        """Whether this is a Twilio account's log, whose numbers all belong to one party."""
        return all("accountsid" in map(plain, one.schema.names) for one in self.conventions)

    @property
    def may_be_undated(self) -> bool:
        if self.inherited:
            return not self.inherited.dated
        counted = all(one.time.unit not in (None, "spreadsheet") for one in self.conventions)
        return counted and self.settings.time_origin is None

    @property
    def ignored(self) -> list[str]:
        schemas = (one.schema for one in self.conventions if one.schema.has_names)
        return list(dict.fromkeys(name for schema in schemas for name in schema.ignored))

    @property
    def grain(self) -> Grain:
        max_gap, resolution = self.settings.max_gap, self.settings.resolution
        longest = None if max_gap is None else max_gap.micros
        return Grain.of(self.rows, longest, resolution.micros if resolution else 0)

    @property
    def rules(self) -> Rules:
        return Rules(
            pa.array(self.paths, pa.string()),
            self.ids.is_text,
            *self.window.bounds(CALL_ID_LIFE if self.has_sides or self.has_calls else 0),
            tuple(channel.lower() for channel in self.settings.channel),
            self.channels,
            self.settings.deduplicate,
        )

    def has_role(self, *roles: str) -> bool:
        return any(role in one.schema.roles for one in self.conventions for role in roles)

    def for_logs(self, line: str) -> str:
        """Take the names of files out of a line, where they are people's ids."""
        return without_file_names(line, self.paths) if names_are_ids(self.settings) else line

    def packer(self, buckets: int) -> Packer:
        return Packer(
            *(self.conventions, self.rules, self.ids, self.spelling),
            *(self.directed, self.has_sides, self.has_calls),
            buckets,
            self.window.bounds(),
            by_mailing=self.settings.max_recipients is not None,
        )

    def stages(self, buckets: int) -> list[MailingFilter | Consolidator]:
        """Return what follows the packer, each stage after a shuffle."""
        settings = self.settings
        merged = self.inherited and self.inherited.merged
        resolution = settings.resolution.micros if settings.resolution and not merged else None
        window = self.window.bounds() if self.has_sides or self.has_calls else None
        merging = Merging(settings.deduplicate, self.has_sides, resolution, window, self.directed)
        last = Consolidator(merging)
        if settings.max_recipients is None:
            return [last]
        return [MailingFilter(settings.max_recipients, settings.deduplicate, buckets), last]

    def corrected(self, found: RowCounts, whole: bool = True) -> Plan:
        """Return this plan or, if `found` shows that it misreads, the one to start again with."""
        plan = self
        if found.counts["key_collisions"]:
            plan = replace(plan, salt=plan.salt + 1)
        met = sorted(self.channels_met(found))
        if (channels := tuple(met) if 2 <= len(met) <= MOST_CHANNELS else ()) != self.channels:
            plan = replace(plan, channels=channels)
        order = found.order if whole else found.order._replace(either=frozenset())
        known = self.conventions[0].time.month_first
        if not (month_first := order.settle(self.where)) <= known:
            times = (one.time._replace(month_first=month_first | known) for one in self.conventions)
            conventions = (c._replace(time=t) for c, t in zip(self.conventions, times, strict=True))
            plan = replace(plan, conventions=tuple(conventions))
        return plan

    def channels_met(self, found: RowCounts) -> set[str]:
        return {channel.lower() for channel in self.settings.channel} or found.channels
