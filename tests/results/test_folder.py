import errno
import itertools
import json

import pandas as pd
import pyarrow as pa
import pytest

from tiewise.errors import InputError, TiewiseError
from tiewise.results.folder import ResultsFolder
from tiewise.results.manifest import Summary, combine_fingerprints, unverified
from tiewise.settings import Seeded
from tiewise.storage.local import LocalStorage

TABLES = {
    "ties": ["ties", "weekly_groups", "activity"],
    "score": ["strength"],
    "persistence": ["egos", "activity"],
}


def produce(root, seed=0, job="ties", fail=None, **options):
    """A job whose tables hold its seed. Returns whether it ran."""
    ran = []

    def build(staging):
        ran.append(True)
        for name in TABLES[job]:
            staging.write(name, pa.table({"seed": [seed]}))
            if fail:
                raise fail
        return Summary([], {})

    folder = ResultsFolder(str(root))
    with folder.writing():
        folder.produce(job, build, outputs=TABLES[job], settings=[Seeded(seed=seed)], **options)
    return bool(ran)


def seeds(root, job="ties"):
    """The seeds in the job's tables, or None if it has no current results."""
    folder = ResultsFolder(str(root))
    return folder.current(job) and {folder.read(job, name).seed.item() for name in TABLES[job]}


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


def test_results_with_a_missing_file_are_made_again(tmp_path):
    produce(tmp_path)
    next((tmp_path / "ties").iterdir()).unlink()
    assert seeds(tmp_path) is None
    assert produce(tmp_path) and seeds(tmp_path) == {0}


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
    manifest = json.loads((tmp_path / "ties.json").read_text())
    (tmp_path / "ties.json").write_text(json.dumps(manifest | {"format_version": 99}))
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
