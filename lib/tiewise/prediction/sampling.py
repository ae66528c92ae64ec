"""Draw the sample on Spark, by a seeded hash of each pair, and bring it to the driver."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import BooleanType, NumericType

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.engine.failures import translate_spark_errors
from tiewise.engine.serialisation import Addressed
from tiewise.errors import InputError
from tiewise.kernels.arrays import Bools, Floats
from tiewise.prediction.activity import PERSON_COLUMNS, with_activity
from tiewise.prediction.columns import LABEL
from tiewise.prediction.cutoffs import FOLDS
from tiewise.prediction.own_data import with_features, with_labels
from tiewise.prediction.pair_hashing import hash_ids
from tiewise.prediction.sample import NothingToLearn, TrainingSample
from tiewise.prediction.scanning import TieBatch, count_rows, scan_ties
from tiewise.prediction.settings import LearningSettings
from tiewise.settings import suggest
from tiewise.tie_table.columns import RESERVED, features_in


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

    context = [*PERSON_COLUMNS, *candidates, *{"overlap", RESERVED.name} & set(ties.columns)]
    fewest = settings.min_contacts

    def is_eligible(columns: dict[str, Floats]) -> Bools:
        eligible: Bools = (columns["contacts"] >= fewest) & (columns.get(RESERVED.name) != 1)
        return eligible

    sample = collect_sample(
        engine, ties, predictors, targets, settings.sample, settings.seed, context, is_eligible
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
    is_eligible: Callable[[dict[str, Floats]], Bools | bool] = lambda _: True,
) -> TrainingSample | None:
    """The `size` ties of lowest hash among the eligible whose targets are known, if any are."""
    names = list(dict.fromkeys([*predictors, *targets, *context]))
    require_numbers(ties, names)

    def step(batches: Iterable[TieBatch]) -> Iterator[Addressed]:
        for node_a, node_b, hashes, columns in batches:
            known = ~np.isnan([columns[target] for target in targets]).any(axis=0)
            rows = np.flatnonzero(known & is_eligible(columns))
            # People are needed only to tell which ties share one, so no id reaches the driver.
            people = (hash_ids(ids.take(rows)) for ids in (node_a, node_b))
            arrays = [hashes[rows], *people, *(each[rows] for each in columns.values())]
            # Unlike a driver result, a block with a bucket may bypass the JVM's heap.
            yield 0, pa.table(arrays, [str(place) for place in range(len(arrays))])

    scan = partial(scan_ties, engine, ties, names, seed, step)
    table = _at_least(size, count_rows(engine, ties), scan)
    if table is None:
        return None
    hashes, person_a, person_b, *values = table.columns
    hashes = hashes.to_numpy()
    kept = np.argsort(hashes)[:size]
    columns = {name: each.to_numpy().take(kept) for name, each in zip(names, values, strict=True)}
    ends = np.stack([end.to_numpy().take(kept) for end in (person_a, person_b)])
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


def _at_least(size: int, total: int, scan: Callable[[float], Blocks]) -> pa.Table | None:
    """Scan a growing share of the `total` ties until `size` rows come back, or all there are."""
    wanted = 1.05 * size + 8 * math.sqrt(size) + 30  # reserved ties, and luck, need no second pass
    share = wanted / max(total, 1)
    while True:
        parts = scan(share).collect(pa.Table)
        found = sum(map(len, parts))
        if share >= 1 or found >= size:
            return pa.concat_tables(parts) if found else None
        share *= wanted / max(found, 1)


def require_numbers(ties: DataFrame, names: list[str]) -> None:
    for name in names:
        if not isinstance(ties.schema[name].dataType, NumericType | BooleanType):
            raise InputError(f"The column {name} does not hold numbers, so it cannot be ranked.")


def _why_empty(settings: LearningSettings, target: str) -> str:
    enough = f" with --min-contacts {settings.min_contacts}" if settings.min_contacts > 1 else ""
    if target == LABEL:
        return f"No tie{enough} has a label. Do the ids in --labels match those in the events?"
    return f"The table has no tie{enough} whose {target} is known."
