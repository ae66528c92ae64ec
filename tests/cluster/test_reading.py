"""One spark-submit to two executors reads the files that must mean the same everywhere."""

import sys

import pytest

from tests.cluster.processes import ROOT, conf_flags, environment, run

pytestmark = pytest.mark.cluster

TRANSPORTS = "(executors or uri) and not random"
OTHERS = "test_random_layouts_on_each_transport and 20 and not local or thousands or too_large"


def test_files_mean_the_same_under_spark_submit(tmp_path):
    tests = [
        str(ROOT / "tests/input/test_one_meaning.py"),
        "-m",
        "",
        "-q",
        "-p",
        "no:cacheprovider",
    ]
    tests += ["-k", f"{TRANSPORTS} or {OTHERS}", "--durations", "4"]
    script = tmp_path / "read.py"
    script.write_text(f"import sys, pytest\nsys.exit(pytest.main({tests!r}))\n")
    settings = {"spark.pyspark.python": sys.executable, "spark.ui.enabled": "false"}
    command = ["spark-submit", "--master", "local-cluster[2,1,2048]", *conf_flags(settings), script]
    assert " passed" in run(command, environment(), tmp_path)
