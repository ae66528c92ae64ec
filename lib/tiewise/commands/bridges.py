"""`tiewise bridges`."""

from typing import TYPE_CHECKING, ClassVar

from tiewise.commands.runtime import CommandOptions, DirOptions, Runtime
from tiewise.graph.settings import BridgeSettings

if TYPE_CHECKING:
    from tiewise.results.manifest import Summary
    from tiewise.results.staging import Staging


class Options(BridgeSettings, DirOptions, CommandOptions):
    positionals: ClassVar = ("dir",)


def run(options: Options, runtime: Runtime) -> None:
    from tiewise.graph.columns import PERCOLATION

    runtime.reading(options.dir).require("ties")
    folder = runtime.writing(options.dir)
    job, table = ("score", "strength") if options.by == "strength" else ("ties", "ties")

    def build(staging: "Staging") -> "Summary":
        from tiewise.graph import jar
        from tiewise.graph.percolation import percolate
        from tiewise.graph.summary import describe

        jar.require(runtime.engine.spark)
        percolation = percolate(runtime.engine, folder.frame(job, table), options)
        staging.write(PERCOLATION.name, PERCOLATION.of(percolation))
        return describe(percolation, options.by)

    folder.produce(
        "bridges",
        build,
        outputs=[PERCOLATION.name],
        settings=[options.part(BridgeSettings)],
        sources=sorted({"ties", job}),
        overwrite=options.overwrite,
    )
