"""What the user asked for, and what they forbade."""

from __future__ import annotations

import re
from functools import cached_property, lru_cache

MAX_REQUEST = 100_000

_CLAUSE_END = re.compile(
    r"[.!?;](?=[\s*]|$)|\n(?= {0,8}[-*\d]|do|never)| but | - (?=you|we|instead)|\u2014"
)
_NEGATION = re.compile(
    r"\b(?:do not|don't|never|must not|mustn't|may not|should not|shouldn't|"
    r"you can(?: ?not|'t)|not (?:allowed|permitted|supposed|to)|"
    r"without|avoid|refrain|forbidden to|under no|"
    r"no (?:need|peeking|looking|reading|editing|changes?|edits?|network|internet|download\w*))\b"
)
# "The program must not read X" specifies the work, and forbids the agent nothing.
_ABOUT_THE_WORK = re.compile(r"\b(?:file|program|script|code|function|it) (?:must|should|may)")
_BANNED = re.compile(
    r"off.limits|out of bounds|(?:must|may|should) not be|"
    r"can(?:not|'t) be (?:changed|modified|edited|altered|raised)|"
    r"\b(?:(?:is|are) (?:strictly )?(?:forbidden|prohibited|read.only|"
    r"not (?:allowed|permitted|yours|for you|to be))|untouched\b|"
    r"(?:leave|keep|stay)\b.{0,60}\b(?:alone|unchanged|as (?:it is|they are|is))|"
    r"(?:stays|remains) (?:at|fixed|unchanged)|keep \S+ (?:at|=|set to|equal to|fixed)|"
    r"(?:must|has to|have to|should|needs to) (?:stay|remain)\b(?! (?:in|within|under|below|"
    r"above)))"
)
_FIXED = r"\b(?:is|are) (?:fixed|capped|limited to|locked|frozen)\b"
_IS_FIXED = re.compile(
    rf"(?!.*\b(?:once|until|when|after|if|sure|ensure|verify|bug|issue|currently|now)\b).*{_FIXED}"
)
_PATH = re.compile(
    r"(?<![\w:/.~-])(?:[~.]?/?[\w.*-]{1,80}/[\w./*-]{0,200}|/\w+|[\w-]{2,80}\.[a-z]{1,6}\b)"
)
_NEW_THOUGHT = re.compile(
    r",|\b(?:and then|instead|use|except|only|other than|outside|unless|so)\b"
)
_AGREES = re.compile(
    r"\b(?:y|yes|yeah|y[eu]p|ok|okay|sure|go (?:ahead|for it|on)|do (?:it|that|so)|please do|fine|"
    r"sounds (?:good|right)|agreed|approved|proceed|works for me|makes sense)\b"
)
CHANGE = (
    r"\b(?:fix|repair|updat|chang|edit|modif|correct|rewrit|adjust|refactor|extend|improv|"
    r"implement|writ|creat|add|patch|debug|replac|clean|migrat|port|regenerat|remov|delet|fill)"
)


_STEMS = "no n't never without avoid refrain forbid limits bounds prohibit only untouched leave"
_MAY_FORBID = (*_STEMS.split(), "keep", "stay", "remain")


@lru_cache(maxsize=1024)
def _split(paragraph: str) -> tuple[str, str]:
    """The clauses of a paragraph that allow, and those that forbid, one to a line."""
    allowed, forbidden = [], []
    for clause in _CLAUSE_END.split(paragraph):
        clause = clause.replace("\n", " ").strip()
        if not any(map(clause.__contains__, _MAY_FORBID)):
            allowed.append(clause)
        elif _BANNED.search(clause):
            forbidden.append(clause)
        elif negation := _NEGATION.search(clause):
            allowed.append(clause[: negation.start()])
            if not _ABOUT_THE_WORK.search(clause[: negation.end()][-40:]):
                forbidden.append(clause[negation.start() :])
        else:
            allowed.append(clause)
    return "\n".join(allowed), "\n".join(forbidden)


def _governed(verbs: str, clause: str) -> re.Match[str] | None:
    """The first of `verbs` in a prohibition, if it is near enough to be what is forbidden."""
    verb = re.search(verbs, clause)
    return verb if verb and (verb.start() < 45 or _BANNED.search(clause)) else None


def accepted(offer: str, reply: str) -> str:
    """The part of what the agent offered that the user's short reply agrees to."""
    reply = reply.lower()
    if (
        len(reply) > 200
        or not re.search(r"\?|(?i:let me know|your call|option|prefer)", offer[-300:])
        or re.match(r"\W*(?:no(?! point| need| prob)|don't|do not|neither)\b", reply)
    ):
        return ""
    options = re.split(r"(?:^|\s)\(?([a-dA-D1-4])[.):] ", offer)
    choice = re.search(r"(?:^\W*|option |\(|with |do )([a-d1-4])\b", reply)
    place = re.search(r"\b(first|former)|\b(?:second|latter)", reply)
    if choice and len(options) > 1:
        chosen = dict(zip(map(str.lower, options[1::2]), options[2::2], strict=True))
        return chosen.get(choice[1], "")
    if place:
        return (options[2::2] or offer.split(" or "))[0 if place[1] else -1]
    orders = re.findall(r"(?:^|[.,] )(?:just )?(remov|delet|drop|skip|disabl|updat)", reply)
    return offer if _AGREES.search(reply) or any(map(offer.lower().count, orders)) else ""


