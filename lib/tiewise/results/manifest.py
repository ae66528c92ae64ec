"""`<job>.json`: what a job read, how it was set, and what it wrote."""

import hashlib
import json
import uuid
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict

from tiewise import __version__
from tiewise.errors import InputError
lazy from tiewise.kernels.cache_key import source_digest

FORMAT_VERSION = 1
_UNVERIFIED = "unverified-"
_OPENING = b'{"written_by":"tiewise"'


class Summary(NamedTuple):
    """What a job found. It holds no person's id."""

    lines: list[str]
    """Sentences for the terminal."""
    facts: dict[str, Any]
    """The same as JSON data, for the report and for programs."""
    accounting: dict[str, int] | None = None
    """For a job that reads events: where each row went."""


class FileRecord(BaseModel):
    """A file as it was written. Only a local one has a time and a checksum."""

    model_config = ConfigDict(defer_build=True)

    size: int
    modified: int | None = None
    crc32: int | None = None


class Manifest(BaseModel):
    """The fields with defaults are absent from the manifests of tiewise 0.1."""

    model_config = ConfigDict(defer_build=True)

    written_by: Literal["tiewise"]
    format_version: int
    job: str
    identity: str
    """Equal for two runs only if their results are the same."""
    derived_from: dict[str, str]
    """The identity of each job whose results this one read."""
    tiewise_version: str
    source_digest: str = ""
    spark_version: str | None
    finished: str
    location: str = ""
    """The folder that the summary speaks of."""
    settings: dict[str, Any]
    input_fingerprint: str
    events_fingerprint: str = ""
    """For a job that reads events: the input, and the settings that choose events from it."""
    accounting: dict[str, int] | None
    stage_seconds: dict[str, float]
    summary: list[str]
    facts: dict[str, Any]
    rows: dict[str, int] = {}
    """The number of rows in each table."""
    outputs: dict[str, list[str]]
    """Each file or folder that the job wrote, with its files."""
    files: dict[str, FileRecord] = {}

    @classmethod
    def parse(cls, content: bytes, location: str) -> Self | None:
        """Read a manifest that was found in `location`. None if it is not a whole manifest."""
        try:
            fields = json.loads(content)
            if fields["written_by"] == "tiewise" and fields["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{location} was written by tiewise {fields['tiewise_version']}, in a "
                    "newer format than this version reads. Upgrade tiewise."
                )
            manifest = cls.model_validate(fields)
        except ValueError, LookupError, TypeError:
            return None
        if manifest.location:
            before, now = f"{manifest.location}/", f"{location}/"
            manifest.summary = [line.replace(before, now) for line in manifest.summary]
        manifest.location = location
        return manifest

    @property
    def is_by_this_version(self) -> bool:
        return (self.tiewise_version, self.source_digest) == (__version__, source_digest())

    @property
    def reads_events(self) -> bool:
        return bool(self.events_fingerprint) or self.accounting is not None

    def read_other_events_than(self, other: Manifest) -> bool:
        """Where fingerprints cannot tell, the number of rows and the observation decide."""
        if not (self.reads_events and other.reads_events):
            return False
        mine, theirs = self.events_fingerprint, other.events_fingerprint
        if mine and theirs and (mine != theirs or is_verified(mine)):
            return mine != theirs
        return self._extent != other._extent

    @property
    def _extent(self) -> tuple[object, ...]:
        reading = self.facts.get("reading", {})
        return (self.accounting or {}).get("rows_read"), reading.get("start"), reading.get("end")


def was_a_manifest(content: bytes) -> bool:
    """Tell what a crash leaves of a manifest, which may be nothing or zeros, from a user's file."""
    text = content.translate(None, b"\0 \r\n")
    return text.startswith(_OPENING) or _OPENING.startswith(text)


def unverified(name: object) -> str:
    """The fingerprint of input, such as a view, that has a name but can change unseen."""
    return _UNVERIFIED + _digest(name)


def is_verified(fingerprint: str) -> bool:
    return not fingerprint.startswith(_UNVERIFIED)


def combine_fingerprints(parts: Sequence[str]) -> str:
    return _digest(parts) if all(map(is_verified, parts)) else unverified(parts)


def identify(settings: dict[str, Any], fingerprint: str, sources: dict[str, str]) -> str:
    """Hash everything that a job's results depend on, the code included."""
    if not is_verified(fingerprint):
        return uuid.uuid4().hex
    return _digest([settings, fingerprint, sources, source_digest()])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
