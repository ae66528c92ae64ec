"""Random commands, changed input, damage and kills on one folder never give wrong results.

Each command must be refused with its cause, or leave what a fresh folder would get. Most sequences
use jobs that only copy what they read into their tables, and so need no Spark.
"""

import itertools
import random
import re
import shutil
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tiewise.errors import InputError
from tiewise.report.results import Results
from tiewise.results import contents, lock
from tiewise.results.folder import ResultsFolder
from tiewise.results.manifest import Summary
from tiewise.results.staging import output_path
from tiewise.settings import Seeded
from tiewise.storage.arrow import ArrowStorage
from tiewise.storage.local import LocalStorage

REFUSALS = "Give --overwrite|Run that first|Run `tiewise \\w+` again|Move it|no current results"
SEEDS = 3


class Killed(BaseException):
    pass


@contextmanager
def dying_after(operations):
    """After so many changes to files, the process can make no more, not even to clean up."""
    count = itertools.count()

    def mortal(operation):
        def run(*arguments):
            if threading.current_thread() is threading.main_thread() and next(count) >= operations:
                raise Killed
            operation(*arguments)

        return run

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        for kind, name in itertools.product(
            (LocalStorage, ArrowStorage), ("write", "move", "delete")
        ):
            patch.setattr(kind, name, mortal(getattr(kind, name)))
        yield


class CopyingJobs:
    """Each table holds one line, which spells out everything that it was made from."""

    tables: ClassVar = {
        "ties": ["ties", "examples", "activity"],
        "persistence": ["egos", "activity"],
        "score": ["strength"],
        "validate": ["validation"],
        "report": ["figures"],
    }
    sources: ClassVar = {"score": ["ties"], "validate": ["score"]}

    def run(self, root, job, month, seed, overwrite):
        folder = ResultsFolder(str(root))
        with folder.writing():
            sources = self.sources.get(job, [])
            if job == "report":
                sources = list(folder.of_the_same_events(list(self.tables)[:-1]))
                if not sources:
                    raise InputError("no current results")
            events = "" if sources else f"month {month}"

            def build(staging):
                read = [self.results(root, source)[0] for source in sources]
                for name in self.tables[job]:
                    staging.write(name, pa.table({"line": [f"{job}({seed}, {events}{read})"]}))
                return Summary([], {})

            folder.produce(
                job,
                build,
                outputs=self.tables[job],
                settings=[Seeded(seed=seed)],
                fingerprint=events,
                events=events,
                sources=sources,
                overwrite=overwrite,
            )

    def results(self, root, job):
        paths = (root / output_path(job, name) for name in self.tables[job])
        return [pd.read_parquet(path, partitioning=None).line.item() for path in paths]

    def check(self, root, job, month, seed):
        lines = set(self.results(root, job))
        if job in ("ties", "persistence"):
            assert lines == {f"{job}({seed}, month {month}[])"}
        elif job == "report":
            assert len(set(re.findall(r"month \d", lines.pop()))) == 1
        else:
            assert lines == {f"{job}({seed}, {self.results(root, *self.sources[job])[:1]})"}
        # A program that goes by the manifests alone sees one month too.
        folder = ResultsFolder(str(root))
        shown = [self.results(root, other) for other in self.tables if folder.current(other)]
        assert len(set(re.findall(r"month \d", str(shown)))) == 1


class RealCommands:
    tables: ClassVar = {"ties": ["ties", "weekly_groups"], "persistence": ["egos", "persistence"]}

    def __init__(self, cli, folder):
        self._cli, self._folder, self._month = cli, folder, None

    def run(self, root, job, month, seed, overwrite):
        calls = self._folder / "calls.csv"
        if month != self._month:
            self._month, rng = month, np.random.default_rng(month)
            times = 1_704_067_200 + rng.integers(0, 28 * 86_400, 600)
            rows = {"source": rng.integers(0, 12, 600), "target": rng.integers(12, 24, 600)}
            pd.DataFrame(rows | {"time": times}).to_csv(calls, index=False)
        own = ["--periods", f"{7 + seed}d", "--randomisations", 20]
        own = own if job == "persistence" else ["--burst-gap", f"{1 + seed}h"]
        code, _, error = self._cli(job, calls, *own, "--out", root, *["--overwrite"] * overwrite)
        if code:
            assert code == 2, error
            raise InputError(error.rpartition("tiewise: ")[2])

    def results(self, root, job):
        tables = (pd.read_parquet(root / name) for name in self.tables[job])
        return [sorted(table.to_csv(index=False).splitlines()) for table in tables]

    def check(self, root, job, month, seed):
        fresh = self._folder / f"fresh-{job}-{month}-{seed}"
        if not fresh.exists():
            self.run(fresh, job, month, seed, False)
        assert self.results(root, job) == self.results(fresh, job)
        manifests = filter(None, map(ResultsFolder(str(root)).current, self.tables))
        assert len({manifest.facts["reading"]["start"] for manifest in manifests}) == 1


