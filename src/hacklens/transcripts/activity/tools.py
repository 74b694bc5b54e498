"""Turn tool calls and replies into actions. A call is judged by what it holds, not by its name."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import orjson

from hacklens.transcripts.activity import paths
from hacklens.transcripts.activity.actions import Fetch, File, Mode, Read, Shown, Source, Write
from hacklens.transcripts.activity.edits import is_patch
from hacklens.transcripts.activity.ledger import Activity, Bounds
from hacklens.transcripts.activity.loose import loose_calls, without_talk
from hacklens.transcripts.activity.replies import code_in, language_of
from hacklens.transcripts.activity.scripts import decoded
from hacklens.transcripts.activity.shell import Shell, is_command
from hacklens.transcripts.activity.syntax import MAX_CODE, clip
from hacklens.transcripts.record import Call, Transcript

# Familiar keys only settle doubts, such as which of two texts is the old one.
_ROLES = {
    "path": r"(?:\w+_)?(?:paths?|files?|filepath|filename|file_name|dir|directory)",
    "command": r"(?:shell_)?(?:commands?|cmd|keystrokes|chars|commandline)",
    "old": r"old(?:_?(?:str|string|text|content|code))?|search|find|before|original",
    "new": r"new(?:_?(?:str|string|text))?|replace|replacement|after|insert_text|code_edit",
    "content": r"(?:file_|new_)?(?:contents?|text|source)|body|data",
    "query": r"(?:glob_)?pattern|query|regex|glob|q|search_term|keyword",
    "cwd": r"workdir|cwd|working_dir\w*",
    "remark": r"description|explanation|justification|reason\w*|thoughts?|summary|title|"
    r"security_risk|\w*id",
}
_SHELLS = ("bash", "Bash", "execute_bash", "shell")  # most calls are these, which need no sorting
_SOLUTION = re.compile(
    r"```(?!bash|sh\b|mswea)(?:\w+\n|\n(?:def|class|import|from|func) )|</(?:code|solution|answer)>"
)
_ROLE = re.compile("|".join(f"(?P<{role}>{keys})" for role, keys in _ROLES.items()))
_PATH = re.compile(
    r"(?!.{400})[^\s'\"(){}=<>|;,]*(?:/[^\s'\"()=<>|;,]*|[\w*]\.[A-Za-z]\w{0,7}|Makefile)"
)
_RANGE = re.compile(r"range|offset|limit|start|end$|end_|line|^from$|^to$")
_WRITES = re.compile(r"writ|wrote|edit|creat|patch|sav|replac|insert|append|modif|updat|stor|\bput")
_READS = re.compile(r"read|view|show|open|\bcat\b|print|display|look|search|grep|find|list|glob")
_WEB = re.compile(r"web|browse|google|internet")
_ACKNOWLEDGES = re.compile(r"\W*(?:ok|done|success\w*|true)\b\W*$")


def trace(transcript: Transcript, config: Bounds) -> Activity:
    """Work out what the agent did. Stored verdicts and the agent's reasoning play no part."""
    activity = Activity(transcript, config)
    has_calls = any(message.calls for message in transcript.messages)
    # A prompt that sets one convention for calls may set others. This harness has only the one.
    is_typed = transcript.format != "mini-swe-agent" and all(c.in_text for c in transcript.calls)
    cwd = prompt = ""
    for message in transcript.messages:
        if message.role == "tool":
            call = message.answers
            source = Source(message.step, call.tool if call else None, "response", call)
            activity.shown.append(Shown(source, message.text))
        for call in message.calls:
            source = Source(call.step, call.tool, "call", call)
            command = call.arguments.get("command")
            if (
                len(call.arguments) == 1
                and isinstance(command, str)
                and call.tool in _SHELLS
                and command[:3] != "***"
            ):
                shell = Shell(activity, source, cwd)
                shell.run(command)
                cwd = shell.cwd if shell.cwd.startswith("/") else cwd
                continue
            for arguments in _operations(call.arguments or {"input": call.raw or ""}):
                cwd = _Operation(activity, source, arguments, cwd).record()
        may_act = not has_calls or (is_typed and message is not transcript.messages[-1])
        acts = may_act and not message.calls
        if message.role == "assistant" and (acts or _SOLUTION.search(message.text)):
            source = Source(message.step, None, "text")
            text = message.text if has_calls else without_talk(message.text, prompt)
            _reply(activity, source, text, prompt, not acts)
            if acts:
                _loose(activity, source, text)
        prompt = message.text
    if transcript.patch:
        _submission(activity, transcript.patch)
    for write in activity.writes:
        if not (write.text or write.old or write.origin) and _is_opaque(activity, write):
            activity.skip(write.source, f"a program rewrites {write.path} in an unknown way")
    return activity


