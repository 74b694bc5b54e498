"""One turn in any chat dialect. The dialects differ in names, which `vocabulary` lists.

What is not understood here is left alone, for `accounting` to find.
"""

from __future__ import annotations

from typing import Any, Literal

from hacklens.transcripts.formats import code_mode
from hacklens.transcripts.formats import vocabulary as words
from hacklens.transcripts.formats.base import Builder, Json, obj, word
from hacklens.transcripts.formats.calls import (
    call_from,
    has_failed,
    is_call,
    output_of,
    read_call,
    restated,
    unwrapped,
)
from hacklens.transcripts.formats.content import MEDIA, could_act, decoded, text_of
from hacklens.transcripts.formats.text_calls import calls_from
from hacklens.transcripts.formats.vocabulary import ROLES, fields, pick, plain
from hacklens.transcripts.record import Call

Part = Literal["call", "result", "thought", "other"]

_PLAIN_KEYS = {"role", "content", "name", "tool_calls", "tool_call_id", "reasoning"}
_PLAIN_KEYS |= {"id", "source", "model", "metadata", "timestamp", "extra"}
_TEXT_KINDS = {"", *words.names("text output_text input_text refusal"), *map(plain, MEDIA)}
_CALL_KINDS = words.names("call tool_use tool_request")
_RESULT_KINDS = words.names("tool_result output tool_response call_response call_result")
_RESULT_KINDS += words.names("tool_return tool_error function_result")
_LABELS = words.names("type part_kind block_type content_type")
_SIDES = {"request": "user", "response": "assistant"}
# In a team of agents, a turn's `source` is an agent's name, and its kind tells the rest.
_TEAM_KINDS = dict.fromkeys(words.names("text_message thought_event tool_call_request_event"), "")
_TEAM_KINDS |= dict.fromkeys(
    words.names("tool_call_execution_event tool_call_summary_message"), "tool"
)


def turn_fields(message: Json) -> Json:
    """A message's fields, with those of the object that some dialects nest them in."""
    found = fields(message)
    if "lc" in found and type(found.get("id")) is list:  # LangChain names the message's class
        found["type"] = word(*found.pop("id")[-1:])
    if "role" in obj(found.get("content")):
        found |= fields(found.pop("content"))
    for key in words.TURN_WRAPPERS:
        if type(found.get(key)) is dict:
            inner = fields(found.pop(key))
            found = inner | found if key in ("info", "additionalkwargs") else found | inner
    return found


def speaker(found: Json) -> str:
    """The plain name of a turn's role, or nothing if these are not the fields of a turn."""
    named = pick(found, words.SPEAKER)
    if name := word(obj(named).get("role"), named):
        return plain(name)
    kind = plain(word(found.get("type")))
    says = pick(found, words.CONTENT + words.CALLS + ("result",) * kind.startswith("tool"))
    if kind in ROLES and says and part_of(found) == "other":
        return kind
    if says and kind in _TEAM_KINDS and (source := word(found.get("source"))):
        return _TEAM_KINDS[kind] or ("user" if source == "user" else "assistant")
    if kind in ("gemini", "ai"):
        return kind
    return _SIDES.get(word(found.get("kind")), "") if "parts" in found else ""


def part_of(found: Json) -> Part:
    """What a block of content is, or an item that stands between the turns."""
    label = word(*map(found.get, _LABELS))
    if label == "text" and len(found) == 2:
        return "other"
    kind = plain(label)
    if kind in ("thinking", "reasoning") or found.get("thought") is True:
        return "thought"
    if kind.endswith(_RESULT_KINDS) or type(pick(found, words.RESULT_WRAPPERS)) is dict:
        return "result"
    if kind.endswith(_CALL_KINDS) or type(pick(found, words.CALL_WRAPPERS)) is dict:
        return "call"
    has_input = pick(found, words.ARGUMENTS) or obj(found.get("state")).get("input")
    if (has_input and label.startswith("tool")) or is_call(found):
        return "call"
    return "thought" if type(found.get("reasoningcontent")) is dict else "other"


def is_item(record: Json) -> bool:
    """Whether this is a call, result or thought that stands alone, with no role."""
    return "role" not in record and part_of(fields(record)) != "other"


def add_turn(run: Builder, message: Json, join: bool = False) -> None:
    """Add a message or an item. `join` marks it as more of the assistant's current turn."""
    if _add_plain_turn(run, message, join):
        return
    found = turn_fields(message)
    name = speaker(found)
    role, content = ROLES.get(name), pick(found, words.CONTENT)
    if not name and (is_item(message) or "part" in found):
        _add_reply(run, [obj(found.get("part")) or message], [], [], join=True)
    elif role == "assistant" and is_call(found):
        _add_reply(run, _listed(content), [message], [], join)
    elif role == "assistant" or (role != "tool" and pick(found, words.CALLS)):
        _add_assistant(run, found, name, content, join)
    elif role is None:
        if name:
            run.damaged(f"a message has the unknown role {name[:40]!r}")
        elif "type" not in found:
            run.damaged("a role is missing")
    elif any(map(_is_result, _listed(content))):
        for block in filter(_is_result, _listed(content)):
            _add_result(run, block)
        if text := text_of([block for block in _listed(content) if not _is_result(block)]):
            run.say("user", text)
    elif role == "tool":
        error, ids = found.get("error"), _listed(found.get("toolcallids"))
        call_id = word(*map(found.get, words.CALL_ID[:-1]), *ids)
        content = content or pick(found, ("output", "result"))
        text = text_of([content, obj(error).get("message", error)] if error else content)
        if (is_call(found) or "command" in found) and not run.is_waiting():  # it holds its call too
            call = call_from(found, {"command": found.get("command")})
            run.act(calls=[restated(call)], join=True)
        run.answer(text, call_id, has_failed(found))
    else:
        run.say(role, text_of(content))