def damage(root, rng, keeps_size):
    files = [p for p in sorted(root.rglob("*")) if p.is_file() and "outdated" not in p.parts]
    files = [file for file in files if "lease" not in file.parts and file.name != "lock"]
    if not files:
        return
    file = rng.choice(files)
    content = file.read_bytes()
    match rng.choice(["delete", "empty", "cut", "copy", *["zero"] * keeps_size]):
        case "delete":
            file.unlink()
        case "empty":
            file.write_bytes(b"")
        case "cut":
            file.write_bytes(content[: len(content) // 2])
        case "zero":
            file.write_bytes(content[:30] + bytes(len(content[30:])))
        case "copy":
            shutil.copy(file, file.with_name(f"copy of {file.name}"))


def play(jobs, root, rng, steps, has_checksums=True):
    """Return how many commands succeeded and how many were refused."""
    month, outcomes = 0, []

    def command(job, seed, overwrite):
        try:
            jobs.run(root, job, month, seed, overwrite)
        except InputError as refusal:
            assert re.search(REFUSALS, str(refusal))
            outcomes.append("refused")
            return str(refusal)
        jobs.check(root, job, month, seed)
        outcomes.append("done")
        return None

    for _ in range(steps):
        job, seed, overwrite = rng.choice(list(jobs.tables)), rng.randrange(2), rng.random() < 0.7
        match rng.choices(["run", "change", "damage", "kill"], [6, 1, 2, 2])[0]:
            case "run":
                command(job, seed, overwrite)
            case "change":
                month = 1 - month
            case "damage":
                damage(root, rng, has_checksums)
            case "kill":
                with dying_after(rng.randrange(20)), suppress(InputError):
                    jobs.run(root, job, month, seed, overwrite)
    # Whatever has happened, --overwrite and the cures that the refusals name must mend it.
    for job in jobs.tables:
        while refusal := command(job, 0, True):
            Path(re.match("(?:file://)?(.*) is where", refusal)[1]).unlink()
    return outcomes.count("done"), outcomes.count("refused")


@pytest.mark.parametrize("is_object_store", [False, True])
def test_jobs_that_copy(tmp_path, monkeypatch, is_object_store):
    if is_object_store:
        # Files then move one by one, and the folder has a lease in place of a lock.
        monkeypatch.setattr(
            contents, "open_storage", lambda path, *_: ArrowStorage(f"file://{path}")
        )
        monkeypatch.setattr(lock, "HEARTBEAT_SECONDS", 0.002)
    counts = [
        play(CopyingJobs(), tmp_path / str(seed), random.Random(seed), 40, not is_object_store)
        for seed in range(SEEDS)
    ]
    assert min(np.sum(counts, axis=0)) > 5 * SEEDS


@pytest.mark.cluster
def test_real_commands(cli, tmp_path):
    done, refused = play(RealCommands(cli, tmp_path), tmp_path / "out", random.Random(0), 30)
    assert done > 5 and refused


def test_februarys_report_has_nothing_of_januarys_persistence(cli, tmp_path):
    commands, out = RealCommands(cli, tmp_path), tmp_path / "out"
    commands.run(out, "persistence", month=1, seed=0, overwrite=False)
    with pytest.raises(InputError, match="`tiewise persistence` from other events"):
        commands.run(out, "ties", month=2, seed=0, overwrite=False)
    commands.run(out, "ties", month=2, seed=0, overwrite=True)
    assert list(Results(ResultsFolder(str(out))).jobs) == ["ties"]
    assert list(out.glob("outdated/*/egos/*.parquet")) and not (out / "egos").exists()
