import errno
import itertools
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from tiewise.cli import execute
from tiewise.errors import InputError, TiewiseError
from tiewise.progress import Progress
from tiewise.results import integrity
from tiewise.results.folder import ResultsFolder
from tiewise.results.manifest import Summary, combine_fingerprints, unverified
from tiewise.settings import Seeded
from tiewise.storage.local import LocalStorage

TABLES = {
    "ties": ["ties", "weekly_groups", "activity"],
    "score": ["strength"],
    "persistence": ["egos", "activity"],
}


def produce(root, seed=0, job="ties", fail=None, meddle=None, rows_read=None, **options):
    """A job whose tables hold its seed. Returns whether it ran."""
    ran = []

    def build(staging):
        ran.append(True)
        for name in TABLES[job]:
            staging.write(name, pa.table({"seed": [seed]}))
            if fail:
                raise fail
        if meddle:
            meddle(Path(staging.locate(TABLES[job][0])))
        accounting = rows_read and {"rows_read": rows_read}
        return Summary([f"It is in {folder.locate(job, TABLES[job][0])}"], {}, accounting)

    folder = ResultsFolder(str(root), progress=Progress(quiet=False))
    with folder.writing():
        folder.produce(job, build, outputs=TABLES[job], settings=[Seeded(seed=seed)], **options)
    return bool(ran)


def seeds(root, job="ties"):
    """The seeds in the job's tables, or None if it has no current results."""
    folder = ResultsFolder(str(root))
    return folder.current(job) and {folder.read(job, name).seed.item() for name in TABLES[job]}


def edit_manifest(root, job, **changes):
    file = root / f"{job}.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def test_a_rerun_is_skipped_refused_or_overwrites(tmp_path):
    assert produce(tmp_path, fingerprint="monday")
    assert not produce(tmp_path, fingerprint="monday")
    with pytest.raises(InputError, match=r"other input.*--overwrite"):
        produce(tmp_path, fingerprint="late data")
    with pytest.raises(InputError, match=r"other settings \(--seed\)"):
        produce(tmp_path, 1, fingerprint="monday")
    assert seeds(tmp_path) == {0}
    assert produce(tmp_path, 1, overwrite=True)
    assert seeds(tmp_path) == {1}


def test_input_with_no_fingerprint_is_never_skipped(tmp_path):
    view = combine_fingerprints([unverified("january"), "subscribers"])
    assert produce(tmp_path, fingerprint=view) and produce(tmp_path, fingerprint=view)
    for other in [unverified("february"), "subscribers"], [unverified("january"), "others"]:
        with pytest.raises(InputError, match="other input"):
            produce(tmp_path, fingerprint=combine_fingerprints(other))


@pytest.mark.parametrize(
    "spoil",
    [
        Path.unlink,
        lambda file: os.truncate(file, 100),
        lambda file: file.write_bytes(file.read_bytes().replace(b"seed", b"deed")),
    ],
    ids=["missing", "truncated", "altered"],
)
@pytest.mark.parametrize("is_large", [False, True])
def test_damage_is_named_and_computed_again(tmp_path, monkeypatch, spoil, is_large):
    if is_large:
        monkeypatch.setattr(integrity, "_ALWAYS_READ_UP_TO_BYTES", 0)
    produce(tmp_path)
    produce(tmp_path, job="score", sources=["ties"])
    file = tmp_path / "ties/part-00000.parquet"
    os.utime(file, (1, 1))
    assert not produce(tmp_path)
    spoil(file)
    with pytest.raises(InputError, match=r"00000\.parquet is .* Run `tiewise ties` again"):
        ResultsFolder(str(tmp_path)).require("ties")
    assert produce(tmp_path) and seeds(tmp_path) == seeds(tmp_path, "score") == {0}
    assert not produce(tmp_path)


def test_a_truncated_file_of_the_first_release_is_noticed(released):
    folder = ResultsFolder(str(released / "results"))
    os.truncate(released / "results" / folder.require("ties").outputs["ties"][0], 1000)
    with pytest.raises(InputError, match="truncated"):
        folder.require("ties")


