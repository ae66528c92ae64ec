"""Standard errors that allow for ties which share a person.

A statistic's influence says how far each tie moves it, so that its error is about the sum of the
influences. This gives what a bootstrap would with endless replicates, in one pass over the ties.
"""

import numpy as np
from scipy.special import stdtrit

from tiewise.kernels.arrays import Floats, Ints


def standard_error(influence: Floats, people: Ints) -> float:
    """The dyadic-robust error: two ties may covary if they share a person, and not otherwise.

    Summing over people counts each tie's own variance twice, and resampling people counts it three
    times, so the excess is taken out. The result is never below that of independent ties.
    """
    centred = influence - influence.mean()
    by_person = np.bincount(people.ravel(), np.tile(centred, 2))
    own = centred @ centred
    return float(np.sqrt(max(by_person @ by_person - own, own)))


def critical_value(tail: float, people: Ints) -> float:
    """How many standard errors chance exceeds with probability `tail`.

    It is Student's, because the error is itself estimated from a limited number of people.
    """
    return float(stdtrit(max(np.count_nonzero(np.bincount(people.ravel())) - 1, 1), 1 - tail))
