"""The shape of a synthetic city."""

from pydantic import Field

from tiewise.settings import Seeded


class CitySettings(Seeded):
    """The city"""

    people: int = Field(ge=10, le=10**9)
    """How many people live in it, subscribers or not."""
    days: int = Field(120, ge=7, le=3650)
    """Length of the observation, from Monday 1 January 2024 in UTC."""
    mean_degree: float = Field(16, ge=4, le=2000)
    """Roughly how many ties a person has."""
    events_per_tie: float = Field(6, ge=1, le=10_000)
    """Roughly how many calls a tie has."""
    churn: bool = True
    """Weak ties form and decay while they are observed. Without it, no tie's rate changes."""
    market_share: float = Field(1, gt=0, le=1)
    """The operator's share of the people. Calls between two others go unrecorded."""
    hubs: int = Field(5, ge=0, le=1000)
    """How many service numbers there are."""
    hub_reach: float = Field(0.05, ge=0, le=1)
    """The share of people who call the largest service number; the k-th has 1/k of that."""
