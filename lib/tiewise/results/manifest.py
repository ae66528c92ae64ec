"""`<job>.json`: what a job read, how it was set, and what it wrote."""

import hashlib
import json
import uuid
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

FORMAT_VERSION = 1
_UNVERIFIED = "unverified-"


class Summary(NamedTuple):
    """What a job found. It holds no person's id."""

    lines: list[str]
    """Sentences for the terminal."""
    facts: dict[str, Any]
    """The same as JSON data, for the report and for programs."""
    accounting: dict[str, int] | None = None
    """For a job that reads events: where each row went."""


class Manifest(BaseModel):
    written_by: Literal["tiewise"]
    format_version: int
    job: str
    identity: str
    """Equal for two runs only if their results are the same."""
    derived_from: dict[str, str]
    """The identity of each job whose results this one read."""
    tiewise_version: str
    spark_version: str | None
    finished: str
    settings: dict[str, Any]
    input_fingerprint: str
    accounting: dict[str, int] | None
    stage_seconds: dict[str, float]
    summary: list[str]
    facts: dict[str, Any]
    outputs: dict[str, list[str]]
    """Each file or folder that the job wrote, with its files."""


def unverified(name: object) -> str:
    """The fingerprint of input, such as a view, that has a name but can change unseen."""
    return _UNVERIFIED + _digest(name)


def combine_fingerprints(parts: Sequence[str]) -> str:
    is_verified = not any(part.startswith(_UNVERIFIED) for part in parts)
    return _digest(parts) if is_verified else unverified(parts)


def identify(settings: dict[str, Any], fingerprint: str, sources: dict[str, str]) -> str:
    if fingerprint.startswith(_UNVERIFIED):
        return uuid.uuid4().hex
    return _digest([settings, fingerprint, sources])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
