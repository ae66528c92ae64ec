"""Time whole processes, one at a time, on generated data that is kept between runs."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

CACHE = Path(os.environ.get("TIEWISE_BENCHMARK_DIR", ".cache/benchmarks")).resolve()
_MIB = 1 << 20


class Measurement(NamedTuple):
    seconds: float
    """Infinite if the process was stopped at its time limit."""
    peak_mib: int
    """All the processes together."""
    driver_mib: int
    task_mib: int
    """The largest Python worker."""
    disk_mib: int
    """The most disk in use beyond that at the start: work files and results."""
    cpu_seconds: float
    """Of the whole machine, which should be running nothing else."""
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_mib / 1024:.1f} GiB"


def python(
    *arguments: object, limit: float = float("inf"), cores: int | None = None
) -> Measurement:
    """Run Python with these arguments, sampling its processes' resident memory."""
    command = [sys.executable, *map(str, arguments)]
    if cores:
        command = ["taskset", "--cpu-list", f"0-{cores - 1}", *command]
    peak = driver = task = disk = 0
    CACHE.mkdir(parents=True, exist_ok=True)
    used, busy = shutil.disk_usage(CACHE).used, _busy_seconds()
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = psutil.Popen(command, stdout=log, stderr=log, text=True)
        while True:
            with suppress(psutil.TimeoutExpired):
                code = process.wait(0.25)
                break
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                if time.perf_counter() - began > limit:
                    for member in family:
                        member.kill()
                    return Measurement(float("inf"), peak, driver, task, disk, float("inf"), "")
                sizes = [(member.name(), member.memory_info().rss // _MIB) for member in family]
                peak, driver = max(peak, sum(size for _, size in sizes)), max(driver, sizes[0][1])
                task = max([task, *(size for name, size in sizes[1:] if name != "java")])
            disk = max(disk, (shutil.disk_usage(CACHE).used - used) // _MIB)
        seconds, busy = time.perf_counter() - began, _busy_seconds() - busy
        log.seek(0)
        if code:
            raise subprocess.SubprocessError(f"{command} failed:\n{log.read()[-3000:]}")
        return Measurement(seconds, peak, driver, task, disk, busy, log.read())


def _busy_seconds() -> float:
    times = psutil.cpu_times()
    return times.user + times.system


def tiewise(*arguments: object, cores: int | None = None) -> Measurement:
    return python("-m", "tiewise", *arguments, cores=cores)


def city(people: int, **settings: float) -> Path:
    """The folder of a generated city."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    folder = CACHE / "".join(["city", str(people), *flags]).replace("=", "")
    tiewise("generate", "--people", people, *flags, "--out", folder)
    return folder


def fresh(name: str) -> Path:
    """An empty folder for one run's output."""
    folder = CACHE / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
