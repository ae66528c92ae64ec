"""`python -m benchmarks [WORKLOAD ...]`: by default all but the largest."""

import sys

from benchmarks import (
    calibration,
    cluster,
    costs,
    forecasting,
    interfaces,
    paper_scale,
    persistence,
    prediction,
    reading,
    surveys,
    ties,
)
from benchmarks.harness import row

USUAL = [
    ties.duckdb_20m,
    ties.duckdb_100m,
    ties.shapes,
    ties.variations,
    reading.phone_logs,
    reading.mail_logs,
    ties.growth,
    ties.extremes,
    ties.small_input,
    ties.per_tie_udf,
    ties.static_overlap,
    cluster.cluster_20m,
    costs.cluster_costs,
    interfaces.commands,
    interfaces.functions,
    prediction.prediction_grid,
    prediction.prediction_small,
    prediction.prediction_agreement,
    prediction.prediction_shuffled,
    prediction.strength,
    prediction.strength_large,
    surveys.surveys,
    forecasting.forecast_accuracy,
    forecasting.compare_chance,
    forecasting.forecast_20m,
    persistence.npc_ws16,
    persistence.npc_sparse,
    persistence.npc_null_models,
    persistence.npc_100m,
    calibration.calibration,
]
LARGEST = [
    cluster.cluster_100m,
    cluster.cluster_shapes,
    interfaces.commands_on_executors,
    cluster.cluster_paper_scale,
    forecasting.forecast_100m,
    forecasting.forecast_100m_submitted,
    persistence.npc_large,
    persistence.npc_100m_submitted,
    persistence.npc_paper_scale,
    paper_scale.paper_scale,
]
WORKLOADS = {workload.__name__: workload for workload in USUAL + LARGEST}

if unknown := set(sys.argv[1:]) - WORKLOADS.keys():
    sys.exit(f"No workload {', '.join(unknown)}. Choose from {', '.join(WORKLOADS)}.")
ties.warm_up()
row("Work", "tiewise", "Compared with", "tiewise's speed")
row(*["---"] * 4)
for workload in [WORKLOADS[name] for name in sys.argv[1:]] or USUAL:
    workload()
