"""What a person sees while a job runs: a spinner in a terminal, plain lines elsewhere."""

import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from rich.console import Console


class Progress:
    """Times named stages, and shows them unless `quiet`. Progress goes to standard error."""

    def __init__(self, quiet: bool = True) -> None:
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True
        )
        self._quiet = quiet
        self._busy = False
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        was_busy, self._busy = self._busy, True
        try:
            with nullcontext() if was_busy else self._announce(name):
                yield
        finally:
            self._busy = was_busy
        elapsed = time.perf_counter() - began
        self.seconds[name] = round(self.seconds.get(name, 0) + elapsed, 2)
        self._console.print(f"{name}: {elapsed:.1f} s", style="dim")

    def say(self, lines: Iterable[str]) -> None:
        """Print a closing summary on standard output."""
        if not self._quiet:
            print(*lines, sep="\n", flush=True)

    def _announce(self, name: str) -> AbstractContextManager[object]:
        if self._console.is_terminal:
            return self._console.status(name)
        self._console.print(f"{name} ...")
        return nullcontext()
