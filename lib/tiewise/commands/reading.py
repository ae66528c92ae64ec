"""What the commands that read events share. One invocation reads them once."""

import os
from weakref import WeakKeyDictionary

from tiewise.commands.runtime import CommandOptions, Runtime
from tiewise.input.settings import InputSettings, ReadSettings
from tiewise.settings import Settings
lazy from tiewise.events.dataset import Events
lazy from tiewise.events.reading import Input, open_input
lazy from tiewise.results.manifest import combine_fingerprints
lazy from tiewise.results.staging import Staging

READING_TABLES = ("activity", "rejected")

_inputs: WeakKeyDictionary[Runtime, Input] = WeakKeyDictionary()
_events: WeakKeyDictionary[Runtime, Events] = WeakKeyDictionary()


def input_of(options: Settings, runtime: Runtime) -> Input:
    """List the input and judge it by its first rows. Local files need no JVM for that."""
    if runtime not in _inputs:
        is_remote = options.part(CommandOptions).remote or "SPARK_REMOTE" in os.environ
        local = not is_remote and runtime.paths_are_local
        _inputs[runtime] = open_input(options.part(InputSettings), lambda: runtime.engine, local)
    return _inputs[runtime]


def events_fingerprint(options: Settings, runtime: Runtime) -> str:
    """Tell whether two jobs read the same events. Checks that only fail a run do not count."""
    chosen = options.part(ReadSettings).model_dump_json(exclude={"max_gap", "max_rejected"})
    return combine_fingerprints([input_of(options, runtime).fingerprint, chosen])


def events_of(options: Settings, runtime: Runtime) -> Events:
    if runtime not in _events:
        _events[runtime] = input_of(options, runtime).read(runtime.engine)
        runtime.callback(_events[runtime].blocks.release)
    return _events[runtime]


def stage_reading(staging: Staging, events: Events) -> None:
    """Write the timeline and, if there are any, the rejected rows."""
    staging.write("activity", events.activity())
    if "rejected" in events.accounting:
        staging.write("rejected", events.rejected())
