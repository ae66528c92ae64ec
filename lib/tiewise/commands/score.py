"""`tiewise score`."""

import hashlib
from functools import lru_cache
from typing import ClassVar

from tiewise.commands.runtime import CommandOptions, DirOptions, Runtime
from tiewise.prediction.settings import LearningSettings, ScoreSettings
from tiewise.results.manifest import Summary
from tiewise.tie_table.provenance import Provenance
lazy from tiewise.events.side_tables import side_fingerprint
lazy from tiewise.prediction.columns import MODEL_FILE, STRENGTH
lazy from tiewise.prediction.model import StrengthModel
lazy from tiewise.prediction.sampling import draw_sample
lazy from tiewise.prediction.scoring import score_ties
lazy from tiewise.prediction.strength import learn_strength
lazy from tiewise.prediction.summary import describe_saved_model
lazy from tiewise.results.staging import Staging


class Options(ScoreSettings, DirOptions, CommandOptions):
    positionals: ClassVar = ("dir",)


@lru_cache(maxsize=1)
def saved_model(location: str, runtime: Runtime) -> StrengthModel:
    """Read once in a run, which may replace the very folder that the file is in."""

    return StrengthModel.load(location, lambda: runtime.engine)


def run(options: Options, runtime: Runtime) -> None:

    runtime.reading(options.dir).require("ties")
    folder = runtime.writing(options.dir)
    provenance = Provenance.stored(folder)
    saved = saved_model(options.model, runtime) if options.model else None
    if saved:
        saved.require_comparable(provenance)
        fingerprint = hashlib.sha256(saved.to_bytes()).hexdigest()
    else:
        fingerprint = side_fingerprint(options.labels, folder.engine)

    def build(staging: Staging) -> Summary:

        ties = folder.frame("ties", "ties")
        if saved:
            model, summary = saved, describe_saved_model(saved)
        else:
            sample = draw_sample(runtime.engine, ties, options, options.labels)
            model, summary = learn_strength(sample, provenance, options, runtime.progress)
        with runtime.progress.stage("Scoring every tie"):
            scored = staging.write(STRENGTH.name, score_ties(runtime.engine, ties, model))
        staging.write_file(MODEL_FILE, model.to_bytes())
        line = f"Scored {scored:,} ties. The model is {folder.locate('score', MODEL_FILE)}"
        return Summary([*summary.lines, line], summary.facts | {"scored_ties": scored})

    folder.produce(
        "score",
        build,
        outputs=[STRENGTH.name, MODEL_FILE],
        # A saved model is known by its content, and no setting changes what it gives.
        settings=[] if saved else [options.part(LearningSettings)],
        fingerprint=fingerprint,
        sources=["ties"],
        overwrite=options.overwrite,
    )
