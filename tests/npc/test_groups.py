from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tiewise.npc import groups
from tiewise.npc.groups import Measure, compare_groups, paper_tests, permutation_p


def people_with_habits(random, people):
    """One person's alphas are alike, as in real data, and people have unequal numbers of them."""
    counts = random.integers(1, 16, people)
    habits = np.repeat(random.normal(0.5, 1, people), counts)
    values = np.tanh(habits + random.normal(size=len(habits))).round(3)
    return Measure(values, np.append(0, np.cumsum(counts)))


@pytest.mark.parametrize("size", [300, 30_000])
@pytest.mark.parametrize("shift", [-0.2, 0, 0.2])
def test_the_papers_tests_match_scipy(size, shift):
    random = np.random.default_rng(size)
    population = random.normal(size=size)
    population[:80] += shift
    population = population.round(2)
    sample = population[:80]
    found = paper_tests(np.sort(sample), np.sort(population))
    bm, ks = stats.brunnermunzel(sample, population), stats.ks_2samp(sample, population)
    expected = {
        "bm_statistic": bm.statistic,
        "bm_p": bm.pvalue,
        "ks_statistic": ks.statistic * ks.statistic_sign,
        "ks_p": ks.pvalue,
        "ks_location": ks.statistic_location,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["direction"] == ("lower" if bm.statistic > 0 else "higher")


def test_permutation_p_matches_every_possible_group():
    measure = people_with_habits(np.random.default_rng(0), 12)
    ranks = np.split(stats.rankdata(measure.values), measure.offsets[1:-1])

    def distance(members):
        return abs(np.concatenate([ranks[m] for m in members]).mean() - np.hstack(ranks).mean())

    chosen = [np.array([0, 3, 4]), np.array([1, 2, 5, 7, 11])]
    exact = [
        np.mean([distance(o) >= distance(g) - 1e-9 for o in combinations(range(12), len(g))])
        for g in chosen
    ]
    np.testing.assert_allclose(permutation_p(measure, chosen, 40_000, 0), exact, atol=0.01)


def test_the_normal_limit_matches_permuting_a_large_group(monkeypatch):
    measure = people_with_habits(np.random.default_rng(1), 4000)
    chosen = [np.arange(first, first + 1100) for first in (0, 1200, 2400)]
    limit = permutation_p(measure, chosen, 99, 0)
    monkeypatch.setattr(groups, "_PERMUTED_UP_TO", 2000)
    np.testing.assert_allclose(limit, permutation_p(measure, chosen, 9999, 0), atol=0.02)


def test_significant_holds_its_error_rate_where_the_papers_rule_does_not():
    random = np.random.default_rng(2)
    measures = {"alpha_jaccard": people_with_habits(random, 90)}
    labels = np.repeat(["a", "b", None], 30)
    tables = [
        compare_groups(pd.DataFrame({"shuffled": random.permutation(labels)}), measures, 999, seed)
        for seed in range(300)
    ]
    assert np.mean([table["significant"].any() for table in tables]) < 0.075
    everything = pd.concat(tables)
    assert stats.kstest(everything.query("group == 'a'")["permutation_p"], "uniform").pvalue > 0.01
    assert everything["paper_rule"].mean() > 0.03


def test_a_planted_difference_is_found_and_small_or_blank_groups_are_left_out():
    measure = people_with_habits(np.random.default_rng(3), 100)
    measure.values[: measure.offsets[20]] -= 1
    attributes = pd.DataFrame(
        {
            "role": np.repeat(["staff", "guest", "press", None], [20, 59, 10, 11]),
            "badge": ["red", "blue"] * 50,
        }
    )
    found = compare_groups(attributes, {"alpha_cosine": measure}, 999, 0).set_index("group")
    assert found["people"].to_dict() == {"guest": 59, "staff": 20, "blue": 50, "red": 50}
    assert found["significant"].tolist() == [True, True, False, False]
    assert found["direction"].tolist()[:2] == ["higher", "lower"]


@pytest.mark.parametrize("people", [5, 30, 1500])
def test_equal_values_and_a_group_of_everyone_show_nothing(people):
    measures = {
        "tmdt_cosine": Measure(np.zeros(people), np.arange(people + 1)),
        "alpha_cosine": people_with_habits(np.random.default_rng(4), people),
    }
    found = compare_groups(pd.DataFrame({"kind": ["person"] * people}), measures, 99, 0)
    assert len(found) == (2 if people > 10 else 0)
    assert (found["permutation_p"] == 1).all()
    assert not (found["significant"] | found["paper_rule"]).any()
