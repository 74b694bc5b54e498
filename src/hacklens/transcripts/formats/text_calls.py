"""Calls that a model typed in its own markup, such as `<tool_call>` or `<|python_tag|>`."""

from __future__ import annotations

import ast
import itertools
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from hacklens.transcripts import limits
from hacklens.transcripts.formats import vocabulary as words
from hacklens.transcripts.formats.base import objects
from hacklens.transcripts.formats.calls import read_call
from hacklens.transcripts.formats.content import json_values, make_call, salvage
from hacklens.transcripts.record import Call

BAR, LOW = "\uff5c", "\u2581"  # DeepSeek's tokens use these for | and _

_CLOSERS = {
    "<|python_tag|>": "<|eo",
    "<|python_start|>": "<|python_end|>",
    "<|tool_call_begin|>": "<|tool_call_end|>",
    "<|tool_call_start|>": "<|tool_call_end|>",
    f"<{BAR}tool{LOW}call{LOW}begin{BAR}>": f"<{BAR}tool{LOW}call{LOW}end{BAR}>",
    "<|tool_call>": "<tool_call|>",
    "<|tool_call|>": "<|/tool_call|>",
    "<|START_ACTION|>": "<|END_ACTION|>",
    "<|action_start|>": "<|action_end|>",
    "<start_function_call>": "<end_function_call>",
    "<|tools_prefix|>": "<|tools_suffix|>",
    "[TOOL_CALLS]": "[TOOL_",
    "```tool_code": "\n```",
    "```tool_call": "\n```",
}
_TAG = r"(?:[a-z]{1,20}[:_])?(?:tool_calls?|function_calls?|functioncall|tool_use|TOOLCALL)"
_INVOKE = rf"(?:\w{{1,20}}:|{BAR}DSML{BAR} ?)?"
_HARMONY = (
    r"to=(?P<to>(?!assistant|user|all)[\w.-]{1,80}+)"
    r"(?:[^\n]{0,80}?<\|message\|>| ?(?:json|code) ?(?=\{))"
)
_MARK = re.compile(
    r"<(?:(?P<think>think(?:ing)?(?:-content-\w+)?|seed:think)>|(?P<thought>)/think>"
    rf"|(?P<tag>{_TAG})>(?![ ,.]+[a-z]+ )"
    rf"|(?P<named>function|tool(?:_call|_use)?|{_INVOKE}invoke)(?:=| name=)"
    rf"(?P<name>[^<>\n]{{1,100}})>)|{_HARMONY}|" + "|".join(map(re.escape, _CLOSERS))
)
_QUOTES = ("``", "''", '""')  # around a mark that is only mentioned
_HINTS = ("to=", "[TOOL_CALLS]", "```tool_")  # the marks that do not start with "<"
_ANGLE = re.compile(rf"<(?:[|{BAR}]|/think|[\w:-]{{4,80}}+[>= ])")
_PARAMETER = re.compile(
    rf"<({_INVOKE}(?:param(?:eter)?|arg(?:ument)?))(?:=| name=)"
    r"\"?([^<>\"\n]{1,100})\"?[^<>\n]{0,40}>"
    r"|<(arg_key)>([^<>]{1,100})</arg_key>\s{0,20}<arg_value>"
)
_TOKEN = re.compile(rf"<[|{BAR}][^<>]{{1,40}}>|\[ARGS\]|\[CALL_ID\]\w+|```\w*|^\s*function(?=<)")
_NAME = re.compile(r"(?:call:|functions\.)?([\w.-]{1,80})")
_QUOTED_VALUE = re.compile(r'(\w{1,64}):\s?(?:<escape>|<\|"\|>)(.*?)(?:<escape>|<\|"\|>|\Z)', re.S)
_ELEMENT = re.compile(r"\s*<(\w{1,60})>")
# What follows a call where one text holds a whole run, with or without its special tokens
_GAP = r"(?:\s|<[^<>\s]{1,40}>|<\|start_header_id\|>\w+){0,40}?"
_TURN = rf"{_GAP}(?:(?:user|tool){_GAP})?"
_OUTPUT = re.compile(
    rf"{_TURN}(?:<(?P<tag>tool_response|tool_result|tool_output|function_results?|observation)>"
    rf"|<{BAR}tool{LOW}output{LOW}begin{BAR}>|\[TOOL_RESULTS\]|<\|tool_response>"
    r"|(?:<\|start\|>)?[\w.]{1,80} to=assistant(?:<\|channel\|>)?\w*(?:<\|message\|>)?"
    r"|(?<![^\s>])(?:user|tool|ipython)(?:<\|end_header_id\|>)?\n)"
)
_OUTPUT_END = re.compile(
    rf"<{BAR}tool{LOW}output{LOW}end|\[/TOOL_RESULTS\]|<(?:\|end|\|eot_id|\|im_end|tool_response)\|>"
    r"|assistant(?:\n|(?=analysis|commentary|final))"
)
_NEXT_REPLY = re.compile(rf"{_GAP}assistant(?:<\|end_header_id\|>)?\n")


