"""What a DataFrame of events must remember, which its column metadata carries through filters."""

import json
import uuid
from typing import Any, Self

from pydantic import BaseModel
from pyspark.sql import DataFrame

from tiewise.events.dataset import Events
from tiewise.input.values.ids import Spelling

_KEY = "tiewise_events"


class EventMetadata(BaseModel):
    reading: str
    """This tells one call of `read_events` from another."""
    timezone: str
    dated: bool
    directed: bool
    resolution: float | None
    time_origin: str | None
    spelling: Spelling = Spelling(exact=True)

    @classmethod
    def of(cls, events: Events) -> Self:
        return cls(
            reading=uuid.uuid4().hex,
            timezone=events.timezone,
            dated=events.dated,
            directed=events.directed,
            resolution=events.resolution,
            time_origin=events.settings.time_origin,
            spelling=events.spelling,
        )

    @classmethod
    def on(cls, frame: DataFrame) -> Self | None:
        stored = (column.metadata[_KEY] for column in frame.schema if _KEY in column.metadata)
        return next(map(cls.model_validate_json, stored), None)

    def for_columns(self, accounting: dict[str, int]) -> dict[str, str]:
        return {_KEY: self.model_dump_json(), "accounting": json.dumps(accounting)}

    def settings(self) -> dict[str, Any]:
        return {
            "timezone": self.timezone,
            "undirected": not self.directed,
            "resolution": self.resolution and f"{self.resolution:f}s",
            "time_origin": self.time_origin,
        }
