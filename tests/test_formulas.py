"""GitHub reads a page as Markdown before it looks for formulas, so they must survive that."""

import pytest
from manual import PAGES
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

PLAIN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
WITH_MATH = MarkdownIt("commonmark").enable("table")
WITH_MATH.use(dollarmath_plugin, allow_space=False, allow_digits=False)


def tokens(parser, page):
    return [token for block in parser.parse(page) for token in block.children or [block]]


def spoiled(page):
    """The formulas in which Markdown finds an escape, emphasis, a link, a tag or a line break."""
    formulas = [
        token.content.strip() for token in tokens(WITH_MATH, page) if token.type.startswith("math")
    ]
    texts = "\0".join(token.content for token in tokens(PLAIN, page) if token.type == "text")
    return [formula for formula in formulas if formula not in texts]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_formulas_come_through_markdown_unchanged(page):
    assert spoiled(page.read_text(encoding="utf-8")) == []


@pytest.mark.parametrize(
    "page", [r"$\{x\}$", r"$a\,b$", "$a*b$ or $c*d$", "$$\n{a}_{i} {b}_{j}\n$$"]
)
def test_a_formula_that_markdown_would_change_is_found(page):
    assert spoiled(page)
