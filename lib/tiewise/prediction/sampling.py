"""Draw the sample on Spark, by a seeded hash of each pair, and bring it to the driver."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import BooleanType, NumericType

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.engine.failures import translate_spark_errors
from tiewise.engine.serialisation import Addressed
from tiewise.errors import InputError
from tiewise.kernels.arrays import Floats
from tiewise.prediction.activity import PERSON_COLUMNS, with_activity
from tiewise.prediction.columns import LABEL
from tiewise.prediction.cutoffs import FOLDS
from tiewise.prediction.own_data import with_features, with_labels
from tiewise.prediction.sample import NothingToLearn, TrainingSample
from tiewise.prediction.settings import LearningSettings
from tiewise.settings import suggest
from tiewise.tie_table.columns import RESERVED, features_in

_HASH, _PERSON_A, _PERSON_B = "_hash", "_person_a", "_person_b"


def pair_hash(seed: int) -> Column:
    """A uniform int64 for each pair, the same whether its ids were read as numbers or as text."""
    ends = [sql.col(end).cast("string") for end in ("node_a", "node_b")]
    return sql.xxhash64(sql.lit(seed).cast("long"), sql.least(*ends), sql.greatest(*ends))


def fold_of(seed: int) -> Column:
    return sql.pmod(pair_hash(seed), sql.lit(FOLDS))


def number(name: str) -> Column:
    """A column as float64. Its name may hold dots."""
    return sql.col("`" + name.replace("`", "``") + "`").cast("double")


def floats(column: pa.Array | pa.ChunkedArray) -> Floats:
    """NaN stands for null."""
    return np.asarray(column.to_numpy(zero_copy_only=False), np.float64)


def require_columns(ties: DataFrame, *names: str) -> None:
    if missing := [name for name in names if name not in ties.columns]:
        raise InputError(
            f"The tie table has no column {', '.join(missing)}. Give the table that `ties` made."
        )


def draw_sample(
    engine: Engine,
    ties: DataFrame,
    settings: LearningSettings,
    labels: Any = None,
    features: Any = None,
) -> TrainingSample:
    """`labels` and `features` are the user's own tables, in any form that a side table takes."""
    with engine.progress.stage("Drawing the sample"), translate_spark_errors():
        ties, own = with_features(engine, with_activity(ties), features, settings.encoding)
        return training_sample(engine, ties, settings, own, labels)


def training_sample(
    engine: Engine, ties: DataFrame, settings: LearningSettings, own: list[str], labels: Any = None
) -> TrainingSample:
    """The sample of ties that already have their activity and the `own` features."""
    if labels is None:
        targets = _targets(ties, settings.target)
    elif settings.target:
        raise InputError("--labels and --target each say what to predict. Give one of them.")
    else:
        ties, targets = with_labels(engine, ties, labels, settings.encoding), [LABEL]
    features = features_in(name for name in ties.columns if name not in own)
    candidates = [*(feature.name for feature in features), *own]
    for name in settings.without:
        if name not in candidates:
            raise InputError(f"--without {name}: no such predictor.{suggest(name, candidates)}")
    predictors = [name for name in candidates if name not in (*settings.without, *targets)]

    eligible = ties.filter(sql.col("contacts") >= settings.min_contacts)
    if RESERVED.name in ties.columns:
        eligible = eligible.filter(~sql.col(RESERVED.name).eqNullSafe(True))
    context = [*PERSON_COLUMNS, *candidates, *{"overlap"} & set(ties.columns)]
    sample = collect_sample(
        engine, eligible, predictors, targets, settings.sample, settings.seed, context
    )
    if sample is None:
        raise NothingToLearn(_why_empty(settings, targets[0]))
    return replace(
        sample,
        weekly=tuple(f.name for f in features if f.name.startswith("week_")),
        origins={f.name: "addition" for f in features if f.is_addition} | dict.fromkeys(own, "own"),
    )


def collect_sample(
    engine: Engine,
    ties: DataFrame,
    predictors: Sequence[str],
    targets: Sequence[str],
    size: int,
    seed: int,
    context: Sequence[str] = (),
) -> TrainingSample | None:
    """The `size` ties of lowest hash among those whose targets are known, or None if none are."""
    names = list(dict.fromkeys([*predictors, *targets, *context]))
    require_numbers(ties, names)
    for target in targets:
        ties = ties.filter(number(target).isNotNull() & ~sql.isnan(number(target)))
    # People are needed only to tell which ties share one, so no id reaches the driver.
    frame = ties.select(
        pair_hash(seed).alias(_HASH),
        sql.xxhash64(sql.col("node_a").cast("string")).alias(_PERSON_A),
        sql.xxhash64(sql.col("node_b").cast("string")).alias(_PERSON_B),
        *(number(name).alias(str(place)) for place, name in enumerate(names)),
    )
    table = _lowest_hashes(engine, frame, size)
    if table is None:
        return None
    hashes = table[_HASH].to_numpy()
    kept = np.argsort(hashes)[:size]
    columns = {name: floats(table[str(place)]).take(kept) for place, name in enumerate(names)}
    ends = np.stack([table[end].to_numpy()[kept] for end in (_PERSON_A, _PERSON_B)])
    return TrainingSample(
        predictors={name: columns[name] for name in predictors},
        targets={name: columns[name] for name in targets},
        folds=hashes[kept] % FOLDS,
        people=pd.factorize(ends.ravel())[0].reshape(ends.shape),
        context={name: columns[name] for name in context if name not in predictors},
    )


def _targets(ties: DataFrame, chosen: str | None) -> list[str]:
    main = chosen or "dynamic_overlap"
    if main not in ties.columns:
        raise InputError(
            f"The tie table has no column {main} to predict; --target names another."
            + suggest(main, ties.columns)
        )
    return [main, "overlap"] if not chosen and "overlap" in ties.columns else [main]


def _lowest_hashes(engine: Engine, frame: DataFrame, size: int) -> pa.Table | None:
    """The `size` rows of lowest hash and a few more. A filter finds them with no sort."""
    total = frame.count()
    if not total:
        return None
    margin = 8 * math.sqrt(size) + 30  # the first pass falls short once in 10^15 times
    while True:
        share = (size + margin) / total
        wanted = frame.filter(sql.col(_HASH) < int((share - 0.5) * 2**64)) if share < 1 else frame
        parts = Blocks.scan(engine, wanted, _as_tables).collect(pa.Table)
        if share >= 1 or sum(map(len, parts)) >= size:
            return pa.concat_tables(parts)
        margin *= 4


def _as_tables(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
    for batch in batches:
        # Unlike a driver result, a block with a bucket may bypass the JVM's heap.
        yield 0, pa.Table.from_batches([batch])


def require_numbers(ties: DataFrame, names: list[str]) -> None:
    for name in names:
        if not isinstance(ties.schema[name].dataType, NumericType | BooleanType):
            raise InputError(f"The column {name} does not hold numbers, so it cannot be ranked.")


def _why_empty(settings: LearningSettings, target: str) -> str:
    enough = f" with --min-contacts {settings.min_contacts}" if settings.min_contacts > 1 else ""
    if target == LABEL:
        return f"No tie{enough} has a label. Do the ids in --labels match those in the events?"
    return f"The table has no tie{enough} whose {target} is known."
