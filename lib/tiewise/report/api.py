"""The report's figures, for notebooks."""

import os

from matplotlib.figure import Figure
lazy from pyspark.sql import SparkSession

from tiewise.report.drawing import draw
from tiewise.report.outline import Outline
from tiewise.report.results import Results
from tiewise.results.folder import ResultsFolder
lazy from tiewise.engine.core import Engine


def figures(folder: str | os.PathLike[str], spark: SparkSession | None = None) -> dict[str, Figure]:
    """The figures of a results folder, as Matplotlib figures under their names in `figures/`.

    Nothing is written. A folder at a URI needs `spark`; a local one starts no JVM.
    """
    if spark is None:
        source = ResultsFolder(os.fspath(folder))
    else:
        engine = Engine(spark)
        source = ResultsFolder(os.fspath(folder), lambda: engine)
    return {plot.name: draw(plot) for plot in Outline.of(Results(source)).plots}
