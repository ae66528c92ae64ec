"""The classifier grid against scikit-learn, in time and in MCC, and what strength is worth."""

import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.harness import CACHE, city, row, tiewise
from tiewise.clock import EPOCH_WEEK_HOUR, WEEK_HOURS
from tiewise.prediction.activity import PERSON_COLUMNS
from tiewise.prediction.columns import WEEKLY_PROFILE
from tiewise.prediction.cutoffs import FOLDS
from tiewise.prediction.sample import TrainingSample
from tiewise.prediction.settings import PredictSettings
from tiewise.progress import Progress
from tiewise.tie_table.columns import features_in

MODELS = ["logistic", "qda", "adaboost", "forest"]
PEOPLE_FOR_500K = 72_000  # enough for 500,000 ties besides the reserved ones
PEOPLE_FOR_3M = 410_000
PUBLIC = {
    "CollegeMsg": [
        "collegemsg/CollegeMsg.txt.gz",
        "--format=snap",
        "--timezone=America/Los_Angeles",
    ],
    "Copenhagen": ["copenhagen/calls.csv"],
}


def results_of(name: str, events: Path, *options: str) -> Path:
    folder = CACHE / f"prediction-{name}"
    tiewise("ties", events, *options, "--out", folder, "--overwrite")
    return folder


@cache
def generated(people: int) -> Path:
    return results_of(str(people), city(people) / "events")


@cache
def public() -> dict[str, Path]:
    """Needs the public data sets, as the tests do."""
    if "TIEWISE_TEST_DATA" not in os.environ:
        row("Prediction on public data", "not run: TIEWISE_TEST_DATA is not set", "", "")
        return {}
    data = Path(os.environ["TIEWISE_TEST_DATA"], "data")
    return {name: results_of(name, data / file, *rest) for name, (file, *rest) in PUBLIC.items()}


def timed(job: str, folder: Path, *options: object):
    tiewise(job, folder, *options, "--overwrite", "--sample=500", "--cutoff-step=50")  # compiles
    return tiewise(job, folder, *options, "--overwrite")


def sample_of(ties: pd.DataFrame, size: int = 500_000) -> TrainingSample:
    """A sample like `predict`'s, without Spark."""
    ties = ties[~ties["reserved"]].sort_values(["node_a", "node_b"])
    ties = ties.sample(min(size, len(ties)), random_state=0)
    names = [feature.name for feature in features_in(ties.columns)]
    return TrainingSample(
        {name: ties[name].to_numpy(float) for name in names},
        {name: ties[name].to_numpy(float) for name in ("dynamic_overlap", "overlap")},
        folds=np.arange(len(ties)) % FOLDS,
        people=pd.factorize(pd.concat([ties["node_a"], ties["node_b"]]))[0].reshape(2, -1),
        weekly=tuple(name for name in names if name.startswith("week_")),
        context={name: ties[name].to_numpy(float) for name in PERSON_COLUMNS},
    )


def with_designs(scores: pd.DataFrame, sample: TrainingSample) -> pd.DataFrame:
    """The distinct cells of a grid, each with its columns and its kind of fit."""
    from tiewise.prediction.suite import single_designs

    singles = single_designs(sample) | {"all": tuple(sample.usable()), "": ()}
    pairs = zip(scores["predictor"], scores["partner"].fillna(""), strict=True)
    cells = scores.assign(
        design=[tuple(sorted({*singles[first], *singles[second]})) for first, second in pairs],
        kind=scores["scenario"].mask(scores["predictor"] == WEEKLY_PROFILE, "weekly"),
    )
    return cells.drop_duplicates(["target", "design", "model", "percentile"])


def plain_seconds(sample: TrainingSample, cell, model: str) -> float:
    """CPU time of one plain fit and its test. A slow ensemble is timed in part."""
    from tests.prediction import plain

    train = sample.folds > 0
    ranks = plain.rank_matrix(sample, cell.design, model)
    matrix, test = ranks[train], ranks[~train]
    high = sample.targets[cell.target][train] > cell.cutoff
    part = {"adaboost": 10, "forest": 10, plain.DEEP_FOREST: 2}.get(model)
    began = time.process_time()
    plain.fit(model, matrix, high, **({"n_estimators": part} if part else {})).predict(test)
    seconds = time.process_time() - began
    return seconds * plain.estimator(model, *matrix.shape).n_estimators / part if part else seconds


