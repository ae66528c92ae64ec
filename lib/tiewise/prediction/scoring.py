"""A strength for every tie, computed where the ties are."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_type

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.engine.rows import Rows
from tiewise.engine.serialisation import Addressed
from tiewise.errors import InputError
from tiewise.prediction.columns import STRENGTH
from tiewise.prediction.model import StrengthModel
from tiewise.prediction.sampling import floats, fold_of, number
from tiewise.prediction.trees import feature_matrix


def score_ties(engine: Engine, ties: DataFrame, model: StrengthModel) -> Rows:
    """Each tie goes to the model of its own fold, which cannot have seen it."""
    if missing := [name for name in model.features if name not in ties.columns]:
        raise InputError(
            f"The model needs {', '.join(missing)}, which the tie table lacks. Keep all of its "
            "columns, and make it with the --burst-gaps that the model's own table had."
        )
    schema = STRENGTH.schema(to_arrow_type(ties.schema["node_a"].dataType))
    scorer = model.scorer()

    def step(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
        for batch in batches:
            node_a, node_b, folds, *features = batch.columns
            strength = scorer(feature_matrix(map(floats, features)), folds.to_numpy())
            yield 0, pa.table([node_a, node_b, strength], schema=schema)

    def joined(blocks: Iterable[Addressed]) -> Iterator[Addressed]:
        # One table a task, so one file a task. It is a tenth the size of what the task read.
        if tables := [table for _, table in blocks]:
            yield 0, pa.concat_tables(tables)

    frame = ties.select("node_a", "node_b", fold_of(model.seed), *map(number, model.features))
    return Rows(Blocks.scan(engine, frame, step).map(joined), schema)
