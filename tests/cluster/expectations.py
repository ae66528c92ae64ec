"""One small analysis, and the comparison of its results with those of local mode."""

import json

import pandas as pd

LEARNING = ["--sample", 1500]
GRID = ["--cutoff-step", 50, "--scenarios", "single,full", "--classifiers", "logistic,forest"]
PERIODS = ["--periods", "month", "--randomisations", 20]
EVERYTHING = [*LEARNING, *GRID, *PERIODS, "--removal-steps", 4]
MAIN_JOBS = ("ties", "predict", "score", "persistence")


def table(folder):
    rows = pd.read_parquet(folder, partitioning=None)
    # Lists cannot be sorted, and floats may differ in their last digit.
    keys = [name for name in rows if not rows[name].map(pd.api.types.is_list_like).any()]
    keys.sort(key=lambda name: rows[name].dtype.kind == "f")
    return rows.sort_values(keys, ignore_index=True)


def assert_same_results(folder, reference, jobs):
    for job in jobs:
        found, expected = (json.loads((f / f"{job}.json").read_text()) for f in (folder, reference))
        assert found["accounting"] == expected["accounting"]
        assert found["outputs"].keys() == expected["outputs"].keys()
        for name in expected["outputs"]:
            if (reference / name).is_dir():
                pd.testing.assert_frame_equal(
                    table(folder / name), table(reference / name), rtol=1e-9, atol=1e-12, obj=name
                )
