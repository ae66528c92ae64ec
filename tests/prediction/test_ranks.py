import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata, spearmanr

from tiewise.prediction.cells import Cells, class_counts
from tiewise.prediction.cutoffs import Cutoffs, Skipped
from tiewise.prediction.ranks import Ranked, spearman
from tiewise.prediction.stratified import stratify

columns = st.lists(st.integers(-5, 60) | st.just(np.nan), min_size=1, max_size=200).map(
    lambda values: np.array(values, float)
)


def test_nulls_rank_lowest_and_equal_values_share_a_rank():
    ranks = Ranked.of(np.array([3, np.nan, -7, 3, np.nan])).ranks
    assert ranks == pytest.approx([0.8, 0.2, 0.5, 0.8, 0.2])


@given(columns, st.integers(1, 70))
def test_bins_keep_the_order_and_hold_their_mean_rank(values, bins):
    expected = (rankdata(np.nan_to_num(values, nan=-99)) - 0.5) / len(values)
    binned = Ranked.of(values).binned(bins)
    assert len(binned.levels) <= bins
    assert (np.diff(binned.codes[np.argsort(expected)].astype(int)) >= 0).all()
    for code, level in enumerate(binned.levels):
        assert level == pytest.approx(expected[binned.codes == code].mean())


def test_a_mostly_zero_column_spends_its_bins_on_the_rest():
    codes = Ranked.of(np.r_[np.zeros(910), np.arange(1, 91)]).binned(10).codes
    assert list(np.bincount(codes)) == [910] + [10] * 9


def test_spearman():
    first, second = np.random.default_rng(0).integers(9, size=(2, 50)).astype(float)
    assert spearman(first, second) == pytest.approx(spearmanr(first, second).statistic)
    assert spearman(first, np.ones(50)) is None


def test_cutoffs_are_zero_and_percentiles_of_the_positive_values():
    values = np.r_[np.zeros(99), np.arange(1, 102)]
    cutoffs = Cutoffs.of("overlap", values, np.arange(200) % 3, 5)
    assert cutoffs.values == pytest.approx([0, *range(6, 87, 5)])
    assert cutoffs.skipped == [Skipped(p, "leaves a class too small") for p in (90, 95)]
    for place, cutoff in enumerate(cutoffs.values):
        assert ((cutoffs.bands > place) == (values > cutoff)).all()


def test_a_cutoff_that_divides_the_ties_as_the_last_did_is_skipped():
    cutoffs = Cutoffs.of("overlap", np.repeat([0, 0.1, 0.5], 30), np.arange(90) % 3, 25)
    assert cutoffs.percentiles == [0, 25]
    assert cutoffs.skipped == [
        Skipped(50, "repeats the cutoff before it"),
        Skipped(75, "leaves a class too small"),
    ]


def test_cells_stand_for_their_ties():
    rng = np.random.default_rng(0)
    binned = [Ranked.of(rng.integers(4, size=300).astype(float)).binned(8) for _ in range(3)]
    codes = np.stack([column.codes for column in binned])
    split, train_cell, test_cell = Cells.of(binned).split(np.arange(200), np.arange(200, 300))
    assert (split.train[:, train_cell] == codes[:, :200]).all()
    assert (split.test[:, test_cell] == codes[:, 200:]).all()
    assert split.train.shape == np.unique(codes[:, :200], axis=1).shape


def test_class_counts_move_one_band_at_a_time():
    counts = class_counts(np.array([0, 1, 1, 0, 2, 1]), np.array([2, 5]))
    assert [c.tolist() for c in counts] == [[[1, 1, 0], [1, 2, 1]], [[2, 2, 1], [0, 1, 0]]]


def test_strata_rank_within_their_band_of_contacts():
    contacts = np.r_[np.ones(40), np.full(40, 5), 200]
    feature = np.arange(81.0)
    rows = list(stratify({"x": Ranked.of(feature)}, contacts, feature))
    assert [(r["band"], r["rank"], r["ties"], r["mean"]) for r in rows] == [
        ("1", 0.25, 20, 9.5),
        ("1", 0.75, 20, 29.5),
        ("4–9", 0.25, 20, 49.5),
        ("4–9", 0.75, 20, 69.5),
    ]
    assert (rows[0]["p10"], rows[0]["p90"]) == pytest.approx((1.9, 17.1))
