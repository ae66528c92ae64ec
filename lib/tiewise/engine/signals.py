"""End cleanly on Ctrl-C, on a scheduler's SIGTERM and when the terminal closes.

The signal becomes an exception, so that locks and work files are released as after any failure.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

lazy import psutil

_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
# Kubernetes kills a pod 30 seconds after it asks it to stop.
_CLEAN_UP_SECONDS = 20
_CHILDREN_END_SECONDS = 5

_received: list[int] = []
_children: set[psutil.Process] = set()


def handle() -> None:
    """Turn the first signal into KeyboardInterrupt. Only a process that tiewise owns calls this."""
    for number in _SIGNALS:
        # A signal that the caller ignores, as nohup does, stays ignored.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)


def received() -> int | None:
    """The signal that is ending this process, if one is."""
    return _received[0] if _received else None


@contextmanager
def handler_kept() -> Iterator[None]:
    """A new SparkContext installs its own handler for Ctrl-C, which prints tracebacks."""
    before = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if before is _interrupt:
            signal.signal(signal.SIGINT, before)


def end_children() -> None:
    """Stop the JVM and its workers, which ignore Ctrl-C. The JVM then removes its own files."""
    asked: set[psutil.Process] = set()
    deadline = time.monotonic() + _CHILDREN_END_SECONDS
    while running := list(filter(_is_running, _descendants())):
        is_late = time.monotonic() > deadline
        for child in running:
            with suppress(psutil.Error):
                if is_late:
                    child.kill()
                elif child not in asked:
                    child.terminate()
        if is_late:
            return
        asked.update(running)
        time.sleep(0.05)


def _interrupt(number: int, _: FrameType | None) -> None:
    if _received:
        return  # A second signal would cut the clean-up short.
    _received.append(number)
    _descendants()
    watchdog = threading.Timer(_CLEAN_UP_SECONDS, _give_up, [number])
    watchdog.daemon = True
    watchdog.start()
    sys.unraisablehook = _interrupt_again
    raise KeyboardInterrupt


def _interrupt_again(dropped: sys.UnraisableHookArgs) -> None:
    """Python drops an exception that is raised inside a finaliser, so raise it anew outside."""

    def interrupt(*_: object) -> None:
        raise KeyboardInterrupt

    if dropped.exc_type is KeyboardInterrupt:
        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, 0.01)


def _give_up(number: int) -> None:
    """Exit although a long kernel or a hung file system holds the clean-up back."""
    end_children()
    os._exit(128 + number)


def _descendants() -> list[psutil.Process]:
    """Include those seen earlier, whose parents may since have died."""
    _children.update(psutil.Process().children(recursive=True))
    return list(_children)


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
