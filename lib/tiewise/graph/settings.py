"""The settings of `tiewise bridges`."""

from pydantic import Field

from tiewise.settings import Seeded


class BridgeSettings(Seeded):
    """Bridges"""

    by: str = "contacts"
    """The column that orders ties from weak to strong: any number in the tie table, or strength."""
    removal_steps: int = Field(20, ge=1, le=100)
    """In how many equal steps the ties are removed."""
