import shutil

import pytest

from tests.report.village import write_village
from tiewise.cli import execute
from tiewise.engine.core import Engine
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
        f"bridges {out} --removal-steps 4",
        f"persistence {reading} {tables} --randomisations 20 --permutations 999 --robustness",
    ):
        assert execute([*command.split(), "--quiet"], engine) == 0
    assert execute(["report", str(out), "--quiet"]) == 0
    return out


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
