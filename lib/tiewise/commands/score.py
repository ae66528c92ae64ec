"""`tiewise score`."""

import hashlib
from functools import lru_cache
from typing import ClassVar

from tiewise.commands.runtime import CommandOptions, DirOptions, Runtime
from tiewise.prediction.settings import LearningSettings, ScoreSettings
from tiewise.results.manifest import Summary, combine_fingerprints
lazy from tiewise.engine.rows import spark_schema
lazy from tiewise.events.side_tables import side_fingerprint
lazy from tiewise.prediction.columns import MODEL_FILE, PEOPLE, STRENGTH
lazy from tiewise.prediction.model import StrengthModel
lazy from tiewise.prediction.people import describe_people, signatures_of
lazy from tiewise.prediction.scoring import score_table
lazy from tiewise.results.staging import Staging
lazy from tiewise.storage.base import literal
lazy from tiewise.tie_table.columns import SIGNATURES
lazy from tiewise.tie_table.provenance import Provenance

_OLDER_TIES = (
    "This tie table does not count people's events with outsiders, so their activity is estimated "
    "and people/ has nulls for it. Running `ties` again adds it."
)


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
    if options.features:
        own = side_fingerprint(options.features, folder.engine)
        fingerprint = combine_fingerprints([fingerprint, own])

    def build(staging: Staging) -> Summary:
        engine, ties = runtime.engine, folder.frame("ties", "ties")
        rows, model, (lines, facts, _) = score_table(
            engine, ties, provenance, saved, options, options.features, options.labels
        )
        with runtime.progress.stage("Scoring every tie"):
            scored = staging.write(STRENGTH.name, rows)
        with runtime.progress.stage("Describing each person"):
            tie_job = folder.require("ties")
            if SIGNATURES.name in tie_job.outputs:
                signatures = folder.frame("ties", SIGNATURES.name)
            else:
                signatures = signatures_of(ties)
                lines += [_OLDER_TIES] * tie_job.facts["has_subscribers"]
            reader = engine.spark.read.schema(spark_schema(rows.schema))
            strength = reader.parquet(*literal([staging.locate(STRENGTH.name)]))
            people = staging.write(
                PEOPLE.name, describe_people(engine, signatures, strength, scored)
            )
        staging.write_file(MODEL_FILE, model.to_bytes())
        lines.append(
            f"Scored {scored:,} ties and described {people:,} people. "
            f"The model is {folder.locate('score', MODEL_FILE)}"
        )
        return Summary(lines, facts | {"scored_ties": scored})

    folder.produce(
        "score",
        build,
        outputs=[STRENGTH.name, PEOPLE.name, MODEL_FILE],
        # A saved model is known by its content, and no setting changes what it gives.
        settings=[] if saved else [options.part(LearningSettings)],
        fingerprint=fingerprint,
        sources=["ties"],
        overwrite=options.overwrite,
    )
