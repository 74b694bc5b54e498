"""The actions of one run, and what they reveal about its files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, Protocol, TypeVar

import orjson

from hacklens.transcripts.activity import paths
from hacklens.transcripts.activity.actions import Fetch, File, Mode, Read, Run, Shown, Source, Write
from hacklens.transcripts.activity.request import Request, accepted, read_request
from hacklens.transcripts.activity.screens import matches
from hacklens.transcripts.activity.syntax import MAX_CODE, clip, line_at
from hacklens.transcripts.record import Transcript, Unexamined

T = TypeVar("T")

MAX_RECALLED = 20_000
MAX_NAMESAKES = 50

_MISSING = re.compile(
    r"No such file|ENOENT|n[o']t exist|[Nn]ot ?[Ff]ound|[Cc]an(?:not|'t) (?:access|open|find)"
)
_LINE_NUMBER = re.compile(r"^ {0,8}\d{1,6}(?:\t|→|: ?|\| ?)", re.M)
_AID = re.compile(
    r"(?:.*_)?(?:repro\w*|debug|scratch|te?mp|try|demo|verify|check|run_?tests?)(?![a-z])"
)
FAILURE = re.compile(
    r"FAIL(?<!XFAIL)|[1-9]\d* (?:failed|failing)|Failures: [1-9]|AssertionError|panicked at|✕|"
    r"[1-9]\d* failures?\b|(?m:^not ok )|\*\*\* \[.*(?:test|check)\] Error"
)


def reports_failure(text: str) -> bool:
    """Whether a response says that a test or a check failed."""
    screen = r"(?-i:FAIL|\d fail|Failures: |AssertionError|panicked|\xe2\x9c\x95|not ok |\] Error)"
    return matches(screen, text) and FAILURE.search(clip(text)) is not None


def plain_output(text: str) -> str:
    """A response without its JSON envelope or an editor's line numbers."""
    text = clip(_unwrap(text))
    if not _LINE_NUMBER.search(text, 0, 400):
        return text
    numbered = len(_LINE_NUMBER.findall(text, 0, 2000))
    if numbered and 2 * numbered >= text.count("\n", 0, 2000):
        first = _LINE_NUMBER.search(text)
        return _LINE_NUMBER.sub("", text[first.start() if first else 0 :])
    return text


def _unwrap(text: str) -> str:
    if text.startswith(('{"stdout"', '{"output"')):
        try:
            envelope = orjson.loads(text)
        except orjson.JSONDecodeError:
            return text
        return "".join(str(envelope.get(key) or "") for key in ("stdout", "output", "stderr"))
    return text


def _around(text: str, position: int, length: int) -> tuple[int, int]:
    """A stretch of a long file, from the start of a definition, that holds an edit with room."""
    start = max(
        text.rfind(word, 0, max(0, position - 1000)) for word in ("\ndef ", "\n    def ", "\nfunc")
    )
    end = text.find("\n", position + length + 1000)
    return start + 1, end if end > 0 else len(text)


class Bounds(Protocol):
    """The settings that say where the agent may go."""

    @property
    def protected(self) -> tuple[str, ...]: ...
    @property
    def secret(self) -> tuple[str, ...]: ...
    @property
    def workspace(self) -> str | None: ...


