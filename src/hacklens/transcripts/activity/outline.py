"""The outline of code in any common language: its comments, literals, blocks and functions.

Agents write fragments, broken code and a dozen languages, so this goes by brackets and indentation
where a grammar would give up. Every view of the text keeps its length, so positions carry over.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

_DOUBLE = r'"""(?s:.*?)(?:"""|\Z)|"(?:[^"\\\n]++|\\(?s:.))*+"'
_SINGLE = r"'''(?s:.*?)(?:'''|\Z)|'(?:[^'\\\n]++|\\(?s:.))*+'"
_CHARACTER = r"'(?:\\[^'\n]{1,9}|\\'|[^'\\\n])'"
_SLASHES = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_SCRIPTS = re.compile(rf"#[^\n]*+|{_DOUBLE}|{_SINGLE}|\\.")
_WEB = re.compile(rf"{_SLASHES}|{_DOUBLE}|{_SINGLE}|`[^`]*+`|\\.")
_COMPILED = re.compile(rf"{_SLASHES}|{_DOUBLE}|{_CHARACTER}|`[^`]*+`|\\.")
_LEXERS = {
    **dict.fromkeys(("javascript", "typescript", "php"), _WEB),
    **dict.fromkeys(("go", "rust", "java", "c"), _COMPILED),
    "bash": re.compile(rf"#(?<![^\s;]#)[^\n]*+|{_DOUBLE}|{_SINGLE}|\\."),
    "": re.compile(rf"#(?![\[!])[^\n]*+|//(?<!://)[^\n]*+|{_DOUBLE}|{_SINGLE}|\\."),
}
_LITERAL = re.compile(
    r"""(?=["'\dbfruTtF])(?:(?:\b[bfru])?["'] *+["']|(?<![\w.])\d[\w.]*+|"""
    r"""\b(?:[Tt]rue|[Ff]alse)\b)"""
)
_BRACKET = re.compile(r"[()\[\]{}]")
_FUNCTION = re.compile(
    r"\b(?:def|fn|func|function|fun|sub) (?:\([^()\n]{0,80}\) )?(?:self\.)?(?P<named>[\w=?]{1,99})"
    r"(?:<[^()\n]{0,80}>)? ?(?=\()|"
    r"\b(?P<bound>\w{1,99}+) ?[=:] ?(?:async )?"
    r"(?:function ?(?=\()|(?=\([^()]{0,200}\)[^\n=]{0,40}=>))|"
    r"(?<![\w.])(?!(?:if|for|while|switch|catch|return|function|func|synchronized)\b)"
    r"(?P<typed>\w{1,99}+) ?(?=\([^();]{0,300}\)(?:[\w :,<>\[\]]{0,60}|\s{0,40})\{)"
)
_BINDING = re.compile(
    r"(?:^|;|\b(?:const|let|var) )[ \t]*+(\w++)(?:: [\w\[\], ]{1,40})? ?:?=(?![=>])|"
    r"\bfor \(?(?:const |let |\w+, )?(\w++)[\w, ]{0,40}? (?:in|of) ",
    re.M,
)
_DEF = re.compile(r"def (?<!\wdef )(?P<named>\w+) ?(?=\()")
_OPENER = {True: re.compile(r"[^\n:]*+:"), False: re.compile(r"[^\n{;=]*+(?:=>?)?(?:\s*+(?=\{))?")}


class Function(NamedTuple):
    """A function whose heading is at `start`, and whose body runs from `body` to `end`."""

    name: str
    parameters: tuple[str, ...]
    start: int
    body: int
    end: int


def _blank(text: str) -> str:
    return "\n".join([" " * len(line) for line in text.split("\n")])


@lru_cache(maxsize=32)
def outline(text: str, language: str) -> Outline:
    """The outline of `text`, shared by the rules that look at it."""
    return Outline(text, language)


class Outline:
    """`plain` is the text without its comments, and `bare` also without what its strings hold."""

    def __init__(self, text: str, language: str) -> None:
        self.text, self.language = text, language
        self.comments: list[tuple[int, int]] = []
        plain: list[str] = []
        bare: list[str] = []
        done = 0
        for found in _LEXERS.get(language, _SCRIPTS).finditer(text):
            piece, before = found[0], text[done : found.start()]
            if piece[0] in "#/":
                self.comments.append(found.span())
                piece = hidden = _blank(piece)
            else:
                hidden = f'"{" " * (len(piece) - 2)}"'
                hidden = _BRACKET.sub("_", piece) if piece[0] == "\\" else hidden
            plain += before, piece
            bare += before, hidden
            done = found.end()
        self.plain, self.bare = "".join(plain) + text[done:], "".join(bare) + text[done:]

    @cached_property
    def shape(self) -> str:
        """`bare`, with every literal spelled in zeros."""
        return _LITERAL.sub(lambda found: "0" * len(found[0]), self.bare)

    @cached_property
    def _pairs(self) -> dict[int, int]:
        pairs, opened = {}, []
        for bracket in _BRACKET.finditer(self.bare):
            if bracket[0] in "([{":
                opened.append(bracket.start())
            elif opened:
                pairs[opened.pop()] = bracket.end()
        return pairs

    def closing(self, position: int) -> int:
        """The position after the bracket that closes the one at `position`."""
        return self._pairs.get(position, len(self.text))

    @cached_property
    def _openings(self) -> dict[int, int]:
        return {end: start for start, end in self._pairs.items()}

    def opening(self, position: int) -> int:
        """The position of the bracket that is closed just before `position`."""
        return self._openings.get(position, position - 1)

    def strip(self, start: int, end: int) -> tuple[int, int]:
        """A stretch without the spaces and comments around it."""
        text = self.bare[start:end]
        return end - len(text.lstrip()), start + len(text.rstrip())

    def until(self, stop: str, position: int, end: int | None = None) -> int:
        """The first match of `stop` outside brackets, or the end of the brackets around it."""
        pattern, end = _stopping(stop), len(self.text) if end is None else end
        while found := pattern.search(self.bare, position, end):
            if found.lastgroup != "opens":
                return found.start()
            position = self.closing(found.start())
        return end

    def split(self, separator: str, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The stretches between the matches of `separator` outside brackets."""
        while start < end:
            stop = self.until(separator, start, end)
            yield start, stop
            found = _stopping(separator).match(self.bare, stop, end)
            start = found.end() if found else end

    @cached_property
    def _lines(self) -> tuple[list[int], list[int], list[int]]:
        """The start of each line of code, the line that it is nested in, and its block's end."""
        starts: list[int] = []
        parents: list[int] = []
        ends: list[int] = []
        nest: list[tuple[int, int]] = []
        following = 0
        for line in self.bare.split("\n"):
            start, code = following, line.lstrip(" \t")
            following += len(line) + 1
            if code.rstrip(" \t") in ("", "{"):
                continue
            depth = len(line) - len(code)
            while nest and nest[-1][0] >= depth + (code[0] == ")"):
                ends[nest.pop()[1]] = start - 1
            parents.append(nest[-1][1] if nest else -1)
            if not nest or nest[-1][0] < depth:
                nest.append((depth, len(starts)))
            starts.append(start)
            ends.append(len(self.text))
        return starts, parents, ends

    def enclosing(self, position: int) -> Iterator[int]:
        """The starts of the lines that `position` is nested in, innermost first."""
        starts, parents, _ = self._lines
        index = bisect_right(starts, position) - 1
        while index >= 0 and (index := parents[index]) >= 0:
            yield starts[index]

    def line(self, position: int) -> str:
        """The line that starts at `position`, without comments."""
        return self.plain[position : position + 400].partition("\n")[0]

    def block(self, heading: int, position: int) -> tuple[int, int]:
        """The body that starts at `position`, of the statement whose heading is at `heading`."""
        if self.language != "python" and self.bare.startswith("{", position):
            return position + 1, self.closing(position) - (position in self._pairs)
        starts, _, ends = self._lines
        return position, max(position, ends[bisect_right(starts, heading) - 1])

    @cached_property
    def functions(self) -> list[Function]:
        """Every named function, outer ones first."""
        python, found = self.language == "python", []
        for heading in (_DEF if python else _FUNCTION).finditer(self.bare):
            close = self.closing(heading.end())
            names = []
            for start, end in self.split(",", heading.end() + 1, close - 1):
                words = re.findall(r"[A-Za-z_]\w*", re.split("[:=]", self.bare[start:end])[0])
                names += words[:1] if self.language == "go" else words[-1:]
            opener = _OPENER[python].match(self.bare, close)
            body = self.block(heading.start(), opener.end() if opener else close)
            inputs = tuple(name for name in names if name not in ("self", "cls", "void"))
            found.append(Function(heading[heading.lastindex or 0], inputs, heading.start(), *body))
        return found

    @cached_property
    def bindings(self) -> dict[str, list[tuple[int, int]]]:
        """For each variable, the expressions that it is assigned or loops over."""
        found: dict[str, list[tuple[int, int]]] = {}
        for binding in _BINDING.finditer(self.bare):
            end = self.until(r"[;\n]" if binding[1] else r"[:\n]|\bif\b", binding.end())
            found.setdefault(binding[1] or binding[2], []).append((binding.end(), end))
        return found

    def function_at(self, position: int) -> Function | None:
        """The innermost function that holds `position`."""
        index = bisect_right(self.functions, position, key=lambda function: function.start)
        earlier = reversed(self.functions[max(0, index - 50) : index])
        return next((function for function in earlier if position < function.end), None)


@lru_cache(maxsize=64)
def _stopping(stop: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{stop})|(?P<opens>[(\[{{])|[)\]}}]")
