"""`tiewise.generate`."""

from typing import Any, NamedTuple

from pyspark.sql import DataFrame, SparkSession

from tiewise.engine.core import Engine
from tiewise.synthetic.settings import CitySettings
from tiewise.synthetic.tables import city_tables


class Generated(NamedTuple):
    events: DataFrame
    subscribers: DataFrame
    hidden_strength: DataFrame


def generate(spark: SparkSession, people: int, **settings: Any) -> Generated:
    """Synthetic call records, as lazy DataFrames. Keywords are `tiewise generate`'s options."""
    # Lazy frames can be computed many times, so they must leave no files behind.
    engine = Engine(spark, shares_disk=False)
    tables = city_tables(engine, CitySettings.parse({"people": people, **settings}))
    return Generated(**{name: rows.to_frame() for name, rows in tables.items()})