@pytest.mark.parametrize("content", [b"", bytes(900), b'{\n  "written_by": "tiewise",\n  "for'])
def test_a_damaged_manifest_is_named_and_its_tables_are_set_aside(tmp_path, content):
    produce(tmp_path)
    (tmp_path / "ties.json").write_bytes(content)
    with pytest.raises(InputError, match=r"ties\.json is empty or damaged\. Run `tiewise ties`"):
        ResultsFolder(str(tmp_path)).require("ties")
    assert produce(tmp_path, 1) and seeds(tmp_path) == {1}
    assert pd.read_parquet(next(tmp_path.glob("outdated/*/ties"))).seed.item() == 0


@pytest.mark.parametrize("is_mid_swap", [False, True])
def test_an_empty_journal_stops_nothing(tmp_path, monkeypatch, is_mid_swap):
    produce(tmp_path)
    move = LocalStorage.move

    def die_at_the_second_table(storage, name, destination):
        if destination == "weekly_groups":
            raise Killed
        move(storage, name, destination)

    if is_mid_swap:
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(LocalStorage, "move", die_at_the_second_table)
            produce(tmp_path, 1, overwrite=True)
    (tmp_path / ".tiewise/journal.json").write_bytes(b"")
    assert not produce(tmp_path, int(is_mid_swap)) and seeds(tmp_path) == {int(is_mid_swap)}


@pytest.mark.parametrize(
    "meddle",
    [shutil.rmtree, lambda table: shutil.copy(next(table.iterdir()), table / "part-1.parquet")],
)
def test_a_table_with_other_rows_than_were_computed_is_not_published(tmp_path, meddle):
    produce(tmp_path)
    with pytest.raises(TiewiseError, match=r"computed with 1 rows, but its files hold [02]"):
        produce(tmp_path, 1, overwrite=True, meddle=meddle)
    assert seeds(tmp_path) == {0}


def test_results_of_another_version_are_named_or_computed_again(tmp_path, monkeypatch, capsys):
    produce(tmp_path)
    produce(tmp_path, job="score", sources=["ties"])
    capsys.readouterr()
    monkeypatch.setattr("tiewise.results.manifest.source_digest", lambda: "after an upgrade")
    assert not produce(tmp_path)
    out, err = capsys.readouterr()
    assert "up to date" not in out and "may compute differently" in err and "--overwrite" in err
    assert produce(tmp_path, overwrite=True) and seeds(tmp_path, "score") is None


def test_an_option_that_an_older_version_lacked_counts_only_if_it_is_used(tmp_path):
    produce(tmp_path)
    edit_manifest(tmp_path, "ties", tiewise_version="0.1.0", settings={"since_removed": 1})
    assert not produce(tmp_path)
    with pytest.raises(InputError, match=r"settings \(--seed\), and from tiewise 0\.1\.0"):
        produce(tmp_path, 1)


def test_results_from_other_events_are_refused_or_set_aside(tmp_path, capsys):
    january, february = ({"fingerprint": name, "events": name} for name in ("jan", "feb"))
    produce(tmp_path, **january)
    produce(tmp_path, job="score", sources=["ties"])
    with pytest.raises(InputError, match=r"`tiewise ties` from other events.*--overwrite"):
        produce(tmp_path, job="persistence", **february)
    produce(tmp_path, job="persistence", **january)
    produce(tmp_path, 1, overwrite=True, **january)
    assert seeds(tmp_path, "persistence") == {0}

    produce(tmp_path, job="score", sources=["ties"])
    (tmp_path / "strength/.notes").write_text("mine")
    produce(tmp_path, job="persistence", overwrite=True, **february)
    assert "Moved the outdated results of ties, score to" in capsys.readouterr().out
    assert [file.name for file in tmp_path.glob("*.json")] == ["persistence.json"]
    assert [file.name for file in (tmp_path / "strength").iterdir()] == [".notes"]
    assert [file.name for file in (tmp_path / "activity").iterdir()] == ["job=persistence"]


def test_a_view_that_has_changed_holds_other_events(tmp_path):
    view = {"fingerprint": unverified("calls"), "events": unverified("calls")}
    produce(tmp_path, rows_read=5, **view)
    produce(tmp_path, job="persistence", rows_read=5, **view)
    assert seeds(tmp_path) == {0}
    produce(tmp_path, job="persistence", rows_read=6, **view)
    assert seeds(tmp_path) is None


def test_a_folder_that_the_first_release_mixed_gives_only_its_latest_events(released):
    root, jobs = released / "results", ["ties", "score", "persistence"]
    assert list(ResultsFolder(str(root)).of_the_same_events(jobs)) == jobs
    edit_manifest(root, "persistence", accounting={"rows_read": 7}, finished="2999-01-01")
    assert list(ResultsFolder(str(root)).of_the_same_events(jobs)) == ["persistence"]


