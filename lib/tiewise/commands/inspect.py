"""`tiewise inspect`: how the input would be read."""

import sys
from typing import ClassVar

from pydantic import Field

from tiewise.commands.reading import events_of, input_of
from tiewise.commands.runtime import CommandOptions, Runtime
from tiewise.input.settings import InputSettings
lazy from tiewise.events.decisions import describe_decisions
lazy from tiewise.events.preview import Preview


class Options(InputSettings, CommandOptions):
    """Inspecting"""

    positionals: ClassVar = ("inputs",)

    show: int | None = Field(None, ge=0, le=10_000)
    """Print this many events, ids included. By default five in a terminal, and none in a log."""
    full: bool = False
    """Read all the input on Spark and check it as a run would, not only its first rows."""


def run(options: Options, runtime: Runtime) -> None:
    opened, say = input_of(options, runtime), runtime.progress.say
    say(describe_decisions(opened))
    preview = Preview(opened)
    count = 5 * sys.stdout.isatty() if options.show is None else options.show
    if events := preview.first_events(count):
        say(["", *events])
    needs_spark = options.full and not preview.whole
    say(["", *(events_of(options, runtime).summary if needs_spark else preview.summary())])
