"""When each tie calls. Strength makes a tie busier, steadier, more mutual and more leisurely."""

import math
from typing import Any

import numpy as np

from tiewise.kernels.arrays import Floats, Ints, mix_pair
from tiewise.kernels.jit import kernel
from tiewise.synthetic.network import City, chronotype, pair_subject
from tiewise.synthetic.random import bell, uniform

FIRST_MONDAY = 1_704_067_200
_DAY = 86_400


@kernel
def calls_of(
    city: City, owners: Ints, others: Ints, strengths: Floats
) -> tuple[Ints, Ints, Ints, Ints]:
    """Caller, callee, Unix seconds and duration of all the calls of these ties."""
    counts = np.empty(len(owners), np.int64)
    for i in range(len(owners)):
        pair = pair_subject(city, owners[i], others[i])
        appetite = (0.3 + 1.15 * strengths[i]) * math.exp(0.8 * bell(pair, 2))
        counts[i] = 1 + int(min(appetite, 50) * (city.events_per_tie - 1) + uniform(pair, 3))

    calls = np.empty((4, counts.sum()), np.int64)
    row = 0
    for i in range(len(owners)):
        pair, strength = pair_subject(city, owners[i], others[i]), strengths[i]
        # Weak ties are the likelier to form or to decay while they are observed.
        lasting = 0.3 + strength if city.churn else 1.0
        formed = uniform(pair, 4) * 0.7 if uniform(pair, 5) > lasting else 0.0
        decayed = 1 - uniform(pair, 6) * (0.9 - formed) if uniform(pair, 7) > lasting else 1.0
        owners_share = 1.0 if others[i] >= city.people else 1 - 0.5 * min(1.0, 0.3 + strength)
        time = -1
        for k in range(counts[i]):
            call = mix_pair(pair, 100 + k)
            caller, callee = owners[i], others[i]
            if uniform(call, 0) > owners_share:
                caller, callee = callee, caller
            if time >= 0 and uniform(call, 1) < 0.6 - 0.45 * strength:
                time += 30 + int(900 * math.exp(1.3 * bell(call, 2)))
            else:
                day = (formed + (decayed - formed) * uniform(call, 3)) * city.days
                time = _train_start(call, int(day), strength, chronotype(city, caller))
            time %= city.days * _DAY
            duration = min(int(math.exp(3.7 + 1.2 * strength + bell(call, 4))), 14_400)
            calls[0, row], calls[1, row] = caller, callee
            calls[2, row], calls[3, row] = FIRST_MONDAY + time, duration
            row += 1
    return calls[0], calls[1], calls[2], calls[3]


@kernel
def _train_start(call: Any, day: int, strength: float, shift: float) -> int:
    """Leisure calls fall in evenings and at weekends, the others in office hours."""
    monday = day - day % 7
    if uniform(call, 5) > 0.15 + 0.7 * strength:
        day, hour = monday + int(5 * uniform(call, 6)), 13 + 2.6 * bell(call, 7)
    elif uniform(call, 8) < 0.45:
        day, hour = monday + 5 + int(2 * uniform(call, 6)), 14.5 + 2.8 * bell(call, 7)
    else:
        hour = 19.5 + 1.7 * bell(call, 7)
    return day * _DAY + int((hour + shift) * 3600)
