import numpy as np
import pandas as pd
import pytest

from tiewise.report.sampling import sample_files, sample_table
from tiewise.results.folder import ResultsFolder


def write(folder, sizes):
    """Files whose rows are in the order of `place`, as rows in input order would be."""
    folder.mkdir(exist_ok=True)
    for number, size in enumerate(sizes):
        rows = pd.DataFrame({"file": number, "place": np.arange(size) / max(size, 1), "other": "x"})
        rows.astype({"other": "string"}).to_parquet(folder / f"part-{number:05}.parquet")
    return sorted(map(str, folder.iterdir()))


def test_a_small_table_is_read_whole(tmp_path):
    sample = sample_files(write(tmp_path, [30, 0, 70]), ["file", "place"], 100)
    assert sample.is_whole
    assert sample.rows["file"].value_counts().to_dict() == {0: 30, 2: 70}
    assert list(sample.rows) == ["file", "place"]


@pytest.mark.parametrize("sizes", [[300_000], [700] * 40, [999, 999], [1001]])
def test_a_sample_is_bounded_and_spread_through_its_files(tmp_path, sizes):
    sample = sample_files(write(tmp_path, sizes), ["file", "place"], 1000)
    assert sample.total == sum(sizes)
    assert 1000 <= len(sample.rows) <= 1010
    assert not sample.rows.duplicated().any()
    tenths, _ = np.histogram(sample.rows["place"], 10, (0, 1))
    assert tenths == pytest.approx(100, abs=4)


def test_only_the_files_that_are_needed_are_read(tmp_path):
    sample = sample_files(write(tmp_path, [700] * 40), ["file"], 1000)
    assert set(sample.rows["file"]) == {0, 1}


def test_an_empty_table_keeps_its_columns(tmp_path):
    sample = sample_files(write(tmp_path, [0]), ["place"], 10)
    assert (list(sample.rows), sample.total, sample.is_whole) == (["place"], 0, True)


def test_a_folder_that_only_spark_can_read_is_sampled_there(tmp_path, engine):
    write(tmp_path / "ties", [5000, 5000])
    folder = ResultsFolder(str(tmp_path), lambda: engine)
    folder.is_local = False
    sample = sample_table(folder, "ties", "ties", ["place"], 1000)
    assert sample.total == 10_000
    assert 850 < len(sample.rows) < 1150
    assert sample.rows["place"].mean() == pytest.approx(0.5, abs=0.04)
