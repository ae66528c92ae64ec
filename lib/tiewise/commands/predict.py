"""`tiewise predict`."""

from typing import ClassVar

from tiewise.commands.runtime import CommandOptions, DirOptions, Runtime
from tiewise.prediction.settings import PredictSettings
from tiewise.results.manifest import Summary, combine_fingerprints
lazy from tiewise.events.side_tables import side_fingerprint
lazy from tiewise.prediction.columns import PREDICT_TABLES
lazy from tiewise.prediction.cross_validation import learners_for
lazy from tiewise.prediction.sampling import draw_sample
lazy from tiewise.prediction.suite import run_suite
lazy from tiewise.results.staging import Staging


class Options(PredictSettings, DirOptions, CommandOptions):
    positionals: ClassVar = ("dir",)


def run(options: Options, runtime: Runtime) -> None:
    runtime.reading(options.dir).require("ties")
    learners_for(options.classifiers)  # a misspelt one is refused before Spark starts
    folder = runtime.writing(options.dir)
    own_data = options.labels, options.features

    def build(staging: Staging) -> Summary:
        sample = draw_sample(runtime.engine, folder.frame("ties", "ties"), options, *own_data)
        return run_suite(sample, options, runtime.progress).computed.stage(staging)

    folder.produce(
        "predict",
        build,
        outputs=[table.name for table in PREDICT_TABLES],
        settings=[options.part(PredictSettings)],
        fingerprint=combine_fingerprints([side_fingerprint(s, folder.engine) for s in own_data]),
        sources=["ties"],
        overwrite=options.overwrite,
    )
