from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from tests.prediction import plain
from tests.prediction.samples import planted, random_graph
from tiewise.errors import InputError
from tiewise.prediction import grid
from tiewise.prediction.sample import NothingToLearn
from tiewise.prediction.settings import PredictSettings
from tiewise.prediction.suite import pair_designs, run_suite
from tiewise.progress import Progress


def predict(sample, **settings):
    return run_suite(sample, PredictSettings.parse({"cutoff_step": 25} | settings), Progress())


@pytest.fixture(scope="module")
def sample():
    sample = planted(3000, weekly=3)
    sample.predictors.update(empty=np.full(3000, np.nan), flat=np.ones(3000))
    return sample


@pytest.fixture(scope="module")
def found(sample):
    return predict(sample)


def test_the_grid_is_whole(found):
    singles, pairs = 8, 3 * 7  # contacts is among the three best
    cells = found.scores.groupby(["scenario", "target"]).size() / (4 * 4)
    assert cells.to_dict() == {
        ("single", "dynamic_overlap"): singles,
        ("pair", "dynamic_overlap"): pairs,
        ("full", "dynamic_overlap"): 1,
        ("full", "overlap"): 1,
    }
    assert (found.scores.partner.notna() == (found.scores.scenario == "pair")).all()


def test_the_ranking_is_the_mean_of_the_best_model(found):
    singles = found.scores[found.scores.scenario == "single"]
    best = singles.groupby(["predictor", "percentile"]).mcc.max().groupby("predictor").mean()
    assert found.ranking.set_index("predictor").mcc.to_dict() == pytest.approx(best.to_dict())
    assert found.ranking.mcc.is_monotonic_decreasing
    assert found.ranking.predictor[0] == "signal"
    assert found.summary.facts["beat_contacts"] == ["signal"]


def test_importance_sums_to_one_and_finds_the_signal(found):
    assert set(found.importance.model) == {"forest", "adaboost"}
    for _, shares in found.importance.groupby(["target", "model", "percentile"]):
        assert shares.importance.sum() == pytest.approx(1)
        assert shares.predictor[shares.importance.idxmax()] == "signal"


def test_useless_columns_are_left_out_and_reported(found):
    assert found.summary.facts["left_out"] == {"empty": "all null", "flat": "constant"}
    assert "Left out as constant: flat." in str(found)
    assert not {"empty", "flat"} & set(found.scores.predictor)


def test_a_partner_is_one_column():
    singles = {name: (name,) for name in ("a", "b", "c", "d", "contacts")}
    singles["weekly_profile"] = ("c", "d")
    pairs = pair_designs(singles, ["weekly_profile", "a", "b", "c", "d", "contacts"])
    assert {partner for _, partner in pairs} == {"a", "b", "c", "contacts"}
    assert pairs["weekly_profile", "a"] == ("a", "c", "d")
    assert pairs["weekly_profile", "c"] == ("c", "d")


def test_a_smaller_grid_on_one_thread_repeats_the_numbers(sample, found, monkeypatch):
    monkeypatch.setattr(grid, "_MOST_THREADS", 1)
    part = predict(sample, classifiers="forest,qda", scenarios="full").scores
    whole = found.scores.query("model in ('forest', 'qda') and scenario != 'pair'")
    pd.testing.assert_frame_equal(part, whole.reset_index(drop=True))


def test_a_shuffled_target_scores_nothing(sample):
    shuffled = np.random.default_rng(1).permutation(sample.targets["overlap"])
    found = predict(replace(sample, targets={"overlap": shuffled}))
    means = found.scores.groupby(["scenario", "model"]).mcc.mean()
    assert means.abs().max() < 2 / np.sqrt(len(sample))
    assert found.summary.facts["add_beyond_chance"] == []


def test_a_planted_feature_adds_and_noise_does_not(found):
    ranking = found.ranking.set_index("predictor")
    assert found.summary.facts["add_beyond_chance"][0] == "signal"
    assert ranking.added["signal"] > 0.3
    assert not ranking.adds_beyond_chance[["noise", "contacts", "weekly_profile", "week_01"]].any()


def test_a_feature_that_only_reflects_activity_beats_contacts_and_adds_nothing():
    for seed in range(4):
        found = predict(random_graph(seed), scenarios="single", classifiers="qda").summary.facts
        assert "busy" in found["beat_contacts"]
        assert found["add_beyond_chance"] == []


def test_a_noisy_feature_is_found_under_the_effect_of_degree():
    sample = random_graph(0)
    overlap = sample.targets["overlap"]
    sample.predictors["planted"] = overlap + np.random.default_rng(0).normal(size=len(sample)) / 20
    found = predict(sample, scenarios="single", classifiers="qda")
    assert found.summary.facts["add_beyond_chance"] == ["planted"]


def test_any_scikit_learn_classifier_joins_the_grid():
    sample = planted(600)
    chosen = ["logistic", LogisticRegression(), "LogisticRegression(max_iter=50, tol=1e-3)"]
    chosen += [KNeighborsClassifier(25), "sklearn.tree.DecisionTreeClassifier(max_depth=2)"]
    found = predict(sample, classifiers=chosen, scenarios="full", cutoff_step=50)
    scores = found.scores.query("predictor == 'signal' and percentile == 50").set_index("model")
    expected = plain.held_out_mcc(
        sample, ["signal"], "logistic", "dynamic_overlap", scores.cutoff.iloc[0]
    )
    assert scores.mcc["LogisticRegression"] == pytest.approx(expected, abs=0.005)
    assert len(scores) == 5 and "LogisticRegression 2" in scores.index
    assert scores.mcc.min() > 0.6
    assert set(found.importance.model) == {"DecisionTreeClassifier"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("qda,Ridge", "Ridge: it is not a classifier"),
        ("builtins.print(end='')", "no such classifier"),
        ("SVC(C=len('a'))", "malformed"),
        ("SVC(C=1,kernel='linear'),SVC(2)", "name=value"),
        ("SVC(C=-1)", "failed: The 'C' parameter"),
    ],
)
def test_an_unusable_classifier_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        predict(planted(300), classifiers=text)


def test_few_ties_are_called_too_few():
    assert "Too few ties" in str(predict(planted(200), scenarios="single"))
    assert "Too few ties" not in str(predict(planted(20_000), scenarios="single"))


def test_constant_contacts_count_as_no_skill():
    sample = planted()
    sample.predictors["contacts"][:] = 1
    found = predict(sample, classifiers="logistic")
    assert (found.ranking.gain == found.ranking.mcc).all()
    assert "contacts" not in set(found.scores.partner)


def test_no_triangles():
    with pytest.raises(NothingToLearn, match="is in a triangle"):
        predict(replace(planted(), targets={"dynamic_overlap": np.zeros(1500)}))


def test_too_few_ties_for_any_cutoff():
    with pytest.raises(NothingToLearn, match="of the 20 sampled ties"):
        predict(planted(20))


def test_labels_may_start_below_zero():
    sample = planted()
    answers = np.clip(np.round(sample.predictors["signal"]), -2, 2)
    found = predict(replace(sample, targets={"label": answers}), scenarios="single", cutoff_step=10)
    assert sorted(set(found.scores.cutoff)) == [-2, -1, 0, 1]
