import numpy as np
import pytest
from sklearn.metrics import matthews_corrcoef

from tiewise.prediction.cutoffs import Cutoffs
from tiewise.prediction.metrics import mcc, mcc_sd
from tiewise.prediction.ranking import draw_people, mean_mcc
from tiewise.prediction.validation import confusions


def test_mcc_by_hand():
    assert mcc(np.array([[3, 1], [2, 6]])) == pytest.approx(16 / np.sqrt(4 * 8 * 5 * 7))
    assert mcc(np.array([[5, 0], [7, 0]])) == 0


def test_mcc_sd_of_unrelated_verdicts_is_one_over_root_n():
    assert mcc_sd(np.full((1, 2, 2), 2500), 0)[0] == pytest.approx(0.01, rel=0.15)


def test_confusions_by_hand():
    counts = confusions(np.array([0b00, 0b01, 0b11, 0b10], np.uint32), np.array([0, 2, 2, 1]), 2)
    assert counts.tolist() == [[[1, 0], [1, 2]], [[1, 1], [1, 1]]]


def test_each_replicate_is_the_mcc_of_the_ties_present():
    rng = np.random.default_rng(0)
    values = rng.random(400) - 0.2
    cutoffs = Cutoffs.of("overlap", values, np.arange(400) % 3, 30)
    verdicts = rng.integers(1 << len(cutoffs), size=400, dtype=np.uint32)
    present = draw_people(rng.integers(200, size=(2, 400)), 0)
    for replicate, mean in enumerate(mean_mcc(verdicts, cutoffs, present)[:3]):
        kept = present[:, replicate] > 0
        scores = [
            matthews_corrcoef(values[kept] > cutoff, verdicts[kept] >> place & 1)
            for place, cutoff in enumerate(cutoffs.values)
        ]
        assert mean == pytest.approx(np.mean(scores))


def test_ties_that_share_people_are_noisier_than_ties_that_do_not():
    rng = np.random.default_rng(0)
    hub = np.arange(3000) // 100
    values, verdicts = rng.integers(2, size=(2, 30))[:, hub]
    cutoffs = Cutoffs.of("overlap", values.astype(float), np.arange(3000) % 3, 50)
    leaves = 3000 + np.arange(3000)

    def spread(people):
        present = draw_people(np.stack(people), 0)
        return mean_mcc(verdicts.astype(np.uint32), cutoffs, present).std()

    assert spread([hub, leaves]) > 4 * spread([np.arange(3000), leaves])
