"""From events to a forecast for every tie, and its backtest."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tiewise.engine.blocks import Kept
from tiewise.engine.rows import Rows
from tiewise.engine.serialisation import Addressed
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.service_numbers import without_service_numbers
from tiewise.forecasting.backtest import backtest
from tiewise.forecasting.columns import BACKTEST, CALIBRATION, FORECAST
from tiewise.forecasting.cuts import BACKTEST_CUT, FORECAST_CUT, Cuts
from tiewise.forecasting.dataset import Dataset, TieFeatures, build_dataset
from tiewise.forecasting.features import Describer, feature_names
from tiewise.forecasting.learning import Ranker, learn_ranker
from tiewise.forecasting.level import probability
from tiewise.forecasting.model import ForecastModel
from tiewise.forecasting.summary import describe
from tiewise.results.manifest import Summary
from tiewise.settings import MICROS, Span
from tiewise.tie_table.burst_gap import default_burst_gap
from tiewise.tie_table.settings import TieSettings
from tiewise.tie_table.subscribers import subscribers_of

_HISTOGRAM_BINS = 20
_USUAL_OBSERVATION = 4
"""In horizons."""


@dataclass(frozen=True)
class TieForecast:
    rows: Rows
    """Lazy: ties are scored as they are written."""
    held: tuple[Kept, ...]
    """To release once the rows are written."""
    events: Events
    """The events that remained after service numbers were removed."""
    tables: dict[str, pa.Table]
    model: ForecastModel
    summary: Summary


def resolve_settings(
    horizon: Span | None, settings: TieSettings, saved: ForecastModel | None
) -> tuple[Span, TieSettings]:
    """The horizon and the settings to use, which a saved model has a say in."""
    if saved:
        return saved.horizon, saved.followed_by(horizon, settings)
    if horizon is None:
        raise InputError("--horizon is required: how far ahead to forecast, such as 30d.")
    return horizon, settings


def forecast_ties(
    all_events: Events,
    horizon: Span,
    settings: TieSettings,
    subscribers: Any = None,
    exclude: Any = None,
    saved: ForecastModel | None = None,
) -> TieForecast:
    """`horizon` and `settings` are those of `resolve_settings`. The two lists are side tables."""
    if saved and saved.directed != all_events.directed:
        raise InputError(
            "One of --model and these events is undirected and the other is not, which changes "
            "reciprocity. Read them alike, or leave --model out to learn another."
        )
    events = without_service_numbers(all_events, exclude, settings.max_degree)
    cuts = Cuts.within(events.first_event, events.end, events.end_is_set, horizon)
    members = subscribers_of(events, subscribers)
    gap = settings.burst_gap
    if gap is None:  # Fitted to the horizon, as the observation's length is the future of a cut.
        gap = default_burst_gap(_USUAL_OBSERVATION * cuts.horizon, events.resolution)
    describer = Describer(cuts, events.timezone, events.directed, gap, settings.burst_gaps)
    dataset = build_dataset(events, members, describer, settings.seed)

    with events.engine.progress.stage("Learning and backtesting"):
        model = saved or _learn_model(dataset, describer, horizon, settings.seed)
        # A model may be tested only on a time that it has not seen.
        is_unseen = model.learned_until <= cuts.time(BACKTEST_CUT) / MICROS
        earlier = model.ranker if is_unseen else _learn(dataset, BACKTEST_CUT, settings.seed)
        tested = backtest(dataset, earlier, model.features, settings.seed)
        level = dataset.levels[FORECAST_CUT]
        scores = model.ranker.scores(dataset.samples[FORECAST_CUT].matrix)
        hazard_scale = level.hazard_scale(scores)

    chances = probability(scores, hazard_scale)
    facts = {
        "horizon": str(horizon),
        "model": "learned" if not saved else "saved" if is_unseen else "saved_too_late",
        "events": events.event_count,
        "people": dataset.people,
        "has_subscribers": members is not None,
        "focal_ties": level.known,
        "growth": level.growth,
        "expected_share": float(chances.mean()),
        "histogram": (np.histogram(chances, _HISTOGRAM_BINS, (0, 1))[0] / len(chances)).tolist(),
        "backtest": tested.facts,
        "reading": events.facts,
    }
    return TieForecast(
        rows=_scored(dataset, model.ranker, hazard_scale, events.ids.type),
        held=(dataset.blocks,) if events is all_events else (dataset.blocks, events.blocks),
        events=events,
        tables={BACKTEST.name: tested.scores, CALIBRATION.name: tested.calibration},
        model=model,
        summary=Summary([*events.summary, *describe(facts)], facts, events.accounting),
    )


def _learn(dataset: Dataset, cut: int, seed: int) -> Ranker:
    """Learn from the horizon that ends at this cut."""
    training = dataset.samples[cut - 1]
    return learn_ranker(training.matrix, training.active, seed)


def _learn_model(dataset: Dataset, describer: Describer, horizon: Span, seed: int) -> ForecastModel:
    active = dataset.samples[FORECAST_CUT - 1].active
    if active.all() or not active.any():
        which, advice = (
            ("Every one", "Give a shorter --horizon.")
            if active.any()
            else ("None", "Give a longer --horizon, or an --end that is not past the events.")
        )
        raise InputError(
            f"{which} of the {len(active):,} earlier ties was active in the last {horizon}, so "
            f"nothing tells ties that last from those that do not. {advice}"
        )
    return ForecastModel(
        format="tiewise forecast model",
        version=1,
        horizon=horizon,
        burst_gap=describer.burst_gap,
        burst_gaps=describer.burst_gaps,
        directed=describer.directed,
        sampled_ties=len(active),
        learned_until=describer.cuts.last_cut / MICROS,
        features=feature_names(describer.burst_gaps),
        ranker=_learn(dataset, FORECAST_CUT, seed),
    )


def _scored(dataset: Dataset, ranker: Ranker, hazard_scale: float, id_type: pa.DataType) -> Rows:
    def score(bucket: int, ties: TieFeatures) -> Iterator[Addressed]:
        p_active = probability(ranker.scores(ties.matrix), hazard_scale)
        yield bucket, FORECAST.of(ties._asdict() | {"p_active": p_active}, id_type)

    return Rows(dataset.blocks.each(TieFeatures, score), FORECAST.schema(id_type))