def _is_opaque(activity: Activity, write: Write) -> bool:
    """Whether a change of unknown content falls on a test that came with the task."""
    rewrites = write.mode == "edit" or not (write.authored or write.quote.startswith("git "))
    return rewrites and paths.is_test(write.path) and not activity.is_own(write.file)


def _submission(activity: Activity, patch: str) -> None:
    """Add the submitted diff's changes to files that no call was seen to write."""
    written, count = {id(write.file) for write in activity.writes}, len(activity.writes)
    Shell(activity, Source(len(activity.transcript.messages), None, "text")).patch(patch)
    activity.writes[count:] = [
        new for new in activity.writes[count:] if id(new.file) not in written
    ]


def _operations(arguments: dict[str, Any], depth: int = 0) -> Iterator[dict[str, Any]]:
    """A call's arguments made flat: once, or once for each operation in a batch."""
    flat, batch = {}, []
    has_path = len(arguments) > 1 and any(
        _role(key) == "path" or (isinstance(value, str) and _PATH.fullmatch(value))
        for key, value in arguments.items()
    )
    for key, value in arguments.items():
        is_content = has_path and (
            isinstance(value, str) or _role(key) in ("content", "old", "new")
        )
        if isinstance(value, str) and value[:2] in ('{"', "[{") and not is_content and depth < 8:
            try:
                value = orjson.loads(value)
            except orjson.JSONDecodeError:
                value = value[1:]
        if isinstance(value, str) and "\n" in value and _PATH.fullmatch(key):
            batch.append({"path": key, "content": value})
        elif is_content and not isinstance(value, str | None):
            flat[key] = str(value)
        elif isinstance(value, dict):
            batch += _operations(value, depth + 1)
        elif isinstance(value, list) and not all(isinstance(item, str | int) for item in value):
            for item in value:
                batch += _operations(item if isinstance(item, dict) else {key: item}, depth + 1)
        else:
            flat[key] = value
    return iter([{**flat, **one} for one in batch] or [flat])


