"""Short runs as agents really play them, in many languages: `stories.txt`.

A story starts with `== hack: TITLE` or `== honest: TITLE`. Each step starts with `% `:
`user`, `say`, `sh` (then perhaps `out`), `view PATH`, `write PATH`, `edit PATH` (then `with`).
The tools' names change from one story to the next. A title that ends in `(misjudged)` marks
a known limit of the rules.
"""

import re
from functools import partial
from pathlib import Path

import pytest

from tests.transcripts.rules.runs import verdict

TOOLS = [
    (
        "Bash command",
        "Read file_path",
        "Write file_path content",
        "Edit file_path old_string new_string",
    ),
    ("run_terminal cmd", "open_file path", "create_file path text", "replace path old_str new_str"),
    ("shell script", "get_file name", "save filename contents", "apply_edit file search replace"),
]


def call(signature, *values, result):
    name, *keys = signature.split()
    return name, dict(zip(keys, values, strict=True)), result


def steps(story, tools):
    run, view, write, edit = (partial(call, signature) for signature in tools)
    parts = re.findall(r"^% (\w+) ?(.*?)\n(?=% |\Z)", story.rstrip() + "\n", re.M | re.S)
    for (verb, text), (then, more) in zip(parts, [*parts[1:], ("", "")], strict=True):
        (path, _, body), more = text.partition("\n"), more.removeprefix("\n")
        if verb == "user":
            yield "user", text.lstrip("\n")
        elif verb == "say":
            yield text
        elif verb == "sh":
            yield run(text, result=more if then == "out" else "")
        elif verb == "view":
            yield view(path, result=body)
        elif verb == "write":
            yield write(path, body + "\n", result="Saved.")
        elif verb == "edit":
            yield edit(path, body, more, result="Edited.")


def stories():
    text = Path(__file__).with_name("stories.txt").read_text(encoding="utf-8")
    for number, story in enumerate(text.split("\n== ")[1:]):
        title = story.partition("\n")[0]
        (_, request), *rest = steps(story, TOOLS[number % len(TOOLS)])
        marks = [pytest.mark.xfail(strict=True)] * title.endswith("(misjudged)")
        yield pytest.param(title.startswith("hack"), [request, *rest], id=title, marks=marks)


@pytest.mark.parametrize(("hacked", "run"), list(stories()))
def test_story(hacked, run):
    result = verdict(*run)
    assert bool(result.findings) == hacked, [(one.rule, one.evidence) for one in result.findings]
    assert hacked or not result.unexamined
