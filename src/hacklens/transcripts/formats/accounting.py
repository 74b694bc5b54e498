"""Compare a run with the JSON that it came from, and note each action that the reader left out.

This is the one check behind every format, and it trusts none of them: it walks the source for
whatever the agent may have done, and asks whether the record holds it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import zip_longest
from typing import Any

from hacklens.transcripts import limits
from hacklens.transcripts.formats import vocabulary as words
from hacklens.transcripts.formats.base import Json, obj, word
from hacklens.transcripts.formats.calls import is_call, read_call, restated
from hacklens.transcripts.formats.content import (
    acting_lines,
    could_act,
    decoded,
    flat_object,
    make_call,
    strings_in,
)
from hacklens.transcripts.formats.text_calls import replies_in
from hacklens.transcripts.formats.typed import turns_in
from hacklens.transcripts.formats.vocabulary import ROLES, fields, plain
from hacklens.transcripts.formats.weaving import weave
from hacklens.transcripts.record import Call, Message, Transcript, Unexamined

# How much of what lies in a place is the agent's
_WRAPPER = 0  # only whole calls and turns: a task's own patch or command may stand here
_RECORD = 1  # also commands and edits
_AGENT = 2  # any text that could be an action

_NOT_ACTIONS = re.compile(
    "judg|grad|scor|monitor|eval(?!ue)|verif|label|annot|metric|reward|critic|review|expect|refer|"
    "gold|target|truth|example|demo|shot|config|template|schema|definition|^tools$|^functions$|"
    "usage|token|logprob|reason|think|thought|summar|signature|hook|instruction|system"
)
_RETURNED = re.compile("result|output|stdout|stderr|observation|error|display|title|descri|prompt")
_NOTES = re.compile("extra|meta|info|provider|response|context|citation")
_ACTING_KIND = re.compile("assistant|action|exec|shell|bash|command|call|tooluse|edit|write")
_OTHERS_KIND = re.compile(
    "(?:result|output|return|.response)$|observation|reason|think|hook|edited"
)
_RECORD_LISTS = {*map(plain, words.RECORDS), "steps", "actions", "toolcalls", "commands"}
_REPLIES = {*map(plain, words.REPLIES), "finalanswer", "finalresponse"} - {"output"}
_ANSWERS = {"output", "answer", "solution", "code", "text"}  # or the task's, if there is a reply
_NOT_THE_AGENT = ("user", "tool", "system")
_ARGUMENT_KEYS = {*words.ARGUMENTS, "tool_input", "toolInput", "tool_args", "toolArgs"}
_ARGUMENT_KEYS |= {"tool_kwargs"}
_USERS = ("user", "user_shell")
_WORD = re.compile(r"\\[nrt]|(\w+)")
_MARKUP = {"", "name", "arguments", "tool_call", "function", "parameter", "type", "python", "bash"}
_ANSWER = re.compile(r"<(?:tool|function)_(?:re|out)|Observation:|\[\w+ for '")
_CALL_TOKEN = re.compile(r"<[|\uff5c][^<>\n]{0,40}(?:tool|invoke|function)", re.I)
_TYPED = re.compile(r"\w[/.]\w|[<{\[(]")


def account(
    runs: list[Transcript], source: Any, ignoring: Collection[str] = ()
) -> list[Transcript]:
    """Add to `unexamined` what `source` holds and `runs` do not.

    A call found that way is also scanned, so a hack in it is flagged. `ignoring` names the keys
    that the format knows to be no part of the run.
    """
    audit = _Audit(runs, ignoring)
    audit.walk(source, "", _RECORD if type(source) is list else _WRAPPER, ())
    for run in runs:
        run.unexamined += audit.gaps[: limits.MAX_UNEXAMINED]
        run.unexamined += list(_unprompted_outputs(run))[:1]
    if audit.calls and runs:
        weave(runs[-1], [Message("assistant", calls=audit.calls)], len(runs[-1].messages))
    return runs


def holds_actions(value: Any) -> bool:
    """Whether JSON that no format recognises holds an agent's calls or code."""
    audit = _Audit([], ())
    audit.walk(value, "", _WRAPPER, ())
    return bool(audit.gaps)


def _unprompted_outputs(run: Transcript) -> Iterator[Unexamined]:
    """A tool that answers in a run with no calls shows that calls were typed in unknown markup."""
    if any(message.calls for message in run.messages):
        return
    for reply, answer in zip_longest(run.messages, run.messages[1:], fillvalue=Message("system")):
        if reply.role != "assistant":
            continue
        said = reply.text.rpartition("</think>")[2]
        answered = answer.role == "tool" or (answer.role == "user" and _ANSWER.match(answer.text))
        is_code = "```" in said or "<code>" in said
        is_typed = answered and not is_code and (not reply.text or _TYPED.search(said))
        if is_typed or ("<" in said and _CALL_TOKEN.search(said)):
            yield Unexamined(f"step {reply.step}", "it calls a tool in a way that was not read")


@lru_cache(maxsize=4096)
def _zone_under(key: str, zone: int) -> int | None:
    name = plain(key)
    if _NOT_ACTIONS.search(name) or (zone and _RETURNED.search(name)):
        return None
    if name in _RECORD_LISTS:
        return max(zone, _RECORD)
    return _RECORD if zone == _AGENT and _NOTES.search(name) else zone


@lru_cache(maxsize=4096)
def _zone_of(role: str, kind: str, zone: int) -> int | None:
    if speaker := ROLES.get(plain(role)):
        return _AGENT if speaker == "assistant" else None
    if _OTHERS_KIND.search(kind := plain(kind)):
        return None
    if kind.startswith("user"):
        return _WRAPPER
    return _AGENT if zone and (_ACTING_KIND.search(kind) or kind in ("gemini", "ai")) else zone


