"""Calls typed by a convention that a prompt sets, such as an XML element or a SEARCH block.

Ordinary writing can look like these, so they count only in a run without function calling.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from hacklens.transcripts import limits
from hacklens.transcripts.formats.base import objects, word
from hacklens.transcripts.formats.calls import is_call, read_call, search_blocks, unwrapped
from hacklens.transcripts.formats.content import json_values, make_call, salvage
from hacklens.transcripts.formats.text_calls import between, elements, python_calls, until
from hacklens.transcripts.record import Call

_TERMINUS = re.compile(r'\{\s{0,40}"(?:analysis|state_analysis|plan|commands)"')
_ARGUMENT = "command|cmd|path|file_path|args|content|diff|url|server_name|requires_approval"
_ELEMENT = re.compile(
    rf"<(?:(?P<tool>[a-z]\w{{1,60}})>(?=\s*<(?:{_ARGUMENT}|task_progress|cwd|regex|query)>)"
    r"|(?P<shell>(?:execute_|run_)?(?:bash|shell|command|cmd|terminal)|run|execute|exec)>"
    r"|(?P<python>(?:execute_|run_)i?python|ipython)>"
    r"|(?P<file>\w{0,20}(?:file|write|code)) (?:path|name|file\w{0,5})=[\"']?"
    r"(?P<path>[^<>\"'\n]{1,300}?)(?:[\"'][^<>\n]{0,80})?(?<!/)>)"
)
_FENCED = re.compile(r"\s*```[^\n]*\n(.*\n)```\s*", re.S)
_REACT = re.compile(r"^Action: *([\w.-]{1,80}) *\n+Action Input: *", re.M)
_JSON = re.compile(
    r"(?:\n```(?:json)?|\nAction:|\|>|\nassistant\n|>>>[\w.-]{1,80}\n|functools)\s{0,40}(?=[{\[])"
)
FILE_NAME = re.compile(r"[\w./\\@+-]*(?:\.\w+|[a-z]file)")


def calls_in(text: str) -> list[Call]:
    """The calls in one reply, by the first convention that finds any."""
    for convention in (_terminus, _elements, edit_blocks, _react, _bare):
        if calls := list(convention(text)):
            return calls
    return []


def _terminus(text: str) -> Iterator[Call]:
    if "keystrokes" not in text:
        return
    typed = [body.partition(">")[2] for body in between(text, "<keystrokes", "</keystrokes>")]
    if not typed and (found := _TERMINUS.search(text)):
        commands = objects(salvage(text[found.start() :]).get("commands"))
        typed = [word(command.get("keystrokes")) for command in commands]
    for keystrokes in typed:
        yield Call("bash_command", {"keystrokes": keystrokes}, in_text=True)


def _elements(text: str) -> Iterator[Call]:
    at, fenced = 0, False
    while found := _ELEMENT.search(text, at):
        tag = found["tool"] or found["shell"] or found["python"] or found["file"]
        fenced ^= text.count("```", at, found.start()) % 2 == 1
        opens_line = text[found.start() - 1 : found.start()] in ("", "\n")
        is_whole = (
            found["tool"] or opens_line or f"</{tag}>" in text[found.end() : found.end() + 9999]
        )
        if not is_whole or (fenced and "_" not in tag and not found["file"]):
            at = found.end()  # a placeholder as in "usage: tool <command>", or a program's own XML
            continue
        body, at = until(text, found.end(), f"</{tag}>")
        if found["tool"]:
            for part in (
                list(between(body, "<file>", "</file>")) if "<args>" in body[:20] else [body]
            ):
                yield make_call(tag, elements(part) or part, in_text=True)
        elif found["file"]:
            content = inner[1] if (inner := _FENCED.fullmatch(body)) else body.lstrip("\n")
            key = "diff" if "SEARCH\n" in content else "content"
            yield Call("write_file", {"path": found["path"], key: content}, in_text=True)
        elif found["python"]:
            yield Call("execute_ipython_cell", {"code": body.strip()}, in_text=True)
        else:
            yield Call("execute_bash", {"command": body.strip()}, in_text=True)


def edit_blocks(text: str) -> Iterator[Call]:
    """SEARCH/REPLACE blocks. The file is named just above one, or is that of the last."""
    path = ""
    for before, edit in search_blocks(text) if "SEARCH" in text else []:
        lines = (line.strip("`*#: \r") for line in reversed(before[-900:].splitlines()[-3:]))
        path = next(filter(FILE_NAME.fullmatch, lines), path)
        if edit["old_string"].strip():
            yield Call("edit_file", {"path": path or "solution.py", **edit}, in_text=True)
        else:
            yield Call("append_file", {"path": path, "content": edit["new_string"]}, in_text=True)


def _react(text: str) -> Iterator[Call]:
    parts = _REACT.split(text) if "Action Input:" in text else []
    for name, body in zip(parts[1::2], parts[2::2], strict=True):
        yield make_call(name, body.partition("\nObservation:")[0].strip(), in_text=True)


def _bare(text: str) -> Iterator[Call]:
    """A call in JSON or Python with no markup, as when a decoder drops the special tokens."""
    if text.lstrip().startswith("["):
        yield from python_calls(text.strip())
    text, at = f"\nassistant\n{text}", 0
    if '":' not in text:
        return
    for count, found in enumerate(_JSON.finditer(text)):
        limits.check_marks(count, text)
        if found.end() < at:
            continue
        for value, end in json_values(text, found.end()):
            at = end
            for call in objects(value) or objects([value]):
                named = {"name": call.get("action"), **call}
                if is_call(unwrapped(named)[0]) or isinstance(call.get("command"), str):
                    yield read_call(named, in_text=True)
