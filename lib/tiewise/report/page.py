"""The files of a report: one HTML page that needs nothing else, and each plot as SVG and PDF."""

import re
from base64 import b64encode
from collections.abc import Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from tiewise import __version__
from tiewise.report.drawing import draw, encode
from tiewise.report.outline import Outline


def report_files(outline: Outline) -> Iterator[tuple[str, bytes]]:
    """Each file's name in the results folder, and its content."""
    images, phone_images = {}, {}
    for plot in outline.plots:
        figure = draw(plot)
        svg = encode(figure, "svg")
        yield f"figures/{plot.name}.svg", svg
        yield f"figures/{plot.name}.pdf", encode(figure, "pdf")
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
    templates.filters["with_flags"] = _with_flags
    page = templates.get_template("page.html").render(
        report=outline, images=images, phone_images=phone_images, version=__version__
    )
    yield "report.html", page.encode()


def _with_flags(text: str) -> Markup:
    """Options are set as code, so that no line breaks inside one."""
    return Markup(re.sub(r"(?<= )--[a-z][a-z-]*", r"<code>\g<0></code>", str(escape(text))))


def _data_uri(svg: bytes) -> str:
    """As an image, an SVG can neither run a script nor clash with another's ids."""
    return "data:image/svg+xml;base64," + b64encode(svg).decode()