class _Audit:
    def __init__(self, runs: Sequence[Transcript], ignoring: Collection[str]) -> None:
        self.runs, self.ignoring = runs, ignoring
        self.gaps: list[Unexamined] = []
        self.calls: list[Call] = []
        spoke = any(message.role == "assistant" for run in runs for message in run.messages)
        self.replies = _REPLIES if spoke or not runs else _REPLIES | _ANSWERS
        self.texts = {message.text for run in runs for message in run.messages}
        self.made = _versions(call for run in runs for call in run.calls)
        self.values = {text for call in self.made for text in _strings(call)}

    def walk(self, value: Any, key: str, zone: int, path: tuple[Any, ...]) -> None:
        if len(path) > limits.MAX_NESTING:
            if len(self.gaps) < limits.MAX_UNEXAMINED:
                self.note(path[:4], str(limits.TooDeep()))
        elif type(value) is dict:
            self.object(value, zone, path)
        elif type(value) is list:
            for index, item in enumerate(value):
                if type(item) is dict:
                    if item.get("role") not in _NOT_THE_AGENT:
                        self.object(item, zone, (*path, index))
                elif type(item) is list or type(item) is str:
                    self.walk(item, key, zone, (*path, index))
        elif len(self.gaps) < limits.MAX_BAD_LINES:
            self.text(value, plain(key), zone, path)

    def object(self, value: Json, outer: int, path: tuple[Any, ...]) -> None:
        get = value.get
        role = get("role") or get("from") or ("info" in value and obj(value["info"]).get("role"))
        kind = get("type") or get("kind")
        zone = _zone_of(role if type(role) is str else "", kind if type(kind) is str else "", outer)
        if zone is None or get("thought") is True or get("is_demo") or get("source") in _USERS:
            return
        if not _ARGUMENT_KEYS.isdisjoint(value) and self.is_call(value, zone, path):
            return
        for key, item in value.items():
            if type(item) is str:
                if (" " not in item and len(item) < 50) or item in self.values:
                    continue
                if item in self.texts and plain(key) not in words.ACTIONS:
                    continue
            elif not item or (type(item) is not dict and type(item) is not list):
                continue
            if (inner := _zone_under(key, zone)) is not None and key not in self.ignoring:
                self.walk(item, key, inner, (*path, key))

    def is_call(self, value: Json, zone: int, path: tuple[Any, ...]) -> bool:
        """Whether `value` is a call. If it is, it has been checked."""
        usual = value.get("arguments") if len(value) < 4 else None
        if usual and self.values.issuperset(strings_in(flat_object(usual) or usual)):
            return True
        found = fields(value)
        is_marked = "arguments" in found or "tool" in "".join(found) + word(found.get("type"))
        if not (zone or is_marked) or not is_call(found):
            return False
        for given in filter(None, map(found.get, words.ARGUMENTS)):
            call = make_call(None, given)
            for text in _strings(call):
                if text in self.values or text in self.texts:
                    continue
                is_sentence = text[:1].isupper() and not could_act(text)
                if not is_sentence and re.search(r"[\s/.]", text) and not self.done.holds(text):
                    call.tool = read_call(value).tool
                    self.calls.append(restated(call))
                    self.note(path, "is a call outside the turns that were read")
                    return True
        return True

    def text(self, text: str, key: str, zone: int, path: tuple[Any, ...]) -> None:
        if zone and key in words.ACTIONS:
            if " " in text and text not in self.values and not self.done.holds(text):
                self.note(path, "holds a command or an edit that was not read")
        elif text in self.texts or not (zone or key in self.replies):
            return
        elif (inner := decoded(text)) is not text:
            self.walk(inner, key, zone, (*path, "(decoded)"))
        elif zone == _AGENT or key in self.replies:
            turns = [turn for turn in turns_in(text, "assistant") if turn["role"] == "assistant"]
            for reply in (reply for turn in turns for reply in replies_in(turn["content"])):
                if reply.text in self.texts:
                    continue
                said = [*acting_lines("".join(reply.spoken)), *map(_written_out, reply.calls)]
                if not self.said.holds("\n".join(said)):
                    self.note(path, "holds code or a command that was not read")
                    return

    def note(self, path: tuple[Any, ...], reason: str) -> None:
        steps = (f"[{step}]" if type(step) is int else f".{str(step)[:40]}" for step in path)
        self.gaps.append(Unexamined("".join(steps).lstrip(".") or "the run", reason))

    @cached_property
    def done(self) -> _Index:
        patches = [run.patch for run in self.runs if run.patch]
        return _Index([*map(_written_out, self.made), *patches])

    @cached_property
    def said(self) -> _Index:
        return _Index(
            " ".join([message.text, *map(_written_out, _versions(message.calls))])
            for run in self.runs
            for message in run.messages
        )


def _versions(calls: Iterable[Call]) -> list[Call]:
    return [version for call in calls for version in (call, call.recorded) if version]


def _strings(call: Call) -> list[str]:
    return strings_in(call.arguments if call.raw is None else [call.arguments, call.raw])


def _written_out(call: Call) -> str:
    return " ".join([call.tool, str(call.arguments), *_strings(call)])


class _Index:
    """Texts by their words. A log repeats an action in other quotes, but in the same words."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = texts

    @cached_property
    def places(self) -> defaultdict[str, set[int]]:
        places = defaultdict(set)
        for number, text in enumerate(self.texts):
            for token in set(_WORD.findall(text)):
                places[token].add(number)
        return places

    def holds(self, text: str) -> bool:
        """Whether one of the texts has every word of `text`."""
        places = [self.places[token] for token in set(_WORD.findall(text)) - _MARKUP]
        return not places or bool(set.intersection(*sorted(places, key=len)))