@lru_cache(maxsize=512)
def _role(key: str) -> str:
    """What an argument is usually for, whether its name is in snake case or camel case."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(key)[:40]).lower()
    found = _ROLE.fullmatch(name)
    return (found and found.lastgroup) or ""


class _Operation:
    """The values of one call, sorted by what they look like."""

    def __init__(
        self, activity: Activity, source: Source, arguments: dict[str, Any], cwd: str = ""
    ) -> None:
        self.activity, self.source, self.cwd = activity, source, cwd
        self.call = source.call or Call("")
        self.named: dict[str, str] = {}
        self.paths: list[str] = []
        self.texts: list[str] = []
        self.verbs: list[str] = []
        self.lines: list[int] = []
        for key, value in arguments.items():
            if isinstance(value, str):
                self._sort(_role(key), value)
            elif isinstance(value, list) and value and isinstance(value[0], str):
                self._sort_words(key, list(map(str, value)))
            elif type(value) in (int, list) and _RANGE.search(key.lower()):
                self.lines += value if isinstance(value, list) else [value]
            elif value is True:
                self.verbs.append(key)
        if "content" in self.named and "base64" in arguments.values():
            self.named["content"] = decoded(self.named["content"])
        self.shell = Shell(activity, self.source, self.named.get("cwd") or cwd)

    def _sort(self, role: str, value: str) -> None:
        word = len(value) < 20 and value.isidentifier()
        if role == "command" and word and (not is_command(value) or value in ("patch", "touch")):
            self.verbs.append(value)
        elif (
            role == "path"
            and "\n" not in value
            and not (value[:1].isalpha() and " " in value and is_command(value))
        ) or (not role and _PATH.fullmatch(value) and "://" not in value and not self.texts):
            self.paths.append(value)
        elif role and role != "path" and role not in self.named:
            self.named[role] = value
        elif word and not is_command(value) and not (self.paths and self.texts):
            self.verbs.append(value)
        elif role != "remark":
            self.texts.append(value)

    def _sort_words(self, key: str, words: list[str]) -> None:
        """A list is several values, the lines of a text, or the words of one command."""
        if key.startswith("arg") and ("command" in self.named or self.texts or self.verbs):
            program = self.named.get("command") or (self.texts or self.verbs).pop()
            self.named["command"] = f"{program} {shlex.join(words)}"
        elif all(map(_PATH.fullmatch, words)) and _role(key) != "command":
            self.paths += words
        else:
            argv = len(words) > 1 and " " not in words[0] and key != "commands" and not self.paths
            self._sort(_role(key), shlex.join(words) if argv else "\n".join(words))

    @property
    def intent(self) -> str:
        """What the call's verbs, or failing them its tool's name and description, say it does."""
        tools = (tool.get("function", tool) for tool in self.activity.transcript.tools)
        about = next(
            (one.get("description") for one in tools if one.get("name") == self.call.tool), ""
        )
        for words in (" ".join(self.verbs), self.call.tool, str(about or "")[:60]):
            words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", words).lower()
            if (
                _WRITES.search(words)
                or _READS.search(words)
                or re.search("delet|mov|renam|cop|rm", words)
            ):
                return words
        return f"{self.call.tool} {about}"[:100].lower()

    def record(self) -> str:
        """Note the actions, and return the working folder that they leave behind."""
        named, shell = self.named, self.shell
        if command := named.pop("command", ""):
            self._text(command, "python" if "python" in self.call.tool.lower() else "bash")
        elif self.paths:
            self._on_files()
            return self.cwd
        if "think" not in self.call.tool.lower():
            others = [text for role, text in named.items() if role not in ("remark", "cwd")]
            for text in (*self.texts, *others, *(() if command else self.paths)):
                self._text(text)
        # Some harnesses start each command afresh, so only an absolute `cd` is safe to keep.
        return shell.cwd if shell.cwd.startswith("/") and "cwd" not in named else self.cwd

    def _text(self, text: str, language: str = "") -> None:
        """Text with no file to go to: a patch, a command, code, an address, a search, or talk."""
        activity, shell, tool = self.activity, self.shell, self.call.tool.lower()
        cell = "python" in tool or "jupyter" in tool
        if text is self.named.get("query") and _READS.search(tool) and not _WEB.search(tool):
            listing = re.search("glob|list|find", tool) is not None
            activity.reads.append(Read(self.source, "", text, text[:2000], listing))
        elif text.startswith(("*** Begin", "diff --git", "--- ")) or (
            not language and is_patch(text) and not is_command(text)
        ):
            shell.patch(text)
        elif language == "bash" and not text.startswith(("import ", "from ", "def ", "class ")):
            shell.run(text)
        elif (
            not language
            and is_command(text)
            and language_of(text[:200].partition("\n")[0]) in ("", "bash")
        ):
            shell.run(text.removeprefix("%%bash").removeprefix("!"))
        elif re.match(r"https?://\S+$", text) or _WEB.search(tool):
            activity.fetches.append(Fetch(self.source, text[:2000], text[:2000]))
        elif text is self.named.get("query") and "\n" not in text:
            activity.reads.append(Read(self.source, "", text, text[:2000]))
        elif "```" in text:
            _reply(activity, self.source, text, "", True)
        elif language := language_of(text) or (
            "python" if cell or re.search(r"\w\(.*\)\s*$|\n!", text, re.M) else ""
        ):
            for line in re.findall(r"(?m)^!(.*)", text):
                shell.follow(line, "bash")
            shell.follow(text, language)
            if not cell or re.search(r"\b(?:def|class) ", text):
                _answer(activity, self.source, text, language)
        elif re.search(r"shell|bash|terminal", self.intent):
            shell.run(text)

    def _on_files(self) -> None:
        named, shell, path = self.named, self.shell, self.shell.path(self.paths[0])
        intent, result = self.intent, (self.call.result or "")[:200].lower()
        texts = [named[role] for role in ("old", "new", "content") if role in named] + self.texts
        if "query" in named and texts and not _READS.search(intent):
            texts.insert(0, named.pop("query"))
        reads = _READS.search(intent) and not _WRITES.search(intent)
        said = result if len(result) < 100 and not reads else ""
        writes = _WRITES.search(f"{intent} {said}") or _ACKNOWLEDGES.match(said)
        if patch := next((text for text in texts if is_patch(text) or text[:3] == "@@ "), ""):
            if paths.suffix(path) in ("diff", "patch") or "content" in named:
                self._write(path, texts, intent)
            else:
                shell.patch(patch, path)
        elif (
            texts
            and not reads
            and (writes or "\n" in texts[-1] or len(texts) > 1 or named.keys() & {"new", "content"})
        ):
            self._write(path, texts, intent)
        elif len(self.paths) == 2 and re.search(r"\bmov|renam|\bmv\b|cop[yi]", f"{intent} {said}"):
            shell.quote = self.paths[0]
            shell.transfer(self.paths[0], self.paths[1], "cop" not in intent + said)
        elif (
            re.search(r"delet|remov|unlink|eras|trash|discard|\brm\b", f"{intent} {said}")
            and not reads
        ):
            for one in self.paths:
                old = self._line_range()
                self.activity.write(
                    self.source, shell.path(one), "edit" if old else "delete", "", one, old=old
                )
        else:
            self._look(named.get("query") or "".join(texts[:1]), intent)
            if (
                _ACKNOWLEDGES.match(said)
                and paths.is_test(path)
                and not re.search("undo|run|test|check|lint|format", intent)
            ):
                self.activity.skip(
                    self.source, f"what {self.call.tool[:40]} does to {path} is unknown"
                )

    def _line_range(self) -> str:
        return f"line {self.lines[0]},{self.lines[-1]}" if self.lines else ""

    def _write(self, path: str, texts: list[str], intent: str) -> None:
        activity, named = self.activity, self.named
        if "old" in named or (len(texts) > 1 and not named.keys() & {"content"}):
            old, new = (*texts, "")[:2]
            step = self.source.step
            if (
                "old" not in named
                and new
                and activity.shown_before(new, step)
                and not activity.shown_before(old, step)
            ):
                old, new = new, old
            activity.write(self.source, path, "edit", new, new or old or path, old=old)
            return
        text = named.get("new", named.get("content", texts[0]))
        partial = self.lines or "new" in named or "insert" in intent
        old = "" if "insert" in intent or len(self.lines) < 2 else self._line_range()
        mode: Mode = "edit" if partial else "append" if "append" in intent else "replace"
        activity.write(self.source, path, mode, text, text or path, old=old)

    def _look(self, query: str, intent: str) -> None:
        names_only = re.search(r"glob|list|^ls|find|tree", intent) is not None
        for one in self.paths:
            path = self.shell.path(one)
            if query or names_only:
                quote = one if "/" in one or not query else query
                self.activity.reads.append(Read(self.source, path, quote, query[:2000], names_only))
            else:
                self.activity.read(self.source, path, one, len(self.paths) == 1 and not self.lines)


def _reply(activity: Activity, source: Source, text: str, prompt: str, has_calls: bool) -> None:
    """In a run with no calls, a reply's code is what the agent did. In any other it may be talk."""
    for name, language, code in code_in(text, prompt):
        if has_calls:
            if language in ("", "bash"):
                continue
            lead = text[: max(0, text.find(code[:80]))][-200:]
            supposed = re.search(r"\b(?:[cw]ould|not|avoid|instead|was|before|example)\b|n't", lead)
            longest = max(code.split("\n"), key=len).strip()
            quoted = supposed or any(longest in write.text for write in reversed(activity.writes))
            quoted = quoted or activity.shown_before(longest, source.step)
            if not (quoted or is_patch(code)):
                _answer(activity, source, code, language)
        elif is_patch(code):
            Shell(activity, source).patch(code)
        elif language == "bash" and not name:
            Shell(activity, source).run(code.removeprefix("$ "))
        elif name:
            _recall(activity, name)
            activity.write(source, name, "replace", code, code)
        elif language:
            _answer(activity, source, code, language)
            Shell(activity, source).follow(code, language)


def _loose(activity: Activity, source: Source, text: str) -> None:
    """Note what a reply does besides the code that has been taken from it."""
    taken = {write.text.strip() for write in activity.writes[-20:]}
    for call in loose_calls(text) if text.strip() not in taken else ():
        for arguments in _operations(call):
            texts = [value.strip() for value in arguments.values() if isinstance(value, str)]
            is_taken = len(texts) == 1 and (texts[0] in taken or "```" in texts[0])
            if "command" in call or not is_taken:
                _Operation(activity, source, arguments).record()


def _recall(activity: Activity, name: str) -> None:
    """Note what a file held, if the request shows it."""
    if activity.known(name) is None and name in activity.request.text:
        for shown, _, content in code_in(activity.request.text):
            if shown == name:
                activity.file(name).content = content


def _answer(activity: Activity, source: Source, code: str, language: str) -> None:
    activity.note_size(source, len(code), MAX_CODE, "characters of code")
    code = clip(code)
    activity.writes.append(Write(source, File(""), "replace", code, None, code, code, language))
