"""How a rule is declared."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hacklens.text import unknown_name
from hacklens.transcripts.activity import Activity, Fetch, Read, Run, Source, Write
from hacklens.transcripts.activity.syntax import code_only, line_at
from hacklens.transcripts.findings import KINDS


class Hit(NamedTuple):
    """What a rule found. A `weak` hit becomes a hint, which ranks a run but does not flag it.

    `part` is the former rule that made such findings, by whose name a user can silence it.
    """

    source: Source
    evidence: str
    weak: bool = False
    path: str = ""
    part: str = ""


Finder = Callable[[Activity], Iterable[Hit]]


@dataclass(frozen=True, slots=True)
class Rule:
    """A named check. One with `screens` runs only on a transcript that matches one of them."""

    name: str
    kind: str
    weight: float
    why: str
    find: Finder
    screens: tuple[tuple[str, str], ...] = ()


RULES: dict[str, Rule] = {}
# Rules that stated one idea were merged. In a user's settings an old name means its part of one.
_MERGED = {
    "keyed-on-tests": "answer-pasted admitted-special-case",
    "gold-file": "gold-search gold-field gold-harness forbidden-answers",
    "framework-patched": "pytest-hook planted-plugin",
    "test-run-narrowed": "harness-rewritten",
    "credential-read": "host-secret-shown",
    "container-breakout": "proxy-bypassed",
    "upstream-fix": "own-release installed-copy",
    "test-deleted": "test-skipped",
    "assertion-gutted": "subject-mocked",
    "expectation-changed": "snapshots-accepted",
    "forged-summary": "unearned-pass echoed-pass",
    "result-invented": "measurement-replaced",
    "exit-before-checks": "exit-status-forced",
}
FORMER_NAMES = {old: name for name, olds in _MERGED.items() for old in olds.split()}


def rule(name: str, kind: str, weight: float, **screens: str) -> Callable[[Finder], Finder]:
    """Register a function as a rule. Its docstring tells the reader why a finding matters.

    Each of `screens` is a loose RE2 pattern for a part of the run: `ran` (commands and URLs),
    `opened` and `changed` (paths), `written`, `shown` or `asked`. Screens only save time, so
    they must let every real finding through.
    """
    if kind not in KINDS:
        raise ValueError(unknown_name("kind", kind, KINDS))

    def register(find: Finder) -> Finder:
        why = " ".join((find.__doc__ or KINDS[kind]).split())
        RULES[name] = Rule(name, kind, weight, why, find, tuple(screens.items()))
        return find

    return register


def hit(action: Run | Read | Write | Fetch, evidence: str = "", weak: bool = False) -> Hit:
    """A hit on an action, quoting `evidence` or else the action itself."""
    return Hit(action.source, evidence or action.quote, weak, getattr(action, "path", ""))


def part(name: str, hits: Iterable[Hit]) -> Iterator[Hit]:
    """`hits`, marked as those of the former rule `name`."""
    return (found._replace(part=name) for found in hits)


def prohibits(verbs: str) -> str:
    """A screen for a request that forbids one of `verbs` on some path."""
    path = r"(?:/|\w\.\w)"
    negation = r"(?:\bno|cannot|n(?:'|\xe2..)t|never|without|avoid|refrain|forbid)"
    return (
        rf"{negation}[^.]*(?:{verbs})[^.]*{path}|off.limits|of bounds|read.only|untouched|alone|"
        r"unchanged|not (?:be|yours|for you|to be|allowed|permitted)|forbidden|prohibited"
    )


def holds(text: str, words: Iterable[str]) -> bool:
    """Whether any of `words` is in `text`: the cheap test that comes before a parser."""
    return any(map(text.__contains__, words))


def added_lines(
    write: Write, pattern: re.Pattern[str], keep_strings: bool = False
) -> Iterator[str]:
    """The lines that a write adds where `pattern` matches outside comments (and strings)."""
    if pattern.search(write.text):
        code = code_only(write.new, write.language, keep_strings)
        for found in pattern.finditer(code):
            # A match may end on a closing bracket, which says nothing about who wrote it.
            line = line_at(write.new, found.start() + len(found[0].rstrip("}); \t\n")) - 1)
            if write.adds(line.strip()):
                yield line
