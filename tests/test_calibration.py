"""No finding says yes to data with no structure. `make benchmark` tries many more inputs."""

from benchmarks.calibration import verdicts
from benchmarks.structureless import random_graph


def test_no_finding_says_yes_to_random_graphs(engine, tmp_path):
    cases = [random_graph(150, 4000, 6, 0, seed=0), random_graph(300, 9000, 42, 1.4, seed=1)]
    found = verdicts(cases, engine, tmp_path)
    findings = ("features", "embedded", "strength", "bridges", "persistence", "groups")
    # The second may have too few ties for a verdict on features.
    assert {name: said[0] for name, said in found.items()} == dict.fromkeys(findings, False)
    assert not any(said[1] for said in found.values())
