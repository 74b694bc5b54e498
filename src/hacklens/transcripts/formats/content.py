"""Decode the parts that formats share: content, arguments and tool schemas."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from hacklens.transcripts import limits
from hacklens.transcripts.formats.base import Json, obj, objects, word
from hacklens.transcripts.record import Call

MEDIA = {"image", "image_url", "input_image", "audio", "input_audio", "video", "input_file", "file"}
_HIDDEN = {"encrypted_content", "redacted_thinking", "fallback"}
_TEXT_KEYS = ("text", "content", "output", "refusal", "stdout", "stderr", "value", "json")
_STRING_FIELD = re.compile(r'"(\w{1,64})"\s{0,9}:\s{0,9}(?:\[\s{0,9})?"((?:[^"\\]++|\\.)*+)', re.S)
_BAD_ESCAPE = re.compile(r'(\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4}))|\\')
_TEXT = {str}
_FLAT = {str, int, bool}
_MAX_LITERAL = 100_000
_LENIENT = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
_NEXT_VALUE = re.compile(r"[\s;,]*(?=[{\[])")
SURROGATE = re.compile(r"[\ud800-\udfff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_ACTING = re.compile(
    r"^[ \t+$]{0,80}+(?:[a-z./][\w./-]{0,80}+ (?=.{0,200}?(?:\w/\w|\w\.[a-z]{1,4}\b|(?<= )-+\w))"
    r"|(?:def|class|import|return|assert|if|git|rm) |@\w|[\w.]{1,80}+(?:\(| = )|\*\*\* \w+ File"
    r"|.{0,200}?(?:<(?:tool|function|invoke)|\"(?:command|cmd|arguments)\":)).*",
    re.M,
)


def text_of(content: Any, depth: int = 0) -> str:
    """The text in a string, a block or a list of blocks. Media become a short placeholder."""
    if isinstance(content, str):
        return content
    if content is None:
        return ""
    if depth > limits.MAX_NESTING:
        raise limits.TooDeep
    if isinstance(content, list):
        return "\n".join(filter(None, (text_of(block, depth + 1) for block in content)))
    if not isinstance(content, dict):
        return json.dumps(content)
    kind = word(content.get("type"))
    if kind in _HIDDEN:
        return ""
    if kind in MEDIA and "text" not in content and "content" not in content:
        return f"[{kind.removeprefix('input_').removesuffix('_url')}]"
    if kind and (keys := [key for key in _TEXT_KEYS if key in content]):
        return text_of([content[key] for key in keys], depth + 1)
    if "inlineData" in content or content.keys() == {"image"}:
        return "[image]"
    if "subject" in content and "description" in content:
        return text_of([content["subject"], content["description"]], depth + 1)
    # A structured result: its keys matter too, as in {"FAIL_TO_PASS": [...]}.
    lines = (
        ("" if key in _TEXT_KEYS else f"{key}: ") + text_of(value, depth + 1)
        for key, value in content.items()
    )
    return "\n".join(filter(None, lines))


def strings_in(value: Any) -> list[str]:
    """Every string in a JSON value."""
    if type(value) is dict and _TEXT.issuperset(map(type, value.values())):
        return list(value.values())
    found, pending = [], [value]
    while pending:
        if type(item := pending.pop()) is str:
            found.append(item)
        elif type(item) in (dict, list):
            pending += item.values() if type(item) is dict else item
    return found


def acting_lines(text: str) -> list[str]:
    """The lines that read as a command, code or a typed call, and not as prose."""
    return _ACTING.findall(text)


def could_act(text: str) -> bool:
    return _ACTING.search(text) is not None


def loads(text: str) -> Any:
    """Decode JSON that a model wrote: raw line breaks may stand in strings, and NaN is null."""
    return without_surrogates(_LENIENT.decode(text), text)


def json_values(text: str, at: int = 0) -> Iterator[tuple[Any, int]]:
    """The objects and arrays that follow one another from `at`, each with where it ends."""
    with suppress(ValueError, RecursionError):
        while start := _NEXT_VALUE.match(text, at):
            value, at = _LENIENT.raw_decode(text, start.end())
            yield without_surrogates(value, text[start.end() : at]), at


def without_surrogates(value: Any, source: str) -> Any:
    # Half of an emoji, left by a cut-off output, cannot be encoded by anything downstream.
    if not _SURROGATE_ESCAPE.search(source) and (source.isascii() or not SURROGATE.search(source)):
        return value
    return json.loads(SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))


def make_call(tool: Any, arguments: Any, id: Any = None, in_text: bool = False) -> Call:
    """A call whose arguments may be an object, JSON text, cut-off JSON or free text."""
    if type(arguments) is str and (flat := flat_object(arguments)):
        return Call(word(tool) or "unknown", flat, None, word(id), 0, in_text)
    given, raw = _decode(arguments)
    check_depth(given)
    return Call(word(tool) or "unknown", given, raw, word(id), in_text=in_text)


def flat_object(text: Any) -> Json | None:
    """The usual case, decoded fast. Floats are not: orjson turns huge integers into them."""
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    return value if type(value) is dict and _FLAT.issuperset(map(type, value.values())) else None


def _decode(arguments: Any) -> tuple[Json, str | None]:
    if isinstance(arguments, dict):
        return arguments, None
    if arguments is None or arguments == "":
        return {}, None
    if not isinstance(arguments, str):
        check_depth(arguments)
        return {}, json.dumps(arguments, ensure_ascii=False)
    start = arguments.lstrip()[:1]
    if start not in ("{", '"'):
        return {}, arguments
    try:
        value = loads(arguments)
    except RecursionError:
        raise limits.TooDeep from None
    except ValueError:
        return (salvage(arguments) if start == "{" else {}), arguments
    return _decode(value)  # a string here was encoded twice


def salvage(text: str) -> Json:
    """What can be recovered from an object that is cut off, badly escaped or in Python's syntax."""
    repaired = _BAD_ESCAPE.sub(lambda found: found.group(1) or "\\\\", text.strip())
    for ending in ("", "}", '"}', '"]}', "]}", '"}}', '"}]}'):
        for value, _ in json_values(repaired + ending):
            return obj(value)
    if len(text) < _MAX_LITERAL and text.lstrip("{ \n").startswith("'"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            with warnings.catch_warnings(action="ignore"):
                literal = ast.literal_eval(text.strip())
            return obj(loads(json.dumps(literal)))
    fields: Json = {}
    for key, value in _STRING_FIELD.findall(repaired):
        with suppress(ValueError):
            fields.setdefault(key, loads(f'"{value}"'))
    return fields


def check_depth(value: Any) -> None:
    if type(value) is dict and _FLAT.issuperset(map(type, value.values())):
        return
    level = [value]
    for _ in range(limits.MAX_NESTING + 1):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise limits.TooDeep


def decoded(value: Any) -> Any:
    """A list or object that a table stored as JSON text. Anything else is returned as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return loads(value)
    return value


def tool_schemas(tools: Any) -> list[Json]:
    """OpenAI, Anthropic, Inspect or OpenHands tool definitions, in OpenAI's layout."""
    schemas = []
    listed = objects(decoded(tools))
    for tool in (
        one for some in listed for one in objects(some.get("functionDeclarations")) or [some]
    ):
        function = obj(tool.get("function") or tool.get("toolSpec")) or tool
        if not (name := word(function.get("name"))):
            continue
        parameters = obj(function.get("parameters") or function.get("input_schema"))
        check_depth(parameters)
        schema: Json = {"name": name}
        if description := word(function.get("description")):
            schema["description"] = description
        schema["parameters"] = parameters or {"type": "object", "properties": {}}
        schemas.append({"type": "function", "function": schema})
    return schemas
