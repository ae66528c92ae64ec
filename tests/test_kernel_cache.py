import os
import shutil
import subprocess
import sys
from pathlib import Path

import tiewise

KERNEL = """
from tiewise.kernels.jit import kernel
{imports}
@kernel
def {name}(x):
    return {body}
"""
CALL = "from tiewise.outer import outer; print(outer(1), len(outer.stats.cache_hits))"


def test_a_kernel_follows_a_change_in_another_module(tmp_path):
    package = tmp_path / "tiewise"
    (package / "kernels").mkdir(parents=True)
    (package / "__init__.py").touch()
    for name in "__init__", "jit", "cache", "cache_key":
        shutil.copy(Path(tiewise.__file__).with_name("kernels") / f"{name}.py", package / "kernels")
    imports = "from tiewise.inner import inner"
    (package / "outer.py").write_text(KERNEL.format(imports=imports, name="outer", body="inner(x)"))
    env = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA")}

    def result_and_cache_hits(body):
        (package / "inner.py").write_text(KERNEL.format(imports="", name="inner", body=body))
        command = [sys.executable, "-B", "-c", CALL]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()

    assert result_and_cache_hits("x + 1") == ["2", "0"]
    assert result_and_cache_hits("x + 1") == ["2", "1"]
    assert result_and_cache_hits("x + 2") == ["3", "0"]
    assert len(list(package.glob("__pycache__/outer.*.nbc"))) == 1
