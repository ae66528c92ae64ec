"""Each person's degree and events, from a tie table that may lack them."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

PERSON_COLUMNS = ("degree_a", "degree_b", "events_a", "events_b")


def with_activity(ties: DataFrame) -> DataFrame:
    """The ties with all of `PERSON_COLUMNS`, those that were missing worked out from the table.

    A person's ties that the table does not hold are taken to be as busy as those that it does.
    """
    if set(PERSON_COLUMNS) <= set(ties.columns):
        return ties
    events = sql.col("contacts") * sql.col("degree") / sql.col("ties")
    people = people_of(ties).select("node", "degree", sql.coalesce("events", events))
    for end in "ab":
        own = people.toDF(f"node_{end}", f"degree_{end}", f"events_{end}")
        ties = ties.join(own.drop(*set(PERSON_COLUMNS) & set(ties.columns)), f"node_{end}", "left")
    return ties


def people_of(ties: DataFrame, *aggregates: Column) -> DataFrame:
    """Each `node` with its `degree`, and the number and the `contacts` of its `ties` in the table.

    `events` is null where the table cannot tell. `aggregates` may use each tie's `contacts`.
    """

    def seen_from(end: str) -> Column:
        def known(name: str) -> Column:
            column = f"{name}_{end}"
            return (sql.col(column) if column in ties.columns else sql.lit(None)).cast("long")

        node = sql.col(f"node_{end}").alias("node")
        return sql.struct(node, *(known(name).alias(name) for name in ("degree", "events")))

    ends = ties.select(sql.inline(sql.array(seen_from("a"), seen_from("b"))), "contacts")
    count, contacts = sql.count("*"), sql.sum("contacts")
    degree = sql.coalesce(sql.max("degree"), count)
    return ends.groupBy("node").agg(
        degree.alias("degree"),
        sql.coalesce(sql.max("events"), sql.when(count == degree, contacts)).alias("events"),
        count.alias("ties"),
        contacts.alias("contacts"),
        *aggregates,
    )
