import subprocess
import sys

from tiewise.engine import class_archive

START_SPARK = """
import pathlib, sys, tiewise
from tiewise.engine import class_archive
class_archive.ARCHIVE = pathlib.Path(sys.argv[1])
conf = {"spark.driver.extraJavaOptions": "-Xlog:class+load:file=classes.log"}
print(tiewise.spark_session(conf=conf).version)
"""


def starts_from(archive, folder):
    command = [sys.executable, "-c", START_SPARK, archive]
    printed = subprocess.check_output(command, cwd=folder, text=True)
    assert len(printed.splitlines()) == 1
    return "spark.SparkContext source: shared objects" in (folder / "classes.log").read_text()


def test_spark_starts_from_the_archive_and_without_a_damaged_one(cli, tmp_path, monkeypatch):
    archive = tmp_path / "my env" / "classes.jsa"
    monkeypatch.setattr(class_archive, "ARCHIVE", archive)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("SPARK_REMOTE", "not a server")
        assert cli("prepare").code == 0
    assert list(archive.parent.iterdir()) == [archive]
    assert starts_from(archive, tmp_path)
    archive.unlink()
    archive.write_bytes(b"not an archive" * 1000)
    assert not starts_from(archive, tmp_path)


def test_an_installation_that_cannot_be_written_is_named(cli, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(class_archive, "ARCHIVE", tmp_path / "file/share/classes.jsa")
    code, _, err = cli("prepare")
    assert code == 2 and "Cannot write to" in err
