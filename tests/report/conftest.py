import shutil

import numpy as np
import pandas as pd
import pytest

from tests.report.village import write_village
from tiewise.cli import execute
from tiewise.engine.core import Engine
from tiewise.graph.columns import ORDERS, PERCOLATION
from tiewise.graph.settings import BridgeSettings
from tiewise.graph.summary import describe
from tiewise.report.outline import Outline
from tiewise.report.results import Results
from tiewise.results.folder import ResultsFolder


@pytest.fixture(scope="package")
def village(spark, tmp_path_factory):
    """Every job's results on a small network, and their report. Tests must not change it."""
    inputs, out = tmp_path_factory.mktemp("village"), tmp_path_factory.mktemp("results")
    write_village(inputs)
    engine = Engine(spark, tmp_path_factory.mktemp("work"))
    reading = f"{inputs}/calls.csv --timezone Europe/Madrid --out {out}"
    tables = f"--periods {inputs}/periods.csv --attributes {inputs}/people.csv"
    for command in (
        f"ties {reading} --burst-gaps 1h,3d --weekly-groups 4",
        f"predict {out} --cutoff-step 30 --features {inputs}/features.csv",
        f"score {out} --cutoff-step 30",
        f"persistence {reading} {tables} --randomisations 20 --permutations 999 --robustness",
    ):
        assert execute([*command.split(), "--quiet"], engine) == 0
    add_bridges(out)
    assert execute(["report", str(out), "--quiet"]) == 0
    return out


def add_bridges(out):
    """Made-up curves, since GraphFrames is optional. Removing weak ties shrinks them fastest."""
    removed = np.linspace(0, 1, 5)
    steps = pd.concat(
        pd.DataFrame(
            {"order": order, "removed_share": removed, "largest_share": 1 - removed**power}
        )
        for order, power in zip(ORDERS, (1, 3, 2), strict=True)
    )
    steps["removed_ties"] = (400 * steps["removed_share"]).astype(int)
    steps["largest_component"] = (120 * steps["largest_share"]).astype(int)
    steps["components"], steps["susceptibility"] = 120, steps["removed_share"]

    def build(staging):
        staging.write(PERCOLATION.name, PERCOLATION.of(steps))
        return describe(steps, "contacts")

    folder = ResultsFolder(str(out))
    with folder.writing():
        settings = [BridgeSettings(removal_steps=4)]
        folder.produce(
            "bridges", build, outputs=["percolation"], settings=settings, sources=["ties"]
        )


@pytest.fixture
def results(village):
    return Results(ResultsFolder(str(village)))


@pytest.fixture
def outline(results):
    return Outline.of(results)


@pytest.fixture
def copy(village, tmp_path):
    """The village's results, to change."""
    return shutil.copytree(village, tmp_path / "copy")
