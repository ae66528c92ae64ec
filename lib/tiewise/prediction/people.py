"""`people/`: each subscriber's degree, activity, social signature and strong ties."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from tiewise.prediction.activity import people_of
from tiewise.prediction.columns import PEOPLE, STRONG
from tiewise.tie_table.columns import TOP_SHARES

_SHARES = [column.name for column in TOP_SHARES]


def describe_people(signatures: DataFrame, strength: DataFrame) -> DataFrame:
    strong = strength.filter(sql.col("strength") >= STRONG)
    ends = strong.select(sql.explode(sql.array("node_a", "node_b")).alias("node"))
    people = signatures.join(ends.groupBy("node").count(), "node", "left")
    strong_ties = sql.coalesce("count", sql.lit(0)).cast("int")
    return people.withColumn("strong_ties", strong_ties).select([c.name for c in PEOPLE.columns])


def signatures_of(ties: DataFrame) -> DataFrame:
    """As much of `signatures/` as a tie table tells.

    Someone with a tie that the table does not hold has null shares, since it may be a top one.
    """
    busiest = sql.slice(sql.sort_array(sql.collect_list("contacts"), asc=False), 1, len(_SHARES))
    is_whole = sql.col("ties") == sql.col("degree")
    return people_of(ties, busiest.alias("busiest")).select(
        "node",
        sql.col("degree").cast("int"),
        sql.col("events").cast("long"),
        *(
            sql.when(is_whole, sql.get("busiest", place) / sql.col("events")).alias(name)
            for place, name in enumerate(_SHARES)
        ),
    )