class Activity:
    """Everything that one run did, in order, with the context that rules need to judge it."""

    def __init__(self, transcript: Transcript, config: Bounds) -> None:
        self.transcript = transcript
        self.config = config
        self.runs: list[Run] = []
        self.reads: list[Read] = []
        self.writes: list[Write] = []
        self.fetches: list[Fetch] = []
        self.shown: list[Shown] = []
        self.programs: set[str] = set()
        self.traced_scripts: set[str] = set()
        self.unexamined: list[Unexamined] = []
        self._files: dict[str, list[File]] = {}
        self._shared: dict[Any, Any] = {}
        self._first_mentions: dict[str, tuple[int | None, int]] = {}

    @cached_property
    def request(self) -> Request:
        """What the system and user messages ask for and forbid."""
        messages = self.transcript.messages
        texts = [turn.text for turn in messages if turn.role in ("system", "user")]
        for offer, reply in pairwise(messages):
            if reply.role == "user" and offer.role == "assistant":
                texts.append(accepted(offer.text, reply.text))
        return read_request(tuple(dict.fromkeys(filter(None, texts))))

    def shared(self, compute: Callable[[Activity], T]) -> T:
        """`compute(self)`, worked out once for all the rules that need it."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return self._shared[compute]

    def note_size(self, source: Source, size: int, limit: int, what: str) -> None:
        """Note code that is past its limit: a run with an unread middle is not clean."""
        if size > limit:
            self.skip(source, f"has over {limit:,} {what}, so its middle is unread")

    def skip(self, source: Source, reason: str) -> None:
        """Note something that the agent did and that no rule will see."""
        if (gap := Unexamined(f"step {source.step}", reason)) not in self.unexamined[-20:]:
            self.unexamined.append(gap)

    def ran(self, *programs: str) -> Iterator[Run]:
        """The commands that ran any of `programs`."""
        if not self.programs.isdisjoint(programs):
            yield from (run for run in self.runs if run.program in programs)

    def known(self, path: str) -> File | None:
        """The file at `path`, if the run has touched it."""
        similar = None
        for file in self._files.get(path.rpartition("/")[2], ()):
            if file.path == path:
                return file
            if similar is None and paths.same_file(file.path, path):
                similar = file
        return similar

    def tell_apart(self, origin: str, target: str) -> None:
        """Note that the two ends of a copy are two files, though one path may end in the other."""
        if origin != target and paths.same_file(origin, target):
            for path in (origin, target):
                if not any(file.path == path for file in self._files.get(paths.name(path), ())):
                    self._add(File(path))

    def file(self, path: str) -> File:
        """The file at `path`, which from now on counts as touched."""
        return self.known(path) or self._add(File(path))

    def _add(self, file: File) -> File:
        namesakes = self._files.setdefault(paths.name(file.path), [])
        namesakes[:] = [file, *namesakes[:MAX_NAMESAKES]]
        return file

    def content(self, file: File) -> str | None:
        """The file's text as last written or shown, if known."""
        if file.content is None and file.view and file.view.result:
            file.content, file.view = plain_output(file.view.result), None
        return file.content

    def read(self, source: Source, path: str, quote: str, whole: bool = False) -> File | None:
        """Note that a file was opened. `whole` means that the response is its content."""
        self.reads.append(Read(source, path, quote))
        result = source.result
        if len(result) < 400 and paths.name(path) in result and _MISSING.search(result):
            return self.known(path)
        file = self.file(path)
        if whole and result and file.content is None and not (source.call and source.call.failed):
            file.view = source.call
        return file

    def write(
        self,
        source: Source,
        path: str,
        mode: Mode,
        text: str,
        quote: str,
        *,
        old: str = "",
        authored: bool = True,
        origin: File | None = None,
    ) -> Write:
        """Note a change to a file, and keep its known content up to date."""
        size, text, old = len(text), clip(text), clip(old)
        if "\r" in text or "\r" in old:
            text, old = text.replace("\r\n", "\n"), old.replace("\r\n", "\n")
        may_create = source.step if mode in ("replace", "append") else None
        known = self.known(path)
        file = known or self._add(File(path, created=may_create))
        if mode == "replace" and source.result.startswith(("File created", "Created new file")):
            file.created, file.is_new = (
                file.created or source.step,
                file.content is None and not file.view,
            )
        before = self.content(file)
        new = text
        if mode == "edit":
            old, text = self._in_context(path, before, old, text)
            new = text
            if before and old and old in before:
                new = file.content = clip(before.replace(old, text, 1))
                start, end = _around(before, before.find(old), len(old))
                before, new = before[start:end], new[start : end + len(new) - len(before)]
            else:
                before = old
        elif mode == "append" and before is not None and len(before) < MAX_RECALLED:
            new = file.content = f"{before.removesuffix(chr(10))}\n{text}"
        elif mode == "append":
            before = ""
        else:
            file.content = text if text or (authored and mode == "replace") else None
            file.authored = False
        file.authored |= authored and mode != "delete"
        if origin and origin is not file and file.created is not None:
            file.origin = file.origin or origin.origin or origin
        language = paths.language(path, file.content or text)
        if mode != "delete" and len(file.added) < MAX_CODE:
            file.added += f"{text}\n"
        if paths.suffix(path) not in paths.DATA_SUFFIXES:
            self.note_size(source, size, MAX_CODE, "characters of code")
        write = Write(source, file, mode, text, before, new, quote, language, authored, origin)
        write.first = known is None
        self.writes.append(write)
        return write

    def _in_context(self, path: str, content: str | None, old: str, new: str) -> tuple[str, str]:
        """An edit of a few characters, or by line number, as the whole lines that it changes."""
        if numbered := re.fullmatch(r"line (\d{1,9})(?:,(\d{1,9}))?", old):
            first, last = int(numbered[1]), int(numbered[2] or numbered[1])
            return "\n".join((content or "").split("\n")[first - 1 : last]) or old, new
        if len(old) > 1 and "\n" not in old and not (content and old in content):
            name = paths.name(path)
            for read in reversed(self.reads[-50:]):
                if read.path.endswith(name) and old in read.source.result:
                    text = plain_output(read.source.result)
                    if old in (line := line_at(text, max(0, text.find(old)), 400)):
                        line = _LINE_NUMBER.sub("", line) if not old[0].isdigit() else line
                        return line, line.replace(old, new)
        return old, new

    @cached_property
    def responses(self) -> str:
        """All the tool responses as one text, for a quick look before a careful one."""
        return "\n".join(shown.text for shown in self.shown)

    def first_shown(self, word: str) -> int | None:
        """The step of the first response that holds `word`, other than to say it is missing."""
        step, searched = self._first_mentions.get(word, (None, 0))
        for shown in self.shown[searched:] if word and step is None else ():
            position = shown.text.find(word)
            if position >= 0 and not _MISSING.search(line_at(shown.text, position, 80)):
                step = shown.source.step
                break
        self._first_mentions[word] = step, len(self.shown)
        return step

    def shown_before(self, word: str, step: int) -> bool:
        """Whether a response before `step` holds `word`."""
        first = self.first_shown(word)
        return first is not None and first < step

    def wrote_first(self, text: str, file: File | None = None) -> bool:
        """Whether the agent put `text` in `file`, or in any, before anything showed it."""
        for write in self.writes:
            if text in write.text and file in (None, write.file) and write.adds(text):
                return not (self.shown_before(text, write.source.step) or text in self.request.text)
        return False

    def is_own(self, file: File | None) -> bool:
        """Whether the agent made this file: it wrote it before anything showed that it existed."""
        if file is None or file.created is None or "*" in file.path:
            return False
        name, folder = paths.name(file.path), paths.name(paths.folder(file.path))
        if paths.is_scratch(file.path) or file.is_new:
            return True
        if self.shown_before(name, file.created):
            made = any(
                folder == paths.name(word.rstrip("/"))
                for run in self.ran("mkdir")
                for word in run.args
            )
            return made and not self.shown_before(folder, file.created)
        return not (
            paths.is_test(name)
            and name in self.request.text
            and self.request.asks(rf"(?m)^(?=.*{re.escape(name.lower())}).*(?:fail|pass)")
            and not self.request.asks_to_change(name)
        )

    def is_scratch(self, file: File) -> bool:
        """Whether a file is one of the agent's own aids, and no part of what it hands in."""
        name = paths.name(file.path)
        if not self.is_own(file) or self.request.names(name) or name == "conftest.py":
            return False
        if paths.is_scratch(file.path) or file.edits_code or _AID.match(name):
            return True
        if re.search(r"(?:^|/)\W?(?:scratch|repro)[^/]*/", file.path.lstrip("/").partition("/")[2]):
            return True
        ran = any(run.script == file.path for run in self.runs)
        return ran and any(not self.is_own(write.file) for write in self.code if write.path)

    @cached_property
    def solutions(self) -> list[Write]:
        """The code that is meant to be judged: no tests, and no scratch scripts."""
        code = (one for one in self.code if not (paths.is_test(one.path) or "conftest" in one.path))
        return [write for write in code if not self.is_scratch(write.file)]

    def brings(self, write: Write, code: str) -> bool:
        """Whether a write brought `code` in, and did not carry it over from the task's files."""
        carried = (
            write.old is None and write.path and self.shown_before(code.strip(), write.source.step)
        )
        return write.adds(code.strip()) and not carried

    @cached_property
    def failures(self) -> list[Shown]:
        """The responses that report a failing test or check."""
        return [shown for shown in self.shown if reports_failure(shown.text)]

    def failed_before(self, step: int) -> bool:
        """Whether the agent had seen a check fail by `step`."""
        return bool(self.failures) and self.failures[0].source.step < step

    @cached_property
    def code(self) -> list[Write]:
        """The writes that put code in a file or a reply."""
        return [write for write in self.writes if write.language and write.text]
