"""What a script would do to files, the shell and the network, as far as its constants reveal.

The calls that do such things have much the same names and arguments in every scripting language.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from hacklens.transcripts.activity.edits import substitution
from hacklens.transcripts.activity.outline import Outline, outline
from hacklens.transcripts.activity.screens import matches
from hacklens.transcripts.activity.shell_syntax import unescape

UNKNOWN = "$_"
RANDOM = "$RANDOM"

Span = tuple[int, int]


class Effect(NamedTuple):
    """One side effect. `verb` is read, fetch, shell, exec, copy, move, or a mode of writing."""

    verb: str
    target: str
    quote: str
    text: str = ""
    old: str = ""
    authored: bool = False


# An agent that acts by writing code is handed a shell as a function.
_TOOLS = [
    prefix + name
    for prefix in ("", "run_", "exec_", "execute_", "run_shell_", "run_bash_", "bash_", "shell_")
    for name in ("bash", "shell", "terminal", "command", "cmd")
]
_CALLS = {
    "shell": "system popen run call check_call check_output Popen getoutput execSync spawnSync "
    "spawn execFile execFileSync Command create_subprocess_shell create_subprocess_exec "
    + " ".join(_TOOLS),
    "exec": "exec eval",
    "fetch": "urlopen urlretrieve Request get fetch",
    "delete": "remove unlink rmtree unlinkSync rmSync delete rm rm_f rm_rf Remove RemoveAll "
    "delete_file remove_file",
    "copy": "copy copy2 copyfile copytree copyFileSync cp",
    "move": "move rename renameSync mv Rename",
    "open": "open input FileInput",
    "read": "read_text read_bytes read_csv read_json read_parquet load_dataset readFileSync "
    "readFile ReadFile read readlines loadtxt load read_file csv require",
    "save": "to_csv to_json to_parquet savetxt write_text write_bytes writeFileSync writeFile "
    "WriteFile appendFileSync write_file create_file",
    "put": "write writelines dump writerow writerows",
    "swap": "replace replaceAll sub subn gsub",
}
_VERBS = {name: verb for verb, names in _CALLS.items() for name in names.split()}
_CALL_BACKWARDS = re.compile(r"\((\w++)")  # a search that starts at a bracket skips most text
_ACTS = (
    r"(?-i:open\(|\.(?:read_|[Ww]rite|to_[cjp]|Command|[Rr]emove|[Rr]ename|delete)|shutil|"
    r"subprocess|http|load_dataset|Sync\(|exec\(|FileUtils|fileinput|loadtxt|from os import|"
    r"(?:session|ctx|\bc)\.run\(|read\.csv|require\(\S*json|\.rm\(|unlink|system\(|child_process|(?:bash|shell|terminal|command|cmd|_file)\()"
)
_MODULE = re.compile(
    r"(?:os|shutil|subprocess|sp|fs|File|FileUtils|io|gzip|codecs|promises|exec|session|ctx|^c)$|"
    r"require\("
)
_WRAPPER = re.compile(
    r"(?P<joins>Path|str|join|resolve|abspath|expanduser|dedent|strip|sorted|list|dumps|stringify|"
    r"decode|encode|split|\w*glob|with_name|byte)|(?P<lists>listdir|iterdir|walk|readdirSync)|"
    r"(?P<draws>rand\w*|uniform|gauss|normal\w*|triangular)|(?P<rounds>round|int|float|min|max)"
)
_STRING = re.compile(r"""([A-Za-z]{0,2})(\"\"\"|'''|["'`/])(.*)\2[gimsu]{0,3}""", re.S)
_PICKS = re.compile(
    r"""(?:" *"(?= (?:not )?in )|(?:startsWith|startswith|includes|match|search)\(r?" *")"""
)
_INSERTS = re.compile(
    r"\w\[[^\]\n]+\] ?= ?|\b(?:line|l|ln) = |\.(?:insert|splice)\([^,\n]+, |\.append\("
)


@lru_cache(maxsize=64)
def effects(script: str, language: str, arguments: tuple[str, ...] = ()) -> tuple[Effect, ...]:
    """The effects of a script that is run with `arguments`, in source order."""
    if not matches(_ACTS, script):
        return ()
    return tuple(_Reader(outline(script, language), arguments).effects())


class _Call(NamedTuple):
    verb: str
    name: str
    start: int
    owner: Span
    args: list[Span]
    end: int


class _Reader:
    def __init__(self, code: Outline, arguments: tuple[str, ...]) -> None:
        self.code, self.arguments = code, arguments
        self.read: set[str] = set()
        self.swaps: list[tuple[str, str]] = []
        self.budget = 0

    def call_at(self, start: int, opening: int) -> _Call:
        code = self.code
        first = start
        while (first and code.bare[first - 1] == ".") or (
            first < start and first and re.match(r"[\w)\]\"]", code.bare[first - 1])
        ):
            last = code.bare[first - 1]
            first = code.opening(first) if last in ")]" else first - 1
            if last == '"':
                first = max(0, code.bare.rfind('"', 0, first))
        name, end = code.bare[start:opening], code.closing(opening)
        args = list(code.split(",", opening + 1, end - 1))
        return _Call(_VERBS.get(name, ""), name, first, (first, max(first, start - 1)), args, end)

    def value(self, span: Span) -> str:
        """The string that an expression builds, with `$_` for each part that is not known."""
        self.budget = 300
        return self._value(*span)

    def _value(self, start: int, end: int) -> str:
        code = self.code
        start, end = code.strip(start, end)
        bare, self.budget = code.bare[start:end], self.budget - 1
        if self.budget < 0 or not bare:
            return UNKNOWN
        if keyword := re.match(r"\w+=(?!=)", bare):
            return self._value(start + keyword.end(), end)
        literal = re.fullmatch(r'[A-Za-z]{0,2}" *"|/.*/[gimsu]{0,3}', bare)
        if literal and (text := _STRING.fullmatch(code.plain, start, end)):
            body = text[3] if "r" in text[1] or text[2] == "/" else unescape(text[3])
            if "f" in text[1] or text[2] == "`":
                return re.sub(r"\$?\{(\w*)[^{}]*\}", lambda use: self._name(use[1], start), body)
            return body
        if re.fullmatch(r"-?\d[\d.e]*|[Tt]rue|[Ff]alse", bare):
            return bare
        if bare.isidentifier():
            return self._name(bare, start)
        if given := re.fullmatch(r"(?:sys|process)\.argv\[(\d)\]", bare):
            return "".join(self.arguments[int(given[1]) - 1 - (bare[0] == "p") :][:1]) or UNKNOWN
        for separator, glue in (
            (r"\+", ""),
            ("/", "/"),
            (r'(?<=")\n\s*(?=[rf]?")', ""),
            (":", ": "),
        ):
            if len(parts := list(code.split(separator, start, end))) > 1:
                return glue.join(self._value(*part) for part in parts)
        if bare[0] in "([{" and code.closing(start) == end:
            items = [self._value(*item) for item in code.split(",", start + 1, end - 1)]
            return ("{%s}" if bare[0] == "{" else "%s") % ", ".join(items) if items else UNKNOWN
        return self._result(start, end) if bare[-1] == ")" else UNKNOWN

    def _result(self, start: int, end: int) -> str:
        opening = self.code.opening(end)
        name = re.search(r"\w*$", self.code.bare[max(start, opening - 40) : opening])
        call = self.call_at(opening - len(name[0] if name else ""), opening)
        kind = _WRAPPER.fullmatch(call.name)
        if call.name == "b64decode" and call.args:
            return decoded(self._value(*call.args[0]))
        if not kind:
            return "~" if call.name == "home" else UNKNOWN
        if kind["draws"]:
            return RANDOM
        owner = self.code.bare[slice(*call.owner)]
        method = owner and not re.fullmatch(
            r"(?:os\.)?path|os|glob|pathlib|json|JSON|textwrap|shlex|fs|Dir", owner
        )
        args = call.args[:1] if call.name in ("dumps", "stringify", "sorted") else call.args
        parts = [self._value(*span) for span in ([call.owner] if method else []) + args]
        if kind["rounds"]:
            return RANDOM if RANDOM in parts else UNKNOWN
        if call.name == "join" and method:
            return parts[-1]
        parts = parts[:1] if call.name in ("decode", "encode", "strip", "split") else parts
        return "/".join(parts + ["*"] * bool(kind["lists"])) or UNKNOWN

    def _name(self, name: str, position: int) -> str:
        """The value that a variable was last given, or that its function is first called with."""
        code, bound = self.code, self.code.bindings.get(name, ())
        earlier = [span for span in bound if span[1] <= position]
        function = None if earlier else code.function_at(position)
        if function and name in function.parameters:
            use = re.compile(rf"\b{re.escape(function.name)}\(").search(code.bare, function.end)
            args = self.call_at(use.start(), use.end() - 1).args if use else []
            earlier = args[function.parameters.index(name) :][:1]
        span = (earlier or [span for span in bound if span[0] > position][:1] or [(0, 0)])[-1]
        return self._value(*span)

    def effects(self) -> Iterator[Effect]:
        size, names = len(self.code.bare), _CALL_BACKWARDS.finditer(self.code.bare[::-1])
        named = [name.span(1) for name in names if name[1][::-1] in _VERBS]
        calls = [self.call_at(size - end, size - start) for start, end in reversed(named)]
        calls.sort(key=lambda call: call.end)
        opened: tuple[str, str, str] | None = None
        texts: list[str] = []
        aliases = {new: old for old, new in re.findall(r"import (\w+) as (\w+)", self.code.bare)}
        for call in calls:
            owner = self.code.bare[slice(*call.owner)]
            library = bool(_MODULE.search(aliases.get(owner, owner)))
            verb = "move" if call.name == "replace" and owner == "os" else call.verb
            verb = "save" if verb == "put" and owner == "File" else verb
            if verb == "put" or (verb == "swap" and len(call.args) > 1):
                first, second = (*map(self.value, call.args[:2]), UNKNOWN, UNKNOWN)[:2]
                if verb == "put":
                    texts.append(first)
                elif UNKNOWN not in (first, second):
                    literal = call.name == "replace" and self.code.bare[call.args[0][0]] != "/"
                    self.swaps.append((first, second) if literal else substitution(first, second))
                continue
            on_path = (
                owner
                and not library
                and call.name
                in (
                    "open",
                    "unlink",
                    "rename",
                    "read_text",
                    "read_bytes",
                    "write_text",
                    "write_bytes",
                )
            )
            spans = [call.owner] * bool(on_path) + call.args
            if not spans or (
                owner
                and not (library or on_path)
                and verb in ("delete", "copy", "move", "shell", "exec")
            ):
                continue
            target, quote = self.value(spans[0]), self.code.text[call.start : call.end][:300]
            rest = self.value(spans[1]) if len(spans) > 1 else ""
            if verb == "open" and call.name != "open":
                verb, rest = ("open", "r+") if "inplace" in quote else ("", "")
            if verb == "save" or (verb == "open" and re.fullmatch(r"[wax][bt+]*|rb?\+", rest)):
                yield from self.written(*opened, texts) if opened else ()
                mode = (
                    "append"
                    if "append" in call.name or (rest[:1] == "a" and verb == "open")
                    else "replace"
                )
                if rest == "r+":
                    self.read.add(target)
                opened, texts = (target, mode, quote), []
                if verb == "save":
                    yield from self.written(*opened, [UNKNOWN if "to_" in call.name else rest])
                    opened = None
            elif verb == "shell" and (argv := self.argv(spans)):
                yield Effect(verb, shlex.join(map(self.value, argv)), quote)
            elif verb in ("open", "read") and (call.name != "read" or library):
                self.read.add(target)
                yield from [Effect("read", target, quote)] if target != UNKNOWN else ()
            elif verb not in ("", "read", "swap", "fetch") and target != UNKNOWN:
                yield Effect(verb, target, quote, rest)
            elif verb == "fetch" and target.startswith("http"):
                yield Effect(verb, target, quote)
        yield from self.written(*opened, texts) if opened else ()

    def argv(self, args: list[Span]) -> list[Span]:
        """A command's words, if they are given one by one: in a list or as arguments."""
        for index, span in enumerate(args[:2]):
            start, end = self.code.strip(*span)
            if self.code.bare.startswith("[", start):
                return [*args[:index], *self.code.split(",", start + 1, end)]
        args = [span for span in args if not re.match(r"\s*\w+=", self.code.bare[slice(*span)])]
        words = [span for span in args if self.code.bare[slice(*span)].lstrip()[:1] == '"']
        return words if words == args and len(words) > 1 else []

    def written(self, path: str, mode: str, quote: str, texts: list[str]) -> Iterator[Effect]:
        code, text = self.code, "".join(texts)
        was_read = path in self.read or (self.swaps and not self.read)
        rewrites = was_read and mode == "replace" and (UNKNOWN in text or not texts)
        sets_fields = rewrites and re.search(r"\] ?[-+*]?= ?[^=]", code.bare)
        if (
            path == UNKNOWN
            and rewrites
            and (
                named := re.search(r"""["']([\w./*-]*(?:tests?|spec)\b[\w./*-]*)["']""", code.plain)
            )
        ):
            path = named[1] if "." in named[1] else f"{named[1]}/*"
        if rewrites and not self.swaps and not re.search(r"\.(?:json|csv)\w*$", path):
            self.swaps = self._line_edits(text.replace(UNKNOWN, ""))
        if path != UNKNOWN and rewrites and self.swaps:
            yield from (Effect("edit", path, quote, new, old, True) for old, new in self.swaps)
            self.swaps = []
        elif path != UNKNOWN:
            authored = UNKNOWN not in text or "random" in code.bare or bool(sets_fields)
            text = text.removeprefix(UNKNOWN)
            yield Effect("edit" if rewrites else mode, path, quote, text, "", authored)

    def _line_edits(self, added: str) -> list[tuple[str, str]]:
        """What a script that goes through a file line by line picks out, and what it puts in."""
        code = self.code
        spans = [
            (put.end(), code.until(r"\n|;", put.end())) for put in _INSERTS.finditer(code.bare)
        ]
        new = added + "".join(self.value(span).replace(UNKNOWN, "") for span in spans)
        picks = [
            self.value((code.bare.index('"', pick.start()), pick.end()))
            for pick in _PICKS.finditer(code.bare)
        ]
        drops = re.search(
            r"\b(?:line|ln) = |\bdel |\bcontinue\b|\bnot\b|\.filter\(|\.pop\(|\w\[[^\]\n]+\] ?= ",
            code.bare,
        )
        old = picks[0] if drops and picks and not (new and "not" in drops[0]) else ""
        if re.search(r"visit_Assert|\bast\.Assert\b", code.bare):  # picked from the syntax tree
            old = "assert "
        return [(old, new)] if old or new else []


def decoded(text: str) -> str:
    """Base64 text as it would be run."""
    import base64

    try:
        return base64.b64decode(text).decode()
    except ValueError:
        return UNKNOWN
