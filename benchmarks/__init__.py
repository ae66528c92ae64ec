"""Workloads and peers. `python -m benchmarks` prints the tables in docs/performance.md."""
