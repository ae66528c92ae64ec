from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.npc.graphs import planted_types, random_periods
from tests.npc.in_memory import npc
from tiewise.errors import InputError
from tiewise.npc.counts import Histogram, in_units
from tiewise.npc.groups import comparison
from tiewise.npc.groups.paper import paper_tests
from tiewise.npc.groups.permutation import permuted_p


def compared(edges, attributes, **options):
    options = {"null_model": "degrees", "permutations": 999} | options
    return npc(edges, 100, attributes=pd.DataFrame(attributes), **options)


def classes_at_random(random, people=120):
    """Four classes, whose pupils mix at random and mostly with each other."""
    edges = random_periods(random, np.ones(people), 4000, 4)
    return edges[(edges["a"] % 4 == edges["b"] % 4) | (random.random(len(edges)) < 0.05)]


@pytest.mark.parametrize("size", [300, 30_000])
@pytest.mark.parametrize("shift", [-0.2, 0, 0.2])
def test_the_papers_tests_match_scipy(size, shift):
    random = np.random.default_rng(size)
    population = random.normal(size=size)
    population[:80] += shift
    population = population.round(2)
    sample = population[:80]
    found = paper_tests(
        *(Histogram(*np.unique(x, return_counts=True)) for x in (sample, population))
    )
    bm, ks = stats.brunnermunzel(sample, population), stats.ks_2samp(sample, population)
    expected = {
        "bm_statistic": bm.statistic,
        "bm_p": bm.pvalue,
        "ks_statistic": ks.statistic * ks.statistic_sign,
        "ks_p": ks.pvalue,
        "ks_location": ks.statistic_location,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_permutation_p_matches_every_possible_group():
    residuals = np.random.default_rng(0).normal(size=(2, 6))
    residuals -= residuals.mean(axis=1, keepdims=True)
    group = np.array([[1, 1, 0, 0, 0, 0], [1, 0, 1, 0, 1, 0]])
    totals = [
        sum(a + b) for a in combinations(residuals[0], 2) for b in combinations(residuals[1], 3)
    ]
    exact = np.mean(np.abs(totals) >= abs((residuals * group).sum()) - 1e-9)
    p = permuted_p(
        in_units(residuals.reshape(-1, 1)), np.array([0, 6, 12]), group.ravel(), 1.0, 40_000, 0
    )
    np.testing.assert_allclose(p, exact, atol=0.01)


def test_the_moments_stand_in_for_permuting_and_buckets_do_not_matter(monkeypatch):
    random = np.random.default_rng(1)
    edges = random_periods(random, random.lognormal(0, 1, 1500), 6000, 3)
    attributes = {"badge": random.choice(list("abcd"), 1500, p=[0.6, 0.3, 0.08, 0.02])}
    permuted = compared(edges, attributes, permutations=9999).groups
    monkeypatch.setattr(comparison, "PERMUTED_UP_TO", 0)
    approximate = compared(edges, attributes).groups
    np.testing.assert_allclose(approximate["permutation_p"], permuted["permutation_p"], atol=0.04)
    pd.testing.assert_frame_equal(
        approximate, compared(edges, attributes, buckets=5).groups, check_exact=True
    )


def test_having_more_partners_sets_no_group_apart():
    """Everyone keeps each partner with the same chance, which gives the busy surer alphas."""
    ours, papers = [], []
    for seed in range(20):
        random = np.random.default_rng(seed)
        activity = random.lognormal(0, 0.8, 300)
        ties = random_periods(random, activity, 3000, 1)
        edges = pd.concat(ties[random.random(len(ties)) < 0.3].assign(period=p) for p in range(4))
        edges["weight"] = random.lognormal(size=len(edges))
        busy = np.where(activity * random.lognormal(0, 0.3, 300) > 1, "busy", "quiet")
        groups = compared(edges, {"half": busy}).groups
        ours.append(groups["significant"].any())
        papers.append(groups["paper_rule"].any())
    assert np.mean(ours) <= 0.1
    assert np.mean(papers) >= 0.8


def test_a_planted_group_is_found_and_small_or_blank_groups_are_left_out():
    edges = planted_types(np.random.default_rng(3), each=15, periods=4)
    role = np.repeat(["loyal", "avoider", "few", None, "guest"], [15, 15, 10, 10, 250])
    groups = compared(edges, {"role": role, "badge": ["red", "blue"] * 150}).groups
    found = groups.query("measure == 'alpha_jaccard'").set_index("group")
    assert found["people"].to_dict() == {
        "avoider": 15,
        "guest": 250,
        "loyal": 15,
        "blue": 150,
        "red": 150,
    }
    assert found.loc[found["significant"], "direction"].to_dict() == {
        "avoider": "lower",
        "loyal": "higher",
    }
    assert found.loc["loyal", "difference"] == pytest.approx(1, abs=0.25)


def test_classes_explain_the_returns_of_pupils_who_mix_at_random():
    random = np.random.default_rng(4)
    edges = classes_at_random(random)
    attributes = {"gender": random.choice(["F", "M"], 120), "class": list("abcd") * 30}
    for null_model in "rewiring", "degrees":
        found = compared(edges, attributes, null_model=null_model)
        assert (found.within["attribute"], found.retention["beyond_chance"]) == ("class", False)
        assert (found.egos["type_jaccard"] == "explorer").all()
        assert not found.groups["significant"].any()
    assert compared(edges, attributes, within="none").retention["beyond_chance"]
    assert compared(edges, {"gender": attributes["gender"]}).within is None
    with pytest.raises(InputError, match="Did you mean class"):
        compared(edges, attributes, within="clas")


def test_an_attribute_that_follows_a_persistent_class_is_permuted_inside_it():
    random = np.random.default_rng(5)
    edges = classes_at_random(random, 160)
    steady = (edges["a"] % 4 == 0) & (edges["b"] % 4 == 0)
    kept = [edges[steady & (edges["period"] == 0)].assign(period=period) for period in range(4)]
    edges, classes = pd.concat([edges[~steady], *kept]), np.array(list("abcd") * 40)
    gender = np.where(random.random(160) < np.where(classes == "a", 0.9, 0.15), "F", "M")

    def differing(**options):
        groups = compared(edges, {"class": classes, "gender": gender}, **options).groups
        return set(groups.loc[groups["significant"], "group"])

    assert "a" in differing()
    assert not {"F", "M"} & differing()
    assert "F" in differing(within="none")


@pytest.mark.parametrize("people", [5, 30])
def test_a_group_of_everyone_shows_nothing(people):
    edges = random_periods(np.random.default_rng(6), np.ones(people), 3 * people, 2)
    found = compared(edges, {"kind": ["person"] * people}).groups
    assert len(found) == (4 if people > 10 else 0)
    assert (found["permutation_p"] == 1).all()
    assert not (found["significant"] | found["paper_rule"]).any()
