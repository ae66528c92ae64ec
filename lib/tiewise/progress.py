"""What a person sees while a job runs: a spinner in a terminal, plain lines elsewhere."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import TextIO

lazy from rich.console import Console


class Progress:
    """Times named stages, and shows them unless `quiet`. Progress goes to standard error."""

    def __init__(self, quiet: bool = True) -> None:
        self._quiet = quiet
        self._busy = False
        self._warned: set[str] = set()
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        was_busy, self._busy = self._busy, True
        try:
            with nullcontext() if was_busy or self._quiet else _announce(name):
                yield
        finally:
            self._busy = was_busy
        elapsed = time.perf_counter() - began
        self.seconds[name] = round(self.seconds.get(name, 0) + elapsed, 2)
        if self._quiet:
            return
        line = f"{name}: {elapsed:.1f} s"
        if _is_terminal():
            _console().print(line, style="dim")
        else:
            show(line, sys.stderr)

    def say(self, lines: Iterable[str]) -> None:
        """Print a closing summary on standard output."""
        if not self._quiet:
            show("\n".join(lines), sys.stdout)

    def warn(self, message: str) -> None:
        """Tell of stale or damaged results once, on standard error, even when quiet."""
        if message not in self._warned:
            self._warned.add(message)
            show(message, sys.stderr)


def show(text: str, stream: TextIO | None) -> None:
    """Print a line. If its reader, such as `head`, has gone, only the output ends."""
    if stream is None:
        return
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())


def _announce(name: str) -> AbstractContextManager[object]:
    if _is_terminal():
        return _console().status(name)
    show(f"{name} ...", sys.stderr)
    return nullcontext()


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@cache
def _console() -> Console:
    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
