"""One writer for a results folder, and no writer blocked by one that has died.

A local folder has a file lock, which the system frees when its holder dies. HDFS and object
stores have no such thing, so there a run holds a lease that it must keep renewing.
"""

import itertools
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

lazy from filelock import FileLock, Timeout

from tiewise.errors import InputError, TiewiseError
from tiewise.progress import Progress
from tiewise.storage.interface import Storage
from tiewise.storage.local import LocalStorage

PRIVATE = ".tiewise"
HEARTBEAT_SECONDS = 2.0
SILENT_BEATS = 8
"""A run that misses this many heartbeats in a row is taken to be dead."""

_LISTING_RETRIES = 5
_LEASE = f"{PRIVATE}/lease"
_CLAIMS = f"{_LEASE}/claims"
_HEARTBEATS = f"{_LEASE}/heartbeats"


@contextmanager
def exclusive(storage: Storage, location: str, progress: Progress) -> Iterator[Callable[[], bool]]:
    """Be the folder's only writer. The function yielded tells whether that is still so."""
    if isinstance(storage, LocalStorage):
        with _file_lock(storage, location):
            yield lambda: True
        return
    lease = _Lease(storage)
    with lease.claimed():
        if rivals := lease.rivals():
            with progress.stage("Checking whether another run is still writing"):
                if not lease.outlasts(rivals):
                    raise _busy(location)
        yield lease.is_held


def _busy(location: str) -> InputError:
    return InputError(f"Another tiewise run is writing to {location}.")


@contextmanager
def _file_lock(storage: LocalStorage, location: str) -> Iterator[None]:
    lock = FileLock(storage.root / PRIVATE / "lock", blocking=False)
    try:
        (storage.root / PRIVATE).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise _busy(location) from None
    except OSError as error:
        raise InputError(f"Cannot write results to {location}: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()


class _Lease:
    """Each run writes its claim before it lists the claims, so of any two, one sees the other.

    Life is a heartbeat that changes, so no two clocks are compared. A claim is written only once:
    a run that stalled and was taken for dead finds it gone, and publishes nothing.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._run = f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:8]}"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        ended = threading.Event()
        heart = threading.Thread(target=self._beat, args=[ended], name="lease", daemon=True)
        self._storage.write(f"{_CLAIMS}/{self._run}", b"")
        heart.start()
        try:
            yield
        finally:
            ended.set()
            # If the storage or the JVM has gone, the lease simply lapses.
            with suppress(Exception):
                heart.join(HEARTBEAT_SECONDS * SILENT_BEATS)
                self._remove(self._run)

    def is_held(self) -> bool:
        return self._is_claimed(self._run)

    def rivals(self) -> set[str]:
        names = (file.removeprefix(f"{_CLAIMS}/") for file in self._claims())
        return {name for name in names if "." not in name and name != self._run}

    def _claims(self) -> list[str]:
        """A listing can fail if a rival's file is renamed or removed meanwhile."""
        for _ in range(_LISTING_RETRIES):
            with suppress(TiewiseError):
                return self._storage.files(_CLAIMS)
        return self._storage.files(_CLAIMS)

    def outlasts(self, rivals: set[str]) -> bool:
        """Wait until all rivals have left or fallen silent, and return whether they did.

        Of two runs that start together the later leaves at once, and the earlier waits for that.
        """
        last: dict[str, bytes] = {}
        alive = set()
        for _ in range(2 * SILENT_BEATS):
            for rival in rivals:
                if (beat := self._heartbeat(rival)) and last.setdefault(rival, beat) != beat:
                    alive.add(rival)
            if any(rival < self._run for rival in alive):
                return False
            time.sleep(HEARTBEAT_SECONDS / 2)
            if not (rivals := set(filter(self._is_claimed, rivals))):
                break
        if rivals & alive or not self.is_held():
            return False
        for dead in rivals:
            self._remove(dead)
        return True

    def _beat(self, ended: threading.Event) -> None:
        for count in itertools.count():
            # One failed write must not end the heartbeat.
            with suppress(Exception):
                self._storage.write(f"{_HEARTBEATS}/{self._run}", str(count).encode())
            if ended.wait(HEARTBEAT_SECONDS):
                return

    def _heartbeat(self, run: str) -> bytes | None:
        """None while the file is being replaced."""
        with suppress(TiewiseError):
            return self._storage.read(f"{_HEARTBEATS}/{run}")
        return None

    def _is_claimed(self, run: str) -> bool:
        return self._storage.exists(f"{_CLAIMS}/{run}")

    def _remove(self, run: str) -> None:
        for folder in _CLAIMS, _HEARTBEATS:
            self._storage.delete(f"{folder}/{run}")
