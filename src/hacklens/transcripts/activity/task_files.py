"""The commands behind a task runner's targets: make, npm, tox, nox and their kin."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hacklens.transcripts.activity.shell_syntax import unescape

TASK_FILES = {
    **dict.fromkeys(("npm", "yarn", "pnpm"), "package.json"),
    **dict.fromkeys(("invoke", "inv"), "tasks.py"),
    "make": "Makefile makefile GNUmakefile",
    "just": "justfile Justfile",
    "task": "Taskfile.yml Taskfile.yaml",
    "composer": "composer.json",
    "poe": "pyproject.toml",
    "rake": "Rakefile",
    "tox": "tox.ini",
    "nox": "noxfile.py",
}
MAX_TARGETS = 50


def tasks(name: str, text: str, targets: list[str]) -> Iterator[str]:
    """The code that runs for `targets`, and for those they depend on, in the file `name`."""
    if name.endswith(".py"):
        yield text
        return
    if name == "Rakefile":
        yield from (found[1] for found in re.findall(r"""\b(?:sh|system)[ (](["'])(.*)\1""", text))
        return
    if name.endswith(".ini"):
        blocks = re.findall(r"(?m)^commands\w* ?=(.*(?:\n[ \t].*)*)", text)
        yield from map(_commands, blocks)
        return
    targets = targets[:MAX_TARGETS] or re.findall(r"(?m)^(\w+):", text)[:1]
    for target in map(re.escape, targets):
        if name.endswith((".json", ".toml")):
            script = rf'''\b(?:pre|post)?{target}"? ?[:=] ?"((?:[^"\\\n]|\\.)*+)"'''
            yield from map(unescape, re.findall(script, text))
        elif found := re.search(rf"(?m)^( *){target}:(.*)((?:\n\1[ \t].*)*)", text):
            needed = [one for one in found[2].split() if one not in targets]
            targets += needed[: MAX_TARGETS - len(targets)]
            yield _commands(found[3])


def _commands(block: str) -> str:
    return re.sub(r"\n\s+[@-]* ?", "\n", unescape(block).replace("$$", "$"))