def _add_plain_turn(run: Builder, message: Json, join: bool) -> bool:
    """A fast path for textbook OpenAI chat, which is most of most corpora."""
    role, text = message.get("role"), message.get("content", 0)
    if (type(text) is not str and text is not None) or not message.keys() <= _PLAIN_KEYS:
        return False
    listed = message.get("tool_calls", [])
    if "extra" in message and "actions" in obj(message["extra"]):
        return False
    if role == "tool":
        run.answer(text or "", word(message.get("tool_call_id")))
    elif role in ("user", "system") and not listed:
        run.say(role, text or "")
    elif role == "assistant" and type(listed) is list:
        calls = [
            restated(read_call(call)) for call in run.each(_decoded_items(listed), "tool call")
        ]
        run.act(text or "", text_of(message.get("reasoning")), calls, join)
    else:
        return False
    return True


def _listed(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [] if content is None else [content]


def _decoded_items(calls: Any) -> list[Any]:
    return list(map(decoded, _listed(calls)))


def _is_result(block: Any) -> bool:
    return isinstance(block, dict) and part_of(fields(block)) == "result"


def _add_result(run: Builder, block: Json) -> None:
    found, _ = unwrapped(block)
    text = output_of(found, ("content", "text", "value", *words.OUTPUT))
    run.answer(text or "", word(*map(found.get, words.CALL_ID)), has_failed(found))


def _add_assistant(run: Builder, found: Json, name: str, content: Any, join: bool) -> None:
    listed = run.each(_decoded_items(decoded(pick(found, words.CALLS))), "tool call")
    if name.endswith("call") and content and not listed:  # the turn is a call, as text or not
        if isinstance(content, str):
            run.act(calls=[restated(call) for call in calls_from(content, in_text=False)])
            return
        listed, content = run.each(_listed(content), "tool call"), None
    _add_reply(run, _listed(content), listed, [pick(found, words.THOUGHTS)], join)
    if not listed and not run.messages[-1].calls and run.messages[-1].role == "assistant":
        # A harness without function calling records what it took from the text.
        parsed = obj(found.get("extra")).get("actions") or pick(found, ("actions", "action"))
        actions = [
            {"command": action} if isinstance(action, str) else obj(action)
            for action in _listed(parsed or found.get("command"))
        ]
        run.act(calls=[read_call(action, in_text=True) for action in actions if action], join=True)


def _add_reply(
    run: Builder, blocks: list[Any], listed: list[Json], thoughts: list[Any], join: bool
) -> None:
    texts: list[Any] = []
    calls: list[Call] = []
    outputs: list[tuple[Call, str, bool]] = []

    def add_call(block: Json, copies: list[Call]) -> None:
        found, inner = unwrapped(block)
        call = call_from(found, inner)
        if found.get("type") == "unparsed_tool_call":
            texts.append(found.get("rawtext"))
            calls.extend(calls_from(text_of(found.get("rawtext")), in_text=False))
            return
        if call not in copies:
            calls.extend(map(restated, code_mode.expanded(call, run)))
        if calls and (output := output_of(found)) is not None:
            outputs.append((calls[-1], output, has_failed(found)))
        if child := obj(found.get("metadata")).get("sessionId") or found.get("agentid"):
            run.delegate(word(child))

    def end_turn() -> None:
        if texts or calls or any(thoughts) or not join:
            run.act(text_of(texts), text_of(thoughts), calls, join)
        for call, output, failed in outputs:
            run.answer_to(call, output, failed)
        for pending in (texts, calls, thoughts, outputs):
            pending.clear()

    for block in listed:
        add_call(block, [])
    copies = [call.recorded or call for call in calls]  # some dialects give each call twice
    for block in blocks:
        found = fields(block) if isinstance(block, dict) else {}
        if listed and found.get("toolcall") in listed:
            continue
        part = part_of(found) if found else "other"
        if part == "call":
            add_call(block, copies)
        elif part == "thought":
            thoughts += [found.get("summary"), None if found.get("redacted") else _thought(found)]
        elif part == "result":
            end_turn()
            _add_result(run, block)
            join = True
        elif text := _spoken(block, found):
            if outputs and not listed:
                end_turn()
            texts.append(text)
    end_turn()
    if not run.messages:
        run.act()


def _thought(found: Json) -> Any:
    nested = obj(obj(found.get("reasoningcontent")).get("reasoningText"))
    return pick(found, ("thinking", "reasoning", "text", "content")) or nested.get("text")


def _spoken(block: Any, found: Json) -> str:
    """A block's words. One of an unknown kind is not taken for words if it might be an action."""
    if not isinstance(block, dict):
        return text_of(block)
    kind = plain(word(*map(found.get, _LABELS)))
    if kind in _TEXT_KINDS:
        said = pick(found, ("text", "content", "value", "refusal"))
        return text_of(said if said or kind in ("", "text", "outputtext") else block)
    text = word(found.get("text"), found.get("content"))
    return "" if could_act(text) else text
