"""A city's tables, made on Spark in fixed runs of people, so any number of cores gives the same."""

import math
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.engine.rows import Rows
from tiewise.results.columns import Table
from tiewise.synthetic.calls import calls_of
from tiewise.synthetic.columns import EVENTS, HIDDEN_STRENGTH, SUBSCRIBERS
from tiewise.synthetic.network import City, phone_numbers, subscribing, ties_from
from tiewise.synthetic.settings import CitySettings

_EVENTS_PER_TASK = 2_000_000


def city_tables(engine: Engine, settings: CitySettings) -> dict[str, Rows]:
    city = as_city(settings)
    recorded = 1 - (1 - city.market_share) ** 2
    events = city.people * city.mean_degree / 2 * city.events_per_tie * recorded
    length = math.ceil(city.people / math.ceil(events / _EVENTS_PER_TASK))

    def rows(table: Table, make: Callable[[City, int, int], pa.Table], length: int) -> Rows:
        blocks = Blocks.tasks(
            engine,
            range(0, city.people, length),
            lambda first: [(0, make(city, first, min(first + length, city.people)))],
        )
        return Rows(blocks, table.schema())

    return {
        EVENTS.name: rows(EVENTS, events_of, length),
        SUBSCRIBERS.name: rows(SUBSCRIBERS, subscribers_of, 10_000_000),
        HIDDEN_STRENGTH.name: rows(HIDDEN_STRENGTH, strengths_of, length * 2),
    }


def as_city(settings: CitySettings) -> City:
    # One type for each field, so that one compiled kernel serves all settings.
    return City(*(kind(getattr(settings, name)) for name, kind in City.__annotations__.items()))


def events_of(city: City, first: int, last: int) -> pa.Table:
    caller, callee, time, duration = calls_of(city, *ties_from(city, first, last))
    order = np.argsort(time)
    columns = phone_numbers(caller), phone_numbers(callee), time, duration.astype(np.int32)
    return pa.table([column[order] for column in columns], schema=EVENTS.schema())


def subscribers_of(city: City, first: int, last: int) -> pa.Table:
    people = np.arange(first, last + city.hubs if last == city.people else last)
    return SUBSCRIBERS.of({"id": phone_numbers(people[subscribing(city, people)])})


def strengths_of(city: City, first: int, last: int) -> pa.Table:
    owners, others, strengths = ties_from(city, first, last)
    focal = subscribing(city, owners) & subscribing(city, others)
    x, y = phone_numbers(owners[focal]), phone_numbers(others[focal])
    return HIDDEN_STRENGTH.of(
        {
            "node_a": np.minimum(x, y),
            "node_b": np.maximum(x, y),
            "hidden_strength": strengths[focal],
        }
    )
