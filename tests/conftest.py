import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from tiewise.cli import execute
from tiewise.engine.core import Engine
from tiewise.engine.session import spark_session

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def spark():
    # Workers unpickle steps that tests define, so they need the tests on their path.
    os.environ["PYTHONPATH"] = os.pathsep.join(
        [str(ROOT), *filter(None, [os.getenv("PYTHONPATH")])]
    )
    return spark_session("local[2]", conf={"spark.driver.memory": "2g"})


@pytest.fixture
def engine(spark, tmp_path_factory):
    return Engine(spark, tmp_path_factory.mktemp("work"))


@pytest.fixture
def cluster_engine(spark):
    """Local Spark that moves and writes everything as a cluster must."""
    return Engine(spark, shares_disk=False)


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(engine, capsys):
    """Run a command line in this process, on the shared session."""

    def run(*arguments, engine=engine):
        capsys.readouterr()
        code = execute([str(argument) for argument in arguments], engine)
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def shared_data():
    """The folder that holds `data/` (public data sets) and `expected/` (results on them)."""
    if "TIEWISE_TEST_DATA" not in os.environ:
        pytest.skip("TIEWISE_TEST_DATA is not set")
    return Path(os.environ["TIEWISE_TEST_DATA"])


@pytest.fixture
def released(tmp_path_factory):
    """A fresh copy of what tiewise 0.1.0 (commit c3440c6) stored for 150 generated people.

    `results/` is a folder with every job's results, the calls among them. `table/` holds the files
    that `--out-table ties` wrote, and `table.sql` declares that table.
    """
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(ROOT / "tests/released/c3440c6.tar.xz", folder, filter="data")
    return folder
