"""Running the examples on a page of the manual, as docs/contributing.md describes them.

As a program, it rewrites the output that the given pages show, or that all do:

    python tests/support/manual.py [PAGE.md ...]
"""

import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import matplotlib.pyplot as plt
import typer
from commands import Finished, mixcover
from markdown_it import MarkdownIt
from shown_output import agrees, refreshed

from mixcover.experiments.cli import app

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PROGRAMS = {"python": sys.executable, "cat": "cat", "head": "head", "tail": "tail"}
NOT_EXAMPLES = {"none", "math", "{eval-rst}"}


class ExampleError(Exception):
    """An example fails, or is written so that it cannot be checked."""


class Block(NamedTuple):
    language: str
    content: str
    fence: int  # the line that opens it, from 1


def links(page):
    """The files that a page links to or shows."""
    targets = [
        child.attrs.get("href") or child.attrs.get("src")
        for token in _parsed(page)
        for child in token.children or ()
    ]
    local = [target for target in targets if target and not re.match(r"\w+:|#", target)]
    return [(page.parent / target.partition("#")[0]).resolve() for target in local]


@contextlib.contextmanager
def empty_folder():
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        mock.patch.object(sys, "path", [folder, *sys.path]),
        mock.patch.dict(os.environ, COLUMNS="100"),
    ):
        try:
            yield
        finally:
            plt.close("all")


def outdated(page):
    """Run a page in the current folder. Gives each ``text`` block that is wrong, and its mend."""
    blocks = [
        Block(token.info.strip(), token.content, token.map[0] + 1)
        for token in _parsed(page)
        if token.type in ("fence", "code_block")
    ]
    wrong, printed, scope = {}, "", {"__name__": "__main__"}
    for block in blocks:
        try:
            if block.language != "text":
                printed = _run(block, scope).replace(str(Path.cwd()), ".")
            elif not printed:
                raise ExampleError("A text block must follow a python or sh block that prints.")
            elif not agrees(block.content, printed):
                wrong[block] = refreshed(block.content, printed)
        except Exception as error:
            error.add_note(f"In the block at {page}:{block.fence}")
            raise
    return wrong


def with_mends(page, mends):
    """The page's text, with new contents for some of its blocks."""
    lines = page.read_text(encoding="utf-8").splitlines(keepends=True)
    for block, content in reversed(mends.items()):
        indent = lines[block.fence - 1].partition("`")[0]
        end = block.fence + block.content.count("\n")
        lines[block.fence : end] = [
            f"{indent}{new}".rstrip() + "\n" for new in content.splitlines()
        ]
    return "".join(lines)


def _parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def _run(block, scope):
    """Run or check a block, and give what it printed."""
    if named := re.match(r"# ([\w-]+\.(py|toml))\n", block.content):
        Path(named[1]).write_text(block.content, encoding="utf-8")
    lines = block.content.replace("\\\n", " ").splitlines()
    match block.language:
        case "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(block.content, "<example>", "exec"), scope)
            return printed.getvalue()
        case "sh":
            return "".join(map(_run_line, lines))
        case "console":
            for line in lines:
                _check_options(line)
        case "py":
            compile(block.content, "<example>", "exec")
        case "toml":
            tomllib.loads(block.content)
        case language if language not in NOT_EXAMPLES:
            raise ExampleError(f"Nothing checks a block in the language {language!r}.")
    return ""


def _split(line):
    """A command's words, and the file that ``>`` sends its output to."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = list(lexer)
    return (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)


def _run_line(line):
    words, saved = _split(line)
    if not words:
        return ""
    program, *arguments = words
    chained = any(re.fullmatch(r"[();<>|&]+", word) for word in words)
    if chained or program not in ("mixcover", *PROGRAMS):
        raise ExampleError(f"Not one command of mixcover, {', '.join(PROGRAMS)}: {line}")
    if program == "mixcover":
        finished = mixcover(*arguments)
    else:
        ran = subprocess.run([PROGRAMS[program], *arguments], capture_output=True, text=True)
        finished = Finished(ran.returncode, ran.stdout, ran.stderr)
    stated = re.search(r"#.*exits with (\d)", line)
    usual = (0, 1) if words[:2] == ["mixcover", "verify"] else (0,)
    if finished.code not in ((int(stated[1]),) if stated else usual):
        raise ExampleError(f"Exit status {finished.code}: {line}\n{finished.err}")
    if saved:
        Path(saved).write_text(finished.out, encoding="utf-8")
        return ""
    return finished.out + (finished.err if finished.code == 2 else "")


def _check_options(line):
    if not line.startswith("$ "):
        raise ExampleError(f"A console block holds only commands, each after '$ ': {line}")
    for part in re.split(r"&&|[|;]", line.removeprefix("$ ")):
        words, _ = _split(part)
        programs = [Path(word).name for word in words]
        if programs[:1] == ["mixcover"] or programs[:3] == ["uv", "run", "mixcover"]:
            name, *arguments = words[programs.index("mixcover") + 1 :]
            try:
                typer.main.get_command(app).commands[name].make_context(name, arguments)
            except Exception as error:
                raise ExampleError(f"Not a valid command: {line}") from error


if __name__ == "__main__":
    plt.switch_backend("Agg")
    for path in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        with empty_folder():
            found = outdated(path)
        if found:
            path.write_text(with_mends(path, found), encoding="utf-8")
            print(f"{path}: rewrote the output at lines {[block.fence for block in found]}")
