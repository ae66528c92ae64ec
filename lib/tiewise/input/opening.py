"""Choose the source, and the transport, for the input that the settings name."""

from collections.abc import Callable, Sequence

from tiewise.input.file_source import FileSource
from tiewise.input.settings import InputSettings, ReadSettings
from tiewise.input.sources import Source
from tiewise.input.transports import DirectTransport, Transport
from tiewise.storage.base import local_path
from tiewise.storage.listing import is_local
lazy from tiewise.engine.core import Engine
lazy from tiewise.input.catalog import open_table
lazy from tiewise.input.failures import translate_query_errors
lazy from tiewise.input.spark_transport import SparkTransport


def open_source(settings: InputSettings, engine: Callable[[], Engine], is_here: bool) -> Source:
    """`is_here` says that plain paths are known to be this machine's, without asking Spark."""
    reading = settings.part(ReadSettings)
    if settings.table:
        return open_table(engine(), settings.table, reading)
    transport = transport_for(settings.inputs, engine, is_here)
    if isinstance(transport, DirectTransport):
        return FileSource.of(settings.inputs, reading, transport, engine)
    with translate_query_errors("Cannot read the input"):
        return FileSource.of(settings.inputs, reading, transport, engine)


def transport_for(
    patterns: Sequence[str], engine: Callable[[], Engine], is_here: bool
) -> Transport:
    if all(local_path(pattern) is not None for pattern in patterns):
        if is_here:
            return DirectTransport()
        if not engine().is_connect and all(is_local(p, engine().spark) for p in patterns):
            return DirectTransport()
    return SparkTransport(engine())
