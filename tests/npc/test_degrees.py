"""The null model that needs only degrees, against exact results and against rewiring."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.npc.graphs import random_periods
from tests.npc.in_memory import npc
from tiewise.errors import InputError
from tiewise.npc.nulls import choice
from tiewise.npc.nulls.max_entropy import DEGREE_CLASSES, degree_class, fit_layer
from tiewise.npc.nulls.sampled_weights import Pools, WeightCounts

ALPHAS = ["alpha_jaccard", "alpha_cosine"]


def test_classes_of_degrees_are_exact_when_small_and_narrow_when_large():
    degrees = np.unique(np.geomspace(1, 2**31 - 1, 20_000).astype(np.int32))
    by_class = pd.Series(degrees).groupby(degree_class(degrees))
    assert by_class.min().is_monotonic_increasing
    assert (by_class.max() / by_class.min()).max() < 1.032
    assert by_class.min().loc[:63].tolist() == list(range(1, 64))
    assert by_class.min().index.max() < DEGREE_CLASSES


def test_the_fit_gives_everyone_their_degree():
    degrees, people = np.array([1, 2, 5, 40]), np.array([60, 20, 6, 1])
    side = np.column_stack([degrees, people, degrees * people])
    inside = fit_layer(side, None).p
    np.testing.assert_allclose(inside @ people - inside.diagonal(), degrees, rtol=1e-7)
    across = fit_layer(side, np.array([[1, 70, 70], [4, 25, 100]])).p
    np.testing.assert_allclose(across @ [70, 25], degrees, rtol=1e-7)
    np.testing.assert_allclose(people @ across, [1, 4], rtol=1e-7)


def test_in_regular_graphs_the_common_partners_are_hypergeometric():
    people = 41
    periods = [
        {(a, (a + step) % people): 1 for a in range(people) for step in steps}
        for steps in ([1, 2, 3, 4], [4, 5, 6])
    ]
    row = npc(periods, null_model="degrees").rows.iloc[0]
    exact = stats.hypergeom(people - 1, 8, 6)
    assert row["alpha_jaccard"] == pytest.approx(exact.cdf(1) - exact.sf(2), abs=0.01)
    assert row["retention"] == pytest.approx((2 - 1.2) / (6 - 1.2))
    assert row["null_mean_jaccard"] == pytest.approx(exact.expect(lambda c: c / (14 - c)), rel=0.01)


@pytest.mark.parametrize("divided", [False, True])
def test_degrees_agree_with_rewiring_on_a_graph_with_hubs(divided):
    random = np.random.default_rng(0)
    edges = random_periods(random, random.lognormal(0, 0.8, 400), 1000, 3, hubs=[0.2, 0.1])
    options = {"permutations": 99}
    if divided:
        teams = pd.DataFrame({"team": random.choice(["a", "b", None], 400)})
        options |= {"subscribers": range(250), "attributes": teams, "within": "team"}
    exact, ours = (npc(edges, 1500, null_model=name, **options) for name in ("rewiring", "degrees"))
    difference = ours.rows[ALPHAS] - exact.rows[ALPHAS]
    assert difference.abs().mean().max() < 0.015
    assert difference.mean().abs().max() < 0.005
    assert ours.retention["value"] == pytest.approx(exact.retention["value"], abs=0.003)


def test_auto_rewires_small_or_dense_periods_unless_they_are_too_large(monkeypatch):
    random = np.random.default_rng(1)
    sparse = random_periods(random, np.ones(300), 600, 2)
    hub = random_periods(random, np.ones(300), 600, 2, hubs=[0.8])
    dense = [{tie: 1 for tie in combinations(range(30), 2) if random.random() < 0.7}] * 2

    def chosen():
        return [npc(edges, 1).null_model for edges in (sparse, hub, dense)]

    assert chosen() == ["rewiring"] * 3
    monkeypatch.setattr(choice, "SMALL_EDGES", 100)
    assert chosen() == ["degrees", "rewiring", "rewiring"]
    monkeypatch.setattr(choice, "MAX_REWIRED_EDGES", 100)
    assert chosen() == ["degrees"] * 3
    with pytest.raises(InputError, match=r"limits are 100 edges.*--null-model degrees"):
        npc(sparse, null_model="rewiring")


@pytest.mark.parametrize("arcs", [50, 50_000])
def test_weights_are_counted_alike_whether_few_or_many(arcs):
    period, weight = np.random.default_rng(0).integers(1, 9, (2, arcs))
    counts = WeightCounts.of_arcs(period.astype(np.int32), 0, 1.0 * weight, 2)
    expected = pd.Series(0, [period, weight]).groupby(level=[0, 1]).size()
    assert counts.frequency.tolist() == expected.tolist()
    assert Pools.of(counts, 2).table[:, 0].tolist() == [value for _, value in expected.index]