def binned_seconds(sample: TrainingSample, cell, model: str) -> float:
    """One fit by the libraries at their best: scikit-learn on our cells, LightGBM's forest."""
    import lightgbm

    from tests.prediction import plain
    from tiewise.prediction.cross_validation import bins
    from tiewise.prediction.learners import forest
    from tiewise.prediction.ranks import Ranked

    train, size = sample.folds > 0, bins(model, len(cell.design), len(sample))
    binned = [Ranked.of(sample.predictors[name]).binned(size) for name in cell.design]
    matrix = np.column_stack([column.levels[column.codes[train]] for column in binned])
    high = sample.targets[cell.target][train] > cell.cutoff
    if len(binned) > 2 and model == "forest":
        ties, features = matrix.shape
        settings = {
            "boosting": "rf",
            "bagging_freq": 1,
            "bagging_fraction": forest.draws(ties) / ties,
            "feature_fraction_bynode": features**-0.5,
            "min_data_in_leaf": forest.leaf_draws(ties),
            "num_leaves": 500,
            "num_threads": 1,
            "verbosity": -1,
        }
        data = lightgbm.Dataset(matrix, high, params=settings).construct()
        began = time.process_time()
        lightgbm.train(settings, data, forest.trees(features))
    elif len(binned) > 2 or model == "qda":  # nothing to gain, or no weights
        return np.nan
    else:
        rows, counts = np.unique(np.column_stack([matrix, high]), axis=0, return_counts=True)
        estimator = plain.estimator(model, *matrix.shape)
        if model == "forest":
            estimator.set_params(max_samples=None)
        began = time.process_time()
        estimator.fit(rows[:, :-1], rows[:, -1], sample_weight=counts)
    return time.process_time() - began


def prediction_grid() -> None:
    """The whole command, against a sample of plain fits of each kind and model, extrapolated."""
    from tests.prediction.plain import DEEP_FOREST

    folder = generated(PEOPLE_FOR_500K)
    ours = timed("predict", folder)
    sample = sample_of(pd.read_parquet(folder / "ties"))
    cells = with_designs(pd.read_parquet(folder / "scores"), sample)
    hours = []
    with threadpool_limits(1):
        for (kind, model), stratum in cells.groupby(["kind", "model"]):
            chosen = list(
                stratum.sample({"pair": 6, "single": 3}.get(kind, 1), random_state=0).itertuples()
            )
            scale = FOLDS * len(stratum) / len(chosen) / 3600
            same = scale * sum(plain_seconds(sample, cell, model) for cell in chosen)
            deep = same
            if model == "forest":
                deep = scale * sum(plain_seconds(sample, cell, DEEP_FOREST) for cell in chosen)
            binned = scale * sum(binned_seconds(sample, cell, model) for cell in chosen)
            hours.append((same, deep, np.fmin(same, binned)))

    our_hours = ours.seconds * os.cpu_count() / 3600  # as if every core were busy throughout
    peers = ["scikit-learn, same settings", "scikit-learn, default forests", "libraries on bins"]
    for peer, total in zip(peers, np.sum(hours, axis=0), strict=True):
        row(
            f"Classifier grid: {len(sample):,} ties, {FOLDS * len(cells):,} distinct fits",
            ours,
            f"{peer}: {total:.1f} CPU hours, extrapolated",
            f"{total / our_hours:.0f}x",
        )


def prediction_small() -> None:
    for name, folder in public().items():
        row(f"Classifier grid: {name}", timed("predict", folder), "", "")


