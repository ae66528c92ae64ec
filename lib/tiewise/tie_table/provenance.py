"""What a tie table's features depend on, so that tables and models can be compared."""

from typing import Self

from pydantic import BaseModel
lazy from pyspark.sql import DataFrame

from tiewise.input.values.ids import Spelling
lazy from tiewise.results.folder import ResultsFolder

METADATA_KEY = "tiewise"


class Provenance(BaseModel):
    """Kept in the metadata of the `node_a` column, and as `facts.provenance` in `ties.json`."""

    start: float
    end: float
    """The observation, in Unix seconds."""
    timezone: str
    dated: bool
    """False for seconds from 0 with no origin, where weekdays mean nothing."""
    directed: bool
    burst_gap: float
    """In seconds."""
    weekly_groups: tuple[int, ...]
    """The group, from 1, of each of the week's 168 hours, Monday 00:00 first."""
    channels: tuple[str, ...] = ()
    """The channels that have columns, as those are named: `sms` for `contacts_sms`."""
    sole_channel: str | None = None
    """The channel, named likewise, if the events have just one. It has no columns."""
    spelling: Spelling = Spelling(exact=True)
    """How ids were normalised, which the ids of labels and other side tables must follow."""

    @classmethod
    def of(cls, ties: DataFrame) -> Self | None:
        """None for a table that tiewise did not make, or whose `node_a` was recomputed."""
        stored = ties.schema["node_a"].metadata.get(METADATA_KEY)
        return cls.model_validate_json(stored) if stored else None

    @classmethod
    def stored(cls, folder: ResultsFolder) -> Self:
        return cls.model_validate(folder.require("ties").facts["provenance"])
