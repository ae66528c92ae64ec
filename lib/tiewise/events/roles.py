"""Which column plays which role."""

import re
from collections.abc import Sequence

from tiewise.errors import InputError
from tiewise.input.presets import FILE_NAME
from tiewise.input.settings import SKIP, Columns, ReadSettings
from tiewise.settings import suggest

USUAL_NAMES = {
    "source": "source caller sender from src i caller_id a_number source_id sender_id from_id "
    "calling_number",
    "target": "target callee recipient receiver to dst j recipient_id callee_id b_number "
    "target_id receiver_id to_id called_number",
    "served": "served msisdn served_msisdn",
    "other": "other counterpart msisdn_counterpart other_msisdn correspondent_id",
    "time": "time timestamp datetime date t ts start_time call_date event_time unix_time",
    "duration": "duration call_duration",
    "direction": "direction call_direction outgoing is_outgoing incoming is_incoming",
    "channel": "channel interaction txn_type",
    "call_id": "call_id",
}
_UNIT_SPELLINGS = {
    "s": "s sec secs second seconds",
    "ms": "ms msec millis milliseconds",
    "us": "us µs μs usec micros microseconds",
    "ns": "ns nanos nanoseconds",
    "min": "m min mins minute minutes",
    "h": "h hr hrs hour hours",
    "d": "days",
    "utc": "utc gmt",
}
_UNITS = {word: unit for unit, words in _UNIT_SPELLINGS.items() for word in words.split()}
_SAME_PERSON = {"source": "served", "served": "source", "target": "other", "other": "target"}
_BY_NAME = "--columns source=NAME,target=NAME,time=NAME"


def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


_ROLE_OF = {plain(name): role for role, names in USUAL_NAMES.items() for name in names.split()}


def unit_of(name: str) -> str | None:
    """The unit after a name, as in `duration_s`, `durationMs` or `Duration (min)`."""
    words = _words(name)
    return _UNITS.get(words[-1]) if len(words) > 1 else None


def usual_role(name: str) -> str | None:
    if role := _ROLE_OF.get(plain(name)):
        return role
    if unit_of(name):
        role = _ROLE_OF.get("".join(_words(name)[:-1]).removesuffix("in"))
    return role if role in ("time", "duration") else None


def expressions(columns: Columns | None, names: Sequence[str]) -> dict[str, str]:
    """The roles that are mapped to Spark SQL and not to one of the columns `names`."""
    mapped = columns if isinstance(columns, dict) else {}
    known = {_spaced(name) for name in names}
    return {
        role: text
        for role, text in mapped.items()
        if re.search(r"[(|+*/'`.\[]| - |^case ", text.lower()) and _spaced(text) not in known
    }


def header_score(cells: Sequence[str], columns: Columns | None) -> int:
    """How many different cells of a line name a column that could have a role."""
    asked = list(columns.values()) if isinstance(columns, dict) else []
    asked += [word for text in asked for word in re.findall(r"(?<=`)[^`]+|[^\W\d]\w*", text)]
    wanted = {plain(text) for text in asked} - {""}
    return len({cell for cell in cells if usual_role(cell) or plain(cell) in wanted})


def assign(
    names: Sequence[str], partitions: Sequence[str], settings: ReadSettings, where: str
) -> dict[str, str]:
    """The column of each role. A partition gets a role only if no column can have it."""
    columns = settings.columns or {}
    found = f"The columns are: {', '.join([*names, *partitions])}."
    if isinstance(columns, tuple):
        roles = {role: name for role, name in zip(columns, names, strict=False) if role != SKIP}
        if missing := [role for role in columns if role not in (*roles, SKIP)]:
            raise InputError(
                f"{where} has {len(names)} columns, but --columns or --format puts {missing[0]} "
                f"in column {columns.index(missing[0]) + 1}."
            )
    else:
        roles = {
            role: _find(role, name, [*names, *partitions], where, found)
            for role, name in columns.items()
            if name != SKIP
        }
        for role in USUAL_NAMES:
            if role in columns or _SAME_PERSON.get(role) in columns:
                continue
            free = [[n for n in group if n not in roles.values()] for group in (names, partitions)]
            own, shared = ([n for n in group if usual_role(n) == role] for group in free)
            candidates = own or (shared if role != "time" else [])
            optional = role == "channel" and not settings.channel
            if len(candidates) > 1 and not optional:
                raise _two_candidates(role, candidates, where, found)
            if len(candidates) == 1:
                roles[role] = candidates[0]
    return _completed(roles, settings, where, found)


def _completed(
    roles: dict[str, str], settings: ReadSettings, where: str, found: str
) -> dict[str, str]:
    for role in ("source", "target"):
        if role in roles and _SAME_PERSON[role] in roles:
            raise _two_candidates(role, [roles[role], roles[_SAME_PERSON[role]]], where, found)
    needed = ("source", "target", "time")
    if missing := [r for r in needed if r not in roles and _SAME_PERSON.get(r) not in roles]:
        raise InputError(
            f"{where} has no column for {' or '.join(missing)}. {found} Name them with {_BY_NAME}."
        )
    if settings.channel and "channel" not in roles:
        raise InputError(
            f"--channel needs a channel column, and {where} has none. {found} "
            "Name it with --columns channel=NAME."
        )
    if "direction" not in roles:
        roles.pop("call_id", None)
        oriented = {"served": "source", "other": "target"}
        return {oriented.get(role, role): name for role, name in roles.items()}
    if ("served" in roles) != ("other" in roles):
        raise InputError(
            f"{where} has a direction, so its people must be either source and target, or served "
            f"and other. {found} Say which with --columns served=NAME,other=NAME."
        )
    return roles


def _find(role: str, name: str, names: Sequence[str], where: str, found: str) -> str:
    if name == FILE_NAME or name in names:
        return name
    alike = [candidate for candidate in names if plain(candidate) == plain(name)]
    if len(alike) > 1:
        raise _two_candidates(role, alike, where, found)
    if not alike:
        raise InputError(
            f"{where} has no column {name}, which --columns or --format gives as the {role}. "
            f"{found}{suggest(name, names)}"
        )
    return alike[0]


def _two_candidates(role: str, names: Sequence[str], where: str, found: str) -> InputError:
    joining = ""
    if {plain(name) for name in names} == {"date", "time"}:
        day, clock = sorted(names, key=plain)
        joining = f" To join them, give --columns \"time=concat({day}, ' ', {clock})\"."
    return InputError(
        f"{where} has more than one column that could be the {role}: {' and '.join(names)}. "
        f"{found} Choose with --columns {role}=NAME.{joining}"
    )


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _spaced(name: str) -> str:
    return "".join(name.lower().split())
