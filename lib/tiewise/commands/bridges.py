"""`tiewise bridges`."""

from typing import ClassVar

from tiewise.commands.runtime import CommandOptions, DirOptions, Runtime
from tiewise.graph.settings import BridgeSettings
lazy from tiewise.graph.columns import PERCOLATION
lazy from tiewise.graph.percolation import percolate
lazy from tiewise.graph.summary import describe
lazy from tiewise.results.manifest import Summary
lazy from tiewise.results.staging import Staging


class Options(BridgeSettings, DirOptions, CommandOptions):
    positionals: ClassVar = ("dir",)


def run(options: Options, runtime: Runtime) -> None:
    runtime.reading(options.dir).require("ties")
    folder = runtime.writing(options.dir)
    job, table = ("score", "strength") if options.by == "strength" else ("ties", "ties")

    def build(staging: Staging) -> Summary:
        percolation = percolate(runtime.engine, folder.frame(job, table), options)
        staging.write(PERCOLATION.name, PERCOLATION.of(percolation.table))
        return describe(percolation, options.by)

    folder.produce(
        "bridges",
        build,
        outputs=[PERCOLATION.name],
        settings=[options.part(BridgeSettings)],
        sources=sorted({"ties", job}),
        overwrite=options.overwrite,
    )
