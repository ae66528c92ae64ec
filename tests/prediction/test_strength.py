import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import kstest, rankdata, spearmanr

from tests.input import transports
from tests.prediction.samples import DAY, MONTH, planted, random_graph
from tiewise.errors import InputError
from tiewise.prediction.blend import attention_share
from tiewise.prediction.boosting import fit_booster, plain_tree
from tiewise.prediction.cutoffs import Cutoffs
from tiewise.prediction.model import StrengthModel
from tiewise.prediction.settings import LearningSettings
from tiewise.prediction.strength import learn_strength, thresholded
from tiewise.prediction.trees import Ensemble, feature_matrix


def learn(sample, labelled=None):
    return learn_strength(sample, MONTH, LearningSettings(cutoff_step=20), labelled)


def scores(model, sample):
    """`strength` and `predicted_overlap`."""
    return np.array(model.score(sample.columns, sample.folds))


@pytest.fixture(scope="module")
def learned():
    sample = planted(3000)
    return sample, *learn(sample)


def test_the_plain_trees_estimate_what_lightgbm_does():
    sample = planted(3000)
    booster = fit_booster(feature_matrix(sample.predictors.values()), sample.targets["overlap"], 0)
    trees = [plain_tree(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]
    unseen = feature_matrix(planted(seed=1).predictors.values())
    assert Ensemble.of(trees).estimate(unseen) == pytest.approx(booster.predict(unseen))


def test_both_scores_are_percentiles_and_the_summary_describes_them(learned):
    sample, model, summary = learned
    strength, overlap = scores(model, sample)
    assert max(kstest(each, "uniform").statistic for each in (strength, overlap)) < 0.02
    held_out = spearmanr(overlap, sample.targets["dynamic_overlap"]).statistic
    assert summary.facts["spearman"]["predicted_overlap"] == pytest.approx(held_out)
    assert held_out > 0.8
    assert summary.facts["adds_beyond_chance"] and summary.facts["blend"]["timing"]


def test_predicted_overlap_adds_nothing_in_a_random_graph():
    for seed in range(3):
        facts = learn(random_graph(seed))[1].facts
        assert facts["mcc"]["predicted_overlap"] > facts["mcc"]["contacts"] + facts["noise"]
        assert not facts["adds_beyond_chance"]


def test_timing_that_predicts_nothing_is_left_out_of_the_strength():
    sample = planted()
    model, summary = learn(replace(sample, targets={"overlap": sample.targets["overlap"][::-1]}))
    assert model.blend.timing is None and "Timing is left out" in summary.lines[0]


def test_attention_by_hand():
    columns = {"contacts": 10, "events_a": 20, "events_b": 80}
    columns["reciprocity"] = np.array([0, 0.3, 0.5])  # 5 and 5, 8 and 2, 10 and 0
    assert attention_share(columns, is_directed=False) == 0.25
    assert attention_share(columns, is_directed=True) == pytest.approx([0.25, 0.2, 0])


@pytest.mark.parametrize("volumes", [["contacts", "total_duration"], ["contacts_a", "contacts_b"]])
def test_without_overlap_strength_is_the_rank_of_intensity_and_attention(volumes):
    sample, rng = planted(500), np.random.default_rng(1)
    sample.targets["dynamic_overlap"][:] = 0
    shares = ["share_a", "share_b"] * ("contacts" not in volumes)
    sample.predictors.update({name: 1 + rng.random(500) for name in volumes + shares})
    model, summary = learn(sample)
    columns = sample.columns
    intensity = rankdata(sum(rankdata(columns[name]) for name in volumes))
    attention = rankdata(columns["contacts"] ** 2 / columns["events_a"] / columns["events_b"])
    strength, overlap = scores(model, sample)
    assert strength == pytest.approx((rankdata(intensity + attention) - 0.5) / 500, abs=0.02)
    assert np.isnan(overlap).all() and "is in a triangle" in summary.facts["no_overlap"]


def test_no_tie_is_scored_by_trees_that_saw_its_target(learned):
    sample, model, _ = learned
    own = sample.folds == 1
    changed = np.where(own, sample.targets["overlap"][::-1], sample.targets["dynamic_overlap"])
    other, _ = learn(replace(sample, targets={"dynamic_overlap": changed}))
    same = scores(other, sample)[1] == scores(model, sample)[1]
    assert same[own].all() and same[~own].mean() < 0.1
    assert other.blend.timing.folds[1] == model.blend.timing.folds[1]


def test_labels_teach_the_strength_and_no_tie_sees_its_own():
    sample = planted(900)
    answers, own = sample.predictors["noise"], sample.folds == 1

    def taught(labels):
        return scores(learn(sample, replace(sample, targets={"label": labels}))[0], sample)

    strength, overlap = taught(answers)
    assert spearmanr(strength, answers).statistic > 0.9
    assert spearmanr(overlap, sample.targets["overlap"]).statistic > 0.8
    assert (taught(np.where(own, -answers, answers))[0] == strength)[own].all()


@pytest.mark.parametrize(("target", "overlap"), [("overlap", [0.2, 0.9]), ("label", [np.nan] * 2)])
def test_a_model_of_format_1_gives_its_estimate_as_the_strength(tmp_path, target, overlap):
    fold = {"trees": [[[0, 2.5, 1], 0.1, 0.7]], "estimates": [0.1, 0.7], "percentiles": [0.2, 0.9]}
    content = {"format": "tiewise strength model", "version": 1, "target": target, "seed": 0}
    content |= {"sampled_ties": 9, "provenance": None, "features": ["age"], "folds": [fold] * 3}
    (tmp_path / "model.json").write_text(json.dumps(content))
    model = StrengthModel.load(tmp_path / "model.json", None)
    found = model.score({"age": np.array([2.5, 3])}, np.array([0, 2]))
    np.testing.assert_array_equal(found, [[0.2, 0.9], overlap])


def test_a_threshold_comes_from_the_other_folds():
    score, folds = np.tile(np.arange(20.0), 3), np.repeat([0, 1, 2], 20)
    target = (score > np.where(folds == 0, 5, 12)).astype(float)
    verdicts = thresholded(score, Cutoffs.of("overlap", target, folds, 50), folds)
    assert (verdicts[:20] == (score[:20] > 12)).all()


@pytest.mark.parametrize("name", ["", "/", f"/{StrengthModel.FILE}"])
def test_a_model_is_found_by_its_file_or_its_folder_at_a_uri_too(learned, tmp_path, request, name):
    _, model, _ = learned
    model.save(tmp_path / StrengthModel.FILE)
    engine = transports.executors(request)
    for location in f"{tmp_path}{name}", f"{transports.MOUNT}{tmp_path}{name}":
        assert StrengthModel.load(location, lambda: engine) == model


def test_a_saved_model_gives_the_same_strengths(learned, tmp_path):
    _, model, _ = learned
    model.save(tmp_path / "model.json")
    later = planted(seed=2)
    loaded = StrengthModel.load(tmp_path / "model.json", None)
    assert (scores(loaded, later) == scores(model, later)).all()
    assert loaded == model


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content.update(version=3),
        lambda content: content["overlap"].update(features=["contacts"]),
        lambda content: content["blend"]["timing"]["folds"].pop(),
        lambda content: content["overlap"]["folds"][0]["trees"][0].pop(),
        lambda content: content["blend"]["mean"]["estimates"].reverse(),
        lambda content: content.update(overlap=None, blend=None),
    ],
)
def test_a_damaged_model_is_refused(learned, tmp_path, damage):
    content = json.loads(learned[1].to_bytes())
    damage(content)
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="is not a model"):
        StrengthModel.load(tmp_path / "model.json", None)


@pytest.mark.parametrize(
    ("change", "mend"),
    [
        ({"end": 34 * DAY}, "34 days and the model's 30"),
        ({"end": 26 * DAY}, "--start and --end"),
        ({"timezone": "Europe/Madrid"}, "--timezone UTC"),
        ({"burst_gap": 3600}, "--burst-gap 26h"),
        ({"weekly_groups": (2, 1) * 84}, "--weekly-groups-from"),
        ({"directed": False}, "undirected"),
    ],
)
def test_a_table_made_otherwise_is_refused(learned, change, mend):
    model = learned[1]
    with pytest.raises(InputError, match=mend):
        model.require_comparable(MONTH.model_copy(update=change))


def test_the_dates_may_differ_but_must_be_known(learned):
    model = learned[1]
    later = MONTH.model_copy(update={"start": 100 * DAY, "end": 132 * DAY})
    model.require_comparable(later)
    with pytest.raises(InputError, match="does not record"):
        model.require_comparable(None)
