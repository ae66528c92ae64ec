"""One validation path for flags, TOML keys and Python keywords."""

import codecs
import difflib
import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Annotated, Any, Self, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator
from pydantic_core import CoreSchema, ErrorDetails, core_schema

from tiewise.errors import InputError

MICROS = 1_000_000
"""Times are integer microseconds inside tiewise, and seconds in its tables."""

_UNIT_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_LONGEST_SPAN = 1000 * 365 * 86_400


class Span(float):
    """A length of time in seconds, written `20s`, `5m`, `26h`, `28d` or `2w`."""

    @classmethod
    def parse(cls, value: object) -> Self:
        if isinstance(value, cls):
            return value
        text = f"{value.total_seconds()}s" if isinstance(value, timedelta) else str(value)
        if text == "0":
            return cls(0)
        match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+)", text.strip().lower())
        if not match or match[2] not in _UNIT_SECONDS:
            raise ValueError(f"{text!r} is not a span; write it like 20s, 5m, 26h or 28d")
        seconds = float(match[1]) * _UNIT_SECONDS[match[2]]
        if seconds > _LONGEST_SPAN:
            raise ValueError(f"{text!r} is over the limit of a thousand years")
        return cls(seconds)

    @property
    def micros(self) -> int:
        return round(self * MICROS)

    def __str__(self) -> str:
        unit = next((u for u in "dhm" if self and self % _UNIT_SECONDS[u] == 0), "s")
        return f"{self / _UNIT_SECONDS[unit]:f}".rstrip("0").rstrip(".") + unit

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            cls.parse, serialization=core_schema.to_string_ser_schema()
        )


def _split_commas(value: object) -> object:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


type CommaList[T] = Annotated[tuple[T, ...], BeforeValidator(_split_commas)]
"""`a,b,c` on the command line, or a list in TOML and Python."""


class Settings(BaseModel):
    """Each field is a flag, a TOML key and a Python keyword; its docstring is its help."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`, reporting all their problems together."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = [_describe(problem, cls.model_fields) for problem in error.errors()]
            raise InputError("\n".join(dict.fromkeys(problems))) from None

    def part[S: Settings](self, kind: type[S]) -> S:
        """The settings of `kind`, out of a command's options that include them."""
        values = {name: getattr(self, name) for name in kind.model_fields}
        return cast(S, kind.model_construct(self.model_fields_set & values.keys(), **values))


class Seeded(Settings):
    """Randomness"""

    seed: int = Field(0, ge=0, lt=2**32)
    """Fixes all randomness."""


class Encoded(Settings):
    """Reading the input"""

    encoding: str = "utf-8"
    """The encoding of text files."""

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, value: str) -> str:
        try:
            "a".encode(value)
        except LookupError:
            raise ValueError(f"{value} is not an encoding; try cp1252, latin-1 or utf-16") from None
        return codecs.lookup(value).name.removesuffix("-sig")


def split_settings[S: "Settings"](
    values: Mapping[str, Any], kind: type[S], others: type[Settings]
) -> tuple[S, dict[str, Any]]:
    """A function's keywords: its own, validated, and those that it passes on to `others`."""
    passed_on = values.keys() & (others.model_fields.keys() - kind.model_fields.keys())
    own = kind.parse({name: value for name, value in values.items() if name not in passed_on})
    return own, {name: values[name] for name in passed_on}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or nothing."""
    nearest = difflib.get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def _describe(problem: ErrorDetails, known: Iterable[str]) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return message
    name = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        return f"Unknown setting {name}.{suggest(name, known)}"
    if problem["type"] == "missing":
        return f"{flag(name)} is required."
    if problem["type"] == "value_error":
        return f"{flag(name)}: {message}"
    return f"{flag(name)} {problem['input']}: {message}"
