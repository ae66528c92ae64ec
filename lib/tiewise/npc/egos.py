"""From each person's rows to their retention, their mean alpha, its dispersion and their type."""

from typing import NamedTuple

import numpy as np
from scipy import special

from tiewise.kernels.arrays import Array, Bools, Floats, Ints
from tiewise.npc.columns import CONSISTENCIES, SIMILARITIES, TESTED_TYPES, TYPES
from tiewise.npc.counts import Counts
from tiewise.npc.dispersion import describe
from tiewise.npc.nulls.standing import Chance, largest_inflation
from tiewise.npc.observation import Comparisons, Subjects
from tiewise.npc.settings import FALSE_DISCOVERY_RATE, PersistenceSettings

UNTYPED = -1

# The false discovery rate is controlled from a histogram of evidence, −log2(p) in these steps.
_STEPS_PER_BIT = 64
_MOST_EVIDENCE = 64 * _STEPS_PER_BIT
_NO_ROOM = 1e-6
_SMALLEST_P = 1e-12


class Egos(NamedTuple):
    """One bucket's people, before it is known which of their types hold."""

    people: Subjects
    columns: dict[str, Array]
    evidence: Array
    """By person, similarity and tested type. It is 0 where the type's thresholds are not met, and
    UNTYPED where no row is informative."""

    def types(self, needed: Ints) -> dict[str, Ints]:
        """The columns of categories, as positions in their lists or UNTYPED."""
        found = {}
        for similarity, evidence, least in zip(
            SIMILARITIES, self.evidence.transpose(1, 2, 0), needed, strict=True
        ):
            found[f"type_{similarity}"] = np.select(
                [evidence[0] == UNTYPED, *(evidence >= least[:, None])],
                [UNTYPED, *map(TYPES.index, TESTED_TYPES)],
                TYPES.index("explorer"),
            )
        return found | {"consistent": _consistency(found["type_jaccard"], found["type_cosine"])}


class EvidenceCounts(Counts):
    """How many people have each amount of evidence, by similarity and tested type."""

    @staticmethod
    def of_egos(egos: Egos) -> EvidenceCounts:
        family = np.arange(egos.evidence[0].size).reshape(egos.evidence[0].shape)
        keys = family * (_MOST_EVIDENCE + 1) + egos.evidence
        return EvidenceCounts.of(keys[egos.evidence != UNTYPED])


def evidence_needed(parts: list[EvidenceCounts]) -> Ints:
    """Benjamini and Hochberg's cutoff, for each similarity and tested type."""
    people = np.zeros((len(SIMILARITIES), len(TESTED_TYPES), _MOST_EVIDENCE + 1), np.int64)
    for part in parts:
        people.flat[part.keys] += part.frequency
    at_least = np.cumsum(people[..., ::-1], axis=-1)[..., ::-1]
    p = 2.0 ** (-np.arange(_MOST_EVIDENCE + 1) / _STEPS_PER_BIT)
    holds = p * at_least[..., :1] < FALSE_DISCOVERY_RATE * at_least
    return np.where(holds.any(axis=-1), holds.argmax(axis=-1), _MOST_EVIDENCE + 1)


def retention(excess: Floats, room: Floats) -> Floats:
    """Common partners beyond chance, over the most that there could be."""
    return excess / np.where(room > _NO_ROOM, room, np.nan)


