from itertools import product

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


def test_the_contrast_of_separate_pairs_is_that_of_two_independent_means():
    ties = pd.DataFrame(
        {
            "a": np.arange(100),
            "b": np.arange(100, 200),
            "contacts": np.repeat([1, 9], 50),
            "overlap": np.r_[np.tile([0.0, 0.2], 25), np.tile([0.2, 0.6], 25)],
        }
    )
    found = contrast(ties)
    assert (found.quiet_up_to, found.busy_from) == (1, 9)
    assert (found.quiet, found.busy) == pytest.approx((0.1, 0.4))
    assert found.noise == pytest.approx(2 * np.sqrt(0.1**2 / 50 + 0.2**2 / 50))


def test_the_noise_sums_over_all_pairs_of_ties_that_share_a_person():
    ties = unrelated_ties(np.random.default_rng(0), ties=150).assign(contacts=1)
    errors = (ties["overlap"] - ties["overlap"].mean()) / len(ties)
    ends = [set(pair) for pair in zip(ties["a"], ties["b"], strict=True)]
    variance = sum(
        errors[i] * errors[j] for i, j in product(ties.index, repeat=2) if ends[i] & ends[j]
    )
    (noise,) = by_contacts(ties, ties["overlap"].to_numpy())["noise"]
    assert noise == pytest.approx(2 * np.sqrt(variance))


def test_ties_that_share_people_rarely_give_a_false_verdict():
    """Taking the ties as independent gives one in about half of these networks."""
    random = np.random.default_rng(1)
    found = [contrast(unrelated_ties(random)) for _ in range(200)]
    assert np.mean([abs(one.busy - one.quiet) > one.noise for one in found]) < 0.12


def test_there_is_no_contrast_where_all_ties_are_equally_busy():
    assert contrast(unrelated_ties(np.random.default_rng(0)).assign(contacts=3)) is None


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
