"""Take out of people's measures what their block and their number of partners account for.

People are put in strata, by block and by degree. What the degree and the number of rows still
explain inside the strata is removed by regression. The residuals are what groups are tested on.
"""

from typing import NamedTuple

import numpy as np

from tiewise.kernels.arrays import Array, Floats, Ints, row_of_item
from tiewise.npc.counts import UNIT, Counts, in_units, run_offsets, runs

COVARIATES, MEASURES = 3, 4

_COLUMNS = COVARIATES + MEASURES
_STEPS_PER_LOG_DEGREE = 32
_DEGREE_STEPS = 1024
_SMALLEST_STRATUM = 12
# Sums are rounded, so a variance under this is none. It also steadies the regression.
_LEAST_VARIANCE = 1e-6


class Profiles(NamedTuple):
    """People who have a value of one attribute."""

    cell: Ints
    """Their block and their degree, finely graded."""
    columns: Floats
    """Their covariates, and then their measures."""

    @staticmethod
    def of(block: Array, log_degree: Floats, rows: Ints, measures: Floats) -> Profiles:
        cell = block * _DEGREE_STEPS + (log_degree * _STEPS_PER_LOG_DEGREE).astype(np.int64)
        return Profiles(cell, np.column_stack([log_degree, np.log(rows), 1 / rows, measures]))

    def moments(self) -> Counts:
        """By cell, the sums of the columns, of their products, and of the measures' cubes."""
        products = (self.columns[:, :, None] * self.columns[:, None, :]).reshape(-1, _COLUMNS**2)
        terms = np.hstack([self.columns, products, self.columns[:, COVARIATES:] ** 3])
        return Counts.of(self.cell, in_units(terms))


class Adjustment(NamedTuple):
    """The strata and the regression, for one attribute."""

    first_cells: Ints
    sizes: Ints
    means: Floats
    """These have a row for each stratum."""
    slopes: Floats
    variance: Floats
    third_moment: Floats
    """Of the residuals, by stratum and measure."""

    @staticmethod
    def fit(moments: Counts) -> Adjustment:
        firsts = _first_cells_of_strata(moments)
        sums = np.add.reduceat(moments.sums, firsts)
        sizes = sums[:, 0]
        means, products, cubes = np.split(
            sums[:, 1:] * UNIT / sizes[:, None], [_COLUMNS, _COLUMNS + _COLUMNS**2], axis=1
        )
        covariance = (
            products.reshape(-1, _COLUMNS, _COLUMNS) - means[:, :, None] * means[:, None, :]
        )
        pooled = np.average(covariance, axis=0, weights=sizes)
        x, y = slice(COVARIATES), slice(COVARIATES, None)
        slopes = np.linalg.solve(pooled[x, x] + _LEAST_VARIANCE * np.eye(COVARIATES), pooled[x, y])
        to_residuals = np.vstack([-slopes, np.eye(MEASURES)])
        variance = np.einsum("im,sij,jm->sm", to_residuals, covariance, to_residuals).clip(0)
        # The skew is that of the measures themselves. It serves only where strata are narrow.
        own = covariance.diagonal(axis1=1, axis2=2)[:, y].clip(_LEAST_VARIANCE)
        skew = (cubes - 3 * means[:, y] * own - means[:, y] ** 3) / own**1.5
        return Adjustment(
            moments.keys[firsts], sizes, means, slopes, variance, skew * variance**1.5
        )

    def residuals(self, people: Profiles) -> tuple[Ints, Floats]:
        """Each person's stratum, and their residual in each measure."""
        stratum = np.searchsorted(self.first_cells, people.cell, "right") - 1
        centred = people.columns - self.means[stratum]
        explained = (centred[:, :COVARIATES, None] * self.slopes).sum(axis=1)
        varies = np.average(self.variance, axis=0, weights=self.sizes) > _LEAST_VARIANCE
        return stratum, (centred[:, COVARIATES:] - explained) * varies

    def unadjusted(self, people: Profiles, stratum: Ints) -> Floats:
        """Each person's measures, less only the mean of their block."""
        offsets = run_offsets(self.first_cells // _DEGREE_STEPS)
        totals = np.add.reduceat(self.means * self.sizes[:, None], offsets[:-1])
        means = totals / np.add.reduceat(self.sizes, offsets[:-1])[:, None]
        return np.asarray(people.columns - means[row_of_item(offsets)[stratum]])[:, COVARIATES:]


def _first_cells_of_strata(moments: Counts) -> Ints:
    """Join the cells of each block, in order of degree, into strata that are large enough."""
    firsts = []
    for block in runs(moments.keys // _DEGREE_STEPS):
        left, held = int(moments.frequency[block].sum()), 0
        firsts.append(block.start)
        for cell in range(block.start, block.stop):
            if min(held, left) >= _SMALLEST_STRATUM:
                firsts.append(cell)
                held = 0
            held += moments.frequency[cell]
            left -= moments.frequency[cell]
    return np.array(firsts)
