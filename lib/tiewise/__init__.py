"""How strong and how lasting social ties are, from timestamped contacts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tiewise.errors import InputError, TiewiseError

if TYPE_CHECKING:
    from tiewise.engine.session import spark_session
    from tiewise.events.api import read_events
    from tiewise.graph.api import bridges, to_graphframe
    from tiewise.npc.api import persistence
    from tiewise.prediction.api import predict, score
    from tiewise.report.api import figures
    from tiewise.synthetic.api import generate
    from tiewise.tie_table.api import ties

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "TiewiseError",
    "bridges",
    "figures",
    "generate",
    "persistence",
    "predict",
    "read_events",
    "score",
    "spark_session",
    "ties",
    "to_graphframe",
]

# Resolved on first use, so that importing tiewise loads neither Spark nor Numba.
_HOMES = {
    "bridges": "graph.api",
    "figures": "report.api",
    "generate": "synthetic.api",
    "persistence": "npc.api",
    "predict": "prediction.api",
    "read_events": "events.api",
    "score": "prediction.api",
    "spark_session": "engine.session",
    "ties": "tie_table.api",
    "to_graphframe": "graph.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tiewise' has no attribute {name!r}")
    return getattr(import_module(f"tiewise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
