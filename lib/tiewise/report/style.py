"""The look of every figure. The colours are Okabe and Ito's, for colour-blind readers."""

from collections.abc import Sequence
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from tiewise.report.words import compact

COLUMN, SPREAD = 4.3, 8.9
"""The widths of a figure, in inches."""

INK, MUTED, GREY, PALE, FAINT = "#1b2430", "#566170", "#98a1ad", "#d5dae1", "#edf0f3"
BLUE, SKY, GREEN = "#0072b2", "#56b4e9", "#009e73"
ORANGE, VERMILION, PURPLE = "#e69f00", "#d55e00", "#cc79a7"
SERIES = ((BLUE, "o"), (ORANGE, "s"), (GREEN, "^"), (PURPLE, "D"))
"""Series differ in marker too, for print without colour."""

SEQUENTIAL = LinearSegmentedColormap.from_list(
    "sequential", ["#f6f9fc", "#b9dcf2", "#4aa3d8", "#0a64a4", "#0b2c55"]
).with_extremes(bad=FAINT)
DIVERGING = LinearSegmentedColormap.from_list(
    "diverging", ["#a84300", "#eda266", "#faf8f5", "#6bb2dd", "#075a96"]
).with_extremes(bad="white")
ORDERED = LinearSegmentedColormap.from_list(
    "ordered", colormaps["viridis"]([0.85, 0.7, 0.55, 0.4, 0.25, 0.05])
)
"""For marks on white, so it leaves out the palest colours."""

SMALL = 7.5

# The first two have the same metrics. Matplotlib ships the third, which covers more scripts.
_FONTS = ["Arial", "Liberation Sans", "DejaVu Sans"]
_INSTALLED = [font for font in _FONTS if font in fontManager.get_font_names()]

RC: dict[str, Any] = {
    "font.family": [_INSTALLED[0], "sans-serif", _FONTS[-1]],
    "font.sans-serif": _FONTS,
    "font.size": 8.5,
    "text.color": INK,
    "text.parse_math": False,  # a user's $ is a dollar sign
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.labelcolor": MUTED,
    "axes.labelpad": 5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titlepad": 7,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.7,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    "legend.borderaxespad": 0.2,
    "svg.fonttype": "none",  # text stays text, to be searched and edited
    "svg.hashsalt": "tiewise",
    "pdf.fonttype": 42,  # journals refuse Type 3
    "savefig.dpi": 220,
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {
            "color": GREY,
            "labelcolor": MUTED,
            "labelsize": 8,
            "major.size": 2.5,
            "major.width": 0.6,
        }.items()
    },
}


def is_narrow(figure: Figure) -> bool:
    return figure.get_figwidth() < SPREAD


def panel(figure: Figure, x: str, y: str, title: str = "") -> Axes:
    axes = figure.add_subplot(xlabel=x, ylabel=y, title=title)
    axes.grid(axis="y")
    axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    return axes


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    """A row for each label, the first on top."""
    axes.set_yticks(range(len(labels)), labels, color=INK)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(False, axis="y")


def unframe(axes: Axes) -> None:
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    axes.grid(False)


def legend_below(figure: Figure, columns: int, title: str | None = None) -> None:
    figure.legend(loc="outside lower center", ncols=columns, title=title, title_fontsize=8)


def colour_key(figure: Figure, colours: ScalarMappable, axes: Axes, label: str) -> Colorbar:
    key = figure.colorbar(colours, ax=axes, label=label, aspect=28, pad=0.025)
    key.ax.spines[:].set_visible(False)
    key.ax.tick_params(length=0)
    key.locator = MaxNLocator(5, steps=[1, 2, 5, 10])
    return key


def as_percent(axis: Axis) -> None:
    axis.set_major_formatter(
        FuncFormatter(lambda share, _: f"{100 * share:.6f}".rstrip("0").rstrip(".") + "%")
    )


def as_counts(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: compact(value)))


def as_log_counts(axis: Axis, orders: float) -> None:
    """For a logarithmic axis that covers so many orders of magnitude."""
    steps = (1,) if orders > 2.7 else (1, 2, 5) if orders > 0.7 else range(1, 10)
    axis.set_major_locator(LogLocator(subs=steps, numticks=9))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: compact(value)))
