"""The strength model, its file, and the tables that it may score."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from tiewise.errors import InputError
from tiewise.kernels.arrays import Floats, Ints
from tiewise.prediction.columns import MODEL_FILE
from tiewise.prediction.cutoffs import FOLDS
from tiewise.prediction.trees import Ensemble, Tree
from tiewise.settings import Span
from tiewise.storage.base import local_path, open_storage
from tiewise.tie_table.provenance import Provenance

if TYPE_CHECKING:
    from tiewise.engine.core import Engine

_LENGTH_TOLERANCE = 0.1
_DAY = 86_400


class FoldModel(BaseModel):
    """Trees that never saw the ties of one fold, and that fold's percentile scale."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    trees: list[Annotated[Tree, Field(min_length=1)]] = Field(min_length=1)
    estimates: list[float] = Field(min_length=1)
    percentiles: list[Annotated[float, Field(ge=0, le=1)]]


class StrengthModel(BaseModel):
    """All that is needed to score another table on the same scale. It holds no person's id."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal["tiewise strength model"]
    version: Literal[1]
    target: str
    sampled_ties: int
    seed: int = Field(ge=0, lt=2**32)
    """With a pair's ids, it decides which fold's model scores the pair."""
    provenance: Provenance | None
    features: list[str] = Field(min_length=1)
    folds: list[FoldModel] = Field(min_length=FOLDS, max_length=FOLDS, repr=False)

    @model_validator(mode="after")
    def _check_indices(self) -> Self:
        # The kernel that walks the trees checks no bounds.
        for fold in self.folds:
            if len(fold.estimates) != len(fold.percentiles) or (np.diff(fold.estimates) <= 0).any():
                raise ValueError("a percentile scale is out of order")
            for tree in fold.trees:
                for place, node in enumerate(tree):
                    if isinstance(node, tuple) and not (
                        0 <= node[0] < len(self.features) and place < node[2] < len(tree) - 1
                    ):
                        raise ValueError("a node points outside its tree")
        return self

    @classmethod
    def load(cls, location: str | os.PathLike[str], engine: Callable[[], Engine]) -> Self:
        """From a path or URI. `engine` is called only for a URI."""
        location = os.fspath(location)
        path = local_path(location)
        try:
            if path is None:
                folder, _, name = location.rpartition("/")
                content = open_storage(folder, engine).read(name)
            else:
                content = (path / MODEL_FILE if path.is_dir() else path).read_bytes()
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
                f"({where}{problem['msg']}). `tiewise score` writes one as {MODEL_FILE}."
            ) from None

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode()

    def save(self, file: str | os.PathLike[str]) -> None:
        Path(file).write_bytes(self.to_bytes())

    def scorer(self) -> Callable[[Floats, Ints], Floats]:
        """A function from ties' features and folds to their strengths. It holds only arrays."""
        parts = [
            (Ensemble.of(fold.trees), np.array(fold.estimates), np.array(fold.percentiles))
            for fold in self.folds
        ]

        def strength(matrix: Floats, folds: Ints) -> Floats:
            result = np.empty(len(folds))
            for number, (ensemble, estimates, percentiles) in enumerate(parts):
                own = folds == number
                result[own] = np.interp(ensemble.estimate(matrix[own]), estimates, percentiles)
            return result

        return strength

    def require_comparable(self, table: Provenance | None) -> None:
        """Refuse a table whose features do not mean what they meant in training."""
        if self.provenance is None or table is None:
            which = "The tie table" if table is None else "The table that the model learned from"
            raise InputError(
                f"{which} does not record its observation and settings, so the two cannot be "
                "compared. Use the Spark DataFrame or results folder that `ties` made."
            )
        if problems := list(differences(self.provenance, table)):
            lines = (f"\n  {problem}" for problem in problems)
            raise InputError("The model cannot score this tie table:" + "".join(lines))


def differences(model: Provenance, table: Provenance) -> Iterator[str]:
    """How a table's settings depart from a model's, each with the option that mends it."""
    learned, given = model.end - model.start, table.end - table.start
    if abs(given - learned) > _LENGTH_TOLERANCE * learned:
        yield (
            f"its observation lasts {given / _DAY:.4g} days and the model's {learned / _DAY:.4g}; "
            f"set --start and --end to within {_LENGTH_TOLERANCE:.0%} of that"
        )
    if table.timezone != model.timezone:
        yield f"its time zone is {table.timezone}; the model needs --timezone {model.timezone}"
    if table.burst_gap != model.burst_gap:
        yield (
            f"its burst gap is {Span(table.burst_gap)}; "
            f"the model needs --burst-gap {Span(model.burst_gap)}"
        )
    if table.weekly_groups != model.weekly_groups:
        yield (
            "its weekly groups are not the model's; make it with `tiewise run --model`, or with "
            "--weekly-groups-from the model's results folder"
        )
    if table.directed != model.directed:
        yield "one of the two is undirected, which changes reciprocity and daily_jsd"
