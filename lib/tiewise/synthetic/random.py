"""Random numbers that depend on what they are for, never on which task draws them."""

import math
from typing import Any

import numpy as np

from tiewise.kernels.arrays import mix_pair
from tiewise.kernels.jit import kernel


@kernel
def uniform(subject: Any, purpose: Any) -> float:
    """A number strictly between 0 and 1."""
    return float(((mix_pair(subject, purpose) >> np.uint64(12)) + 0.5) * 2.0**-52)


@kernel
def bell(subject: Any, purpose: Any) -> float:
    """Logistic noise with mean 0 and standard deviation 1."""
    u = uniform(subject, purpose)
    return 0.5513 * math.log(u / (1 - u))
