"""From each person's alphas to their mean, consistency and type."""

from typing import NamedTuple

import numpy as np

from tiewise.kernels.arrays import Array, Bools, Floats, Ints
from tiewise.npc.columns import CONSISTENCIES, SIMILARITIES, TYPES
from tiewise.npc.dispersion import describe
from tiewise.npc.settings import PersistenceSettings

UNTYPED = -1
_LOYAL, _EXPLORER, _AVOIDER, _SWITCHER = range(len(TYPES))


class Alphas(NamedTuple):
    """Rows of `persistence`, with each person's rows together. `person` is a key."""

    person: Ints
    period_a: Array
    period_b: Array
    alpha: Floats
    """A column for each similarity, as in `uninformative`."""
    uninformative: Bools

    @property
    def offsets(self) -> Ints:
        """Where each person's rows begin."""
        begins = np.ones(len(self.person) + 1, bool)
        begins[1:-1] = self.person[1:] != self.person[:-1]
        return np.flatnonzero(begins)

    @property
    def people(self) -> Ints:
        return self.person[self.offsets[:-1]]

    def of(self, similarity: str) -> Floats:
        return np.ascontiguousarray(self.alpha[:, SIMILARITIES.index(similarity)])


def describe_egos(alphas: Alphas, settings: PersistenceSettings) -> dict[str, Array]:
    """The columns of `egos` but `node`. Categories are positions in their lists, or UNTYPED."""
    offsets = alphas.offsets
    egos: dict[str, Array] = {"measures": np.diff(offsets)}
    for similarity, uninformative in zip(SIMILARITIES, alphas.uninformative.T, strict=True):
        alpha = alphas.of(similarity)
        found = describe(alpha, offsets, settings.trim)
        egos[f"mean_alpha_{similarity}"] = found["mean"]
        egos[f"tmdt_{similarity}"] = found["tmdt"]
        if uninformative.any():
            informative_before = np.append(0, np.cumsum(~uninformative))
            found = describe(alpha[~uninformative], informative_before[offsets], settings.trim)
        egos[f"type_{similarity}"] = _types(found["mean"], found["tmdt"], settings)
    egos["consistent"] = _consistency(egos["type_jaccard"], egos["type_cosine"])
    return egos


def _types(mean: Floats, tmdt: Floats, settings: PersistenceSettings) -> Ints:
    rules = {
        UNTYPED: np.isnan(mean),
        _SWITCHER: tmdt > settings.switcher_above,
        _LOYAL: mean > settings.loyal_above,
        _AVOIDER: mean < settings.avoider_below,
    }
    return np.select(list(rules.values()), list(rules), _EXPLORER)


def _consistency(jaccard: Ints, cosine: Ints) -> Ints:
    rules = {
        UNTYPED: (jaccard == UNTYPED) | (cosine == UNTYPED),
        CONSISTENCIES.index("neither"): (jaccard == _SWITCHER) & (cosine == _SWITCHER),
        CONSISTENCIES.index("jaccard"): cosine == _SWITCHER,
        CONSISTENCIES.index("cosine"): jaccard == _SWITCHER,
    }
    return np.select(list(rules.values()), list(rules), CONSISTENCIES.index("both"))


def count_categories(codes: Ints, names: tuple[str, ...]) -> dict[str, int]:
    counts = np.bincount(codes[codes != UNTYPED], minlength=len(names))
    return dict(zip(names, counts.tolist(), strict=True))
