"""How strong and how lasting social ties are, from timestamped contacts."""

import warnings

from tiewise.errors import InputError, TiewiseError

# Lazy, so that importing tiewise loads neither Spark nor Numba.
lazy from tiewise.commands.api import save, write_report
lazy from tiewise.comparison.api import compare
lazy from tiewise.engine.session import spark_session
lazy from tiewise.events.api import read_events
lazy from tiewise.forecasting.api import forecast
lazy from tiewise.graph.api import bridges, to_graphframe
lazy from tiewise.npc.api import persistence
lazy from tiewise.prediction.api import predict, score, validate
lazy from tiewise.report.api import figures
lazy from tiewise.synthetic.api import generate
lazy from tiewise.tie_table.api import ties

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "TiewiseError",
    "bridges",
    "compare",
    "figures",
    "forecast",
    "generate",
    "persistence",
    "predict",
    "read_events",
    "save",
    "score",
    "spark_session",
    "ties",
    "to_graphframe",
    "validate",
    "write_report",
]

# What tiewise passes through pandas is tested on pandas 3, so this warning would only mislead.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
