import logging
import os

import pytest
from py4j import clientserver

from tiewise.engine import resources, session
from tiewise.errors import InputError

GIB = 1 << 30


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Put this process in control groups, on a host with 64 cores and 256 GiB."""

    def enter(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sysconf", {"SC_PAGE_SIZE": 4096, "SC_PHYS_PAGES": 1 << 26}.get)
    return enter


@pytest.mark.parametrize(
    ("membership", "files", "memory", "cores", "heap", "master"),
    [
        (None, {}, 256, 64, "16384m", "local[*]"),
        ("0::/", {"memory.max": "max", "cpu.max": "max 100000"}, 256, 64, "16384m", "local[*]"),
        ("0::/", {"memory.max": 8 * GIB, "cpu.max": "250000 100000"}, 8, 3, "2048m", "local[*]"),
        (
            "0::/pod/task",
            {"pod/memory.max": 4 * GIB, "pod/task/memory.max": "max"},
            *(4, 64, "1024m", "local[4]"),
        ),
        (
            # In version 1 a container sees its group under the host's name, mounted at the top.
            "4:memory:/docker/ab\n2:cpu,cpuacct:/docker/ab",
            {
                "memory/memory.limit_in_bytes": GIB,
                "cpu/cpu.cfs_quota_us": 200_000,
                "cpu/cpu.cfs_period_us": 100_000,
            },
            *(1, 2, "512m", "local[1]"),
        ),
        (
            "4:memory:/\n2:cpu:/",
            {
                "memory/memory.limit_in_bytes": 2**63 - 4096,
                "cpu/cpu.cfs_quota_us": -1,
                "cpu/cpu.cfs_period_us": 100_000,
            },
            *(256, 64, "16384m", "local[*]"),
        ),
    ],
)
def test_local_mode_fits_the_container(container, membership, files, memory, cores, heap, master):
    if membership:
        container(membership, files)
    assert (resources.memory_bytes(), resources.cores()) == (memory * GIB, cores)
    assert session._local_settings()["spark.driver.memory"] == heap
    assert session._local_master() == master


@pytest.mark.parametrize("has_release_file", [True, False])
@pytest.mark.parametrize(("version", "major"), [("1.8.0_402", 8), ("17.0.9", 17), ("25", None)])
def test_an_older_java_gets_one_sentence(tmp_path, monkeypatch, has_release_file, version, major):
    java = tmp_path / "bin/java"
    java.parent.mkdir()
    if has_release_file:
        (tmp_path / "release").write_text(f'IMPLEMENTOR="X"\nJAVA_VERSION="{version}"\n')
        java.write_text("It cannot be started, and need not be.")
    else:
        java.write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\" 2025-09-16' >&2\n")
    java.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    if major is None:
        assert session._java_version(java) == 25
        session._require_java()
    else:
        with pytest.raises(InputError, match=f"Java 25 or later is needed.* is Java {major}:"):
            session.spark_session()


def test_py4j_logs_no_traceback_on_its_own_loggers_or_the_root(caplog, monkeypatch):
    caplog.set_level(logging.NOTSET, "py4j")
    monkeypatch.setattr(logging.getLogger(), "filters", [])

    def logged():
        caplog.clear()
        for logger in clientserver.logger, logging.getLogger():
            if logger.isEnabledFor(logging.ERROR):
                place = clientserver.__file__, 1
                logger.handle(logger.makeRecord(logger.name, logging.ERROR, *place, "", (), None))
        return len(caplog.records)

    assert logged() == 2
    session._silence_py4j()
    assert logged() == 0
