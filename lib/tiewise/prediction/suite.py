"""The paper's scenarios on a sample of ties."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from tiewise.prediction import columns
from tiewise.prediction.baseline import Baseline
from tiewise.prediction.columns import ALL_PREDICTORS, WEEKLY_PROFILE
from tiewise.prediction.cross_validation import learners_for
from tiewise.prediction.cutoffs import Cutoffs
from tiewise.prediction.grid import Design, Grid, Result, threads
from tiewise.prediction.ranking import rank_predictors
from tiewise.prediction.sample import TrainingSample
from tiewise.prediction.settings import PredictSettings
from tiewise.prediction.stratified import stratify
from tiewise.prediction.summary import describe_suite
from tiewise.progress import Progress
from tiewise.results.columns import Table
from tiewise.results.computed import Computed
from tiewise.results.manifest import Summary

_BEST_PARTNERS = 3


@dataclass(frozen=True, repr=False)
class Prediction:
    """The suite's tables. Printing it gives the closing summary."""

    ranking: pd.DataFrame
    scores: pd.DataFrame
    importance: pd.DataFrame
    stratified: pd.DataFrame
    summary: Summary
    settings: PredictSettings

    @property
    def computed(self) -> Computed:
        tables = {
            table.name: table.of(getattr(self, table.name)) for table in columns.PREDICT_TABLES
        }
        return Computed("predict", [self.settings], self.summary, tables, sources=["ties"])

    def __repr__(self) -> str:
        return "\n".join(self.summary.lines)


class _Entry(NamedTuple):
    """One place in the grid."""

    cutoffs: Cutoffs
    scenario: str
    predictor: str
    partner: str | None
    result: Result


def run_suite(sample: TrainingSample, settings: PredictSettings, progress: Progress) -> Prediction:
    targets = [sample.cutoffs(target, settings.cutoff_step) for target in sample.targets]
    main, learners = targets[0], learners_for(settings.classifiers)
    with threads() as pool:
        with progress.stage("Single predictors"):
            grid = Grid(sample, learners, settings.seed, pool)
            designs = single_designs(sample)
            results = grid.run(designs.values(), main, keep_verdicts=True)
            singles = {name: results[design] for name, design in designs.items()}
            entries = [_Entry(main, "single", name, None, singles[name]) for name in singles]
            baseline = Baseline(sample, main, settings.seed, pool)
            ranking = rank_predictors(singles, designs, baseline, sample, main, pool)
            strata = list(
                stratify(grid.ranked, sample.predictors["contacts"], sample.targets[main.target])
            )
        if "pair" in settings.scenarios:
            with progress.stage("Pairs of predictors"):
                pairs = pair_designs(designs, list(ranking["predictor"]))
                results |= grid.run((d for d in pairs.values() if d not in results), main)
                entries += [_Entry(main, "pair", *pair, results[pairs[pair]]) for pair in pairs]
        everything = tuple(grid.ranked)
        if "full" in settings.scenarios:
            with progress.stage("All predictors together"):
                for cutoffs in filter(len, targets):
                    result = grid.run([everything], cutoffs)[everything]
                    entries.append(_Entry(cutoffs, "full", ALL_PREDICTORS, None, result))

    scores = _frame(columns.SCORES, [row for entry in entries for row in _scores(entry)])
    full = [entry for entry in entries if entry.scenario == "full"]
    importance = [row for entry in full for row in _importance(entry, everything)]
    ranking = columns.RANKING.of(ranking).to_pandas()
    return Prediction(
        ranking,
        scores,
        _frame(columns.IMPORTANCE, importance),
        _frame(columns.STRATIFIED, [{"target": main.target, **row} for row in strata]),
        describe_suite(sample, targets, ranking, scores, baseline.mcc),
        settings,
    )


def single_designs(sample: TrainingSample) -> dict[str, Design]:
    designs: dict[str, Design] = {name: (name,) for name in sample.usable()}
    weekly = tuple(sorted(designs.keys() & set(sample.weekly)))
    return designs | ({WEEKLY_PROFILE: weekly} if len(weekly) > 1 else {})


def pair_designs(
    singles: Mapping[str, Design], best_first: list[str]
) -> dict[tuple[str, str], Design]:
    """By predictor and partner. A partner is one column, so never the weekly profile."""
    best = [name for name in best_first if name != WEEKLY_PROFILE][:_BEST_PARTNERS]
    return {
        (name, partner): tuple(sorted({*design, partner}))
        for partner in dict.fromkeys([*best, "contacts"])
        for name, design in singles.items()
        if partner in singles and partner != name
    }


def _scores(entry: _Entry) -> Iterator[dict[str, Any]]:
    cutoffs, scenario, predictor, partner, result = entry
    for model, scores in result.mcc.items():
        for place, percentile in enumerate(cutoffs.percentiles):
            yield {
                "target": cutoffs.target,
                "scenario": scenario,
                "predictor": predictor,
                "partner": partner,
                "model": model,
                "percentile": percentile,
                "cutoff": cutoffs.values[place],
                "mcc": scores[place],
                "mcc_sd": result.mcc_sd[model][place],
            }


def _importance(entry: _Entry, design: Design) -> Iterator[dict[str, Any]]:
    for model, by_cutoff in entry.result.importance.items():
        for percentile, shares in zip(entry.cutoffs.percentiles, by_cutoff, strict=True):
            where = {"target": entry.cutoffs.target, "model": model, "percentile": percentile}
            for predictor, share in zip(design, shares, strict=True):
                yield {**where, "predictor": predictor, "importance": share}


def _frame(table: Table, rows: list[dict[str, Any]]) -> pd.DataFrame:
    values = {column.name: [row[column.name] for row in rows] for column in table.columns}
    frame: pd.DataFrame = table.of(values).to_pandas()
    return frame
