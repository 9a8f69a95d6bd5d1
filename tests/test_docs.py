"""Every example in the README and the manual runs."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from commands import mixcover

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    """A block that starts with ``# NAME.py`` or ``# NAME.toml`` is saved under that name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    scope = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if named := re.match(r"# ([\w-]+\.(py|toml))\n", code):
            Path(named[1]).write_text(code)
        if language == "python":
            exec(compile(code, page.name, "exec"), scope)
        for line in code.replace("\\\n", " ").splitlines() if language == "sh" else ():
            if line.startswith("mixcover "):
                command, _, saved = line.partition(" > ")
                finished = mixcover(*shlex.split(command, comments=True)[1:])
                refuted = " verify " in line and finished.code == 1
                assert finished.code == 0 or refuted, f"{line}\n{finished.err}"
                if saved:
                    Path(saved.split()[0]).write_text(finished.out)
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    links = re.findall(r"\]\((?!https?:)([\w./-]+\.\w+)[#)]", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if str(page.relative_to(ROOT)) not in PAGES[0].read_text()
    ] == []
