from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.npc import in_memory
from tests.npc.graphs import edge_frame, random_weights, whole_graphs
from tiewise.errors import InputError
from tiewise.npc import egonets
from tiewise.npc.nulls.rewiring import common_draws, cosine_draws
from tiewise.npc.nulls.standing import Standing, add_draw, empty_tally
from tiewise.npc.settings import MAX_RANDOMISATIONS

both_nulls = pytest.mark.parametrize("null_model", ["rewiring", "degrees"])


def npc(*arguments, **options):
    return in_memory.npc(*arguments, **options).rows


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
    found = npc(periods, 1, pairs="consecutive" if consecutive else "all", buckets=3)
    assert found.index.tolist() == list(expected)
    if expected:
        np.testing.assert_allclose(found[["jaccard", "cosine"]], [*expected.values()], atol=1e-5)


def test_the_columns_agree_with_stored_draws_however_they_are_split():
    random = np.random.default_rng(0)
    periods = [random_weights(random, 20, 0.3) for _ in range(3)]
    found, graphs = npc(periods, 90, seed=5, tasks=4, buckets=3), whole_graphs(edge_frame(periods))
    k_a, k_b = np.array([[len(partners(periods[p], n)) for p in ab] for n, *ab in found.index]).T
    common = np.array(list(common_draws(*graphs, 5, range(90))))
    draws = {
        "jaccard": common / (k_a + k_b - common),
        "cosine": list(cosine_draws(*graphs, 5, range(90))),
    }
    for name, stored in draws.items():
        stored, observed = np.array(stored), found[name].to_numpy()
        below, above = stored < observed - 1e-9, stored > observed + 1e-9
        np.testing.assert_allclose(found[f"alpha_{name}"], (1 * below - above).mean(axis=0))
        np.testing.assert_allclose(found[f"null_mean_{name}"], stored.mean(axis=0), atol=1e-7)
        np.testing.assert_allclose(found[f"null_sd_{name}"], stored.std(axis=0), atol=1e-7)
        sd = np.where(stored.std(axis=0) > 1e-12, stored.std(axis=0), np.nan)
        z = (observed - stored.mean(axis=0)) / sd
        np.testing.assert_allclose(found[f"z_{name}"], z, rtol=1e-4, atol=1e-5)
    excess = found["jaccard"] / (1 + found["jaccard"]) * (k_a + k_b) - common.mean(axis=0)
    room = np.minimum(k_a, k_b) - common.mean(axis=0)
    np.testing.assert_allclose(found["retention"], excess / room, atol=1e-6)


def test_the_most_randomisations_allowed_do_not_overflow():
    observed, tally = np.array([1.0, 0.5]), empty_tally(2)
    for drawn in [1.0, 1.0], [1.0, 0.0]:
        add_draw(observed, np.array(drawn), tally)
    found = Standing.among_draws(observed, tally * (MAX_RANDOMISATIONS // 2), MAX_RANDOMISATIONS)
    assert (found.null_mean.tolist(), found.null_sd.tolist()) == ([1, 0.5], [0, 0.5])


@both_nulls
def test_a_null_worked_by_hand(null_model):
    # Four people can pair off in three ways, so two periods agree in one draw of three.
    found = npc([{(0, 1): 1, (2, 3): 1}] * 2, draws=3000, null_model=null_model)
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


@both_nulls
def test_stars_cliques_lone_edges_and_empty_periods(null_model):
    star = {(0, leaf): leaf for leaf in range(1, 5)}
    clique = dict.fromkeys(combinations(range(5), 2), 1)
    found = npc([star, {}, star, clique, {(0, 1): 2}], null_model=null_model)
    assert found["retention"].isna().tolist() == (found["jaccard"] > 0).tolist()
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


@both_nulls
def test_order_and_buckets_do_not_matter_and_the_seed_does(null_model):
    random = np.random.default_rng(4)
    periods = [random_weights(random, 30, 0.2) for _ in range(2)]
    backwards = [{(b, a): w for (a, b), w in reversed(edges.items())} for edges in periods]
    teams = pd.DataFrame({"team": list("abc") * 10})
    options = {"subscribers": range(24), "attributes": teams, "within": "team", "permutations": 99}
    first, second, reseeded = (
        in_memory.npc(edges, null_model=null_model, **options, **changes)
        for edges, changes in ((periods, {}), (backwards, {"buckets": 7}), (periods, {"seed": 1}))
    )
    for name in "rows", "egos":
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)
    assert first.retention == second.retention
    assert not first.rows.equals(reseeded.rows)


def test_too_many_periods_for_all_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(egonets, "MAX_PERIODS_ALL_PAIRS", 3)
    with pytest.raises(InputError, match=r"4 periods.*--pairs consecutive"):
        npc([{(0, 1): 1}] * 4)


@both_nulls
def test_only_subscribers_get_rows_and_outsiders_count_as_partners(null_model):
    random = np.random.default_rng(5)
    periods = [random_weights(random, 200, 0.05) for _ in range(3)]
    seen = [{tie: weight for tie, weight in edges.items() if tie[0] < 60} for edges in periods]
    found = npc(periods, subscribers=range(60), null_model=null_model, buckets=3)
    similarities = ["jaccard", "cosine"]
    pd.testing.assert_frame_equal(found[similarities], npc(periods, 1).loc[:59, similarities])
    pd.testing.assert_frame_equal(found, npc(seen, subscribers=range(60), null_model=null_model))


@both_nulls
def test_the_null_keeps_partners_in_their_blocks(null_model):
    # 0 and 1 can only have each other. Each also has one of the outsiders 8 and 9.
    periods = [{(0, 1): 1, (0, 8): 1, (1, 9): 1}] * 2
    found = npc(periods, 3000, subscribers=[0, 1], null_model=null_model)
    np.testing.assert_allclose(found["alpha_jaccard"], 1 / 2, atol=0.03)
    np.testing.assert_allclose(found["null_mean_jaccard"], (1 + 1 / 3) / 2, atol=0.02)


@both_nulls
def test_weights_stay_inside_their_blocks(null_model):
    periods = [{(0, 1): 9, (2, 3): 5, (0, 2): 1, (1, 3): 1}] * 2
    teams = pd.DataFrame({"team": list("aabb")})
    options = {"attributes": teams, "null_model": null_model}
    assert npc(periods, within="team", **options)["uninformative_cosine"].all()
    assert not npc(periods, within="none", **options)["uninformative_cosine"].any()
