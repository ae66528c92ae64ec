"""Join the user's own features and ground truth to the tie table."""

from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import DoubleType, IntegralType

from tiewise.engine.core import Engine
from tiewise.errors import InputError
from tiewise.events.side_tables import read_pairs, require_match
from tiewise.input.values.ids import Spelling
from tiewise.prediction.columns import ALL_PREDICTORS, LABEL, WEEKLY_PROFILE
from tiewise.tie_table.provenance import Provenance

_PAIR = ["node_a", "node_b"]
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_UNKNOWN = ["", "na", "n/a", "nan", "null", "none"]


def with_features(
    engine: Engine, ties: DataFrame, source: Any, encoding: str = "utf-8"
) -> tuple[DataFrame, list[str]]:
    """The ties with the source's columns, null where it lacks the pair, and their names."""
    if source is None:
        return ties, []
    pairs = _read(engine, ties, source, "--features", encoding)
    names = pairs.columns[2:]
    if not names:
        raise InputError("--features needs columns of numbers after the two ids.")
    taken = {name.lower() for name in (*ties.columns, WEEKLY_PROFILE, ALL_PREDICTORS, LABEL)}
    if clashes := [name for name in names if name.lower() in taken]:
        raise InputError(f"--features: tiewise uses the name {', '.join(clashes)}. Choose another.")
    distinct = _as_numbers(pairs, "--features").distinct()
    if ambiguous := distinct.groupBy(_PAIR).count().filter("count > 1").count():
        raise InputError(
            f"--features gives different values for the same pair ({ambiguous:,} of them). A tie "
            "has no direction, so combine them into one row, by their sum or mean for example."
        )
    return ties.join(distinct.toDF(*_PAIR, *names), _PAIR, "left"), names


def with_labels(engine: Engine, ties: DataFrame, source: Any, encoding: str = "utf-8") -> DataFrame:
    """The ties whose label is known, with it."""
    pairs = _read(engine, ties, source, "--labels", encoding)
    ties = ties.drop(LABEL)
    if len(pairs.columns) > 3:
        pairs = _with_only_number(pairs)
    if len(pairs.columns) == 3:
        # In a survey both people may rate the tie.
        means = _as_numbers(pairs, "--labels").groupBy(_PAIR).agg(sql.mean("_0").alias(LABEL))
        return ties.join(means, _PAIR)

    # The list says nothing about a person who is not in it.
    for end in _PAIR:
        ties = ties.join(_people(pairs).toDF(end), end, "left_semi")
    positives = pairs.distinct().withColumn(LABEL, sql.lit(1.0))
    return ties.join(positives, _PAIR, "left").fillna(0.0, [LABEL])


def _read(engine: Engine, ties: DataFrame, source: Any, option: str, encoding: str) -> DataFrame:
    """The source's rows, with the smaller id first as in the tie table."""
    id_type = to_arrow_type(ties.schema["node_a"].dataType)
    provenance = Provenance.of(ties)
    spelling = provenance.spelling if provenance else Spelling(exact=True)
    pairs = read_pairs(engine, source, id_type, option, encoding, spelling)
    listed = _people(pairs).withColumn("listed", sql.lit(1))
    known = _people(ties).withColumn("known", sql.lit(1))
    people = listed.join(known, "id", "full")
    counts = people.selectExpr("count(listed + known)", "count(listed)", "count(known)")
    require_match(option, *counts.collect()[0])
    return pairs.withColumns({"node_a": sql.least(*_PAIR), "node_b": sql.greatest(*_PAIR)})


def _with_only_number(pairs: DataFrame) -> DataFrame:
    """The pair and the survey's one column of numbers. Others, such as a date, are passed over."""
    names = pairs.columns[2:]
    places = [f"_{place}" for place in range(len(names))]
    pairs = pairs.toDF(*_PAIR, *places)
    counts = pairs.agg(*(sql.count(_number(pairs, place)) for place in places)).collect()[0]
    numeric = [name for name, count in zip(names, counts, strict=True) if count]
    if len(numeric) != 1:
        raise InputError(
            f"--labels has {len(numeric)} columns of numbers among {', '.join(names)}. Give two "
            "ids, and one value or nothing."
        )
    return pairs.select(*_PAIR, places[names.index(numeric[0])]).toDF(*_PAIR, *numeric)


def _people(pairs: DataFrame) -> DataFrame:
    return pairs.select(sql.explode(sql.array(*_PAIR)).alias("id")).distinct()


def _as_numbers(pairs: DataFrame, option: str) -> DataFrame:
    """The pair, and its other columns as float64 under the names `_0`, `_1` and so on."""
    names = pairs.columns[2:]
    places = [f"_{place}" for place in range(len(names))]
    pairs = pairs.toDF(*_PAIR, *places)
    unreadable = [_number(pairs, at).isNull() & ~_text(at).isin(_UNKNOWN) for at in places]
    counts = pairs.agg(*(sql.count(sql.when(test, 1)) for test in unreadable)).collect()[0]
    for name, count in zip(names, counts, strict=True):
        if count:
            raise InputError(
                f"{option}: the column {name} is not a number in {count:,} rows. Write numbers "
                "like 0.5, true or false, and leave an unknown value empty."
            )
    return pairs.select(*_PAIR, *(_number(pairs, place).alias(place) for place in places))


def _text(name: str) -> Column:
    return sql.lower(sql.trim(sql.col(name).cast("string")))


def _number(pairs: DataFrame, name: str) -> Column:
    """Null unless it is finite."""
    # Other types go by their text, so that a 32-bit 0.1 is 0.1.
    is_exact = isinstance(pairs.schema[name].dataType, DoubleType | IntegralType)
    number = (sql.col(name) if is_exact else sql.col(name).cast("string")).try_cast("double")
    result = sql.when(sql.abs(number) < float("inf"), number)
    for word, value in _WORDS.items():
        result = result.when(_text(name) == word, value)
    return result
