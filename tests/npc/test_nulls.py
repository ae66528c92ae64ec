from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.npc.graphs import egonets_of, npc, random_weights
from tiewise.errors import InputError
from tiewise.npc import egonets as egonets_module
from tiewise.npc.nulls import cosine_draws, jaccard_draws, standing, tally
from tiewise.npc.settings import MAX_RANDOMISATIONS


def partners(weights, person):
    return {sum(pair) - person: w for pair, w in weights.items() if person in pair}


def test_similarities_by_hand():
    row = npc([{(0, 1): 3, (0, 2): 2, (0, 3): 1}, {(0, 1): 2, (0, 2): 2, (4, 0): 6**0.5}]).loc[0]
    assert row["jaccard"].item() == 1 / 2
    assert row["cosine"].item() == pytest.approx(5 / 7)


@given(st.integers(0, 999), st.integers(2, 6), st.booleans())
def test_similarities_match_sets_and_sums(seed, count, consecutive):
    random = np.random.default_rng(seed)
    periods = [random_weights(random, 9, random.choice([0, 0.1, 0.5])) for _ in range(count)]
    periods[0][0, 1] = 1
    expected = {}
    for person in range(9):
        for a, b in combinations(range(count), 2):
            x, y = partners(periods[a], person), partners(periods[b], person)
            if x and y and (b == a + 1 or not consecutive):
                shared = x.keys() & y.keys()
                norms = np.linalg.norm([*x.values()]) * np.linalg.norm([*y.values()])
                cosine = sum(x[k] * y[k] for k in shared) / norms
                expected[person, a, b] = len(shared) / len(x | y), cosine
    found = npc(periods, 1, consecutive=consecutive)
    assert found.index.tolist() == list(expected)
    np.testing.assert_allclose(
        found[["jaccard", "cosine"]].to_numpy().ravel(), np.ravel([*expected.values()])
    )


@pytest.mark.parametrize("null", [jaccard_draws, cosine_draws])
def test_tallies_agree_with_stored_draws_however_they_are_split(null):
    random = np.random.default_rng(0)
    egonets, _ = egonets_of([random_weights(random, 20, 0.3) for _ in range(3)])
    observed = egonets.jaccard() if null is jaccard_draws else egonets.cosine(egonets.weights)
    stored = np.array(list(null(egonets, 5, range(90))))
    sums = sum(tally(observed, null(egonets, 5, range(task, 90, 4))) for task in range(4))
    found = standing(observed, sums, 90)
    below, above = stored < observed - 1e-9, stored > observed + 1e-9
    np.testing.assert_allclose(found.alpha, below.mean(axis=0) - above.mean(axis=0), atol=1e-12)
    np.testing.assert_allclose(found.null_mean, stored.mean(axis=0), atol=1e-7)
    np.testing.assert_allclose(found.null_sd, stored.std(axis=0), atol=1e-7)
    varies = stored.std(axis=0) > 1e-12
    z = (observed - stored.mean(axis=0))[varies] / stored.std(axis=0)[varies]
    np.testing.assert_allclose(found.z[varies], z, rtol=1e-4, atol=1e-5)
    assert np.isnan(found.z[~varies]).all()


def test_the_most_randomisations_allowed_do_not_overflow():
    observed = np.array([1.0, 0.5])
    sums = tally(observed, iter([np.array([1.0, 1.0]), np.array([1.0, 0.0])]))
    found = standing(observed, sums * (MAX_RANDOMISATIONS // 2), MAX_RANDOMISATIONS)
    assert (found.null_mean.tolist(), found.null_sd.tolist()) == ([1, 0.5], [0, 0.5])


def test_a_null_worked_by_hand():
    # Four people can pair off in three ways, so two periods agree in one draw of three.
    found = npc([{(0, 1): 1, (2, 3): 1}] * 2, draws=3000)
    np.testing.assert_allclose(found["alpha_jaccard"], 2 / 3, atol=0.03)
    np.testing.assert_allclose(found["z_jaccard"], 2**0.5, atol=0.1)


def test_alpha_averages_zero_on_null_data():
    random = np.random.default_rng(1)
    ties = random_weights(random, 200, 0.08)
    fresh_partners = npc([random_weights(random, 200, 0.08) for _ in range(8)])
    fresh_weights = npc([{tie: random.lognormal() for tie in ties} for _ in range(8)])
    for alpha in fresh_partners["alpha_jaccard"], fresh_weights["alpha_cosine"]:
        assert abs(alpha.mean()) < 0.03
        assert alpha.std() == pytest.approx(3**-0.5, abs=0.05)


def test_planted_loyal_people_near_one():
    random = np.random.default_rng(2)
    periods = [random_weights(random, 80, 0.2) for _ in range(3)]
    for later in periods[1:]:
        for tie in [tie for tie in later if tie[0] < 5]:
            del later[tie]
        later.update({tie: w for tie, w in periods[0].items() if tie[0] < 5})
    found = npc(periods)
    assert (found.loc[:4, ["alpha_jaccard", "alpha_cosine"]] > 0.95).all(axis=None)
    assert found.loc[5:, "alpha_jaccard"].mean() < 0.5


def test_planted_avoiders_near_minus_one():
    random = np.random.default_rng(3)
    first = random_weights(random, 40, 0.5)
    others = {tie: 1 for tie in combinations(range(40), 2) if tie not in first}
    assert (npc([first, others])["alpha_jaccard"] < -0.95).all()
    ranks = {tie: rank for rank, tie in enumerate(sorted(first, key=first.get), 1)}
    reversed_ranks = {tie: len(ranks) + 1 - rank for tie, rank in ranks.items()}
    assert npc([ranks, reversed_ranks])["alpha_cosine"].mean() < -0.95


def test_stars_cliques_lone_edges_and_empty_periods():
    star = {(0, leaf): leaf for leaf in range(1, 5)}
    clique = dict.fromkeys(combinations(range(5), 2), 1)
    found = npc([star, {}, star, clique, {(0, 1): 2}])
    assert (found["alpha_jaccard"] == 0).all()
    assert found["z_jaccard"].isna().all()
    assert found["uninformative_jaccard"].tolist() == (found["jaccard"] > 0).tolist()
    assert found.loc[(0, 0, 2), "alpha_cosine"] > 0.9
    assert found.loc[(1, 0, 2), ["cosine", "alpha_cosine", "uninformative_cosine"]].tolist() == [
        1,
        0,
        True,
    ]
    assert 1 not in found.index.unique("period_a").union(found.index.unique("period_b"))


def test_no_shared_partner_is_not_flagged():
    row = npc([{(0, 1): 1}, {(0, 2): 1}]).iloc[0]
    assert (row["cosine"], row["alpha_cosine"], row["uninformative_cosine"]) == (0, 0, False)


def test_the_order_of_edges_does_not_matter_and_the_seed_does():
    random = np.random.default_rng(4)
    periods = [random_weights(random, 30, 0.2) for _ in range(2)]
    backwards = [{(b, a): w for (a, b), w in reversed(edges.items())} for edges in periods]
    pd.testing.assert_frame_equal(npc(periods), npc(backwards), check_exact=True)
    assert not npc(periods).equals(npc(periods, seed=1))


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(egonets_module, "MAX_ROWS", 10)
    with pytest.raises(InputError, match=r"12 rows.*--pairs consecutive"):
        egonets_of([{(0, 1): 1}] * 4)
