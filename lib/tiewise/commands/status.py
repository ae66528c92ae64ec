"""`tiewise status`: which results a folder holds, and whether they can be relied on."""

from typing import ClassVar

from tiewise.commands.runtime import CommandOptions, Runtime
from tiewise.errors import InputError, TiewiseError
from tiewise.settings import CommaList, suggest
lazy from tiewise.results.folder import JOBS


class Options(CommandOptions):
    """Checking"""

    positionals: ClassVar = ("dir",)

    dir: str
    """The results folder."""
    require: CommaList[str] = ()
    """Fail unless these jobs' results are whole and current, such as ties,score,report."""
    run_id: str | None = None
    """Fail unless the run that was given this --run-id is the last such run to have succeeded."""


def run(options: Options, runtime: Runtime) -> None:
    for job in options.require:
        if job not in JOBS:
            raise InputError(f"--require: {job} is not a job.{suggest(job, JOBS)}")
    folder = runtime.reading(options.dir)
    found = {job: manifest for job in JOBS if (manifest := folder.current(job))}
    lines = [
        f"{job}: whole, finished {manifest.finished} by tiewise {manifest.tiewise_version}"
        + ("" if manifest.is_by_this_version else ", which may compute differently")
        for job, manifest in found.items()
    ]
    runtime.progress.say(lines or [f"{options.dir} holds no current results."])
    if missing := [job for job in options.require if job not in found]:
        raise TiewiseError(f"{options.dir} holds no current results of {', '.join(missing)}.")
    if options.run_id and folder.last_run_id() != options.run_id:
        raise TiewiseError(f"The run {options.run_id} did not finish in {options.dir}.")