def describe_egos(observed: Comparisons, chance: Chance, settings: PersistenceSettings) -> Egos:
    offsets, draws = observed.people.offsets, settings.randomisations
    excess, room = observed.common - chance.common, observed.most_common - chance.common
    kept = retention(_by_person(excess, offsets), _by_person(room, offsets))
    columns: dict[str, Array] = {"measures": np.diff(offsets), "retention": kept}
    evidence = np.empty((len(kept), len(SIMILARITIES), len(TESTED_TYPES)), np.int32)
    for index, name in enumerate(SIMILARITIES):
        alpha, informative = (
            chance.similarities[name].alpha,
            ~chance.similarities[name].uninformative,
        )
        found = describe(alpha, offsets, settings.trim)
        columns[f"mean_alpha_{name}"], columns[f"tmdt_{name}"] = found["mean"], found["tmdt"]
        if not informative.all():
            before = np.append(0, np.cumsum(informative))
            found = describe(alpha[informative], before[offsets], settings.trim)
        bound = largest_inflation(offsets, observed.degrees, informative)
        inflation = np.minimum(chance.inflation[name], bound)
        above = (1 - alpha * draws / (draws + 1)) / 2
        if name == "jaccard":
            above = _beyond_the_draws(above, observed.common, chance.common, draws)
        p = type_p_values(above, informative, offsets, inflation, bound)
        meets = {
            "switcher": found["tmdt"] > settings.switcher_above,
            # Someone who could not have changed partners has no retention to fall short with.
            "loyal": (found["mean"] > settings.loyal_above) & ~(kept < settings.loyal_retention),
            "avoider": found["mean"] < settings.avoider_below,
        }
        for place, kind in enumerate(TESTED_TYPES):
            columns[f"p_{kind}_{name}"] = p[kind]
            steps = -_STEPS_PER_BIT * np.log2(np.where(meets[kind], p[kind], 1).clip(1e-300))
            evidence[:, index, place] = steps.clip(0, _MOST_EVIDENCE)
        evidence[np.isnan(found["mean"]), index] = UNTYPED
    return Egos(observed.people, columns, evidence)


def _beyond_the_draws(above: Floats, common: Array, mean: Floats, draws: int) -> Floats:
    """Where hardly a draw reaches the common partners, Poisson's heavier tail bounds their p."""
    far = np.flatnonzero(above < 1 / draws)
    tail = special.gammainc(common[far], mean[far] + 1 / draws)
    above[far] = tail.clip(_SMALLEST_P, above[far])
    return above


def type_p_values(
    above: Floats, counted: Bools, offsets: Ints, inflation: Floats, bound: Floats
) -> dict[str, Floats]:
    """How often chance gives a person rows as high, as low, or as unlike each other.

    `above` is each row's own p of being so high. These are combined by Fisher's method, and
    their normal scores by a chi-square test of variance. Both are rescaled for the dependence
    between rows, as in Brown's method.
    """
    rows = _by_person(counted.astype(np.float64), offsets)
    rows[rows == 0] = np.nan
    p = {
        kind: special.gammaincc(
            rows / inflation, _by_person(-np.log(tail) * counted, offsets) / inflation
        )
        for kind, tail in (("loyal", above), ("avoider", 1 - above))
    }
    scores = special.ndtri(above) * counted
    spread = _by_person(scores**2, offsets) - _by_person(scores, offsets) ** 2 / rows
    # A row shares a period with 2 (bound − 1) others. Their squares correlate as the square.
    scale = 2 + (inflation - 1) ** 2 / np.maximum(bound - 1, _NO_ROOM)
    unlike = special.gammaincc(np.maximum(rows - 1, 1) / scale, np.maximum(spread, 0) / scale)
    return p | {"switcher": np.where(rows == 1, 1, unlike)}


def count_categories(codes: Ints, names: tuple[str, ...]) -> dict[str, int]:
    counts = np.bincount(codes[codes != UNTYPED], minlength=len(names))
    return dict(zip(names, counts.tolist(), strict=True))


def _by_person(values: Floats, offsets: Ints) -> Floats:
    return np.add.reduceat(values, offsets[:-1])


def _consistency(jaccard: Ints, cosine: Ints) -> Ints:
    switcher = TYPES.index("switcher")
    rules = {
        UNTYPED: (jaccard == UNTYPED) | (cosine == UNTYPED),
        CONSISTENCIES.index("neither"): (jaccard == switcher) & (cosine == switcher),
        CONSISTENCIES.index("jaccard"): cosine == switcher,
        CONSISTENCIES.index("cosine"): jaccard == switcher,
    }
    return np.select(list(rules.values()), list(rules), CONSISTENCIES.index("both"))