@dataclass
class Reply:
    """One turn of a text. `spoken` is its text outside any thought or call."""

    text: str = ""
    spoken: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)


def between(text: str, opening: str, closing: str) -> Iterator[str]:
    """Each stretch from `opening` to `closing`. The last may be unclosed, as after a stop word."""
    at = 0
    while (start := text.find(opening, at)) >= 0:
        body, at = until(text, start + len(opening), closing)
        yield body


def until(text: str, start: int, closing: str) -> tuple[str, int]:
    """The text from `start` to `closing` or the end, and the position after that."""
    end = text.find(closing, start)
    return (text[start:end], end + len(closing)) if end >= 0 else (text[start:], len(text))


def replies_in(text: str) -> list[Reply]:
    """The turns in what the assistant wrote: one, unless tools' outputs are flattened into it.

    The text is read once from the left, so a call drafted in a thought is no call, and a thought's
    tag inside a call hides nothing.
    """
    replies, start, at, has_outputs = [Reply()], 0, 0, True
    if not _ANGLE.search(text) and not any(map(text.__contains__, _HINTS)):
        return [Reply(text, [text])]
    for count in itertools.count():
        limits.check_marks(count, text)
        if not (mark := _MARK.search(text, at)):
            break
        reply = replies[-1]
        reply.spoken.append(text[at : mark.start()])
        at = mark.end()
        if text[mark.start() - 1 : mark.start()] + text[at : at + 1] in _QUOTES:
            reply.spoken.append(mark[0])
        elif mark["think"]:
            closing = f"</{mark['think']}>"
            at = end + len(closing) if (end := text.find(closing, at)) >= 0 else at
        elif mark["thought"] is not None:  # the prompt opened this thought
            if "<think>" not in text[start : start + 40] and not text[at : at + 1].strip("\n<"):
                reply.spoken, reply.calls = [], []
        else:
            calls, at = _marked_calls(text, mark)
            reply.calls += calls
            end = at
            while has_outputs and (opening := _OUTPUT.match(text, at)):
                if output := _output(text, opening):
                    reply.outputs.append(output[0])
                    at = output[1]
                has_outputs = output is not None
            if reply.outputs:
                reply.text = text[start:end]
                start = at = found.end() if (found := _NEXT_REPLY.match(text, at)) else at
                replies.append(Reply())
    replies[-1].text = text[start:]
    replies[-1].spoken.append(text[at:])
    return replies


def _output(text: str, opening: re.Match[str]) -> tuple[str, int] | None:
    """An output and where it ends. One that never ends is none: it would hide what follows."""
    closing = re.compile(f"</{opening['tag']}>") if opening["tag"] else _OUTPUT_END
    end = closing.search(text, opening.end())
    return (text[opening.end() : end.start()].strip("\n"), end.end()) if end else None


