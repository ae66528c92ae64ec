"""A SparkSession, and what tiewise may assume about where its tasks run."""

import math
import os
import re
import tempfile
import uuid
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from tiewise.engine import work_files
from tiewise.errors import InputError
from tiewise.progress import Progress

_MAX_TASKS_PER_CORE = 16


class Engine:
    """Reads the session's settings and never changes them.

    `shares_disk` is true in local mode, where tasks may read, write and exchange files directly.
    Passing False makes a local session behave as a cluster does.
    """

    def __init__(
        self,
        spark: SparkSession,
        work_dir: str | os.PathLike[str] | None = None,
        progress: Progress | None = None,
        shares_disk: bool | None = None,
    ) -> None:
        self.spark = spark
        self.progress = progress or Progress()
        self.is_connect = ".connect." in type(spark).__module__
        self._work_dir = work_dir
        self.shares_disk = self._is_local() if shares_disk is None else shares_disk

    @cached_property
    def cores(self) -> int:
        """How many tasks can run at once. Spark Connect does not tell, so its setting is used."""
        if self.is_connect:
            return int(self.spark.conf.get("spark.default.parallelism", None) or 8)
        return self.spark.sparkContext.defaultParallelism

    def buckets_for(self, items: int, per_bucket: int) -> int:
        """Enough buckets to bound a task's memory and, unless the job is tiny, fill all cores."""
        needed = max(1, math.ceil(items / per_bucket))
        if needed >= self.cores:
            return math.ceil(needed / self.cores) * self.cores
        return min(self.cores, math.ceil(items * 16 / per_bucket) or 1)

    def tasks_for(self, buckets: int) -> int:
        """A task costs about 0.1 s to start, so thousands of buckets share tasks."""
        return min(buckets, max(self.cores * _MAX_TASKS_PER_CORE, 1 if self.shares_disk else 1024))

    @cached_property
    def scratch(self) -> Path:
        """A private folder on the driver, removed with this engine or when Python exits."""
        parent = Path(self._work_dir or tempfile.gettempdir()).expanduser()
        try:
            return work_files.new_folder(self, parent)
        except OSError as error:
            raise InputError(f"--work-dir {parent}: {error.strerror}.") from None

    def release_with(self, frame: DataFrame, release: Callable[[], object]) -> DataFrame:
        """Call `release`, to free the work files behind `frame`, once nothing can read it.

        On a cluster there are no such files: Spark caches the result until it is unpersisted.
        """
        if self.shares_disk:
            work_files.release_when_unused(frame, release, owner=self)
        return frame

    def new_spill_folder(self) -> Path | None:
        """A place for one stage's blocks, if tasks can exchange files."""
        return self.scratch / uuid.uuid4().hex if self.shares_disk else None

    def _is_local(self) -> bool:
        master = "" if self.is_connect else str(self.spark.sparkContext.master)
        if not re.fullmatch(r"local(\[.*\])?", master):
            return False
        # Where Hadoop's default is HDFS, a plain path does not name a local file.
        hadoop = self.spark.sparkContext._jsc.hadoopConfiguration()
        return bool(hadoop.get("fs.defaultFS").startswith("file:"))
