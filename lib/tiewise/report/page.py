"""The files of a report: one HTML page that needs nothing else, and each plot as SVG and PDF."""

from base64 import b64encode
from collections.abc import Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined

from tiewise import __version__
from tiewise.report.drawing import draw, encode
from tiewise.report.outline import Outline

PAGE, FIGURES = "report.html", "figures"


def report_files(outline: Outline) -> Iterator[tuple[str, bytes]]:
    """Each file's name in the results folder, and its content."""
    images, phone_images = {}, {}
    for plot in outline.plots:
        figure = draw(plot)
        svg = encode(figure, "svg")
        yield f"{FIGURES}/{plot.name}.svg", svg
        yield f"{FIGURES}/{plot.name}.pdf", encode(figure, "pdf")
        images[plot.name] = _data_uri(svg)
        if plot.is_wide:
            phone_images[plot.name] = _data_uri(encode(draw(plot, for_phone=True), "svg"))
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        report=outline, images=images, phone_images=phone_images, version=__version__
    )
    yield PAGE, page.encode()


def _data_uri(svg: bytes) -> str:
    """As an image, an SVG can neither run a script nor clash with another's ids."""
    return "data:image/svg+xml;base64," + b64encode(svg).decode()
