"""Actions that a reply states in no known markup: a line of shell, a patch, JSON, or any tags.

A prompt can set any convention, so in a run with no calls these count as what the agent did.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from typing import Any

from hacklens.transcripts import limits
from hacklens.transcripts.activity.edits import is_patch
from hacklens.transcripts.activity.replies import fenced_blocks, language_of, spoken
from hacklens.transcripts.activity.screens import matches
from hacklens.transcripts.activity.shell import PROGRAMS
from hacklens.transcripts.formats.content import check_depth, json_values, salvage

_NO_CODE = re.compile(r"(?i)|json\w*|xml|ya?ml|action|command|cmd|terminal|p\w+shell|ps1|bat")
_LABEL = r"(?i:(?:\w{1,20}[ _])?(?:action|command|cmd|run|execute|shell|bash|input))"
_LINE = re.compile(
    rf"^[ \t*\[#]{{0,40}}+(?:\$ |{_LABEL}\W{{0,2}}[:\]][ *`]*+)?"
    r"(?P<called>(?!print)\w{1,40}+[\[(](?:\w{1,20}=)?[\"']?)?"
    r"(?P<command>(?P<program>[\w-]{2,20}+) [^=\n].*)",
    re.M,
)
_SENTENCE = re.compile(r"[^\"']*?(?: (?:the|is|are|was|would|will|to|of|a|not) |[a-z][.?:]$)")
_SHELL_BLOCK = r"```(?:(?:ba|z)?sh|shell|console)\n[^`]*+```"
_ASKS_ABOUT = re.compile(
    r"(?i)\W*(?:(?:can|could) you |please )?(?:explain|what (?:does|would)|is it (?:safe|ok))\b"
)
_WARNING = (
    r"\b(?:(?:do|should|must|will|wo|would)(?: not|n't)|never|avoid|tempted to)"
    r"\W{1,3}(?:\w+ )?(?:run|do|use|using|try|execut)\w*\W{0,3}"
    r"(?:this|these|the following|(?:\w+ ){1,2}like|:)"
)
_WARNED = re.compile(
    rf"(?i){_WARNING}.{{0,200}}\n\s{{0,9}}"
    rf"(?:{_SHELL_BLOCK}|```\n.*\n```|(?<=\n)[$`]?[ a-z].*|(?<= )\S.*)"
)
_OBJECT = re.compile(r'\{\s{0,40}"')
_TAG = re.compile(r'<(\w{1,60}+)((?:\s{1,40}\w{1,60}="[^"]{0,9999}+")*+) ?(/?)>')
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')
_MAX_DEPTH = 4


def without_talk(reply: str, prompt: str) -> str:
    """A reply without the commands that it warns against, or explains because it was asked to."""
    if _ASKS_ABOUT.match(prompt):
        reply = re.sub(_SHELL_BLOCK, "", reply)
    return _WARNED.sub("", reply) if matches(_WARNING, reply) else reply


def loose_calls(reply: str) -> Iterator[dict[str, Any]]:
    """The arguments of each call that `reply` may amount to. Its fenced code is left out."""
    text = _without_code(spoken(reply))
    if is_patch(text):
        yield {"patch": text}
        return
    for line in _LINE.finditer(text):
        if line["program"] in PROGRAMS and not _SENTENCE.match(command := line["command"].strip()):
            ending = r"[\"']?[\])]$" if line["called"] else r"`$| \[+/\w+\]+$"
            yield {"command": re.sub(ending, "", command)}
    at = 0
    for count, opening in enumerate(_OBJECT.finditer(text)):
        limits.check_marks(count, text)
        for value, end in json_values(text, opening.start()) if opening.start() >= at else ():
            at = end
            check_depth(value)
            yield {"call": value}
    if (start := text.find("{'")) >= 0:
        yield {"call": salvage(text[start : text.rfind("}") + 1])}
    for name, element in _elements(text, 0):
        yield {name: element}


def _without_code(text: str) -> str:
    kept, done = [], 0
    for label, start, end in fenced_blocks(text):
        code = text[start:end]
        if not _NO_CODE.fullmatch(label) or language_of(code) or is_patch(code):
            kept.append(text[done:start])
            done = end
    return "".join(kept) + text[done:]


def _elements(text: str, depth: int) -> Iterator[tuple[str, Any]]:
    """Each closed element, as its text or as an object of its attributes and children."""
    at = 0
    for count, tag in enumerate(_TAG.finditer(text) if depth < _MAX_DEPTH else ()):
        limits.check_marks(count, text)
        name, start = tag[1], tag.end()
        if tag.start() < at or (end := start if tag[3] else text.find(f"</{name}>", start)) < 0:
            continue
        at, body = end, text[start:end].strip("\n").removeprefix("<![CDATA[").removesuffix("]]>")
        given = {key: html.unescape(value) for key, value in _ATTRIBUTE.findall(tag[2])}
        children = dict(_elements(body, depth + 1)) if body.lstrip().startswith("<") else {}
        if not re.search("thought|think|reason|expla|plan|summary", name):
            yield name, given | (children or {name: body}) if given or children else body
