import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from tiewise.tie_table.sampling import LEFT_FOR_PREDICT, HashSample, reservation
from tiewise.tie_table.weekly import label, learn_groups, overlap_correlations

HOURS = np.arange(168)
PLANTED = {
    "runs": HOURS * 15 // 168,
    "days and times": HOURS % 24 // 5 + 5 * np.digitize(HOURS // 24, [5, 6]),
    "scattered": np.random.default_rng(0).permutation(HOURS % 15),
    "uneven": np.searchsorted(
        [2, 5, 9, 20, 24, 30, 60, 64, 70, 100, 104, 130, 140, 150], HOURS, "right"
    ),
}


def shares_with(blocks, ties, seed=0, events=8):
    """Each tie has 70% of its events in one block of hours."""
    random = np.random.default_rng(seed)
    favourite = blocks == random.integers(blocks.max() + 1, size=(ties, 1))
    chances = 0.7 * favourite / favourite.sum(axis=1, keepdims=True) + 0.3 / 168
    return sparse.csr_array(random.multinomial(events, chances) / events)


@pytest.mark.parametrize("name", PLANTED)
def test_planted_blocks_are_recovered(name):
    found = learn_groups(shares_with(PLANTED[name], 20_000), 15)
    assert adjusted_rand_score(PLANTED[name], found) == 1


def test_small_samples_agree():
    first, second = (learn_groups(shares_with(PLANTED["runs"], 600, seed), 15) for seed in (1, 2))
    assert adjusted_rand_score(first, second) > 0.8


@pytest.mark.parametrize("groups", [1, 15, 168])
def test_no_data_still_gives_a_partition(groups):
    found = learn_groups(sparse.csr_array((0, 168)), groups)
    assert list(dict.fromkeys(found)) == list(range(groups))


def test_overlap_chooses_among_the_candidates():
    shares = shares_with(PLANTED["scattered"], 150, events=4)
    overlap = shares @ (PLANTED["scattered"] < 5)

    def explained(grouping):
        grouped = shares @ np.eye(15)[grouping]
        return np.corrcoef(grouped @ np.linalg.lstsq(grouped, overlap)[0], overlap)[0, 1]

    assert explained(learn_groups(shares, 15, overlap)) > explained(learn_groups(shares, 15))


def test_correlations_with_overlap():
    shares = sparse.csr_array(np.eye(168)[[0, 0, 100, 100]])
    found = overlap_correlations(shares, HOURS // 56, np.array([0.5, 0.5, 0.1, 0.1]))
    np.testing.assert_allclose(found, [1, -1, np.nan])


def test_ties_are_reserved_only_when_predict_can_spare_them():
    assert reservation(HashSample(0, 0.1), LEFT_FOR_PREDICT).share == 0
    assert reservation(HashSample(0, 0.09), 520_000).share * 520_000 == pytest.approx(18_000)
    assert reservation(HashSample(0, 0.01), 5_000_000).share == 0.01


def test_labels():
    assert label(np.r_[132:136, 156:160]) == "Sat–Sun 12–16"
    assert label(np.r_[22:25, 70:72]) == "Mon 22–24, Wed 22–24, Tue 00–01"