def prediction_agreement() -> None:
    """Our MCC less scikit-learn's, on cells of each kind."""
    from tests.prediction import plain
    from tiewise.prediction.suite import run_suite

    for name, folder in (public() | {"generated": generated(PEOPLE_FOR_500K)}).items():
        sample = sample_of(pd.read_parquet(folder / "ties"), 30_000)
        cells = with_designs(run_suite(sample, PredictSettings(), Progress()).scores, sample)
        for model in MODELS:
            shuffled = cells[cells["model"] == model].sample(frac=1, random_state=0)
            quota = shuffled["kind"].map({"single": 12, "pair": 12, "weekly": 3, "full": 3})
            differences = []
            for c in shuffled[shuffled.groupby("kind").cumcount() < quota].itertuples():
                # scikit-learn's QDA refuses a class with fewer ties than features.
                with suppress(np.linalg.LinAlgError):
                    theirs = plain.held_out_mcc(sample, c.design, model, c.target, c.cutoff)
                    differences.append(c.mcc - theirs)
            row(
                f"MCC less scikit-learn's: {name}, {model}, {len(differences)} cells",
                f"mean {np.mean(differences):+.4f}, largest {max(differences, key=abs):+.4f}",
                "",
                "",
            )


def prediction_shuffled() -> None:
    """Overlap is shuffled first, so the weekly groups are chosen to fit noise."""
    from tiewise.prediction.suite import run_suite
    from tiewise.tie_table.weekly import learn_groups

    ties = pd.read_parquet(generated(PEOPLE_FOR_500K) / "ties")
    targets = ["dynamic_overlap", "overlap"]
    ties[targets] = np.random.default_rng(0).permutation(ties[targets].to_numpy())
    events = pd.read_parquet(city(PEOPLE_FOR_500K) / "events")
    pairs = pd.MultiIndex.from_arrays(np.sort(events[["caller", "callee"]], axis=1).T)
    tie = pd.MultiIndex.from_frame(ties[["node_a", "node_b"]]).get_indexer(pairs)
    hour = (events["timestamp"] // 3600 + EPOCH_WEEK_HOUR) % WEEK_HOURS
    shares = sparse.csr_array((1 / ties["contacts"].to_numpy()[tie], (tie, hour)))

    grouping = learn_groups(shares, 15, ties["dynamic_overlap"].where(ties["reserved"]).to_numpy())
    ties[ties.filter(like="week_").columns] = shares @ np.eye(15)[grouping]
    scores = run_suite(sample_of(ties, 50_000), PredictSettings(), Progress()).scores
    kinds = scores["scenario"].mask(scores["predictor"] == WEEKLY_PROFILE, WEEKLY_PROFILE)
    for kind, cells in scores.groupby(kinds):
        found = (
            f"mean MCC {cells['mcc'].mean():+.4f}, standard deviation {cells['mcc_sd'].mean():.4f}"
        )
        row(f"Shuffled overlap: {kind}", found, "", "")


def strength() -> None:
    folder = generated(PEOPLE_FOR_500K)
    learned = timed("score", folder)
    print(learned.output)
    ties = pd.read_parquet(folder / "ties").merge(pd.read_parquet(folder / "strength"))
    row(f"Strength: learn and score {len(ties):,} ties", learned, "", "")
    saved = tiewise("score", folder, "--model", folder, "--overwrite")
    row("Strength: score them with the saved model", saved, "", "")

    ties = ties.merge(pd.read_parquet(city(PEOPLE_FOR_500K) / "hidden_strength"))
    names = [feature.name for feature in features_in(ties.columns)]
    ranks = ties[[*names, "strength", "predicted_overlap"]].rank(na_option="top")
    found = ranks.corrwith(ties["hidden_strength"].rank()).abs()
    row(
        "Spearman correlation with the hidden strength",
        f"strength: {found['strength']:.3f}; predicted_overlap: {found['predicted_overlap']:.3f}",
        f"{found[names].idxmax()}: {found[names].max():.3f}; contacts: {found['contacts']:.3f}",
        "",
    )


def strength_large() -> None:
    """`score` has 25 s for these 3.2 million ties."""
    folder = generated(PEOPLE_FOR_3M)
    learned = timed("score", folder)
    row(f"Strength: learn and score the ties of {PEOPLE_FOR_3M:,} people", learned, "", "")
    exported = tiewise("export", folder, "ties", folder.with_suffix(".csv"), "--overwrite")
    folder.with_suffix(".csv").unlink()
    row("Export them with their strength as CSV", exported, "", "")
