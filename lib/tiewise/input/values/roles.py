"""Decide which column plays which role."""

import re
from collections.abc import Sequence

from tiewise.errors import InputError
from tiewise.input.presets import FILE_NAME
from tiewise.input.settings import ROLES, SKIP, Columns
from tiewise.settings import suggest

POSITION = r"\b_c(\d{1,4})\b"
"""A column can be named by its position from 0, as Spark names those of a file with no header."""

_USUAL_NAMES = {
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
    "answered": "answered is_answered disposition",
    "cc": "cc",
    "bcc": "bcc",
}
# These get a role only where no column has one of the usual names.
_SECOND_NAMES = {
    "source": "caller_id_number calling_party_number from_number from_address from_email",
    "target": "destination_number final_called_party_number called_party_number to_number "
    "to_address to_email recipients",
    "time": "start start_stamp date_time_origination sent_date date_sent sent_at",
    "call_id": "linkedid global_call_id_call_id",
}
# Beside `billsec`, the talk time, `duration` counts the ringing too, and these ids are a call's.
_PHONE_SYSTEM_NAMES = {"billsec": "duration", "uniqueid": "leg_id", "uuid": "leg_id"}
_OPTIONAL = ("channel", "answered", "leg_id", "cc", "bcc")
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
    """Return a column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


_ROLE_OF, _SECOND_ROLE_OF = (
    {plain(name): role for role, names in table.items() for name in names.split()}
    for table in (_USUAL_NAMES, _SECOND_NAMES)
)


def unit_of(name: str) -> str | None:
    """Return the unit after a name, as in `duration_s`, `durationMs` or `Duration (min)`."""
    words = _words(name)
    return _UNITS.get(words[-1]) if len(words) > 1 else None


def usual_role(name: str) -> str | None:
    if role := _ROLE_OF.get(plain(name)) or _SECOND_ROLE_OF.get(plain(name)):
        return role
    if unit_of(name):
        role = _ROLE_OF.get("".join(_words(name)[:-1]).removesuffix("in"))
    return role if role in ("time", "duration") else None


def header_score(cells: Sequence[str], columns: Columns | None) -> int:
    """Count the different cells of a line that name a column that could have a role."""
    asked = list(columns.values()) if isinstance(columns, dict) else []
    asked += [word for text in asked for word in re.findall(r"(?<=`)[^`]+|[^\W\d]\w*", text)]
    wanted = {plain(text) for text in asked} - {""}
    return len({cell for cell in cells if usual_role(cell) or plain(cell) in wanted})


def made_by_sql(role: str) -> str:
    """Return the name of the column that a role's SQL expression makes."""
    return f"{role} by SQL"


def by_name(text: str, names: Sequence[str]) -> str:
    """Replace positions such as `_c2` by names, in a mapping of --columns or in SQL."""

    def name(found: re.Match[str]) -> str:
        if found[1] is None or found[0] in names or int(found[1]) >= len(names):
            return found[0]
        known = names[int(found[1])]
        return known if found[0] == text else quoted(known)

    return re.sub(rf"'[^']*'|`[^`]*`|{POSITION}", name, re.sub(r"`(_c\d+)`", r"\1", text))


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def mentioned(sql: str, names: Sequence[str]) -> list[str]:
    """Return those of `names` that some SQL may use, in the order of its words."""
    words = re.findall(r"'[^']*'|`((?:[^`]|``)+)`|(\w+)", by_name(sql, names))
    used = [(in_quotes.replace("``", "`") or bare).lower() for in_quotes, bare in words]
    return list(dict.fromkeys(n for word in used if word for n in names if n.lower() == word))


def is_sql(text: str, names: Sequence[str]) -> bool:
    """Tell whether a mapping of --columns is an expression, and not the name of a column."""
    if field := re.fullmatch(r"(\w+)(\.\w+)+", text):
        return text not in names and field[1].lower() in map(str.lower, names)
    has_operator = re.search(r"[(|+*/'`.\[]| - |^case ", text.lower())
    return bool(has_operator) and _spaced(text) not in map(_spaced, names)


def assign(
    names: Sequence[str], partitions: Sequence[str], mapped: dict[str, str], where: str
) -> dict[str, str]:
    """Find the column of each role. A partition gets a role only if no column can have it."""
    every = [*names, *partitions]
    found = f"The columns are: {', '.join(every)}."
    roles = {
        role: made_by_sql(role) if is_sql(text, every) else _find(role, text, every, where, found)
        for role, text in mapped.items()
        if text != SKIP
    }
    first = _PHONE_SYSTEM_NAMES if "billsec" in map(plain, names) else {}
    for role in ROLES:
        if role in mapped or _SAME_PERSON.get(role) in mapped:
            continue
        own, shared = ([n for n in some if n not in roles.values()] for some in (names, partitions))
        usual = [name for name in own if usual_role(name) == role]
        candidates = (
            [name for name in own if first.get(plain(name)) == role]
            or [name for name in usual if plain(name) not in _SECOND_ROLE_OF]
            or usual
            or [name for name in shared if usual_role(name) == role != "time"]
        )
        if len(candidates) > 1 and role not in _OPTIONAL:
            raise two_candidates(role, candidates, where, found)
        if len(candidates) == 1:
            roles[role] = candidates[0]
    return _completed(roles, where, found)


def _completed(roles: dict[str, str], where: str, found: str) -> dict[str, str]:
    for role in ("source", "target"):
        if role in roles and _SAME_PERSON[role] in roles:
            raise two_candidates(role, [roles[role], roles[_SAME_PERSON[role]]], where, found)
    needed = ("source", "target", "time")
    if missing := [r for r in needed if r not in roles and _SAME_PERSON.get(r) not in roles]:
        raise InputError(
            f"{where} has no column for {' or '.join(missing)}. {found} Name them with {_BY_NAME}."
        )
    if "direction" not in roles:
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
        raise two_candidates(role, alike, where, found)
    if not alike:
        raise InputError(
            f"{where} has no column {name}, which --columns or --format gives as the {role}. "
            f"{found}{suggest(name, names)}"
        )
    return alike[0]


def two_candidates(role: str, names: Sequence[str], where: str, found: str) -> InputError:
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