def test_a_copied_folder_names_its_new_place(tmp_path, capsys):
    produce(tmp_path / "old")
    shutil.copytree(tmp_path / "old", tmp_path / "new", copy_function=shutil.copy)
    capsys.readouterr()
    assert not produce(tmp_path / "new")
    assert capsys.readouterr().out.endswith(f"It is in {tmp_path}/new/ties\n")


def test_status_checks_the_jobs_and_the_run(tmp_path, capsys):
    def status(*arguments):
        return execute(["status", str(tmp_path / "out"), *arguments])

    assert (status(), status("--require", "ties"), status("--require", "tie")) == (0, 1, 2)
    assert not (tmp_path / "out").exists()
    produce(tmp_path / "out")
    capsys.readouterr()
    assert status("--require", "ties") == 0 and capsys.readouterr().out.startswith("ties: whole")
    assert status("--require", "ties,score") == status("--run-id", "second") == 1


def test_results_of_a_replaced_table_are_set_aside(tmp_path):
    produce(tmp_path)
    produce(tmp_path, job="score", sources=["ties"])
    produce(tmp_path, 1, overwrite=True)
    assert seeds(tmp_path, "score") is None and not (tmp_path / "strength").exists()
    assert len(list(tmp_path.glob("outdated/*/strength/*.parquet"))) == 1
    assert produce(tmp_path, 2, job="score", sources=["ties"])


def test_two_jobs_share_the_activity_table(tmp_path):
    produce(tmp_path, 1)
    produce(tmp_path, 2, job="persistence")
    produce(tmp_path, 3, overwrite=True)
    activity = pd.read_parquet(tmp_path / "activity")
    assert dict(zip(activity.job, activity.seed, strict=True)) == {"ties": 3, "persistence": 2}


@pytest.mark.parametrize("name", ["ties/notes.txt", "ties.json", "weekly_groups"])
def test_a_users_file_in_the_way_is_never_replaced(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("[1]")
    with pytest.raises(InputError, match="did not write it"):
        produce(tmp_path, overwrite=True)
    assert (tmp_path / name).read_text() == "[1]"


def test_a_users_files_beside_or_among_the_results_survive(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    produce(tmp_path)
    produce(tmp_path, 1, overwrite=True)
    (tmp_path / "ties" / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        produce(tmp_path, 2, overwrite=True)
    assert (
        (tmp_path / "thesis.tex").read_text() == (tmp_path / "ties/notes.txt").read_text() == "mine"
    )


def test_a_full_disk_leaves_earlier_results(tmp_path):
    produce(tmp_path)
    with pytest.raises(TiewiseError, match="disk is full"):
        produce(tmp_path, 1, overwrite=True, fail=OSError(errno.ENOSPC, "No space left on device"))
    assert seeds(tmp_path) == {0}


def test_two_runs_cannot_write_at_once(tmp_path):
    with ResultsFolder(str(tmp_path)).writing(), pytest.raises(InputError, match="Another"):
        produce(tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    produce(tmp_path)
    edit_manifest(tmp_path, "ties", format_version=99)
    with pytest.raises(InputError, match="Upgrade"):
        seeds(tmp_path)


class Killed(BaseException):
    pass


@pytest.mark.parametrize("earlier", [False, True])
def test_death_at_every_file_operation_leaves_results_whole_or_absent(tmp_path, earlier):
    seen = set()
    for lifetime in itertools.count():
        root = tmp_path / str(lifetime)
        if earlier:
            produce(root)
        operations = itertools.count()

        def mortal(operation, operations=operations, lifetime=lifetime):
            def run(*arguments):
                if next(operations) >= lifetime:
                    raise Killed
                operation(*arguments)

            return run

        with pytest.MonkeyPatch.context() as patch:
            for name in ("write", "move", "delete"):
                patch.setattr(LocalStorage, name, mortal(getattr(LocalStorage, name)))
            try:
                produce(root, 1, overwrite=True)
                break
            except Killed:
                seen.add(frozenset(seeds(root) or ()))
        produce(root, 1, overwrite=True)
        assert seeds(root) == {1}
        assert [path.name for path in (root / ".tiewise").iterdir()] in ([], ["lock"])
    assert seen == {frozenset(), frozenset({1}), *([frozenset({0})] if earlier else [])}
