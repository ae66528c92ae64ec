"""One writer for a local folder. The system frees the lock when its holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from tiewise.errors import InputError
from tiewise.storage.interface import Storage
from tiewise.storage.local import LocalStorage


@contextmanager
def held(storage: Storage, private: str, location: str) -> Iterator[None]:
    if not isinstance(storage, LocalStorage):
        yield
        return
    lock = FileLock(storage.root / private / "lock", blocking=False)
    try:
        (storage.root / private).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"Another tiewise run is writing to {location}.") from None
    except OSError as error:
        raise InputError(f"Cannot write results to {location}: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()
