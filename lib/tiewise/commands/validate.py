"""`tiewise validate`."""

from typing import ClassVar

from tiewise.commands.runtime import CommandOptions, DirOptions, Runtime
from tiewise.errors import InputError
from tiewise.prediction.settings import ValidateSettings
from tiewise.results.manifest import Summary, combine_fingerprints
lazy from tiewise.events.side_tables import side_fingerprint
lazy from tiewise.prediction.columns import STRENGTH, VALIDATION
lazy from tiewise.prediction.surveys import validate_ties
lazy from tiewise.results.staging import Staging


class Options(ValidateSettings, DirOptions, CommandOptions):
    positionals: ClassVar = ("dir",)


def run(options: Options, runtime: Runtime) -> None:
    if not options.labels:
        raise InputError("--labels is required.")
    runtime.reading(options.dir).require("ties")
    folder = runtime.writing(options.dir)
    own_data = options.labels, options.features
    is_scored = folder.current("score") is not None

    def build(staging: Staging) -> Summary:
        ties = folder.frame("ties", "ties")
        strength = folder.frame("score", STRENGTH.name) if is_scored else None
        found = validate_ties(runtime.engine, ties, strength, options, *own_data)
        return found.computed.stage(staging)

    folder.produce(
        "validate",
        build,
        outputs=[VALIDATION.name],
        settings=[options.part(ValidateSettings)],
        fingerprint=combine_fingerprints([side_fingerprint(s, folder.engine) for s in own_data]),
        sources=["ties", *["score"] * is_scored],
        overwrite=options.overwrite,
    )
