"""The `tiewise` command."""

import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn
lazy import traceback

from tiewise import __version__
from tiewise.engine import signals
from tiewise.errors import InputError, TiewiseError
from tiewise.progress import show
lazy from tiewise.commands import catalog
lazy from tiewise.commands.arguments import parse_options
lazy from tiewise.commands.runtime import OutOptions, Runtime
lazy from tiewise.engine.core import Engine
lazy from tiewise.engine.failures import translate_spark_errors
lazy from tiewise.settings import suggest

COMMANDS = {
    "demo": "Generate a small city's calls and run everything on them.",
    "inspect": "Show how the input would be read, before a long run.",
    "run": "Run every job that applies, from events to the report.",
    "ties": "Compute the temporal features and the overlap of each tie.",
    "predict": "Find which features tell a high-overlap tie from a low one.",
    "score": "Give every tie a strength between 0 and 1.",
    "validate": "Set the scores and each feature against a survey.",
    "bridges": "Follow connectivity as weak or strong ties are removed.",
    "persistence": "Measure whether people return to the same partners (NPC).",
    "forecast": "Give every tie its probability of being active within a horizon.",
    "compare": "Find which ties are new, lost, fading or growing since an earlier run.",
    "report": "Write one HTML page from whatever a results folder holds.",
    "export": "Write a table as CSV, or the tie graph as GraphML.",
    "status": "Check that a results folder's results are whole and current.",
    "generate": "Make synthetic call records of any size.",
    "prepare": "Compile once after installing, so that every local run starts sooner.",
}


def main(command: str | None = None) -> NoReturn:
    """Run the process's arguments. A spark-submit job names its `command`."""
    signals.handle()
    try:
        sys.exit(execute([command, *sys.argv[1:]] if command else sys.argv[1:]))
    finally:
        if signals.received():
            signals.end_children()


def execute(arguments: Sequence[str], engine: Engine | None = None) -> int:
    """Run one command line and return its exit code."""
    try:
        _dispatch(arguments, engine)
    except (Exception, KeyboardInterrupt) as error:
        # A signal also reaches the JVM, or is wrapped by a library, so it fails in many ways.
        if signals.received() or isinstance(error, KeyboardInterrupt):
            show("tiewise: interrupted. Run the command again to go on.", sys.stderr)
            return 128 + (signals.received() or signal.SIGINT)
        if not isinstance(error, TiewiseError):
            raise
        if error.__cause__ and "--verbose" in arguments:
            traceback.print_exception(error.__cause__)
        show(f"tiewise: {error}", sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


def _dispatch(arguments: Sequence[str], engine: Engine | None) -> None:
    name, *rest = arguments or ["--help"]
    if name in ("-h", "--help", "--version"):
        show(f"tiewise {__version__}" if name == "--version" else _overview(), sys.stdout)
        return
    if name not in COMMANDS:
        raise InputError(f"Unknown command {name}.{suggest(name, COMMANDS)} See `tiewise --help`.")
    command = _module(name)
    options = parse_options(f"tiewise {name}", COMMANDS[name], command.Options, rest, _all_keys)
    with translate_spark_errors(), Runtime(options, engine, catalog.is_needed(options)) as runtime:
        command.run(options, runtime)
        if isinstance(options, OutOptions) and options.run_id:
            runtime.writing(options.out).record_success(options.run_id)


def _module(name: str) -> ModuleType:
    return import_module(f"tiewise.commands.{name}")


def _all_keys() -> set[str]:
    return {key for name in COMMANDS for key in _module(name).Options.model_fields}


def _overview() -> str:
    return "\n".join(
        [
            "How strong and how lasting social ties are, from timestamped contacts.\n",
            "usage: tiewise COMMAND [options]\n",
            *(f"  {name:<13}{purpose}" for name, purpose in COMMANDS.items()),
            "\n`tiewise COMMAND --help` lists a command's options.",
        ]
    )
