"""SeaweedFS, through hadoop-aws and through PyArrow."""

import uuid

import pytest

from tests.cluster.expectations import LEARNING, assert_same_results, table
from tests.cluster.processes import conf_flags, environment, run
from tests.results.storage_contract import CopyingStorageContract
from tiewise.results.folder import ResultsFolder
from tiewise.storage.arrow import ArrowStorage
from tiewise.storage.hadoop import HadoopStorage

pytestmark = pytest.mark.cluster


class TestHadoop(CopyingStorageContract):
    @pytest.fixture
    def storage(self, spark, bucket):
        return HadoopStorage(bucket.uri(f"my results/{uuid.uuid4()}"), spark)


class TestArrow(CopyingStorageContract):
    @pytest.fixture
    def storage(self, bucket, monkeypatch):
        for name, value in bucket.variables.items():
            monkeypatch.setenv(name, value)
        return ArrowStorage(bucket.uri(f"my results/{uuid.uuid4()}"))


def test_text_in_and_results_out(cli, engine, bucket, city, tmp_path, monkeypatch):
    (tmp_path / "text").mkdir()
    table(city / "events").to_csv(tmp_path / "text/calls.csv.gz", index=False)
    calls, out = bucket.upload(tmp_path / "text", "text"), bucket.uri("results")
    ties, local = ["ties", calls, "--out", out], tmp_path / "local"
    assert cli("ties", tmp_path / "text", "--out", local).code == 0

    def stop_halfway(storage, name, destination, move=HadoopStorage.move):
        if not name.startswith(".tiewise/"):
            return move(storage, name, destination)
        first, *_ = storage.files(name)
        storage.write(destination + first.removeprefix(name), storage.read(first))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(HadoopStorage, "move", stop_halfway)
        assert cli(*ties).code == 130
    assert ResultsFolder(out, lambda: engine).current("ties") is None
    assert "up to date" in cli(*ties).out
    assert cli("score", out, *LEARNING).code == cli("score", local, *LEARNING).code == 0
    assert_same_results(bucket.download("results", tmp_path / "out"), local, ["ties", "score"])
    assert bucket.list("results/.tiewise") == []
    refused = cli(*ties, "--seed", 1)
    assert refused.code == 2 and "--overwrite" in refused.err


def test_a_second_run_is_refused_and_a_dead_one_blocks_nobody(cli, engine, bucket):
    out = bucket.uri("overlapping")
    generate = ["generate", "--people", 50, "--out", out]
    folder = ResultsFolder(out, lambda: engine)
    with folder.writing():
        refused = cli(*generate)
        (claim,) = folder.storage.files(".tiewise/lease/claims")
    assert refused.code == 2 and "Another tiewise run" in refused.err
    folder.storage.write(claim, b"")
    assert cli(*generate, "--run-id", "second").code == 0
    assert cli("status", out, "--require", "generate", "--run-id", "second").code == 0
    assert cli("status", out, "--run-id", "third").code == 1


def test_a_bucket_that_is_not_there_is_an_input_error(cli):
    outcome = cli("generate", "--people", 10, "--out", "s3a://absent/city")
    assert outcome.code == 2 and "s3a://absent/city" in outcome.err


def test_plain_paths_are_on_the_default_file_system(bucket, calls_on_s3, reference, warm, tmp_path):
    conf = bucket.spark_settings | {"spark.hadoop.fs.defaultFS": bucket.uri("")}
    command = ["tiewise", "ties", "/events", "--subscribers", "/subscribers", *conf_flags(conf)]
    run([*command, "--out", tmp_path / "out"], environment(**warm), tmp_path)
    assert not (tmp_path / "out").exists()
    found = bucket.download(str(tmp_path / "out").lstrip("/"), tmp_path / "found")
    assert_same_results(found, reference, ["ties"])
