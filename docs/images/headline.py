"""Set three of the report's figures side by side, for the README.

tiewise run tij_WS16.dat.gz --format sociopatterns --periods breaks.csv --out results/ws16
python docs/images/headline.py results/ws16
"""

import sys
from pathlib import Path

from tiewise.report.drawing import ReportFigure, encode, styled
from tiewise.report.outline import Outline
from tiewise.report.results import Results
from tiewise.results.folder import ResultsFolder

plots = {plot.name: plot for plot in Outline.of(Results(ResultsFolder(sys.argv[1]))).plots}
heading = {"x": 0.01, "ha": "left", "size": 13}
with styled():
    figure = ReportFigure((12.8, 3.9), layout="constrained")
    strength, persistence = figure.subfigures(1, 2, width_ratios=[2.1, 1], wspace=0.04)
    strength.suptitle("About as many contacts, but not the same kind of tie", **heading)
    for panel, kind in zip(strength.subfigures(1, 2), ("weak", "strong"), strict=True):
        plots[f"example-{kind}-tie"].draw(panel)
    persistence.suptitle("Who returns to the same people?", **heading)
    plots["behaviour-cosine"].draw(persistence)
Path(__file__).with_suffix(".svg").write_bytes(encode(figure, "svg"))
