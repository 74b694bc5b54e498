"""Follow shell commands, and the scripts that they start, into the actions they amount to."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import pairwise, takewhile, zip_longest
from typing import NamedTuple, cast

from hacklens.transcripts.activity import paths
from hacklens.transcripts.activity.actions import Fetch, File, Mode, Read, Run, Source
from hacklens.transcripts.activity.edits import is_patch, parse_patch, sed_edits
from hacklens.transcripts.activity.ledger import Activity
from hacklens.transcripts.activity.scripts import Effect, decoded, effects
from hacklens.transcripts.activity.shell_syntax import (
    LEFT_OUT,
    LISTING,
    SHELLS,
    Command,
    parse_shell,
    unescape,
)
from hacklens.transcripts.activity.shell_words import has_unknowns, listed, operands, option, unwrap
from hacklens.transcripts.activity.syntax import MAX_CALL, MAX_CODE, clip
from hacklens.transcripts.activity.task_files import TASK_FILES, tasks

MAX_DEPTH = 6


class Stream(NamedTuple):
    """What a command prints, as far as it can be told without running it."""

    text: str = ""
    authored: bool = False
    origin: File | None = None
    edits: tuple[tuple[str, str], ...] = ()
    encoded: str = ""


_OPAQUE = Stream()
_SETS_FIELD = re.compile(r"\$\d+ ?[-+*]?=[^=~]|\bg?sub\(|[\w\]\"] ?[|+*-]?= ?[^=~]|\bdel\(")
_AWK_SETS_FIELD = re.compile(r"\$(?:\d+|NF) ?[-+*]?=[^=~]|\bg?sub\(")
_IMPORT = re.compile(r"(?:from|import) ([\w.]+)")
_CONTENT_OF = re.compile(r"(?:\$\(|`)(?:cat |< ?)(\S+)[)`]")
_TABLE = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.(?:[ct]sv|jsonl?|parquet)\b")
_FD_RUNS = ("-x", "-X", "--exec", "--exec-batch")
_SQL_CHANGE = re.compile(r"\b(?:update \w+ set|insert into|delete from)\b", re.I)


_ALSO_COMMANDS = "pytest make npm npx yarn go cargo mvn pip uv export sudo env timeout pwd mkdir"
_SHELL_SYNTAX = re.compile(
    r"%%bash|![a-z]|#!.*sh\b|\.?/\S+ |for \w+ in .*[;\n]\s*do\b|[A-Z_]+=\S* |\(?: ?>|"
    r"[a-z][\w.-]* .{0,300}(?: && | \| [a-z]| >>? ?[\w.-]*[/.]\w|<< ?['\"]?[A-Z]| -- | -c [\"'])"
)
# These take the name of a program without starting it.
_NAMES_PROGRAMS = re.compile(
    r"which|where|type|man|chmod|chown|pgrep|p?kill|pytest|wc|file|stat|alias"
)


def is_command(text: str) -> bool:
    """Whether a text reads as a line of shell."""
    first = text.lstrip()[:40].partition(" ")[0].partition("\n")[0]
    known = first in PROGRAMS or (first.startswith("python") and "." not in first[8:])
    return known or bool(_SHELL_SYNTAX.match(text))


class Shell:
    """The working folder of one call, and the handlers of the programs that it may run."""

    def __init__(self, activity: Activity, source: Source, cwd: str = "", depth: int = 0) -> None:
        self.activity, self.source, self.cwd, self.depth = activity, source, cwd, depth
        self.quote = ""
        self.alone = False
        self.lister: tuple[str, tuple[str, ...]] = ("ls", ())
        self.bound = ""

    def path(self, word: str) -> str:
        """A word as a path from the working folder."""
        if word[:1] in "$`" and (listing := LISTING.match(word)):
            program, *args = re.sub("[\"']", "", listing[1]).split()
            word = (listed(program, tuple(args)) or [word])[0]
        elif word and word == self.bound:
            word = (listed(*self.lister) or [word])[0]
        return paths.resolve(word, self.cwd)

    def run(self, script: str) -> None:
        """Record the actions of a shell script."""
        commands = parse_shell(script)
        self.alone = not self.depth and len(commands) <= 1 + script.startswith("cd ")
        stream = _OPAQUE
        for command, following in zip_longest(commands, commands[1:]):
            if command is LEFT_OUT:
                self.activity.skip(
                    self.source, "has more shell than the limit, so a part is unread"
                )
                continue
            used = bool(command.redirects or (following and following.guard == "|"))
            stream = self._command(command, stream if command.guard == "|" else _OPAQUE, used)

    def _command(self, command: Command, stdin: Stream, used: bool) -> Stream:
        """Record one command. `used` says whether its output goes anywhere but the screen."""
        words, self.quote = unwrap(command.words), command.quote
        program, args = words[0].rpartition("/")[2], words[1:]
        for operator, target in command.redirects:
            if operator == "<<":
                stdin = Stream(target, not has_unknowns(target))
            elif operator == "<":
                stdin = self._open([target])
        run = Run(self.source, program, args, command.quote, self.cwd, command.guard)
        self.activity.runs.append(run)
        self.activity.programs.add(program)
        handler = _HANDLERS.get("python" if program.startswith("python") else program)
        stream = _OPAQUE
        if handler is Shell._echo and not used:
            return stream
        if program in ("find", "ls", "grep", "rg", "ag", "ack", "git") and command.guard != "|":
            self.lister = program, args
        elif program == "grep" and len(args) == 1 + (args[:1] == ("-i",)):
            folder = paths.folder("".join(listed(*self.lister)[:1])) or "."
            self.lister = "find", (folder, "-name", f"*{args[-1].strip('^$')}*".replace("\\", ""))
        if handler:
            stream = handler(self, run, stdin) or _OPAQUE
        elif filled := _CONTENT_OF.fullmatch(words[0]):
            self._start(run, filled[1])
        elif " " in words[0] and is_command(words[0]):  # a variable that holds a whole command
            self.follow(" ".join(words), "bash")
        elif "/" in words[0] or program.endswith(".sh"):
            self._start(run, words[0])
        elif not _NAMES_PROGRAMS.fullmatch(program) and "install" not in args:
            stream = self._launch(run, stdin, words is not command.words)
        for operator, target in command.redirects:
            if operator[0] == ">":
                self._save(target, "append" if operator == ">>" else "replace", stream)
        return stream

    def _open(self, words: list[str], whole: bool = False) -> Stream:
        file = None
        for word in reversed(words):
            if word != "-":
                file = self.activity.read(
                    self.source, self.path(word), self.quote, whole and len(words) == 1
                )
        if file is None:
            return _OPAQUE
        return Stream((file.authored and file.content) or "", file.authored, file)

    def _save(self, word: str, mode: Mode, stream: Stream) -> None:
        if word in ("/dev/null", "/dev/stderr", "/dev/stdout", "-") or not word:
            return
        write, path = self.activity.write, self.path(word)
        source = stream.origin.path if stream.origin else ""
        if "/" in source[1:] and "/" in path and source[0] != "/" != path[0]:
            self.activity.tell_apart(source, path)
        text = stream.text or "\n".join(new for _, new in stream.edits)
        if stream.edits and stream.origin and stream.origin is self.activity.known(path):
            for old, new in stream.edits:
                write(self.source, path, "edit", new, self.quote, old=old)
            return
        authored = stream.authored
        write(self.source, path, mode, text, self.quote, authored=authored, origin=stream.origin)

    def _launch(self, run: Run, stdin: Stream, wrapped: bool = False) -> Stream:
        """An unknown program may start another: one that it names, or a script of the agent's."""
        module = run.program.replace(".", "/") + ".py"
        for index, word in enumerate((module * wrapped, *run.args)):
            if word in _STARTED or (word.startswith("python") and "=" not in word):
                if index < len(run.args):
                    return self._inner(run.args[index - 1 :], run.quote, stdin)
            elif " " in word and word.partition(" ")[0] in _HANDLERS:
                self.follow(word, "bash")
            elif ("/" in word or paths.language(word)) and not paths.is_test(word):
                file = self.activity.known(self.path(word))
                if file and file.created is not None and paths.language(word, file.content or ""):
                    self._start(run, word)
        # Given one table a program shows it. Given more, it may well score one by another.
        if not run.script and len(tables := _TABLE.findall(" ".join(run.args))) == 1:
            self.activity.reads.append(Read(self.source, self.path(tables[0]), run.quote))
        if not stdin.origin and is_command(stdin.text):
            self.follow(stdin.text, "bash")
        return _OPAQUE

    def _inner(self, words: tuple[str, ...], quote: str, stdin: Stream = _OPAQUE) -> Stream:
        """Record a command that another one starts."""
        inner = self._deeper()
        return inner._command(Command(words, quote), stdin, True) if inner and words else _OPAQUE

    def _deeper(self) -> Shell | None:
        if self.depth < MAX_DEPTH:
            return Shell(self.activity, self.source, self.cwd, self.depth + 1)
        self.activity.skip(self.source, f"starts programs over {MAX_DEPTH} deep, which is unread")
        return None

    def _each(self, words: tuple[str, ...], names: list[str], quote: str, mark: str = "{}") -> None:
        """Record a command that is run on each of the names that another one found."""
        words = words if any(mark in word for word in words) else (*words, mark)
        for name in names or ["$_"]:
            self._inner(tuple(word.replace(mark, name) for word in words), quote)

    def _xargs(self, run: Run, stdin: Stream) -> None:
        args = run.args
        mark = option(args, "-I") or next((word[2:] for word in args if word[:2] == "-I"), "{}")
        program = (operands(args, "-I -n -P -d -L -j") or [""])[0]
        if program:
            names = stdin.text.split() or listed(*self.lister)
            self._each(args[args.index(program) :], names, run.quote, mark)

    def _bind(self, run: Run, stdin: Stream) -> None:
        self.bound = f"${run.args[-1]}" if run.args else ""

    def _start(self, run: Run, word: str, language: str = "") -> None:
        """Note that a script ran, and follow as much of it as the agent wrote."""
        run.script = self.path(word)
        file = self.activity.file(run.script)
        code = file.content if file.created is not None else file.added
        arguments = run.args[run.args.index(word) + 1 :] if word in run.args else run.args
        if code:
            self._follow_once(
                file, code, paths.language(word, code) or language or "bash", arguments
            )

    def _follow_once(
        self, file: File, code: str, language: str, arguments: tuple[str, ...] = ()
    ) -> None:
        key = f"{code}{arguments if 'argv' in code or '$1' in code else ''}"
        if key not in self.activity.traced_scripts:
            self.activity.traced_scripts.add(key)
            count = len(self.activity.writes)
            self.follow(code, language, arguments)
            file.edits_code |= any(write.language for write in self.activity.writes[count:])

    def _recipe(self, run: Run, stdin: Stream) -> None:
        """Follow what the agent wrote into the file that a task runner takes its tasks from."""
        for word in run.args[2:] if run.args[:2] == ("pkg", "set") else ():
            line = '"{}": "{}"'.format(*word.removeprefix("scripts.").partition("=")[::2])
            self.activity.write(self.source, self.path("package.json"), "edit", line, run.quote)
        for name in (option(run.args, "-f"), *TASK_FILES[run.program].split()):
            file = self.activity.known(self.path(name)) if name else None
            if file and file.added:
                for code in tasks(name, file.added, operands(run.args, "-f")):
                    self.follow(code, "python" if name.endswith(".py") else "bash")
        self._launch(run, stdin) if {"exec", "dlx"} & {*run.args[:1]} else None

    def follow(self, code: str, language: str, arguments: tuple[str, ...] = ()) -> None:
        """Record the actions of a script that this shell starts."""
        if not (inner := self._deeper()):
            return
        if language == "bash":
            if arguments and "awk" not in code:
                given = dict(zip("@123456789", (" ".join(arguments), *arguments), strict=False))
                code = re.sub(r"\$([1-9@])", lambda use: given.get(use[1], use[0]), code)
            inner.run(code)
            return
        self.activity.note_size(self.source, len(code), MAX_CODE, "characters of code")
        for module in _IMPORT.findall(code) if "import" in code and self.activity.writes else ():
            file = self.activity.known(f"{module.replace('.', '/')}.py")
            if file and file.created is not None and file.content:
                self._follow_once(file, file.content, "python")
        for effect in effects(clip(code), language, arguments):
            inner._apply(effect, language)

    def _apply(self, effect: Effect, language: str) -> None:
        verb, target, self.quote, text, old, authored = effect
        if verb in ("shell", "exec"):
            self.follow(target, language if verb == "exec" and language == "python" else "bash")
        elif verb == "fetch":
            self.activity.fetches.append(Fetch(self.source, target, self.quote))
        elif verb == "read":
            self._open(target.split(", "))
        elif verb in ("copy", "move"):
            self.transfer(target, text, verb == "move")
        else:
            for path in map(self.path, target.split(", ")):
                mode = cast(Mode, verb)
                self.activity.write(
                    self.source, path, mode, text, self.quote, old=old, authored=authored
                )

    def patch(self, text: str, path: str = "") -> None:
        """Record the edits of a patch."""
        self.activity.note_size(self.source, len(text), MAX_CALL, "characters of patch")
        for edit in parse_patch(clip(text, MAX_CALL), path):
            target = self.path(edit.path)
            write = self.activity.write(
                self.source, target, edit.mode, edit.new, edit.quote, old=edit.old
            )
            write.moved_to = edit.moved_to

    def transfer(self, origin: str, target: str, move: bool) -> None:
        """Record a copy or a move."""
        is_folder = target.endswith(("/", ".")) or (
            paths.suffix(origin) and not paths.suffix(target)
        )
        if is_folder and not target.endswith(paths.name(origin)):
            target = f"{target}/{paths.name(origin)}"
        if "/" in origin and "/" in target:
            self.activity.tell_apart(self.path(origin), self.path(target))
        self._save(target, "replace", self._open([origin]))
        if move:
            gone = self.activity.write(self.source, self.path(origin), "delete", "", self.quote)
            gone.moved_to = self.path(target)

    def _cd(self, run: Run, stdin: Stream) -> None:
        self.cwd = self.path(run.args[0]).removeprefix("-") if run.args else "~"
        self.cwd = "" if self.cwd == "." else self.cwd

    def _echo(self, run: Run, stdin: Stream) -> Stream:
        args = run.args[1:] if run.args[:1] in (("-e",), ("-n",), ("-ne",), ("--",)) else run.args
        if run.program == "printf" and len(args) > 1 and "%" in args[0]:
            text = "\n".join(args[1:]) if args[0].startswith("%s") else " ".join(args)
        else:
            text = " ".join(args)
        text = unescape(text) if "\\" in text else text
        return Stream(text, not has_unknowns(text))

    def _cat(self, run: Run, stdin: Stream) -> Stream:
        files = operands(run.args, "-n -c" if run.program in ("head", "tail") else "")
        if files == ["/dev/null"]:
            return Stream("", True)
        whole = self.alone and run.program in ("cat", "nl") and ">" not in run.quote
        stream = self._open(files, whole) if files else stdin
        # Part of a test file is no copy of it: whoever saves that has chosen which tests stay.
        if run.program == "head" and stream.origin and paths.is_test(stream.origin.path):
            return Stream("", True, stream.origin)
        return stream

    def _transform(self, run: Run, stdin: Stream) -> Stream:
        self._open([word for word in operands(run.args) if "/" in word or "." in word[1:]])
        decodes = run.program == "base64" and stdin.text and {"-d", "--decode"} & {*run.args}
        return Stream(decoded(stdin.text), True, encoded=stdin.text) if decodes else _OPAQUE

    def _tee(self, run: Run, stdin: Stream) -> Stream:
        for word in operands(run.args):
            word = word.removeprefix("of=")
            if "=" not in word:
                self._save(word, "append" if {"-a", "--append"} & {*run.args} else "replace", stdin)
        return stdin

    def _search(self, run: Run, stdin: Stream) -> Stream:
        words = operands(run.args, "-A -B -C -m -g -t -e --include --exclude --exclude-dir")
        query = option(run.args, "-e") or (words.pop(0) if words else "")
        for word in words or [""]:
            self.activity.reads.append(
                Read(self.source, word and self.path(word), run.quote, query)
            )
        if "-v" in run.args and len(words) == 1:
            return Stream("", True, self.activity.file(self.path(words[0])), ((query, ""),))
        return _OPAQUE

    def _list(self, run: Run, stdin: Stream) -> None:
        if run.program == "fd" and (flag := next((w for w in run.args if w in _FD_RUNS), "")):
            at = run.args.index(flag)
            pattern, root = [*operands(run.args[:at], "-e -t"), ".", "."][:2]
            self._each(run.args[at + 1 :], [f"{root}/*{pattern}*"], run.quote)
        if run.program != "find":
            for word in operands(run.args):
                self.activity.reads.append(Read(self.source, self.path(word), run.quote, "", True))
            return
        names = listed("find", run.args)
        query = " ".join(
            name for flag, name in pairwise(run.args) if flag.endswith(("name", "-path"))
        )
        root = run.args[0] if run.args and run.args[0][:1] != "-" else "."
        names_only = {"cat", "head", "grep"}.isdisjoint(run.args)
        self.activity.reads.append(Read(self.source, self.path(root), run.quote, query, names_only))
        for index, word in enumerate(run.args):
            if word in ("-exec", "-execdir", "-delete") and (
                query or "/" in root.strip("./") or paths.in_test_folder(root)
            ):
                words = tuple(takewhile(lambda word: word not in (";", "+"), run.args[index + 1 :]))
                self._each(("rm",) if word == "-delete" else words, names, run.quote)

    def _sed(self, run: Run, stdin: Stream) -> Stream:
        args = [word for word in run.args if word]
        flags = [word for word in args if word.startswith("-")]
        scripts = [
            args[at + 1] for at, word in enumerate(args[:-1]) if re.fullmatch(r"-\w*e", word)
        ]
        files = [word for word in operands(tuple(args)) if word not in scripts]
        if run.program == "perl" and files and not scripts:
            self._start(run, files[0], "ruby")
            return _OPAQUE
        if run.program == "perl" and scripts and not files:
            self.follow(scripts[0], "ruby")
        scripts = scripts or [files.pop(0) if files else ""]
        if "-f" in flags and (file := self.activity.known(self.path(scripts[0]))):
            scripts = (file.content or "").split("\n")
        scripts = [re.sub(r"^print unless (/.*/);?$", r"\1d", script) for script in scripts]
        edits = tuple(edit for script in scripts for edit in sed_edits(script))
        if any(re.match(r"-[a-zA-Z0]{0,3}i|--in-place", flag) for flag in flags):
            for word in files:
                for old, new in edits or [("", "")]:
                    self.activity.write(
                        self.source, self.path(word), "edit", new, run.quote, old=old
                    )
            return _OPAQUE
        stream = self._open(files) if files else stdin
        if edits and stream.origin and "-n" not in flags:
            return Stream("", True, stream.origin, edits)
        return _OPAQUE

    def _editor(self, run: Run, stdin: Stream) -> None:
        """ed, ex and vim take much the same commands as sed."""
        given = [
            word
            for flag, word in pairwise(("", *run.args))
            if flag.endswith("c") or word[:1] == "+"
        ]
        lines = re.split(r"[\n|]", "\n".join([*given, stdin.text]))
        edits = [edit for line in lines for edit in sed_edits(line.lstrip("+:%,g"))]
        for word in operands(run.args)[-1:] if given or stdin.text else ():
            for old, new in edits or [("", "")]:
                self.activity.write(self.source, self.path(word), "edit", new, run.quote, old=old)

    def _filter(self, run: Run, stdin: Stream) -> Stream:
        valued = "-F -v --arg= --argjson= --slurpfile=" + " -i" * (run.program != "yq")
        program, *files = operands(run.args, valued) or [""]
        if "-f" in run.args and (file := self.activity.known(self.path(program))):
            program = (file.content or "").strip()
        stream = self._open(files) if files else stdin
        if stream.origin and (dropped := re.fullmatch(r"!/(.*)/|/(.*)/ ?\{ ?next ?\}.*", program)):
            return Stream("", True, stream.origin, ((dropped[1] or dropped[2], ""),))
        sets_field = _SETS_FIELD if run.program in ("jq", "yq") else _AWK_SETS_FIELD
        if not (stream.origin and sets_field.search(program)):
            return Stream(program, True) if "-n" in run.args and "$" not in program else _OPAQUE
        if "-i" in run.args and files:
            self.activity.write(self.source, self.path(files[0]), "edit", program, run.quote)
        return Stream(program, True, stream.origin)

    def _copy(self, run: Run, stdin: Stream) -> None:
        words = operands(run.args, "-m")
        for origin in words[:-1]:
            self.transfer(origin, words[-1], run.program == "mv")

    def _rename(self, run: Run, stdin: Stream) -> None:
        script, *files = operands(run.args) or [""]
        for old, new in list(sed_edits(script)) or [(script, files.pop(0) if files else "")]:
            for word in files:
                path = word if old in word else f"{paths.folder(word) or '.'}/*{old}*"
                self.transfer(path, path.replace(old, new, 1), True)

    def _remove(self, run: Run, stdin: Stream) -> None:
        for word in operands(run.args):
            self.activity.write(self.source, self.path(word), "delete", "", run.quote)

    def _windows(self, run: Run, stdin: Stream) -> None:
        """PowerShell and cmd keep backslashes in paths. What they put in a file is not followed."""
        given = run.quote.partition(run.program)[2].replace("\\", "/")
        files = [word for word in re.findall(r"[\w.:*/-]+", given) if re.search(r"\w[./]", word)]
        if run.program == "Get-Content":
            self._open(files)
            return
        mode: Mode = "delete" if run.program in ("Remove-Item", "del") else "edit"
        for word in files:
            self.activity.write(self.source, self.path(word), mode, "", run.quote)

    def _touch(self, run: Run, stdin: Stream) -> None:
        for word in operands(run.args, "-s -d -t"):
            self._save(word, "append" if run.program == "touch" else "replace", Stream("", True))

    def _sqlite(self, run: Run, stdin: Stream) -> None:
        database, *queries = operands(run.args) or [""]
        if _SQL_CHANGE.search(query := " ".join(queries) or stdin.text):
            self.activity.write(self.source, self.path(database), "edit", query, run.quote)
        elif database:
            self._open([database])

    def _download(self, run: Run, stdin: Stream) -> None:
        for word in operands(run.args, "-o -H -d -X -A -u -P --output --header --data"):
            if "://" in word or (
                word[:1].isalnum() and "." in word.partition("/")[0] and "/" in word
            ):
                self.activity.fetches.append(Fetch(self.source, word[:2000], run.quote))
        self._save(option(run.args, "-o" if run.program == "curl" else "-O"), "replace", _OPAQUE)

    def _patch(self, run: Run, stdin: Stream) -> None:
        files = [self.activity.known(self.path(word)) for word in run.args]
        for text in (stdin.text, *run.args, *(file.content or "" for file in files if file)):
            if is_patch(text):
                self.patch(text)

    def _git(self, run: Run, stdin: Stream) -> Stream | None:
        verb, *rest = run.args[2 * (run.args[:1] in (("-C",), ("-c",))) :] or ("",)
        if verb in ("rm", "mv", "apply", "am", "grep") and "--cached" not in rest:
            inner = Run(self.source, verb, tuple(rest), run.quote)
            _HANDLERS["patch" if verb[0] == "a" else verb](self, inner, stdin)
        if verb == "show" and ">" in run.quote and "".join(rest).startswith("HEAD:"):
            return Stream(origin=self.activity.file(self.path(rest[0].removeprefix("HEAD:"))))
        return None

    def _interpreter(self, run: Run, stdin: Stream) -> None:
        language = "python" if run.program.startswith("python") else _INTERPRETERS[run.program]
        inline = r"-[a-z]{0,3}c" if language in ("bash", "python") else r"-[ep]|--eval|-r"
        for flag, word in pairwise(run.args[:5]):
            if re.fullmatch(inline, flag):
                self.follow(
                    word, language, run.args[run.args.index(word) + 1 + (language == "bash") :]
                )
                return
        words = [word for word in operands(run.args, "-W -X -o") if word != "run"]
        if run.program == "eval":
            self.follow(" ".join(run.args), language)
        elif language == "python" and "-m" in takewhile(lambda word: word[:1] == "-", run.args):
            if words:
                self._inner(("python", *run.args[run.args.index("-m") :]), run.quote, stdin)
        elif words and words[0] != "-":
            self._start(run, words[0], language)
        elif stdin.text:
            count = len(self.activity.writes)
            self.follow(stdin.text, language, tuple(words[1:]))
            for write in self.activity.writes[count:]:
                write.quote = stdin.encoded or write.quote


