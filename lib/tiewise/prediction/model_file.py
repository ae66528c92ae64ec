"""Models as plain JSON files, which are checked as they are read and can run no code."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from tiewise.errors import InputError
from tiewise.storage.base import local_path, open_storage
lazy from tiewise.engine.core import Engine


class Stored(BaseModel):
    """A part of a model's file."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ModelFile(Stored):
    FILE: ClassVar[str]
    """Its name in a results folder."""
    COMMAND: ClassVar[str]
    """The command that writes it."""

    @classmethod
    def load(cls, location: str | os.PathLike[str], engine: Callable[[], Engine]) -> Self:
        """From a file or its results folder, by path or URI. `engine` is called only for a URI."""
        location = os.fspath(location)
        path = local_path(location)
        try:
            if path is None:
                storage = open_storage(location, engine)
                is_folder = any(storage.files(""))
                content = storage.read(cls.FILE if is_folder else "")
            else:
                content = (path / cls.FILE if path.is_dir() else path).read_bytes()
            return cls.model_validate_json(content)
        except OSError as error:
            raise InputError(
                f"Cannot read --model {location}: {error.strerror or error}."
            ) from None
        except ValidationError as error:
            problem = error.errors()[0]
            where = "".join(f"{part}: " for part in problem["loc"][:1])
            raise InputError(
                f"--model {location} is not a model that this version of tiewise reads "
                f"({where}{problem['msg']}). `tiewise {cls.COMMAND}` writes one as {cls.FILE}."
            ) from None

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode()

    def save(self, file: str | os.PathLike[str]) -> None:
        Path(file).write_bytes(self.to_bytes())
