"""A strength for every tie, computed where the ties are."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_type

from tiewise.engine.core import Engine
from tiewise.engine.rows import Rows
from tiewise.engine.serialisation import Addressed
from tiewise.engine.sharing import broadcast
from tiewise.errors import InputError
from tiewise.prediction.activity import with_activity
from tiewise.prediction.columns import SCORE_NAMES, STRENGTH
from tiewise.prediction.cutoffs import FOLDS
from tiewise.prediction.model import StrengthModel
from tiewise.prediction.own_data import with_features
from tiewise.prediction.sampling import training_sample
from tiewise.prediction.scanning import TieBatch, scan_ties
from tiewise.prediction.settings import LearningSettings
from tiewise.prediction.strength import learn_strength
from tiewise.prediction.strength_summary import describe_saved_model
from tiewise.results.columns import table_of
from tiewise.results.manifest import Summary
from tiewise.tie_table.columns import channel_features
from tiewise.tie_table.provenance import Provenance

_ENOUGH_TIES = 250_000
"""Past this the trees gain little, so they learn from half of the sample that the grid takes."""


class Scored(NamedTuple):
    rows: Rows
    """The table `strength`, which is computed as it is written."""
    model: StrengthModel
    summary: Summary


def score_table(
    engine: Engine,
    ties: DataFrame,
    provenance: Provenance | None,
    saved: StrengthModel | None,
    settings: LearningSettings,
    features: Any = None,
    labels: Any = None,
) -> Scored:
    """Score the ties with the `saved` model, or else with one that is learned from them."""
    if saved:
        saved.require_comparable(provenance)
    if not saved or saved.blend:
        ties = with_activity(ties)
    ties, own = with_features(engine, ties, features, settings.encoding)
    if saved:
        stand_ins, notes = _absent_channels(saved.provenance, provenance)
        lines, facts, _ = describe_saved_model(saved)
        rows = score_ties(engine, ties.withColumns(stand_ins) if stand_ins else ties, saved)
        return Scored(rows, saved, Summary([*lines, *notes], facts))

    with engine.progress.stage("Drawing the sample"):
        labelled = None if labels is None else training_sample(engine, ties, settings, own, labels)
        size = max(min(settings.sample, _ENOUGH_TIES), settings.sample // 2)
        sample = training_sample(engine, ties, settings.model_copy(update={"sample": size}), own)
    with engine.progress.stage("Learning strength"):
        model, summary = learn_strength(sample, provenance, settings, labelled)
    return Scored(score_ties(engine, ties, model), model, summary)


def _absent_channels(
    model: Provenance | None, table: Provenance | None
) -> tuple[dict[str, Column], list[str]]:
    """The columns of the channels that a model knows and a table has none for, and a note."""
    assert model and table
    columns: dict[str, Column] = {}
    absent = [name for name in model.channels if name not in table.channels]
    for name in absent:
        count, share = channel_features(name)
        whole = int(name == table.sole_channel)
        columns |= {count.name: whole * sql.col("contacts"), share.name: sql.lit(whole)}
    empty = ", ".join(name for name in absent if name != table.sole_channel)
    note = f"The model knows channels that these events lack, which count as 0: {empty}."
    return columns, [note] * bool(empty)


def score_ties(engine: Engine, ties: DataFrame, model: StrengthModel) -> Rows:
    """Each tie goes to the trees of its own fold, which cannot have seen it."""
    _require_features(ties, model)
    schema = STRENGTH.schema(to_arrow_type(ties.schema["node_a"].dataType))

    shared = broadcast(engine, model)

    def step(batches: Iterable[TieBatch]) -> Iterator[Addressed]:
        # One table a task, so one file a task. It is a tenth the size of what the task read.
        tables = []
        for node_a, node_b, hashes, columns in batches:
            scores = dict(zip(SCORE_NAMES, shared().score(columns, hashes % FOLDS), strict=True))
            tables.append(table_of({"node_a": node_a, "node_b": node_b, **scores}, schema))
        if tables:
            yield 0, pa.concat_tables(tables)

    return Rows(scan_ties(engine, ties, model.features, model.seed, step), schema)


def _require_features(ties: DataFrame, model: StrengthModel) -> None:
    missing = [name for name in model.features if name not in set(ties.columns)]
    if own := [name for name in missing if name in model.own_features]:
        raise InputError(f"The model needs {', '.join(own)}. Give them again with --features.")
    if missing:
        raise InputError(
            f"The model needs {', '.join(missing)}, which the tie table lacks. Run `ties` again "
            "with the --burst-gaps that the model's own table had, and keep all of its columns."
        )
