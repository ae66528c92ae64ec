from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pytest
from pyarrow.fs import LocalFileSystem

from tests.results.storage_contract import CopyingStorageContract, StorageContract
from tiewise.engine import sharing
from tiewise.engine.rows import Rows
from tiewise.errors import InputError
from tiewise.storage.arrow import ArrowStorage
from tiewise.storage.hadoop import HadoopStorage
from tiewise.storage.local import LocalStorage


class TestLocal(StorageContract):
    @pytest.fixture
    def storage(self, tmp_path):
        return LocalStorage(tmp_path)


class TestHadoop(CopyingStorageContract):
    @pytest.fixture
    def storage(self, spark, tmp_path):
        return HadoopStorage(f"file://{tmp_path}/my results/", spark)


class TestArrow(CopyingStorageContract):
    @pytest.fixture
    def storage(self, tmp_path):
        return ArrowStorage(f"file://{tmp_path}/my results/")


class FlatAzure:
    """Stands in for Azure storage without a hierarchical namespace, which cannot move a file."""

    type_name = "abfs"

    def __getattr__(self, name):
        if name == "move":
            raise pa.ArrowNotImplementedError("FileSystem::Move() is not implemented for Azure")
        return getattr(LocalFileSystem(), name)

    def open_output_stream(self, path, compression):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return LocalFileSystem().open_output_stream(path, compression)

    def copy_file(self, source, destination):
        with self.open_output_stream(destination, None) as file:
            file.write(Path(source).read_bytes())


class TestArrowWithoutMoves(CopyingStorageContract):
    @pytest.fixture
    def storage(self, tmp_path, monkeypatch):
        opener = SimpleNamespace(from_uri=lambda _: (FlatAzure(), str(tmp_path)))
        monkeypatch.setattr("tiewise.storage.arrow.FileSystem", opener)
        return ArrowStorage("abfss://container@account/my results")


@pytest.mark.parametrize(
    ("out", "advice"),
    [("s3a://bucket/out", r"hadoop-aws:3."), ("s3://b/out", "s3a://"), ("x://b/out", "connector")],
)
def test_a_missing_connector_is_named(cli, out, advice):
    code, _, error = cli("generate", "--people", 10, "--out", out)
    assert code == 2 and advice in error


def test_tasks_that_do_not_see_the_folder_write_nothing(cluster_engine, tmp_path, monkeypatch):
    rows = Rows.of(cluster_engine, pa.table({"x": [1, 2]}))
    assert rows.write(str(tmp_path / "seen")) == 2
    # What the driver puts in the folder then reaches no task.
    monkeypatch.setattr(sharing.Path, "touch", lambda _: None)
    monkeypatch.setattr(sharing.Path, "unlink", lambda _: None)
    with pytest.raises(InputError, match="every node shares"):
        rows.write(str(tmp_path / "unseen"))
    assert not list(tmp_path.glob("unseen/*.parquet"))
    with pytest.raises(InputError, match="every node shares"):
        sharing.require_shared(cluster_engine, tmp_path)
