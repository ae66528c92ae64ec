"""Say in words how the input will be read, for `tiewise inspect`."""

from collections.abc import Iterator

from tiewise.events.plan import Plan
from tiewise.events.reading import Input
from tiewise.input.conventions import COPIES, Conventions, sampled_ids
from tiewise.input.sources import Group
from tiewise.input.values.addresses import have_addresses

_MOST_GROUPS_SHOWN = 5
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_UNITS |= {"min": "minutes", "h": "hours", "d": "days", "spreadsheet": "a spreadsheet's days"}
_MEANINGS = {
    "answered": "a call that was not answered has no talk time",
    "leg_id": "the call id, where no other is given",
    "weight": "must be 1",
    **dict.fromkeys(COPIES, "further recipients"),
}


def describe_decisions(opened: Input) -> list[str]:
    plan, groups, lines = opened.plan, opened.source.groups, []
    for conventions, group in list(zip(plan.conventions, groups, strict=True))[:_MOST_GROUPS_SHOWN]:
        schema = conventions.schema
        shown = {role: schema.expressions.get(role, name) for role, name in schema.roles.items()}
        width = max(map(len, shown.values()))
        lines.append(plan.for_logs(_heading(conventions, group)))
        for role, name in shown.items():
            meaning = _meaning(role, conventions, plan)
            lines.append(f"  {role:<10}{name:<{width}}  {meaning}".rstrip())
    if (more := len(groups) - _MOST_GROUPS_SHOWN) > 0:
        lines.append(f"And {more:,} more layouts.")
    return [*lines, *_of_ids(plan, groups), *_of_rows(plan)]


def _of_ids(plan: Plan, groups: list[Group]) -> Iterator[str]:
    if not plan.ids.is_text:
        return
    if any(have_addresses(sampled_ids(group)).any() for group in groups):
        yield "A list of addresses gives an event for each distinct recipient."
        if not plan.spelling.exact:
            yield "Mail addresses ignore case and display name."
    if plan.spelling.exact:
        yield "Ids are kept exactly as they are written."
    elif plan.spelling.kind != "names":
        yield "NULL, Anonymous, unknown and their kin are nobody, since the ids are not names."
    if region := plan.spelling.phone_region:
        yield f"Phone numbers are brought to E.164, as dialled in {region}."


def _of_rows(plan: Plan) -> Iterator[str]:
    if plan.has_calls:
        yield "The legs of a call, which share its id and pair within a day, become one event."
    if plan.has_sides:
        yield "The two sides of a call become one event; the served people are subscribers."
    if resolution := plan.settings.resolution:
        yield f"Consecutive snapshots of {resolution} become one contact."
    if not plan.directed:
        yield "Events are undirected."


def _heading(conventions: Conventions, group: Group) -> str:
    schema, others = conventions.schema, group.files - 1
    facts: list[str] = [schema.kind]
    if schema.dialect and schema.kind == "delimited text":
        mark = schema.dialect.separator
        facts.append(f"separated by {_SEPARATORS.get(mark, repr(mark))}")
        facts.append(f"rows from line {schema.skip + 1}" if schema.skip else "no header")
    return f"{group.where}{f' and {others:,} more' if others > 0 else ''}: {', '.join(facts)}"


def _meaning(role: str, conventions: Conventions, plan: Plan) -> str:
    time, duration = conventions.time, conventions.duration
    if role in ("source", "target", "served", "other"):
        return "ids as text" if plan.ids.is_text else "integer ids"
    if role == "duration":
        return _UNITS[duration.unit] + ", decimal comma" * (duration.decimal == ",")
    if role != "time":
        return _MEANINGS.get(role, "")
    if time.unit == "spreadsheet":
        return f"{_UNITS[time.unit]} in {time.zone}"
    if time.unit:
        return f"{_UNITS[time.unit]} from {plan.settings.time_origin or '0, as Unix time'}"
    order = ", month first" * bool(time.month_first)
    return f"{time.pattern or 'dates'}{order}, in {time.zone} unless they have an offset"
