"""Spark's Java classes, parsed and verified once, which a local JVM then maps as it starts.

Java ignores an archive that another Java or another Spark made, so a stale one only saves no time.
"""

import sys
from pathlib import Path

ARCHIVE = Path(sys.prefix, "share", "tiewise", "spark-classes.jsa")


def reading_options() -> str:
    return f"{_option('SharedArchiveFile', ARCHIVE)} -Xlog:cds*=off" if ARCHIVE.exists() else ""


def writing_options(file: Path) -> str:
    return _option("ArchiveClassesAtExit", file)


def _option(name: str, file: Path) -> str:
    # Spark splits Java options at spaces, unless they are quoted.
    return f'"-XX:{name}={file.as_posix()}"'
