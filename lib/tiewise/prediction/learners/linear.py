"""Logistic regression and quadratic discriminant analysis on weighted cells."""

import numpy as np

from tiewise.kernels.arrays import Floats, Ints
from tiewise.prediction.arrays import Codes
from tiewise.prediction.cells import Split
from tiewise.prediction.learners.base import Fit

QDA_SHRINKAGE = 0.001  # towards the identity; a rank's own variance is at most 1/12

_BLOCK_NUMBERS = 50_000  # so that a block stays in the processor's cache while it is multiplied
_NEWTON_STEPS = 100
_LAST_STEP = 3e-3  # Newton's method squares the error, so a step this small leaves about 1e-5


class Logistic:
    """scikit-learn's `LogisticRegression(class_weight="balanced")`, solved by Newton's method."""

    def __init__(self, split: Split) -> None:
        self._train, self._test = _design(split, split.train), _design(split, split.test)
        self._coefficients = np.zeros(len(self._train))

    def fit(self, counts: Ints, seed: int) -> Fit:
        ties = counts.sum(axis=1, keepdims=True)
        weights = counts * (ties.sum() / 2 / ties)
        # Neighbouring cutoffs have similar solutions, so each starts from the last.
        self._coefficients = _newton(self._train, weights, self._coefficients)
        return Fit(self._coefficients @ self._test > 0)


class Quadratic:
    """scikit-learn's `QuadraticDiscriminantAnalysis` with equal priors and a `reg_param`."""

    def __init__(self, split: Split) -> None:
        self._train, self._test = _design(split, split.train), _design(split, split.test)
        self._counts = np.zeros((2, self._train.shape[1]), np.int64)
        self._moments = np.zeros((2, len(self._train), len(self._train)))

    def fit(self, counts: Ints, seed: int) -> Fit:
        # Few cells change from one cutoff to the next, so only they are visited.
        for moments, change in zip(self._moments, counts - self._counts, strict=True):
            changed = np.flatnonzero(change)
            for part in _blocks(len(self._train), len(changed)):
                block = self._train.take(changed[part], axis=1)
                moments += block * change[changed[part]] @ block.T
        self._counts = counts
        form = _deviance(self._moments[0]) - _deviance(self._moments[1])
        blocks = (self._test[:, cells] for cells in _blocks(*self._test.shape))
        return Fit(np.concatenate([(form @ block * block).sum(axis=0) > 0 for block in blocks]))


def _design(split: Split, codes: Codes) -> Floats:
    """A row of ones, then a row of ranks for each feature."""
    design = np.ones((len(codes) + 1, codes.shape[1]))
    for row, levels, column in zip(design[1:], split.levels, codes, strict=True):
        row[:] = levels[column]
    return design


def _blocks(rows: int, cells: int) -> list[slice]:
    size = max(1024, _BLOCK_NUMBERS // rows)
    return [slice(first, first + size) for first in range(0, cells, size)]


def _deviance(moments: Floats) -> Floats:
    """A class's -2 log density, less a constant, as a quadratic form in (1, features)."""
    mean = moments[0, 1:] / moments[0, 0]
    identity = np.eye(len(mean))
    covariance = moments[1:, 1:] / moments[0, 0] - np.outer(mean, mean)
    covariance = (1 - QDA_SHRINKAGE) * covariance + QDA_SHRINKAGE * identity
    centre = np.column_stack([-mean, identity])
    form: Floats = centre.T @ np.linalg.solve(covariance, centre)
    form[0, 0] += np.linalg.slogdet(covariance)[1]
    return form


def _newton(design: Floats, weights: Floats, start: Floats) -> Floats:
    coefficients, step, slope = start, np.zeros_like(start), np.inf
    for _ in range(_NEWTON_STEPS):
        trial = coefficients - step
        gradient, hessian = _derivatives(design, weights, trial)
        if gradient @ gradient >= slope:  # overshot
            step = step / 2
            continue
        coefficients, slope = trial, float(gradient @ gradient)
        step = np.linalg.solve(hessian, gradient).astype(np.float64)
        if np.abs(step).max() < _LAST_STEP:
            return coefficients - step
    return coefficients


def _derivatives(design: Floats, weights: Floats, coefficients: Floats) -> tuple[Floats, Floats]:
    """The gradient and Hessian of the log loss plus half the squared coefficients."""
    hessian = np.eye(len(coefficients))
    hessian[0, 0] = 0  # the intercept is free
    gradient = hessian @ coefficients
    for cells in _blocks(*design.shape):
        block, (low, high) = design[:, cells], weights[:, cells]
        chance = 0.5 + 0.5 * np.tanh((coefficients / 2) @ block)
        expected = (low + high) * chance
        gradient += block @ (expected - high)
        # The Hessian only steers, so single precision costs the solution nothing.
        scaled = np.multiply(block, np.sqrt(expected * (1 - chance)), dtype=np.float32)
        hessian += scaled @ scaled.T
    return gradient, hessian
