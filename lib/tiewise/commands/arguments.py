"""Flags and TOML keys, generated from the fields of a command's options."""

import argparse
import inspect
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, Literal, NoReturn, get_args, get_origin
lazy import tomllib

from pydantic.fields import FieldInfo

from tiewise.commands.runtime import BaseOptions
from tiewise.errors import InputError
from tiewise.progress import show
from tiewise.settings import flag, suggest


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")

    def print_help(self, file: object = None) -> None:
        show(self.format_help().rstrip("\n"), sys.stdout)


def parse_options(
    program: str,
    description: str,
    kind: type[BaseOptions],
    arguments: Sequence[str],
    all_keys: Callable[[], Collection[str]],
) -> BaseOptions:
    """The command line wins over `--config`, whose keys for other commands are passed over."""
    parser = _parser(program, description, kind)
    namespace, unknown = parser.parse_known_intermixed_args(arguments)
    if unknown:
        word = unknown[0].split("=")[0]
        offer = suggest(word, map(flag, kind.model_fields)) if word.startswith("-") else ""
        raise InputError(f"`{program}` does not take {word}.{offer}")
    given = {name: value for name, value in vars(namespace).items() if value not in (None, [])}
    stored = _read_config(given.pop("config")) if "config" in given else {}
    for key in stored.keys() - kind.model_fields.keys():
        if key not in all_keys():
            raise InputError(f"Unknown key {key} in {namespace.config}.{suggest(key, all_keys())}")
        del stored[key]
    values = stored | given
    for name in kind.positionals:
        if name not in values and kind.model_fields[name].is_required():
            parser.error(f"{name.upper()} is required")
    return kind.parse(values)


def _read_config(file: str) -> dict[str, Any]:
    try:
        content = tomllib.loads(Path(file).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read --config {file}: {error}") from None
    return {key.replace("-", "_"): value for key, value in content.items()}


def _parser(program: str, description: str, kind: type[BaseOptions]) -> _Parser:
    parser = _Parser(prog=program, description=description, allow_abbrev=False)
    for name in kind.positionals:
        field = kind.model_fields[name]
        many = get_origin(field.annotation) in (list, tuple)
        parser.add_argument(
            name, nargs="*" if many else "?", metavar=name.upper(), help=_help(field)
        )
    parser.usage = " ".join([program, *(name.upper() for name in kind.positionals), "[options]"])
    parser.add_argument("--config", metavar="FILE", help="A TOML file with any of these as keys.")

    for title, fields in sections(kind).items():
        group = parser.add_argument_group(title)
        for name, field in fields.items():
            group.add_argument(flag(name), help=_help(field), **_shape(name, field))
    return parser


def sections(kind: type[BaseOptions]) -> dict[str, dict[str, FieldInfo]]:
    """The options with flags, under the docstring of the class that declares each."""
    found: dict[str, dict[str, FieldInfo]] = {}
    unlisted = {name: f for name, f in kind.model_fields.items() if name not in kind.positionals}
    for base in kind.__mro__:
        for name in inspect.get_annotations(base):
            if name in unlisted:
                found.setdefault(str(base.__doc__), {})[name] = unlisted.pop(name)
    return found


def shown_default(field: FieldInfo) -> str:
    default = field.default
    if field.is_required() or isinstance(default, bool) or default in (None, (), {}, []):
        return ""
    return ",".join(map(str, default)) if isinstance(default, tuple) else str(default)


def _shape(name: str, field: FieldInfo) -> dict[str, Any]:
    if bool in (field.annotation, *get_args(field.annotation)):
        return {
            "action": argparse.BooleanOptionalAction if field.default else "store_true",
            "default": None,
        }
    if name == "conf":
        return {"action": "append", "metavar": "KEY=VALUE"}
    if get_origin(field.annotation) is Literal:
        return {"metavar": "|".join(map(str, get_args(field.annotation)))}
    return {"metavar": name.split("_")[-1].upper()}


def _help(field: FieldInfo) -> str:
    default = shown_default(field)
    return f"{field.description}{default and f' Default: {default}.'}".replace("%", "%%")
