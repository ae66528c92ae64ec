"""The report's figures, for notebooks."""

import os
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from tiewise.report.drawing import draw
from tiewise.report.outline import Outline
from tiewise.report.results import Results
from tiewise.results.folder import ResultsFolder

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def figures(
    folder: str | os.PathLike[str], spark: "SparkSession | None" = None
) -> dict[str, Figure]:
    """The figures of a results folder, as Matplotlib figures under their names in `figures/`.

    Nothing is written. A folder at a URI needs `spark`; a local one starts no JVM.
    """
    if spark is None:
        source = ResultsFolder(os.fspath(folder))
    else:
        from tiewise.engine.core import Engine

        engine = Engine(spark)
        source = ResultsFolder(os.fspath(folder), lambda: engine)
    return {plot.name: draw(plot) for plot in Outline.of(Results(source)).plots}
