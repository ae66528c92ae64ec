"""From a plot to a Matplotlib figure, and on to SVG and PDF."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from tiewise.report.content import Plot
from tiewise.report.style import COLUMN, RC, SPREAD

# Without dates, the same results give the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}


class ReportFigure(Figure):
    """A figure that a notebook shows by itself, without pyplot."""

    def _repr_svg_(self) -> str:
        return encode(self, "svg").decode()


@contextmanager
def styled() -> Iterator[None]:
    """Draw in the report's style, whatever the caller's, and leave theirs as it was."""
    with style.context(RC, after_reset=True), warnings.catch_warnings():
        # The reader's fonts, not Matplotlib's, draw the text of an SVG.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def draw(plot: Plot, for_phone: bool = False) -> Figure:
    width = SPREAD if plot.is_wide and not for_phone else COLUMN
    height = plot.phone_height if for_phone and plot.phone_height else plot.height
    with styled():
        layout = ConstrainedLayoutEngine(w_pad=0.06, h_pad=0.06)
        figure = ReportFigure((width, height), layout=layout)
        plot.draw(figure)
        # Laid out once here, or else each file that is saved would draw it twice.
        layout.execute(figure)
        figure.set_layout_engine(None)
    return figure


def encode(figure: Figure, kind: Literal["svg", "pdf"]) -> bytes:
    content = io.BytesIO()
    with styled():
        figure.savefig(content, format=kind, metadata=_METADATA[kind])
    return content.getvalue()
