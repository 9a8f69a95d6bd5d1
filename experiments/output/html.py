"""A document as HTML: a whole page, or a fragment for a notebook."""

import base64
import functools
import itertools
from pathlib import Path

import jinja2

from ... import __version__
from .document import Document, Picture, Title

NOTEBOOK_ROWS = 1500
"""Of one table. More would slow the whole notebook."""


def page(document: Document) -> str:
    """A self-contained page, with everything."""
    title = next(element for element in document if isinstance(element, Title))
    return _template().render(elements=document, title=title, whole_page=True, most_rows=None)


def fragment(document: Document) -> str:
    """HTML that takes its font and colours from the page around it."""
    return _template().render(elements=document, whole_page=False, most_rows=NOTEBOOK_ROWS)


def _passages(text: str) -> list[tuple[bool, list[str]]]:
    """The runs of lines in a paragraph, and whether each is a list."""
    runs = itertools.groupby(filter(None, text.split("\n")), lambda line: line.startswith("- "))
    return [(listed, [line.removeprefix("- ") for line in lines]) for listed, lines in runs]


def _image(picture: Picture) -> str:
    """A data URL. As an image, an SVG shares no ids or styles with the page and runs nothing."""
    from .style import rendered

    svg = rendered(picture.draw, "svg")
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["version"] = __version__
    environment.filters.update(passages=_passages, image=_image, kind=lambda e: type(e).__name__)
    return environment.get_template("page.html.jinja")
