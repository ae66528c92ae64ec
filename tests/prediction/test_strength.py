import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import kstest, spearmanr

from tests.prediction.samples import planted
from tiewise.errors import InputError
from tiewise.prediction.boosting import fit_booster, plain_tree
from tiewise.prediction.cutoffs import Cutoffs
from tiewise.prediction.model import StrengthModel
from tiewise.prediction.settings import LearningSettings
from tiewise.prediction.strength import learn_strength, thresholded
from tiewise.prediction.trees import Ensemble, feature_matrix
from tiewise.progress import Progress
from tiewise.tie_table.provenance import Provenance

DAY = 86_400
MONTH = Provenance(
    start=0,
    end=30 * DAY,
    timezone="UTC",
    dated=True,
    directed=True,
    burst_gap=26 * 3600,
    weekly_groups=(1, 2) * 84,
)


def learn(sample):
    return learn_strength(sample, MONTH, LearningSettings(cutoff_step=20), Progress())


def strengths(model, sample):
    return model.scorer()(feature_matrix(map(sample.predictors.get, model.features)), sample.folds)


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


def test_strength_is_a_percentile_and_the_summary_describes_it(learned):
    sample, model, summary = learned
    strength, target = strengths(model, sample), sample.targets["dynamic_overlap"]
    assert kstest(strength, "uniform").statistic < 0.02
    facts = summary.facts
    assert facts["spearman"]["strength"] == pytest.approx(spearmanr(strength, target).statistic)
    assert facts["spearman"]["strength"] > 0.8
    assert facts["mcc"]["strength"] > facts["mcc"]["best_full_model"] - 0.01


def test_no_tie_is_scored_by_a_model_that_saw_its_target(learned):
    sample, model, _ = learned
    own = sample.folds == 1
    changed = np.where(own, sample.targets["overlap"][::-1], sample.targets["dynamic_overlap"])
    other, _ = learn(replace(sample, targets={"dynamic_overlap": changed}))
    same = strengths(other, sample) == strengths(model, sample)
    assert same[own].all()
    assert same[~own].mean() < 0.1


def test_a_threshold_comes_from_the_other_folds():
    score, folds = np.tile(np.arange(20.0), 3), np.repeat([0, 1, 2], 20)
    target = (score > np.where(folds == 0, 5, 12)).astype(float)
    verdicts = thresholded([score] * 3, Cutoffs.of("overlap", target, folds, 50), folds)
    assert (verdicts[:20] == (score[:20] > 12)).all()


def test_a_saved_model_gives_the_same_strengths(learned, tmp_path):
    _, model, _ = learned
    model.save(tmp_path / "model.json")
    later = planted(seed=2)
    loaded = StrengthModel.load(tmp_path / "model.json", None)
    assert (strengths(loaded, later) == strengths(model, later)).all()


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content.update(version=2),
        lambda content: content.update(features=["contacts"]),
        lambda content: content["folds"].pop(),
        lambda content: content["folds"][0]["trees"][0].pop(),
        lambda content: content["folds"][0]["estimates"].reverse(),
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