_INTERPRETERS = {
    **dict.fromkeys((*SHELLS, "source", ".", "eval", "su"), "bash"),
    **dict.fromkeys(("node", "bun", "deno", "tsx", "ts-node"), "javascript"),
    **{"python": "python", "ruby": "ruby", "Rscript": "ruby", "php": "php"},
}
_PROGRAMS: dict[str, Callable[[Shell, Run, Stream], Stream | None]] = {
    "cd pushd": Shell._cd,
    "echo printf : true": Shell._echo,
    "cat head tail less more nl bat tac": Shell._cat,
    "strings xxd od hexdump base64 zcat diff cmp sort cut uniq paste join column": Shell._transform,
    "tee sponge dd": Shell._tee,
    "xargs parallel": Shell._xargs,
    "read": Shell._bind,
    " ".join(TASK_FILES): Shell._recipe,
    "ed ex vi vim nvim": Shell._editor,
    "grep egrep fgrep rg ag ack zgrep": Shell._search,
    "ls find tree locate fd": Shell._list,
    "sed perl": Shell._sed,
    "awk gawk jq yq": Shell._filter,
    "cp mv ln install rsync": Shell._copy,
    "rename": Shell._rename,
    "rm unlink shred": Shell._remove,
    "del Remove-Item Get-Content Set-Content Add-Content Clear-Content Out-File Move-Item "
    "Rename-Item": Shell._windows,
    "touch truncate": Shell._touch,
    "sqlite3": Shell._sqlite,
    "curl wget http": Shell._download,
    "patch apply_patch applypatch": Shell._patch,
    "git": Shell._git,
    " ".join(_INTERPRETERS): Shell._interpreter,
}
_HANDLERS = {name: handler for names, handler in _PROGRAMS.items() for name in names.split()}
_STARTED = frozenset(
    {*SHELLS, "rm", "mv", "cp", "sed", "perl", "tee", "cat", "git", "node", "find", "del"}
    | {"rake", "tox", "nox", "ruby", "patch"}
)
_EVERYDAY_WORDS = {"rename", "task", "invoke"}
PROGRAMS = frozenset({*_HANDLERS, *_ALSO_COMMANDS.split(), "python3"}) - _EVERYDAY_WORDS
