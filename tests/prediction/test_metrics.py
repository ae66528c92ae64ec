import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import matthews_corrcoef, roc_auc_score

from tiewise.prediction.agreement import auc, rank_correlation
from tiewise.prediction.cutoffs import Cutoffs
from tiewise.prediction.metrics import confusions, mcc, mcc_sd, mean_mcc
from tiewise.prediction.uncertainty import standard_error


def test_mcc_by_hand():
    assert mcc(np.array([[3, 1], [2, 6]])) == pytest.approx(16 / np.sqrt(4 * 8 * 5 * 7))
    assert mcc(np.array([[5, 0], [7, 0]])) == 0


def test_mcc_sd_of_unrelated_verdicts_is_one_over_root_n():
    assert mcc_sd(np.full((1, 2, 2), 2500), 0)[0] == pytest.approx(0.01, rel=0.15)


def test_confusions_by_hand():
    counts = confusions(np.array([0b00, 0b01, 0b11, 0b10], np.uint32), np.array([0, 2, 2, 1]), 2)
    assert counts.tolist() == [[[1, 0], [1, 2]], [[1, 1], [1, 1]]]


def mcc_of(score, truth):
    cutoffs = Cutoffs("overlap", [0, 50], [0.0, 0.7], [], np.searchsorted([0, 0.7], truth))
    return mean_mcc(((score > 0) + 2 * (score > 1)).astype(np.uint32), cutoffs)


def plain_mcc(score, truth):
    return np.mean([matthews_corrcoef(truth > t, score > s) for t, s in ((0, 0), (0.7, 1))])


STATISTICS = [
    (mcc_of, plain_mcc),
    (lambda score, truth: auc(score, truth > 0), lambda s, t: roc_auc_score(t > 0, s)),
    (rank_correlation, lambda score, truth: spearmanr(score, truth).statistic),
]


@pytest.mark.parametrize(("ours", "plain"), STATISTICS)
def test_an_influence_is_the_effect_of_counting_a_tie_twice(ours, plain):
    rng = np.random.default_rng(0)
    truth = np.round(2 * rng.normal(size=2000)) / 2
    score = np.round(truth + rng.normal(size=2000))
    found = ours(score, truth)
    assert found.value == pytest.approx(plain(score, truth))
    for tie in range(6):
        twice = plain(np.r_[score, score[tie]], np.r_[truth, truth[tie]])
        assert found.influence[tie] == pytest.approx(twice - found.value, rel=0.01, abs=1e-6)


@pytest.mark.parametrize("statistic", [ours for ours, _ in STATISTICS])
@pytest.mark.parametrize("personal", [0, 1])
def test_the_standard_error_is_the_spread_over_new_networks(statistic, personal):
    """`personal` is how much of a tie's values its two people decide."""
    rng, values, errors = np.random.default_rng(0), [], []
    for _ in range(300):
        people = rng.integers(150, size=(2, 1200))
        truth, own = rng.normal(size=(2, 1200)) + personal * rng.normal(size=(2, 150))[
            :, people
        ].sum(axis=1)
        found = statistic(truth / 2 + own, truth)
        values.append(found.value)
        errors.append(standard_error(found.influence, people))
    assert np.mean(errors) == pytest.approx(np.std(values), rel=0.15)
