"""How well the scores follow what people said. Needs the public data sets, as the tests do."""

import os
from pathlib import Path

import pandas as pd

from benchmarks.harness import CACHE, row, tiewise

# The events and how to read them, and then the labels and how to use them.
SURVEYS = {
    "Friends and Family, closeness of 4 or more": (
        ["friends-family/records.csv.gz", "--timezone=America/New_York"],
        ["friends-family/closeness.csv", "--threshold=4"],
    ),
    "High school, named as a friend": (
        ["highschool/proximity.txt.gz", "--format=sociopatterns", "--timezone=Europe/Paris"],
        ["highschool/friends.csv"],
    ),
    "Copenhagen calls, Facebook friends": (["copenhagen/calls.csv"], ["copenhagen/fb_friends.csv"]),
    "Copenhagen texts, Facebook friends": (["copenhagen/sms.csv"], ["copenhagen/fb_friends.csv"]),
}


def surveys() -> None:
    if "TIEWISE_TEST_DATA" not in os.environ:
        row("Surveys", "not run: TIEWISE_TEST_DATA is not set", "", "")
        return
    data, folder = Path(os.environ["TIEWISE_TEST_DATA"], "data"), CACHE / "survey"
    for name, ((events, *reading), (labels, *using)) in SURVEYS.items():
        tiewise("ties", data / events, *reading, "--out", folder, "--overwrite")
        tiewise("score", folder, "--overwrite")
        timed = tiewise("validate", folder, "--labels", data / labels, *using, "--overwrite")
        table = pd.read_parquet(folder / "validation").set_index("predictor")
        strength, others = table.loc["strength"], ("contacts", "predicted_overlap", "overlap")
        row(
            f"AUC of strength: {name}, {strength['ties']:,} ties (validate took {timed})",
            f"{strength['value']:.3f} ({strength['low']:.3f} to {strength['high']:.3f})",
            "; ".join(f"{other}: {table['value'][other]:.3f}" for other in others),
            "",
        )
