"""The one list of the input's files, and every guard on it."""

import hashlib
import json
import re
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tiewise.errors import InputError, TiewiseError
lazy from tiewise.input.failures import translate_file_errors
lazy from tiewise.storage.listing import File, FileSystem, relative

_FILE_ENDING = r"\.(csv|tsv|txt|dat|gz|jsonl?|parquet|xlsx?)$"
_WILDCARD = re.compile(r"[*?\[{]")
_UPLOADING = "._COPYING_"


def list_files(patterns: Sequence[str], system: FileSystem) -> list[File]:
    """List each file once, however many patterns or links lead to it."""
    found: dict[Hashable, File] = {}
    for pattern in patterns:
        if pattern.endswith(_UPLOADING) and len(patterns) > 1:
            continue
        with translate_file_errors(pattern):
            root, glob = _split(pattern, system)
            files = {
                identity: file
                for identity, file in system.find(root, glob, _is_hidden).items()
                if not any(map(_is_hidden, relative(file.path, root).split("/")))
            }
        if not files:
            raise InputError(
                f"No file matches {pattern}." if glob else f"{pattern} holds no files."
            )
        for identity, file in files.items():
            found.setdefault(identity, file)
    _refuse_table_formats(list(found.values()), system)
    return sorted(found.values())


def without_empty_parts(files: Sequence[File]) -> list[File]:
    """Pass over the empty `part-` files of Spark and Hadoop. Any other is a failed export."""
    filled = [file for file in files if file.size]
    for file in files:
        if not file.size and not (filled and file.path.rpartition("/")[2].startswith("part-")):
            raise InputError(f"{file.path} is empty.")
    return filled


def fingerprint(files: Sequence[File]) -> str:
    return hashlib.sha256(json.dumps(sorted(files)).encode()).hexdigest()[:32]


def may_name_table(name: str) -> bool:
    """Tell whether a side table's name could be that of a catalog table, and is no file's."""
    is_plain = re.fullmatch(r"[\w.]+", name) and not re.search(_FILE_ENDING, name.lower())
    return bool(is_plain) and not Path(name).exists()


def _split(pattern: str, system: FileSystem) -> tuple[str, str]:
    """Cut a pattern into a path and a glob. What exists is taken as written, even `in [1]`."""
    root, glob = pattern and system.absolute(pattern), ""
    while not (root and system.exists(root)):
        if not _WILDCARD.search(root):
            raise InputError(
                f"No file matches {pattern}." if glob else f"{pattern} does not exist."
            )
        folder, slash, name = root.rpartition("/")
        root, glob = folder or slash or ".", f"{name}/{glob}".rstrip("/")
    return root, glob


def _is_hidden(name: str) -> bool:
    """Spark and Hadoop keep `_SUCCESS`, `.crc` files and unfinished uploads beside their data."""
    is_marked = name.startswith((".", "_")) and "=" not in name and name != ".."
    return is_marked or name.endswith(_UPLOADING)


def _refuse_table_formats(files: Sequence[File], system: FileSystem) -> None:
    """Refuse files of a table format, since only its log knows which rows are still live."""
    leaves = {f.path.rpartition("/")[0] for f in files if f.path.endswith((".parquet", ".orc"))}
    above = {
        leaf[: slash.start()] for leaf in leaves for slash in re.finditer(r"(?<=[^/:])/", leaf)
    }
    folders = dict.fromkeys(sorted(f for f in leaves | above if "=" not in f.rpartition("/")[2]))

    def format_of(folder: str) -> str | None:
        # A user may be allowed to read the files, and not to look into the folders above them.
        with suppress(TiewiseError, OSError):
            for marker, name in (("_delta_log", "a Delta"), (".hoodie", "a Hudi")):
                if system.exists(f"{folder}/{marker}"):
                    return name
            log = f"{folder}/metadata"
            may_be = f"{folder}/data" in folders and system.exists(log)
            if may_be and system.find(log, "*.metadata.json", _is_hidden):
                return "an Iceberg"
        return None

    with ThreadPoolExecutor(min(1 + len(folders) // 16, 16)) as pool:
        for folder, name in zip(folders, pool.map(format_of, folders), strict=True):
            if name:
                raise InputError(
                    f"{folder} is {name} table, whose files include deleted rows. "
                    "Read its live rows through the catalog, with --table."
                )
