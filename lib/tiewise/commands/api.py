"""`tiewise.save` and `tiewise.write_report`: from Python's results to a folder and its page."""

import os
import uuid

from pyspark.sql import DataFrame, SparkSession

from tiewise.commands import report
from tiewise.commands.runtime import Runtime
from tiewise.engine.core import Engine
from tiewise.errors import InputError
from tiewise.results.computed import Computed
from tiewise.results.folder import JOBS
from tiewise.results.manifest import unverified


def save(folder: str | os.PathLike[str], *results: object, overwrite: bool = False) -> None:
    """Write what tiewise's functions returned as a results folder, which every command can read.

    The results are taken to be of the same events, so give them all in one call.
    """
    jobs = _by_job(results)
    frames = (t for job in jobs.values() for t in job.tables.values() if isinstance(t, DataFrame))
    spark = next((frame.sparkSession for frame in frames), SparkSession.getActiveSession())
    # Nothing tells whether two DataFrames hold the same rows, so no other save matches this one.
    fingerprint = unverified(uuid.uuid4().hex)
    options = report.Options(dir=os.fspath(folder), quiet=True)
    with Runtime(options, Engine(spark) if spark else None) as runtime:
        for job in jobs.values():
            runtime.writing(options.dir).produce(
                job.job,
                job.stage,
                outputs=[*job.tables, *job.files],
                settings=job.settings,
                fingerprint=fingerprint,
                events="" if job.sources else fingerprint,
                sources=job.sources,
                overwrite=overwrite,
            )


def write_report(folder: str | os.PathLike[str], spark: SparkSession | None = None) -> str:
    """Write a results folder's report, and return its path. A folder at a URI needs `spark`."""
    options = report.Options(dir=os.fspath(folder), quiet=True)
    with Runtime(options, Engine(spark) if spark else None) as runtime:
        report.run(options, runtime)
    return runtime.reading(options.dir).locate("report", "report.html")


def _by_job(results: tuple[object, ...]) -> dict[str, Computed]:
    """Each job's results, after those that they were made from."""
    jobs: dict[str, Computed] = {}
    for result in results:
        computed = getattr(result, "computed", None)
        if not isinstance(computed, Computed):
            raise InputError(
                f"save() takes results as tiewise's functions returned them, and this "
                f"{type(result).__name__} is not one. A tie table that was filtered or changed no "
                "longer matches its summary: filter the events instead."
            )
        if jobs.setdefault(computed.job, computed) is not computed:
            raise InputError(f"A folder holds one result of {computed.job}, and two were given.")
    if not jobs:
        raise InputError("Give save() the results to write, after the folder.")
    for computed in jobs.values():
        if missing := [source for source in computed.sources if source not in jobs]:
            raise InputError(f"The result of {computed.job} needs that of {missing[0]} beside it.")
    return {job: jobs[job] for job in JOBS if job in jobs}
