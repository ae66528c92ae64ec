from collections import Counter
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from tiewise.report.embeddedness import by_contacts, contrast
from tiewise.report.sampling import Sample
from tiewise.report.sections.data import people_by_degree


def unrelated_ties(random, people=60, ties=600):
    """Contacts and overlap each follow the two people, and have nothing to do with each other."""
    a, b = np.array(np.triu_indices(people, 1)).T[random.permutation(people * 29)[:ties]].T
    busy, embedded = random.random((2, people))
    contacts = np.ceil(np.exp(2 * (busy[a] + busy[b]))).astype(int)
    overlap = (embedded[a] + embedded[b]) / 2
    return pd.DataFrame({"a": a, "b": b, "contacts": contacts, "overlap": overlap})


def ties_of(pairs):
    graph = nx.Graph()
    for pair, contacts in Counter(tuple(sorted(pair)) for pair in pairs.tolist()).items():
        if pair[0] != pair[1]:
            graph.add_edge(*pair, contacts=contacts)
    ties = nx.to_pandas_edgelist(graph, "a", "b")
    for end in "ab":
        ties[f"degree_{end}"] = ties[end].map(dict(graph.degree))
        ties[f"events_{end}"] = ties[end].map(dict(graph.degree(weight="contacts")))
    neighbours = {person: set(graph[person]) for person in graph}
    common = [len(neighbours[a] & neighbours[b]) for a, b in zip(ties.a, ties.b, strict=True)]
    return ties.assign(overlap=common / (ties.degree_a + ties.degree_b - 2 - common).clip(lower=1))


def random_pairs(random, spread, people=200, events=4000):
    activity = random.lognormal(0, spread, people)
    return random.choice(people, (events, 2), p=activity / activity.sum())


def test_unequal_activity_alone_is_put_down_to_chance():
    random = np.random.default_rng(0)
    found = [contrast(ties_of(random_pairs(random, 1.2))) for _ in range(20)]
    assert all(one.busy > 1.2 * one.quiet for one in found)
    assert np.mean([one.busy_by_chance / one.busy for one in found]) == pytest.approx(1, abs=0.02)
    assert sum(one.beyond_chance for one in found) <= 2


def test_households_are_found_among_unequally_active_people():
    random = np.random.default_rng(0)
    at_home = np.arange(200).reshape(-1, 5)[:, np.transpose(np.triu_indices(5, 1))].reshape(-1, 2)
    pairs = np.vstack([random_pairs(random, 1.2, events=1500), *[at_home] * 3])
    assert contrast(ties_of(pairs)).beyond_chance


def test_the_contrast_gives_the_means_of_the_two_quarters():
    ties = pd.DataFrame(
        {
            "a": np.arange(100),
            "b": np.arange(100, 200),
            "contacts": np.repeat([1, 9], 50),
            "overlap": np.r_[np.tile([0.0, 0.2], 25), np.tile([0.2, 0.6], 25)],
        }
    )
    others = ties["contacts"] + 20
    found = contrast(ties.assign(degree_a=6, degree_b=6, events_a=others, events_b=others))
    assert found[:6] == pytest.approx((1, 9, 0.1, 0.4, 0.25, 0.25))
    # Each tie's product is its rank's distance from the mean, ±1/4, times its overlap's.
    products = np.repeat([0.25, 0.05, -0.05, 0.35], 25) / 4
    assert found.z == pytest.approx(products.mean() / products.std() * np.sqrt(100 - 35))


def test_the_noise_sums_over_all_pairs_of_ties_that_share_a_person():
    ties = unrelated_ties(np.random.default_rng(0), ties=150).assign(contacts=1)
    errors = (ties["overlap"] - ties["overlap"].mean()) / len(ties)
    ends = [set(pair) for pair in zip(ties["a"], ties["b"], strict=True)]
    variance = sum(
        errors[i] * errors[j] for i, j in product(ties.index, repeat=2) if ends[i] & ends[j]
    )
    (noise,) = by_contacts(ties, ties["overlap"].to_numpy())["noise"]
    assert noise == pytest.approx(2 * np.sqrt(variance))


def test_there_is_no_contrast_where_all_ties_are_equally_busy():
    assert contrast(ties_of(random_pairs(np.random.default_rng(0), 1)).assign(contacts=3)) is None


def test_a_band_with_few_ties_joins_its_neighbour():
    contacts = np.repeat([1, 2, 4, 500], [5, 30, 18, 3])
    ties = pd.DataFrame({"a": np.arange(56), "b": np.arange(56, 112), "contacts": contacts})
    bands = by_contacts(ties, contacts.astype(float))
    assert list(bands["contacts"]) == [2, 4]
    assert list(bands["mean"]) == pytest.approx([(5 + 60) / 35, (72 + 1500) / 21])


def test_a_sample_of_ties_does_not_overcount_hubs():
    leaves = np.arange(1000)
    stars = pd.DataFrame({"a": 1000 + leaves // 10, "b": leaves, "degree_a": 10, "degree_b": 1})
    assert people_by_degree(Sample(stars, 1000)).to_dict() == pytest.approx({1: 1000, 10: 100})
    assert people_by_degree(Sample(stars[::4], 1000)).to_dict() == pytest.approx({1: 250, 10: 25})
