"""`tiewise demo` from an installation that knows nothing of the checkout."""

import os
import shutil
import sys

import pytest

from tests.cluster.processes import BIN, ROOT, environment, run

pytestmark = pytest.mark.cluster

UV = BIN / "uv"


def wheel(folder):
    """Built by way of the source distribution, so that a file missing from either shows."""
    run([UV, "build", ROOT, "--out-dir", folder], environment(), folder)
    return next(folder.glob("*.whl"))


def git_url(_):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_runs(source, warm, tmp_path):
    venv = tmp_path / "venv"
    run([UV, "venv", "--python", sys.executable, venv], environment(), tmp_path)
    install = [UV, "pip", "install", "--python", venv, "--constraint", ROOT / "requirements.lock"]
    run([*install, source(tmp_path)], environment(), tmp_path)
    # The environment is not activated, and the checkout's is not on the PATH.
    path = [part for part in os.environ["PATH"].split(os.pathsep) if not part.startswith(str(ROOT))]
    env = environment(**warm, PATH=os.pathsep.join(path))
    run([venv / "bin/tiewise", "demo"], env, tmp_path)
    assert (tmp_path / "results/demo/report.html").stat().st_size > 10_000
    shutil.rmtree(venv)