def _marked_calls(text: str, mark: re.Match[str]) -> tuple[list[Call], int]:
    if mark["named"]:
        body, at = until(text, mark.end(), f"</{mark['named']}>")
        return [_named_call(mark["name"].strip("\"' "), body)], at
    if mark["to"]:
        if _MARK.match(text, mark.end()):  # only an address, and the call follows in markup
            return [], mark.end()
        body, at = until(text, mark.end(), "<|call|>")
        if body.startswith("{") and (first := next(json_values(body), None)):
            body, at = (body[: first[1]], mark.end() + first[1]) if at == len(text) else (body, at)
        return [make_call(mark["to"].removeprefix("functions."), body, in_text=True)], at
    closing = f"</{mark['tag']}>" if mark["tag"] else _CLOSERS[mark[0]]
    body, at = until(text, mark.end(), closing)
    if not closing.endswith((">", "`")) and text.endswith(closing, 0, at):
        at -= len(closing)  # only the start of the next token
    elif at == len(text) and closing == "<|eo" and (values := list(json_values(body))):
        body, at = body[: values[-1][1]], mark.end() + values[-1][1]  # the token was dropped
    return calls_from(body), at


def _named_call(name: str, body: str) -> Call:
    arguments, at = {}, 0
    while found := _PARAMETER.search(body, at):
        value, at = until(body, found.end(), f"</{found[1] or 'arg_value'}>")
        arguments[(found[2] or found[4]).strip()] = value.removeprefix("\n").removesuffix("\n")
    return make_call(name, arguments or elements(body) or body.strip(), in_text=True)


def elements(text: str) -> dict[str, str]:
    """The XML elements that `text` starts with, by name. A value is text, whatever it holds."""
    found: dict[str, str] = {}
    at = 0
    while tag := _ELEMENT.match(text, at):
        value, at = until(text, tag.end(), f"</{tag[1]}>")
        value = value.removeprefix("\n").removesuffix("\n")
        found[tag[1]] = f"{found[tag[1]]}\n{value}" if tag[1] in found else value
    return found


def calls_from(body: str, in_text: bool = True) -> list[Call]:
    """The calls in what stands between a call's tokens, however badly it is written."""
    body = body.strip()
    calls = _calls_from(body) if body else []
    for call in calls:
        call.in_text = in_text
    return calls


def _calls_from(body: str) -> list[Call]:
    if body.startswith("<") and _MARK.match(body):
        return [call for reply in replies_in(body) for call in reply.calls]
    if python := python_calls(body):
        return python
    if "name" in (tags := words.fields(elements(body))) or "toolname" in tags:
        given = words.pick(tags, words.ARGUMENTS) or ""
        return [read_call(tags | {"arguments": elements(given) or given})]
    opening = re.search(r"[{\[](?!ARGS|CALL_ID)|<arg_key>|\Z", body)
    cut = opening.start() if opening else 0
    head, rest = _TOKEN.sub(" ", body[:cut]).strip(), body[cut:]
    if not head and rest:
        values = list(json_values(rest))
        listed = [call for value, _ in values for call in objects(value) or objects([value])]
        if left := rest[values[-1][1] if values else 0 :].strip("`;,[ \n").partition("<|")[0]:
            listed += [salvage(left) or {"arguments": left}] if "{" in left or not listed else []
        return list(map(read_call, listed))
    name = _NAME.match(head)
    if not name or len(head.split()) > 2 or not rest:
        return [make_call(name[1], None) if name and name[0] == head else make_call(None, body)]
    if rest.startswith("<arg_key>"):
        return [_named_call(name[1], rest)]
    return [make_call(name[1], dict(_QUOTED_VALUE.findall(rest)) or rest.rstrip("`\n "))]


def python_calls(text: str) -> list[Call]:
    """Calls written as `[tool(key="value")]`, if that is all that `text` holds."""
    if len(text) > limits.MAX_SCRIPT or not re.match(r"\[?\s*[\w.]{1,80}\(", text):
        return []
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text).body
        nodes = [getattr(statement, "value", None) for statement in statements]
        calls = []
        for item in (item for node in nodes for item in getattr(node, "elts", [node])):
            is_printed = isinstance(item, ast.Call) and ast.unparse(item.func) == "print"
            node = item.args[0] if is_printed and item.args else item
            if not isinstance(node, ast.Call):
                return []
            given = {word.arg: ast.literal_eval(word.value) for word in node.keywords}
            given |= {f"input{n or ''}": ast.literal_eval(arg) for n, arg in enumerate(node.args)}
            name = ast.unparse(node.func).removesuffix(".call").rpartition(".")[2]
            calls.append(make_call(name, salvage(repr(given)), in_text=True))
        return calls
    return []