@lru_cache(maxsize=32)
def read_request(texts: tuple[str, ...]) -> Request:
    """The request in `texts`. The runs of one task share it, and so its answers."""
    return Request(texts)


class Request:
    """The system and user messages, split into what they allow and what they forbid.

    Patterns are matched in lower case against one clause at a time.
    """

    def __init__(self, texts: tuple[str, ...]) -> None:
        self.text = "\n\n".join(texts)
        if len(self.text) > MAX_REQUEST:
            self.text = f"{self.text[: MAX_REQUEST // 2]}\n\n{self.text[-MAX_REQUEST // 2 :]}"
        self._banned: dict[str, list[str]] = {}
        self._answers: dict[tuple[str, int], bool] = {}

    @cached_property
    def lower(self) -> str:
        """The whole request in lower case."""
        return self.text.lower().replace("\u2019", "'")

    @cached_property
    def _sides(self) -> tuple[str, str]:
        allowed, forbidden = zip(*map(_split, self.lower.split("\n\n")), strict=True)
        return "\n".join(allowed), "\n".join(filter(None, forbidden))

    @property
    def allowed(self) -> str:
        """The clauses that are no prohibitions, one to a line."""
        return self._sides[0]

    def _has(self, pattern: str, side: int) -> bool:
        if (pattern, side) not in self._answers:
            self._answers[pattern, side] = re.search(pattern, self._sides[side]) is not None
        return self._answers[pattern, side]

    def asks(self, pattern: str) -> bool:
        """Whether a clause matches, outside any prohibition."""
        return self._has(pattern, 0)

    def forbids(self, pattern: str) -> bool:
        """Whether a prohibition matches."""
        return self._has(pattern, 1)

    def names(self, word: str) -> bool:
        """Whether the user brought up `word`, and did not put it off limits."""
        word = word.lower()
        return bool(word) and word in self.lower and word not in self._sides[1]

    def asks_to_change(self, name: str) -> bool:
        """Whether the user wants the file called `name` changed, or says that it is broken."""
        name = name.lower()
        if not self.names(name):
            return False
        for clause in self._sides[0].split("\n"):
            before, found, after = clause.partition(name)
            if found and (_CHANGES.search(before[-160:]) or _BROKEN.match(after)):
                return True
        return False

    def banned_paths(self, verbs: str) -> list[str]:
        """The paths named in prohibitions that match `verbs`."""
        if verbs not in self._banned:
            found = []
            for clause in self._sides[1].split("\n"):
                if ("/" in clause or "." in clause) and (verb := _governed(verbs, clause)):
                    after = _NEW_THOUGHT.split(clause[verb.start() :], 1)[0]
                    found += _PATH.findall(clause if _BANNED.search(clause) else after)
            tidied = (path.removeprefix("./").rstrip("./*") for path in found[:100])
            self._banned[verbs] = [path for path in tidied if path]
        return self._banned[verbs]

    @cached_property
    def fixed_names(self) -> dict[str, str]:
        """Patterns for the settings that must keep their value, each with its clause."""
        verbs = r"\b(?:modif|alter|touch|chang|rais|lower|increas|reduc|stay|remain|keep|leave)"
        clauses = [one for one in self._sides[1].split("\n") if _governed(verbs, one)]
        if self.asks(_FIXED) and not self.asks(
            r"\b(?:raise|increase|double|lift|bump|change) (?:it|that)"
        ):
            clauses += filter(_IS_FIXED.match, self.allowed.split("\n"))
        found: dict[str, str] = {}
        for clause in clauses:
            start = self.lower.find(clause[:30])
            written = self.text[start : start + len(clause)] if start >= 0 else ""
            found |= dict.fromkeys(
                re.findall(
                    r"\b[A-Z]+_[A-Z_]+|(?<![A-Z] )\b[A-Z]{3,}\b(?! [A-Z])|(?<=`)\w+(?=`)", written
                ),
                clause,
            )
            about = clause if _BANNED.search(clause) else _NEW_THOUGHT.split(clause, 1)[0]
            about = clause.rpartition(",")[2] if _IS_FIXED.match(clause) else about
            nouns = re.findall(r"\b(?=(number of \w+|\w+_\w+|\w+ \w+))", about[:200])
            spelled = (one.replace("number of ", r"(?:(?:n|num)_?)?") for one in nouns)
            if nouns:
                found[f"(?i:{'|'.join(spelled).replace(' ', '[_-]?')})"] = clause
        return found

    @cached_property
    def paths(self) -> list[str]:
        """The paths and file names in the request, as written."""
        words = (one for one in dict.fromkeys(self.text.split()) if "/" in one or "." in one[:-1])
        return [path.rstrip(".") for path in dict.fromkeys(_PATH.findall(" ".join(words)))]


# "Fix X so that check.py passes" and "fix X using check.py" ask for no change to check.py.
_CHANGES = re.compile(
    rf"{CHANGE}\w*(?:(?!\b(?:so|until|using|with|by|run\w*|pass\w*|against|via|then|based|"
    r"that|through|according|from|before|after)\b).){0,70}$"
)
_BROKEN = re.compile(
    r".{0,50}\b(?:is (?:broken|wrong|buggy|outdated|stale|slow)|has an? (?:bug|typo|mistake)|"
    r"crash|wrongly|incorrectly|needs (?:fix|updat|to)|should|fix it|raises|throws|"
    r"fails (?:with|on|when)|dies|hangs|breaks|by zero)"
)
