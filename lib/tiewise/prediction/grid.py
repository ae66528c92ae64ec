"""The classifier grid: which sets of columns are validated, on which thread."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tiewise.engine.resources import cores
from tiewise.kernels.arrays import Floats
from tiewise.prediction.arrays import Indices
from tiewise.prediction.cells import Cells
from tiewise.prediction.cross_validation import (
    Fold,
    HeldOut,
    Learners,
    bins,
    derive_seed,
    validate_fold,
)
from tiewise.prediction.cutoffs import Cutoffs
from tiewise.prediction.metrics import mcc, mcc_sd
from tiewise.prediction.ranks import Ranked
from tiewise.prediction.sample import TrainingSample

Design = tuple[str, ...]
"""The columns that a model is given."""

_MOST_THREADS = 16  # each holds its own copy of the cells


@contextmanager
def threads(fewest: int = 1) -> Iterator[Executor]:
    """A thread a core. Kernels release the interpreter's lock, and BLAS starts no threads."""
    pool = ThreadPoolExecutor(min(max(cores(), fewest), _MOST_THREADS))
    try:
        with threadpool_limits(1, "blas"):
            yield pool
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class Result:
    """Every model's cross-validated scores for one design, as arrays over the cutoffs."""

    mcc: dict[str, Floats]
    mcc_sd: dict[str, Floats]
    importance: dict[str, Floats]
    verdicts: Indices | None  # at each cutoff, those of its best model

    @property
    def best(self) -> float:
        """The best model's MCC, averaged over the cutoffs."""
        return float(np.max(list(self.mcc.values()), axis=0).mean())


class Grid:
    """Validates designs on one sample. Each column is ranked and binned once."""

    def __init__(
        self, sample: TrainingSample, learners: Learners, seed: int, pool: Executor
    ) -> None:
        self._sample, self._seed, self._pool = sample, seed, pool
        self._learners = learners
        names = sample.usable()
        columns = pool.map(Ranked.of, (sample.predictors[name] for name in names))
        ranked = self.ranked = dict(zip(names, columns, strict=True))
        self._binned = cache(lambda name, size: ranked[name].binned(size))

    def run(
        self, designs: Iterable[Design], cutoffs: Cutoffs, keep_verdicts: bool = False
    ) -> dict[Design, Result]:
        folds = Fold.all(cutoffs, self._sample.folds)
        distinct = list(dict.fromkeys(designs))

        def result(design: Design, each: Callable[..., Iterator[Any]] = map) -> Result:
            held_out = self._validate(design, cutoffs, folds, each)
            return self._result(design, held_out, keep_verdicts)

        # One or two columns make a small task. More are shared among the threads, one design at
        # a time, which bounds the memory.
        results = {design: result(design, self._pool.map) for design in distinct if len(design) > 2}
        narrow = [design for design in distinct if design not in results]
        return results | dict(zip(narrow, self._pool.map(result, narrow), strict=True))

    def _validate(
        self,
        design: Design,
        cutoffs: Cutoffs,
        folds: list[Fold],
        each: Callable[..., Iterator[Any]],
    ) -> dict[str, HeldOut]:
        size = {model: bins(model, len(design), len(self._sample)) for model in self._learners}
        sizes = sorted(set(size.values()))  # the forest, which takes longest, starts first
        built = each(lambda n: Cells.of([self._binned(name, n) for name in design]), sizes)
        cells = dict(zip(sizes, built, strict=True))
        seed = derive_seed(self._seed, design)

        def fit(task: tuple[int, Fold]) -> dict[str, HeldOut]:
            alike = {name: made for name, made in self._learners.items() if size[name] == task[0]}
            return validate_fold(alike, cells[task[0]], cutoffs, task[1], seed)

        parts = list(each(fit, [(n, fold) for n in sizes for fold in folds]))
        return {
            model: HeldOut.pooled([part[model] for part in parts if model in part], folds)
            for model in self._learners
        }

    def _result(self, design: Design, held_out: dict[str, HeldOut], keep_verdicts: bool) -> Result:
        scores = {model: mcc(held.confusion) for model, held in held_out.items()}
        errors = {
            model: mcc_sd(held.confusion, derive_seed(self._seed, design, model))
            for model, held in held_out.items()
        }
        importance = {m: h.importance for m, h in held_out.items() if h.importance is not None}
        verdicts = None
        if keep_verdicts:
            winners = np.argmax(list(scores.values()), axis=0)
            verdicts = np.zeros(len(self._sample), np.uint32)
            for place, held in enumerate(held_out.values()):
                verdicts |= held.verdicts & np.uint32((1 << np.flatnonzero(winners == place)).sum())
        return Result(scores, errors, importance, verdicts)
