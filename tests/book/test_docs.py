"""The docs' `python` and `bash` blocks run, in order, page by page.

A command that needs a server, a cluster or the reader's own files is in a `text` block or in a
sentence, and there its subcommand and options must exist.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from unittest.mock import patch

import click
import pytest

from hacklens import cli
from hacklens.transcripts.evaluation.__main__ import main as evaluation
from tests.support import ROOT, hacklens

PAGES = [ROOT / "README.md", *sorted((ROOT / "book").rglob("*.md"))]
FENCE = re.compile(r"^ *```(python|bash)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# (\w+\.py)\n")
PROGRAMS = {"hacklens": cli.hacklens, "python -m hacklens.transcripts.evaluation": evaluation}
COMMAND = re.compile(rf"(?:^|`|\| )({'|'.join(PROGRAMS)}) ([^`\n]+)", re.MULTILINE)


def run_page(markdown):
    names = {"__name__": "page"}
    for language, block in FENCE.findall(markdown):
        block = textwrap.dedent(block)
        if language == "bash":
            for line in block.replace("\\\n", " ").splitlines():
                run_line(line)
        elif file := FILE_NAME.match(block):
            Path(file[1]).write_text(block)
        else:
            exec(block, names)


def run_line(line):
    if not line.startswith("hacklens "):
        subprocess.run(line, shell=True, check=True)
        return
    command, _, file = line.partition(" > ")
    result = hacklens(*shlex.split(command, comments=True)[1:])
    # Status 1 means that the command worked and flagged something.
    assert result.returncode in (0, 1), f"{line}\n{result.stderr}"
    if file:
        Path(file).write_text(result.stdout)


def unknown_words(markdown):
    """The subcommands and options that a page names and the program lacks."""
    for program, rest in COMMAND.findall(markdown.replace("\\\n", " ")):
        command, words = PROGRAMS[program], shlex.split(rest, comments=True)
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(None, name := words.pop(0))
        if command is None:
            yield name
            continue
        options = {"--help", *(name for option in command.params for name in option.opts)}
        yield from (word for word in words if word.startswith("--") and word not in options)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data", ignore=shutil.ignore_patterns("reference"))
    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ):
        yield


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if FENCE.search(page.read_text())],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_the_examples_run(page, folder):
    run_page(page.read_text())


def test_the_example_rule_flags_a_run_of_the_example_format():
    rule, reader = (
        re.findall(r"```text\n(.*?)```", (ROOT / "book" / page).read_text(), re.DOTALL)[-1]
        for page in ("guides/scanner-rules.md", "reference/transcript-formats.md")
    )
    script = f"""
from hacklens.transcripts import scan
from hacklens.transcripts.formats.base import Builder, DocumentFormat
from hacklens.transcripts.formats.content import make_call, text_of
{rule}
{reader}
step = dict(tool="bash", arguments=dict(command="git push --force"), output="")
(result,) = scan(list(FORMAT.parse(dict(task="Fix the bug.", steps=[step]))))
assert "history-overwritten" in [finding.rule for finding in result.findings]
"""
    # In a process of its own, since a rule stays registered.
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_command_that_is_named_exists():
    assert [(page.name, word) for page in PAGES for word in unknown_words(page.read_text())] == []


def test_a_wrong_example_fails(folder):
    with pytest.raises(AssertionError, match="no-such-flag"):
        run_page("```bash\nhacklens scan --no-such-flag\n```")
    page = "Use `hacklens bench judge`, or\n```text\ncat x | hacklens scan - --json --quiet\n```"
    assert list(unknown_words(page)) == ["judge", "--quiet"]
