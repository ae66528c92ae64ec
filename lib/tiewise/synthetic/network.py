"""Who is tied to whom, and how strongly.

People stand on a ring cut into neighbourhoods. Each is cut into households and, across those,
into circles of friends or colleagues. A group's cohesion sets both how many of its pairs are
tied and how strong those ties are, so strong ties come out embedded. Weak ties reach round the
ring, and to service numbers.
"""

from typing import Any, NamedTuple

import numpy as np

from tiewise.kernels.arrays import Bools, Floats, Ints, mix_pair
from tiewise.kernels.jit import kernel
from tiewise.synthetic.random import bell, uniform

_HOUSEHOLD, _CIRCLE, _PERSON, _PAIR, _CUSTOMER, _SERVICE = range(6)


class City(NamedTuple):
    """`CitySettings`, in a form that kernels take."""

    seed: int
    people: int
    days: int
    mean_degree: float
    events_per_tie: float
    churn: bool
    market_share: float
    hubs: int
    hub_reach: float


@kernel
def about(city: City, kind: int, number: Any) -> Any:
    """The subject of all random choices about one person, group or pair."""
    return mix_pair(mix_pair(city.seed, kind), number)


@kernel
def pair_subject(city: City, first: int, second: int) -> Any:
    return about(city, _PAIR, mix_pair(first, second))


@kernel
def subscribes(city: City, person: int) -> bool:
    if city.market_share == 1:
        return True
    return person < city.people and uniform(about(city, _CUSTOMER, person), 0) < city.market_share


@kernel
def subscribing(city: City, people: Ints) -> Bools:
    out = np.empty(len(people), np.bool_)
    for i in range(len(people)):
        out[i] = subscribes(city, people[i])
    return out


@kernel
def chronotype(city: City, person: int) -> float:
    """Hours by which a person's day is shifted. Households share most of it."""
    household = about(city, _HOUSEHOLD, _household(city, person))
    return 1.3 * bell(household, 2) + 0.6 * bell(about(city, _PERSON, person), 1)


@kernel
def _neighbourhood_size(city: City) -> int:
    return 60 * max(1, round(city.mean_degree / 16))


@kernel
def _household(city: City, person: int) -> int:
    """The household's first member. Each run of 60 people has households of one size, 2 to 6."""
    size = 2 + int(5 * uniform(about(city, _HOUSEHOLD, person // 60), 0))
    return person - person % size


@kernel
def ties_from(city: City, first: int, last: int) -> tuple[Ints, Ints, Floats]:
    """The recorded ties that people `first:last` own. Each tie has one owner."""
    size = _neighbourhood_size(city)
    ties = [(0, 0, 0.0)]
    for person in range(first, last):
        recorded = subscribes(city, person)
        household = _household(city, person)
        home = about(city, _HOUSEHOLD, household)
        block = person // size
        circles = 2 + int(5 * uniform(about(city, _CIRCLE, block), 0))
        circle = about(city, _CIRCLE, mix_pair(block, person % circles))

        housemate = person + 1
        while housemate < city.people and _household(city, housemate) == household:
            if recorded or subscribes(city, housemate):
                _maybe_tie(ties, city, person, housemate, 0.65 + 0.35 * uniform(home, 1))
            housemate += 1
        for other in range(person + circles, min((block + 1) * size, city.people), circles):
            if other >= housemate and (recorded or subscribes(city, other)):
                _maybe_tie(ties, city, person, other, 0.15 + 0.55 * uniform(circle, 1))

        # One acquaintance in each stretch of the next half of the ring: no pair comes twice.
        subject = about(city, _PERSON, person)
        room = (city.people + 1) // 2 - size
        pareto = 0.6 / uniform(subject, 0) ** 0.4
        count = min(int(0.2 * city.mean_degree * pareto + uniform(subject, 2)), room)
        for k in range(count):
            near, far = room * k // count, room * (k + 1) // count
            other = (
                person + size + near + int((far - near) * uniform(subject, 3 + k))
            ) % city.people
            if recorded or subscribes(city, other):
                ties.append(
                    (person, other, 0.35 * uniform(pair_subject(city, person, other), 0) ** 2)
                )

        for hub in range(city.hubs if recorded else 0):
            if uniform(about(city, _SERVICE, person), hub) < city.hub_reach / (hub + 1):
                ties.append((person, city.people + hub, 0.0))

    owners, others = np.empty(len(ties) - 1, np.int64), np.empty(len(ties) - 1, np.int64)
    strengths = np.empty(len(ties) - 1)
    for i in range(len(owners)):
        owners[i], others[i], strengths[i] = ties[i + 1]
    return owners, others, strengths


@kernel
def _maybe_tie(ties: Any, city: City, person: int, other: int, cohesion: float) -> None:
    pair = pair_subject(city, person, other)
    if uniform(pair, 0) < cohesion:
        ties.append((person, other, min(max(cohesion + 0.08 * bell(pair, 1), 0.0), 1.0)))


def phone_numbers(people: Ints) -> Ints:
    """One-to-one, and scattered so that an id says nothing of a person's place."""
    return 6_000_000_000 + people * 2_654_435_761 % 2**30
