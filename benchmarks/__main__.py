"""`python -m benchmarks [WORKLOAD ...]`: by default all but the paper's scale."""

import sys

from benchmarks import paper_scale, ties
from benchmarks.harness import row

USUAL = [
    ties.duckdb_20m,
    ties.duckdb_100m,
    ties.shapes,
    ties.variations,
    ties.growth,
    ties.extremes,
    ties.small_input,
    ties.per_tie_udf,
    ties.static_overlap,
]
WORKLOADS = {workload.__name__: workload for workload in [*USUAL, paper_scale.paper_scale]}

if unknown := set(sys.argv[1:]) - WORKLOADS.keys():
    sys.exit(f"No workload {', '.join(unknown)}. Choose from {', '.join(WORKLOADS)}.")
ties.warm_up()
row("Work", "tiewise", "Compared with", "tiewise's speed")
row(*["---"] * 4)
for workload in [WORKLOADS[name] for name in sys.argv[1:]] or USUAL:
    workload()
