"""Move staged results into place so that a run which is cut off is finished by the next.

The moves are listed in a journal before the first is made. Those that clear the way come first,
and can be repeated until the first staged file arrives. The journal records that moment.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress

from tiewise.results.lock import PRIVATE
from tiewise.storage.interface import Storage

WORK = f"{PRIVATE}/work"
_JOURNAL = f"{PRIVATE}/journal.json"
_SPARE_JOURNAL = f"{WORK}/journal.json"

type Move = tuple[str, str]


def is_unfinished(storage: Storage) -> bool:
    return storage.exists(_JOURNAL)


def swap(storage: Storage, moves: Sequence[Move], require_lock: Callable[[], None]) -> None:
    require_lock()
    _write_journal(storage, moves, done=0)
    finish(storage, require_lock)


def finish(storage: Storage, require_lock: Callable[[], None]) -> None:
    """Make the moves that the journal, if there is one, still lists."""
    if not is_unfinished(storage):
        return
    moves, done = _read_journal(storage)
    is_arriving = False
    for number, (source, destination) in enumerate(moves[done:], done):
        require_lock()
        if source.startswith(f"{WORK}/") and not is_arriving:
            is_arriving = True
            _write_journal(storage, moves, done=number)
        if storage.exists(source):
            storage.move(source, destination)
    storage.delete(_SPARE_JOURNAL)
    storage.delete(_JOURNAL)


def _write_journal(storage: Storage, moves: Sequence[Move], done: int) -> None:
    for name in _SPARE_JOURNAL, _JOURNAL:
        storage.write(name, json.dumps({"moves": moves, "done": done}).encode())


def _read_journal(storage: Storage) -> tuple[list[Move], int]:
    """With no readable copy nothing is moved, and the manifests alone say what is whole."""
    for name in filter(storage.exists, (_JOURNAL, _SPARE_JOURNAL)):
        with suppress(ValueError, LookupError, TypeError):
            journal = json.loads(storage.read(name))
            return [(source, target) for source, target in journal["moves"]], int(journal["done"])
    return [], 0
