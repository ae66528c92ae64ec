"""The sample, and the user's own tables, on Spark."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.sql import functions as sql

from tiewise.errors import InputError
from tiewise.prediction.own_data import with_features, with_labels
from tiewise.prediction.pair_hashing import hash_pairs, pair_hash
from tiewise.prediction.sampling import draw_sample
from tiewise.prediction.settings import LearningSettings


@pytest.fixture
def many(spark):
    """`age` numbers the ties."""
    return spark.range(0, 20_000, 1, 2).selectExpr(
        "id div 10 as node_a",
        "id + 5000 as node_b",
        "1 + id % 4 as contacts",
        "id as age",
        "id % 7 / 7 as dynamic_overlap",
        "id % 5 = 0 as reserved",
    )


@pytest.fixture
def few(spark):
    pairs = [("a", "b"), ("a", "c"), ("b", "c"), ("c", "d")]
    return spark.createDataFrame(pairs, ["node_a", "node_b"]).coalesce(1)


def by_pair(frame, column):
    return {row.node_a + row.node_b: row[column] for row in frame.collect()}


def test_the_sample_is_exact_uniform_and_only_of_eligible_ties(engine, many):
    sample = draw_sample(engine, many, LearningSettings(sample=3000, min_contacts=2))
    drawn = sample.predictors["age"]
    assert len(set(drawn)) == len(sample) == 3000
    assert (drawn % 5 != 0).all()
    assert sample.predictors["contacts"].min() == 2
    assert np.histogram(drawn, 4)[0] == pytest.approx(750, abs=90)
    assert np.bincount(sample.folds) == pytest.approx(1000, abs=100)
    assert len(set(sample.people[0])) == len(set(drawn // 10))


def test_only_the_seed_changes_the_sample(engine, many):
    def drawn(frame, seed=0):
        sample = draw_sample(engine, frame, LearningSettings(sample=500, seed=seed))
        return list(zip(sample.predictors["age"], sample.folds, strict=True))

    as_text = many.withColumns({end: sql.col(end).cast("string") for end in ("node_a", "node_b")})
    first = drawn(many)
    assert drawn(as_text.repartition(3)) == first
    assert len(set(drawn(many, seed=1)) & set(first)) < 30


def test_tasks_hash_a_pair_as_spark_does(spark):
    text = ["", "7", "10", "é李", *(("aBcdefg" * 12)[:size] for size in range(1, 80))]
    for ids in text, [0, -5, 9, 10, 2**62]:
        pairs = pa.table({"node_a": ids, "node_b": ids[::-1]})[1:]
        expected = spark.createDataFrame(pairs).select(pair_hash(2**32 - 1)).toArrow().column(0)
        found = hash_pairs(*pairs.to_batches()[0].columns, 2**32 - 1)
        assert found.tolist() == expected.to_pylist()


def test_a_list_of_positives_says_nothing_of_people_outside_it(engine, few):
    positives = pd.DataFrame([("b", "a"), ("a", "b"), ("c", "b")], columns=["x", "y"])
    assert by_pair(with_labels(engine, few, positives), "label") == {"ab": 1, "ac": 0, "bc": 1}


def test_two_ratings_of_one_tie_are_averaged(engine, few, tmp_path):
    (tmp_path / "survey.csv").write_text("ego,alter,closeness\na,b,5\nb,a,2\nd,c,1\nb,c,\n")
    labelled = with_labels(engine, few, str(tmp_path / "survey.csv"))
    assert by_pair(labelled, "label") == {"ab": 3.5, "bc": None, "cd": 1}


def test_a_survey_may_have_other_columns_but_only_one_of_numbers(engine, few):
    rows = [("a", "b", "2025-01-01", 7), ("b", "a", "2025-03-01", 6), ("c", "d", "2025-01-01", 0)]
    survey = pd.DataFrame(rows, columns=["source", "target", "date", "weight"])
    assert by_pair(with_labels(engine, few, survey), "label") == {"ab": 6.5, "cd": 0}
    with pytest.raises(InputError, match="2 columns of numbers among date, weight, wave"):
        with_labels(engine, few, survey.assign(wave=1))


def test_features_join_in_either_order_and_drop_no_tie(engine, few, tmp_path):
    (tmp_path / "own.csv").write_text("a,b,km.apart,same job\nb,a,2.5,yes\nc,d,NA,FALSE\n")
    joined, names = with_features(engine, few, str(tmp_path / "own.csv"))
    assert names == ["km.apart", "same job"]
    assert by_pair(joined, "km.apart") == {"ab": 2.5, "ac": None, "bc": None, "cd": None}
    assert by_pair(joined, "same job") == {"ab": 1, "ac": None, "bc": None, "cd": 0}


@pytest.mark.parametrize(
    ("rows", "name", "message"),
    [
        ([("a", "b", "1"), ("b", "a", "2")], "km", "different values for the same pair"),
        ([("a", "b", "far"), ("c", "d", "2")], "km", "km is not a number in 1 rows"),
        ([("a", "b", "1"), ("c", "d", "2")], "label", "uses the name label"),
        ([("x", "y", "1"), ("y", "z", "2")], "km", "--features"),
    ],
)
def test_unusable_features_are_refused(engine, few, rows, name, message):
    with pytest.raises(InputError, match=message):
        with_features(engine, few, pd.DataFrame(rows, columns=["node_a", "node_b", name]))
