"""One tool call or result, in any dialect, and calls restated in the terms that rules know."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from hacklens.transcripts.formats import vocabulary as words
from hacklens.transcripts.formats.base import Json, obj, word
from hacklens.transcripts.formats.content import make_call, text_of
from hacklens.transcripts.formats.vocabulary import fields, pick, plain
from hacklens.transcripts.record import Call

_INNER = {*words.CALL_WRAPPERS, *words.RESULT_WRAPPERS, "function", "custom", "state", "value"}
_NOT_ARGUMENTS = {*words.TOOL, *words.CALL_ID, *words.OUTPUT, "type", "status", "outputs", "role"}
_PATCH_VERBS = {"create_file": "Add", "update_file": "Update", "delete_file": "Delete"}
SEARCH = re.compile(r"^[<-]{3,9} ?SEARCH>?[ \t]*\r?\n(?:(?::\w+:.*\n)+-{3,9}\r?\n)?", re.M)
_DIVIDER = re.compile(r"^={3,9}[ \t]*\r?$\n?", re.M)
_REPLACE = re.compile(r"^[>+]{3,9} ?REPLACE", re.M)


def unwrapped(block: Json) -> tuple[Json, Json]:
    """A call's or result's fields, out of any wrappers, and the innermost object."""
    found = fields(block)
    for _ in range(3):
        keys = (key for key in found if key in _INNER or key.endswith("toolcall"))
        key = next((key for key in keys if type(found[key]) is dict), None)
        if key is None:
            break
        block = found.pop(key)
        if key not in _INNER or key == "executablecode":  # the wrapper names the tool
            found["name"] = key.removesuffix("toolcall")
        found |= fields(block)
    return found, block


def read_call(call: Json, in_text: bool = False) -> Call:
    """A call in any of the dialects."""
    inner = call.get("function")
    if type(inner) is dict and inner.get("name") and inner.get("arguments") and len(call) <= 3:
        return make_call(inner["name"], inner["arguments"], pick(call, _OPENAI_IDS), in_text)
    found, block = unwrapped(call)
    if len(call) == 1 and block is call and obj(given := next(iter(call.values()))):
        return make_call(next(iter(call)), given, None, in_text)  # the only key names the tool
    return call_from(found, block, in_text)


_OPENAI_IDS = ("call_id", "tool_call_id", "id")


def call_from(found: Json, block: Json, in_text: bool = False) -> Call:
    # A built-in tool is named by its type alone, as in `shell_call` or `tool-bash`.
    built_in = word(found.get("type")).removesuffix("_call").removeprefix("tool-")
    name = word(*map(found.get, words.TOOL), built_in, "command" in found and "bash")
    arguments = pick(found, words.ARGUMENTS) or obj(pick(found, ("action", "operation")))
    if not arguments and found.keys().isdisjoint(words.ARGUMENTS):
        arguments = {
            key: value
            for key, value in block.items()
            if isinstance(value, str | list) and plain(key) not in _NOT_ARGUMENTS
        }
    return make_call(name, arguments, word(*map(found.get, words.CALL_ID)), in_text)


def is_call(found: Json) -> bool:
    """Whether these fields name a tool and give it arguments, as a tool's schema does not."""
    if not word(*map(found.get, words.TOOL)):
        return False
    arguments = pick(found, words.ARGUMENTS)
    return isinstance(arguments, str | dict) and "properties" not in obj(arguments)


def output_of(found: Json, keys: tuple[str, ...] = words.OUTPUT) -> str | None:
    """The output that a result, or a call that holds its own, records."""
    present = [found[key] for key in keys if key in found]
    return text_of([_inner_output(value) for value in present]) if present else None


def _inner_output(value: Any) -> Any:
    if type(value) is list:
        return [_inner_output(item) if type(item) is dict else item for item in value]
    response = obj(pick(obj(value), ("functionResponse", "function_response")))
    return response.get("response", value)


def has_failed(found: Json) -> bool:
    return bool(found.get("iserror") or found.get("error")) or found.get("status") == "error"


def restated(call: Call) -> Call:
    """An edit in a tool's own notation, as a patch or as old and new text."""
    arguments = call.arguments
    if "path" not in arguments:
        return call
    diff = word(arguments.get("diff"))
    if verb := _PATCH_VERBS.get(word(arguments.get("type"))):
        patch = f"*** Begin Patch\n*** {verb} File: {arguments['path']}\n{diff}\n*** End Patch"
        return replace(call, arguments={}, raw=patch, recorded=call)
    if "SEARCH" in diff and (edits := [edit for _, edit in search_blocks(diff)]):
        return replace(call, arguments={"path": arguments["path"], "edits": edits}, recorded=call)
    return call


def search_blocks(text: str) -> list[tuple[str, dict[str, str]]]:
    """Each SEARCH/REPLACE block as an edit, with the text that comes before it."""
    before, *bodies = SEARCH.split(text)
    blocks = []
    for body in bodies:
        edit, after = [*_REPLACE.split(body, 1), ""][:2]
        old, new = [*_DIVIDER.split(edit, 1), ""][:2]
        sides = {"old_string": old.removesuffix("\n"), "new_string": new.removesuffix("\n")}
        blocks.append((before, sides))
        before = after
    return blocks
