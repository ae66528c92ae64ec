"""`tiewise prepare`: rehearse every job once, so that later runs start sooner."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tiewise.commands.runtime import BaseOptions, Runtime
from tiewise.engine import class_archive
from tiewise.errors import InputError, TiewiseError

Options = BaseOptions


def run(options: Options, runtime: Runtime) -> None:
    archive = class_archive.ARCHIVE
    try:
        archive.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=archive.parent)
    except OSError as error:
        raise InputError(f"Cannot write to {archive.parent}: {error.strerror}.") from None
    with scratch as folder, runtime.progress.stage("Compiling kernels and archiving Spark"):
        made = Path(folder, archive.name)
        _rehearse(Path(folder, "results"), class_archive.writing_options(made))
        if not made.exists():
            raise TiewiseError("The kernels are compiled, but this Java made no class archive.")
        made.replace(archive)
    runtime.progress.say([f"Local runs now start from {archive}"])


def _rehearse(out: Path, java_options: str) -> None:
    """Run the demo on this machine alone, whatever cluster the environment names."""
    command = [sys.executable, "-m", "tiewise", "demo", "--quiet", f"--out={out}"]
    command.append("--conf=spark.hadoop.fs.defaultFS=file:///")
    # In place of the usual options, since Java makes no archive while it reads one.
    command.append(f"--conf=spark.driver.defaultJavaOptions={java_options}")
    local = {name: value for name, value in os.environ.items() if name != "SPARK_REMOTE"}
    # Java writes the archive after Python has gone. It shares these pipes, so it is waited for.
    demo = subprocess.run(command, env=local, capture_output=True, text=True)
    if demo.returncode:
        fault = InputError if demo.returncode == 2 else TiewiseError
        raise fault(demo.stderr.strip().removeprefix("tiewise: "))
