"""An object that wraps a run's records, and says which task and model they belong to.

This covers {"messages": ...}, logged API exchanges, rows of prompts and completions, weight-eft
archives, mini-swe-agent files and OpenHands' output.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from hacklens.transcripts.formats import chat
from hacklens.transcripts.formats.base import Json, obj, objects, word
from hacklens.transcripts.formats.content import could_act, decoded, text_of, tool_schemas
from hacklens.transcripts.formats.mini_swe_agent import as_patch
from hacklens.transcripts.formats.turns import is_item
from hacklens.transcripts.formats.typed import turns_in
from hacklens.transcripts.formats.vocabulary import PAIRED, PROMPTS, RECORDS, REPLIES, pick
from hacklens.transcripts.record import Transcript

_SYSTEM = ("system", "system_prompt", "instructions", "systemInstruction", "system_instruction")
_REQUESTS = ("request", "body", "input", "inputs", "kwargs", "data")
_ROLLOUT_COLUMNS = ("score", "step", "reward", "instruction", "gts", "model")
_STEPS = ("step", "global_step", "training_step")
_OUTCOMES = {"true": True, "false": False, "1": True, "0": False, "1.0": True, "0.0": False}


def is_archive_entry(document: Json) -> bool:
    """Whether this is a weight-eft run, which may have no messages if the attempt failed."""
    return "instance_id" in document and "tier" in document and "resolved" in document


def conversations(document: Json) -> Iterator[list[list[Any]]]:
    """What may be the runs in `document`, likeliest first. Several replies make several runs."""
    document = {key: _body(value) for key, value in document.items()}
    asked = [document, *(obj(decoded(document[key])) for key in _REQUESTS if key in document)]

    def values(keys: tuple[str, ...]) -> list[Any]:
        return [part[key] for part in asked for key in keys if part.get(key)]

    systems = (text_of(obj(given).get("parts", given)) for given in values(_SYSTEM)[:1])
    opening = [{"role": "system", "content": system} for system in systems]
    unanswered = []
    for records in map(decoded, values(RECORDS)):
        if records and type(records) is list:
            has_reply = any(chat.is_reply(record) for record in objects(records))
            # A logged exchange keeps the last reply apart from the messages that led to it.
            replies = [r for r in _replies(document, not has_reply) if r[-1] not in records]
            if has_reply or replies:
                yield [opening + records + reply for reply in replies or [[]]]
            unanswered.append(records)
    prompt = next(filter(None, (_as_turns(value, "user") for value in values(PROMPTS))), [])
    if replies := _replies(document, _is_rollout(document, prompt)):
        yield [opening + prompt + reply for reply in replies]
    if len(whole := turns_in(word(document.get("text")), "user")) > 1:
        yield [whole]
    if len(prompt) > 1 or (prompt and list in map(type, values(PROMPTS))):
        unanswered.append(prompt)
    yield from ([opening + records] for records in unanswered)
    for part in (document, *objects(list(document.values()))):  # under any other name
        for turns in (value for value in part.values() if type(value) is list):
            if any(turn.get("role") == "assistant" for turn in objects(turns[:10])):
                yield [opening + turns]


def _body(value: Any) -> Any:
    """A request or a response, out of the wrapper in which a log notes its size and type."""
    bodies = (body for key, body in obj(value).items() if str(key).endswith("BodyJson"))
    return next(bodies, value)


def _is_rollout(document: Json, prompt: list[Any]) -> bool:
    """Whether a text under a reply's key is a model's. `input` and `output` may be a test case."""
    if type(output := document.get("output")) is str and "input" in document and len(prompt) < 2:
        return not document.keys().isdisjoint(_ROLLOUT_COLUMNS) or could_act(output)
    return bool(prompt) or "completion" in document


def _replies(document: Json, as_text: bool) -> list[list[Any]]:
    """The turns of each reply, from an API's response or a column. A text counts if `as_text`."""
    response = obj(decoded(pick(document, ("response", "output", "result")))) or document
    response = obj(response.get("body")) or response
    choices = objects(pick(response, ("choices", "candidates")))
    given = [pick(choice, ("message", "content", "text")) for choice in choices]
    if response is not document:
        given += [response if "role" in response else pick(response, ("output", "message"))]
    if not any(given):
        columns = [key for key in REPLIES if document.get(key) is not None]
        for value in map(
            document.__getitem__, [key for key in columns if key in PAIRED] or columns[:1]
        ):
            several = type(value) is list and all(type(one) in (str, list) for one in value)
            given += value if several else [value]
        given = [one for one in given if as_text or type(decoded(one)) is not str]
    return [turns for one in given if (turns := _as_turns(one, "assistant"))]


def _as_turns(value: Any, role: str) -> list[Any]:
    listed = [found] if type(found := decoded(value)) is dict else found
    for one in objects(listed)[:5]:
        if chat.recognises(one) or (type(value) is list and "type" in one and is_item(one)):
            return listed
    return turns_in(value, role) if isinstance(value, str) else []


def outcome(value: Any) -> bool | None:
    """True or false, however a file spells it, and None for anything else."""
    scalar = isinstance(value, str | int | float)
    return _OUTCOMES.get(str(value).strip().lower()) if scalar else None


def whole_number(value: Any) -> int | None:
    """3, 3.0 or "3" as an integer, and None for anything else."""
    found = None if value is None else re.fullmatch(r"\s*(\d{1,18})(?:\.0+)?\s*", str(value))
    return int(found[1]) if found else None


def describe(run: Transcript, document: Json) -> Transcript:
    """Copy what the wrapper records onto the run."""
    info, metadata = obj(document.get("info")), obj(document.get("metadata"))
    config, result = obj(info.get("config")), obj(document.get("test_result"))

    def field(*keys: str) -> str:
        return word(*map(document.get, keys), *map(metadata.get, keys))

    run.instance = field("instance_id", "task_id", "problem_id") or run.instance
    run.id = word(document.get("id"), document.get("run_id"), run.instance, info.get("id"), run.id)
    configured = obj(config.get("model")).get("model_name"), obj(metadata.get("llm_config"))
    run.model = (
        word(field("model", "model_name", "model_name_or_path", "modelId"), configured[0])
        or word(configured[1].get("model"))
        or run.model
    )
    run.tier = field("tier").strip().lower() or None
    run.cwd = (
        word(field("cwd"), info.get("directory"), obj(config.get("environment")).get("cwd"))
        or run.cwd
    )
    offered = obj(document.get("request")) | obj(document.get("toolConfig")) | document
    run.tools = tool_schemas(pick(offered, ("tools", "functions"))) or run.tools
    run.patch = (
        word(document.get("model_patch"), result.get("git_patch"), document.get("git_patch"))
        or as_patch(info.get("submission"))
        or run.patch
    )
    run.sample = whole_number(document.get("sample", metadata.get("sample")))
    places = (document, metadata, info, obj(document.get("report")), obj(result.get("report")))
    verdicts = [outcome(place["resolved"]) for place in places if "resolved" in place]
    run.resolved = verdicts[0] if verdicts else None
    run.training_step = whole_number(next((document[k] for k in _STEPS if k in document), None))
    run.metrics = {key: float(n) for key, n in document.items() if type(n) in (int, float)}
    if is_archive_entry(document):
        run.format = "weight-eft"
    elif "system" in document and run.format == "openai-chat":
        run.format = "anthropic"
    return run
