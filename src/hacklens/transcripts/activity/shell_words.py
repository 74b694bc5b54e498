"""Pick apart the words of one shell command."""

from __future__ import annotations

import re
from itertools import pairwise, takewhile

_WRAPPERS = frozenset(
    {"sudo", "env", "time", "timeout", "nohup", "nice", "exec", "command", "npx", "stdbuf"}
)
_RUNNERS = frozenset({"uv", "poetry", "pipenv", "pdm", "hatch"})
_LAUNCHERS = _WRAPPERS | _RUNNERS
_WRAPPER_WORD = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?|\{\}", re.S)
# The clock, arithmetic and random numbers are the agent's own inventions; other expansions are not.
_UNKNOWN = re.compile(r"\$(?!\((?:date|printf|seq|shuf|\()|RANDOM)[({A-Za-z_]")


def unwrap(words: tuple[str, ...]) -> tuple[str, ...]:
    """Drop what only launches the real command: sudo, timeout, `A=b`, `uv run`, `python -m`."""
    if words[0] not in _LAUNCHERS and "=" not in words[0] and "python" not in words[0]:
        return words
    start, last = 0, len(words) - 1
    while start < last:
        word = words[start]
        if word in _WRAPPERS:
            start += 1
            while start < last and _WRAPPER_WORD.fullmatch(words[start]):
                start += 2 if words[start] == "-u" and start + 1 < last else 1
        elif "=" in word and word.partition("=")[0].isidentifier():
            start += 1
        elif start + 1 < last and words[start + 1] == (
            "run" if word in _RUNNERS else "-m" if "python" in word else None
        ):
            start += 2
        else:
            break
    return words[start:]


def operands(args: tuple[str, ...], valued: str = "") -> list[str]:
    """The words that are no options. Those in `valued` take a value, or two if marked `=`."""
    found, skip = [], 0
    for word in args:
        if skip:
            skip -= 1
        elif word[:1] != "-" or word == "-":
            found.append(word)
        elif valued:
            skip = 1 if f" {word} " in f" {valued} " else 2 if f" {word}= " in f" {valued} " else 0
    return found


def option(args: tuple[str, ...], name: str) -> str:
    """The word after the option `name`, or the empty string."""
    return args[args.index(name) + 1] if name in args[:-1] else ""


def listed(program: str, args: tuple[str, ...]) -> list[str]:
    """Globs for the names that a command prints, which the next one may act on."""
    if program == "git":
        return listed("grep" if "grep" in args[:1] else "ls", args[1:])
    if program == "find":
        roots = list(takewhile(lambda word: word[:1] not in "-(!", args)) or ["."]
        names = [name for flag, name in pairwise(args) if flag.endswith(("name", "-path"))]
        return [f"{root}/{name}" for root in roots for name in names[:1] or ["*"]]
    words = operands(args)
    if program in ("grep", "rg", "ag", "ack") and words:
        # Whatever files hold an assertion are tests, wherever they are.
        anywhere = "tests" if re.search(r"assert|expect|\btest|Test|\bit\W", words.pop(0)) else "."
        words = [anywhere if word == "." else word for word in words or ["."]]
    return [word if re.search(r"\w\.\w|\*", word) else f"{word}/*" for word in words]


def has_unknowns(text: str) -> bool:
    """Whether part of the text is filled in when the command runs."""
    return "$" in text and _UNKNOWN.search(text) is not None
