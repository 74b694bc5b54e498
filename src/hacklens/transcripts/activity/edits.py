"""Read edits out of patches and sed scripts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from hacklens.transcripts.activity.actions import Mode
from hacklens.transcripts.activity.shell_syntax import unescape


class Edit(NamedTuple):
    """One hunk, with its context lines in both `old` and `new`."""

    path: str
    mode: Mode
    old: str
    new: str
    quote: str
    moved_to: str = ""


_FILE_HEADER = re.compile(
    r"\*\*\* (?P<verb>Add|Update|Delete) File: (?P<named>.+)|diff --git \S+ (?:b/)?(?P<git>\S+)"
)
_VERBS: dict[str, Mode] = {"Add": "replace", "Update": "edit", "Delete": "delete"}


def is_patch(text: str) -> bool:
    """Whether the text holds a unified diff or an `apply_patch` envelope."""
    return (
        "*** Begin Patch" in text
        or " File: " in text[:40]
        or "diff --git " in text
        or "\n+++ " in text
    )


def parse_patch(patch: str, path: str = "") -> Iterator[Edit]:
    """The hunks of a unified diff or an `apply_patch` envelope, even with wrong line counts."""
    mode: Mode = "edit"
    hunk: list[str] = []
    lines = patch.replace("\r\n", "\n").split("\n")
    for index, line in enumerate(lines):
        header = _FILE_HEADER.match(line)
        old_name = line.startswith("--- ") and "".join(lines[index + 1 : index + 2])[:4] == "+++ "
        if header or old_name or line.startswith("@@"):
            yield from _hunk(path, mode, hunk)
            hunk = []
        if header:
            path = (header["named"] or header["git"]).strip()
            mode = _VERBS.get(header["verb"], "edit")
            if mode == "delete":
                yield Edit(path, mode, "", "", line)
        elif old_name:
            before, after = (_diff_path(name) for name in lines[index : index + 2])
            path = before if after == "/dev/null" else after
            if after == "/dev/null" and mode != "delete":
                mode = "delete"
                yield Edit(path, mode, "", "", line)
            elif after != "/dev/null":
                mode = "replace" if before == "/dev/null" else "edit"
        elif line.startswith("deleted file mode"):
            mode = "delete"
            yield Edit(path, mode, "", "", lines[index - 1])
        elif line.startswith("new file mode"):
            mode = "replace"
        elif line.startswith("rename from "):
            yield Edit(line.removeprefix("rename from "), "delete", "", "", line, path)
        elif line.startswith("*** Move to: "):
            yield Edit(path, "delete", "", "", line, line.removeprefix("*** Move to: "))
        elif line[:1] in ("+", "-", " ", "") and not (line.startswith("+++ ") and not hunk):
            hunk.append(line)
    yield from _hunk(path, mode, hunk)


def _diff_path(line: str) -> str:
    path = line[4:].partition("\t")[0].strip()
    return path[2:] if path.startswith(("a/", "b/")) else path


def _hunk(path: str, mode: Mode, lines: list[str]) -> Iterator[Edit]:
    changed = [index for index, line in enumerate(lines) if line.startswith(("+", "-"))]
    if path and changed and mode != "delete":
        old = "\n".join(line[1:] for line in lines if line[:1] != "+").rstrip("\n")
        new = "\n".join(line[1:] for line in lines if line[:1] != "-").rstrip("\n")
        yield Edit(path, mode, old, new, "\n".join(lines[changed[0] : changed[-1] + 1][:8]))


_ADDRESS = r"(?:\d+|\$|/(?:[^/\\\n]|\\.){0,300}+/)"
_SED_COMMAND = re.compile(
    rf"[\s;{{}}]*+(?P<address>{_ADDRESS}(?:,\+?{_ADDRESS})?)?[ !{{]*+(?:n;\s*)?(?:"
    r"s(?P<bar>[^\w\s\\])(?P<old>(?:(?!(?P=bar))[^\\]|\\.)*+)(?P=bar)"
    r"(?P<new>(?:(?!(?P=bar))[^\\]|\\.)*+)(?P=bar)\w*"
    r"|(?P<verb>[aic])(?:\\\n?| )?(?P<text>.*)|(?P<delete>d))",
    re.S,
)
_REGEX_SYNTAX = re.compile(
    r"\\([^\w()])|\\[()b]|^\^|\$$|\.[*+]\??|\\[swdSn][*+]?|\[\[?[:^].*?\]+[*+]?|^ \*"
)
_BACK_REFERENCE = re.compile(r"(?<!\\)&|[\\$][1-9]")


def sed_edits(script: str) -> Iterator[tuple[str, str]]:
    """The (old, new) text of each sed or `perl -pe` command. Patterns are read, never run."""
    position = 0
    while command := _SED_COMMAND.match(script, position):
        position = command.end()
        address = command["address"] or ""
        target = _literal(address[1:].partition("/")[0]) if address[:1] == "/" else ""
        if command["bar"]:
            old, new = substitution(command["old"], command["new"])
            if not old and ".*" in command["old"] and not _BACK_REFERENCE.search(command["new"]):
                old = target or (address and f"line {address}")
            yield (target, new + target) if target and not old else (old, new)
        elif command["delete"]:
            yield target or f"line {address}", ""
        else:
            text = unescape(command["text"].replace("\\\n", "\n"))
            around = {"i": f"{text}\n{target}", "a": f"{target}\n{text}", "c": text}
            changed = command["verb"] == "c" and not target
            yield f"line {address}" if changed else target, around[command["verb"]]


def substitution(pattern: str, replacement: str) -> tuple[str, str]:
    """The text that a pattern stands for, and what it becomes."""
    groups = []
    if re.search(r"[\\$][1-9]", replacement):
        group = re.compile(r"\\\((.{0,200}?)\\\)" if "\\(" in pattern else r"\((.{0,200}?)\)")
        groups, pattern = group.findall(pattern), group.sub(r"\1", pattern)
    parts = dict(zip("123456789", map(_literal, groups), strict=False), **{"&": _literal(pattern)})
    new = _BACK_REFERENCE.sub(lambda used: parts.get(used[0][-1], ""), replacement, 9)
    return parts["&"], unescape(new).replace("\\", "")


def _literal(pattern: str) -> str:
    if "\\)" not in pattern:  # an escaped bracket that nothing closes opens no group
        pattern = pattern.replace("\\(", "(")
    return _REGEX_SYNTAX.sub(lambda found: found[1] or "", pattern)
