"""Every example in the README and the manual runs, and prints what its page shows."""

import pytest
from manual import PAGES, ROOT, ExampleError, empty_folder, links, outdated, with_mends
from shown_output import agrees, refreshed

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture(autouse=True)
def _away_from_the_clone():
    with empty_folder():
        yield


@each_page
def test_examples_print_what_is_shown(page):
    mends = outdated(page)
    assert page.read_text(encoding="utf-8") == with_mends(page, mends), (
        f"To refresh it: python tests/support/manual.py {page.relative_to(ROOT)}"
    )
    assert not mends


@each_page
def test_links_lead_somewhere(page):
    assert [target for target in links(page) if not target.exists()] == []


def test_every_page_is_reachable_from_the_index():
    waiting, reached = [ROOT / "docs" / "index.md"], set()
    while waiting:
        page = waiting.pop()
        reached.add(page)
        waiting += set(links(page)) & set(PAGES[1:]) - reached
    assert set(PAGES[1:]) - reached == set()


def written(folder, *blocks):
    page = folder / "page.md"
    page.write_text("".join(f"Prose.\n\n```{kind}\n{body}\n```\n\n" for kind, body in blocks))
    return page


def test_wrong_output_is_found_and_mended(tmp_path):
    python = ("python", "import os\nprint(6 * 7, os.path.abspath('a.nc'))")
    shell = ("sh", "mixcover studies grid > grid.toml\npython -c 'print(1); print(2)'  # two lines")
    page = written(tmp_path, python, ("text", "41 ./a.nc"), shell, ("text", "1"))
    mends = outdated(page)
    assert list(mends.values()) == ["42 ./a.nc\n", "1\n2\n"]
    page.write_text(with_mends(page, mends))
    assert outdated(page) == {}


@pytest.mark.parametrize(
    "blocks",
    [
        [("text", "output of nothing")],
        [("console", "$ mixcover studies"), ("text", "never compared")],
        [("console", "$ mixcover studies\nnever compared")],
        [("console", "$ .venv/bin/mixcover run grid --repz 5")],
        [("console", "$ cd here && mixcover walk")],
        [("sh", "mixcover bound --n -5")],
        [("sh", "mixcover bound --n 5  # exits with 2")],
        [("sh", "python -c 'raise SystemExit(1)'")],
        [("sh", "mixcover studies | head")],
        [("sh", "cd elsewhere")],
        [("bash", "mixcover studies")],
        [("", "no language")],
    ],
    ids=lambda blocks: blocks[0][1],
)
def test_an_example_that_fails_or_escapes_checking_is_refused(tmp_path, blocks):
    with pytest.raises(ExampleError):
        outdated(written(tmp_path, *blocks))


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("a 0.533\nb 0.95\nc 12\ntook 1.2 s", True),
        ("a   0.534\n...\ntook 3 minutes", True),
        ("...\nc 12\n...", True),
        ("a 0.535\n...", False),
        ("a -0.533\n...", False),
        ("...\nb 0.96\n...", False),
        ("...\nc 13\n...", False),
        ("a 0.533\nb 0.95", False),
        ("b 0.95\n...", False),
        ("...\nc 12\n...\nb 0.95\n...", False),
        ("...", False),
    ],
)
def test_only_cuts_timings_and_last_digits_may_differ(shown, expected):
    assert agrees(shown, "a 0.533\nb 0.95\nc 12\ntook 1.2 s\n") == expected


def test_refreshing_keeps_the_cuts():
    printed = "The mean is 0.61.\nA remark.\n\nname  width\nnew   0.5\nauto  0.31\nlast  0.9\n"
    shown = "The mean is 0.53.\n...\nname  width\nauto  0.25\n...\nNo longer printed.\n...\n"
    expected = "The mean is 0.61.\n...\nname  width\nnew   0.5\nauto  0.31\n...\n"
    assert refreshed(shown, printed) == expected
    assert refreshed("...\nNo longer printed.\n...\n", printed) == printed
