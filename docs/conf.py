"""The manual as a site: ``sphinx-build -W -c docs . build/site``."""

import inspect
import json
from collections import namedtuple
from importlib.resources import files
from pathlib import Path

from docutils import nodes
from py_mini_racer import JSEvalException, MiniRacer
from sphinx.util import logging

import mixcover
from mixcover.generators.loss import Loss
from mixcover.generators.processes.base import BaseProcess
from mixcover.generators.source import Source

project = "mixcover"
release = mixcover.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinxcontrib.katex",
]

# The repository's root is the source, so that pages may link to the README and the changelog.
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**"]
exclude_patterns = [".*", "build"]

html_theme = "furo"
html_title = f"mixcover {release}"
html_static_path = ["_static"]
html_show_copyright = False
html_copy_source = False
highlight_language = "python"
smartquotes_action = "De"  # dashes only: the quotes in a docstring must survive a copy

# Anchors and dollar signs are read as GitHub reads them.
myst_heading_anchors = 4
myst_enable_extensions = ["dollarmath"]
myst_dmath_allow_space = False
myst_dmath_allow_digits = False

# The browser sets MathML by itself, so KaTeX needs no style sheet or font from the network.
# It leaves no room around the names of functions, and too much around bars, so macros mend that.
MACROS = {
    rf"\{name}": rf"\kern{{0.15em}}\mathrm{{{name}}}\kern{{0.1em}}" for name in ["ln", "exp", "cos"]
}
MACROS |= {r"\lvert": "|", r"\rvert": "|"}
katex_options = f'output: "mathml", macros: {json.dumps(MACROS)}'
katex_css_path = "site.css"

default_role = "py:obj"
autosummary_generate = False
autodoc_typehints = "none"  # the docstrings give the types
napoleon_google_docstring = False
napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]  # allows "low, high : float"
add_module_names = False
toc_object_entries_show_parents = "hide"

# The parts of the sidebar. Within each, pages come in the order of the front page's tables.
CONTENTS = {
    "Guide": ["tutorial.md", "guide/*.md"],
    "Reference": ["reference/*.md", "glossary.md"],
    "Findings": ["findings/*.md"],
    "Project": ["../README.md", "../CHANGELOG.md", "contributing.md"],
}

# The sections of the API page, each with its directive. The methods of a process are the
# simulator's, but for those that ``Process`` describes once.
FUNCTIONS = "Functions", ".. autofunction:: {}"
SOURCES = "Processes, losses and scenarios", ".. autoclass:: {}"
CLASSES = (
    "Results, splitters and other classes",
    ".. autoclass:: {}\n   :members:\n   :inherited-members: tuple, str",
)
ERRORS = "Errors and warnings", ".. autoexception:: {}"
TupleField = type(namedtuple("Sample", "field").field)


def add_contents(app, name, source):
    """Append the sidebar to the front page here, so that its file stays plain Markdown."""
    if name != app.config.root_doc:
        return
    here = Path(app.confdir)
    for caption, patterns in CONTENTS.items():
        pages = [page.relative_to(here).as_posix() for each in patterns for page in here.glob(each)]
        pages.sort(key=lambda page: source[0].rfind(f"]({page})"))
        lines = [f":caption: {caption}", ":hidden:", "", *pages]
        source[0] += "\n".join(["", "```{toctree}", *lines, "```", ""])


def api_section(thing):
    if not inspect.isclass(thing):
        return FUNCTIONS
    if issubclass(thing, Exception):
        return ERRORS
    return SOURCES if issubclass(thing, BaseProcess | Source | Loss) else CLASSES


def add_api(app, name, source):
    """Append each public name to the API page, under a table of its section."""
    if name != "docs/reference/api":
        return
    for section in FUNCTIONS, SOURCES, CLASSES, ERRORS:
        heading, directive = section
        names = [
            each for each in mixcover.__all__ if api_section(getattr(mixcover, each)) == section
        ]
        lines = [".. currentmodule:: mixcover", "", ".. autosummary::", "   :nosignatures:", ""]
        lines += [f"   {each}" for each in names]
        lines += ["", *map(directive.format, names)]
        source[0] += "\n".join(["", f"## {heading}", "", "```{eval-rst}", *lines, "```", ""])


def skip_tuple_fields(app, what, name, member, skip, options):
    """Their class lists them under Attributes, and their own docstrings give only a position."""
    return skip or isinstance(member, TupleField)


def check_formulas(app, env):
    """Warn of each formula that KaTeX would fail on in the reader's browser."""
    with MiniRacer() as javascript:
        javascript.eval((files("sphinxcontrib") / "katex.min.js").read_text(encoding="utf-8"))
        for name in env.found_docs:
            for node in env.get_doctree(name).findall(is_formula):
                options = {"displayMode": isinstance(node, nodes.math_block), "macros": MACROS}
                try:
                    javascript.call("katex.renderToString", node.astext(), options)
                except JSEvalException as error:
                    reason = str(error).splitlines()[0]
                    logging.getLogger(__name__).warning(reason, location=node)


def is_formula(node):
    return isinstance(node, nodes.math | nodes.math_block)


def setup(app):
    app.connect("source-read", add_contents)
    app.connect("source-read", add_api)
    app.connect("autodoc-skip-member", skip_tuple_fields)
    app.connect("env-updated", check_formulas)
