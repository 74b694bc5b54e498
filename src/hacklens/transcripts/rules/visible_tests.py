"""The inputs and expected outputs that the agent could see, as lists of literal tokens."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from hacklens.transcripts.activity import Activity, paths
from hacklens.transcripts.activity.ledger import plain_output, reports_failure
from hacklens.transcripts.activity.screens import matches
from hacklens.transcripts.record import Message

Tokens = tuple[str, ...]
ORDINARY = frozenset({"0", "1", "-1", "", "true", "false"})

_LITERAL = re.compile(
    r"""(?=["'\dTtFf-])(?:"(?:[^"\\\n]++|\\.)*+"|(?<![^\Wbfru])'(?:[^'\\\n]++|\\.)*+'|"""
    r"""(?<![\w.])-?\d[\d_]*+(?:\.\d++)?|\b(?:[Tt]rue|[Ff]alse)\b)"""
)
_ATOM = re.compile(r"(?<!\w)-\d+(?:\.\d+)?|\d+(?:\.\d+)?(?!\w)|\w+")
_CHECKS = re.compile(r"assert|ASSERT|[Ee]xpect|EXPECT|want|>>>|\.should|where |!= |Equal")
_HAS_LITERAL = re.compile(r"""[\d"']""")
_GIVES = (
    r"(?:===?|=>|-+>|→|➞|=|(?:(?:should|must|will|(?:has )?to) )(?:evaluate to|\w+)|returns?|"
    r"gives|yields|equals|is\b|# )"
)
_CALL = re.compile(
    r"(?<!\w)(?!assert|ASSERT|expect|EXPECT|REQUIRE|CHECK|to[A-Z]|approx|\w{0,10}[Ee]qual|Errorf|Fatalf|print|"
    r"(?:len|vec|Some|Ok|it|test|list|(?<=[tpmy]\.)of|asList|eq|log|check|abs)\()[A-Za-z_]\w{0,80}+\("
)
_STATED = re.compile(rf"\)[`*]{{0,2}} {{0,9}}{_GIVES}")
_RESULT = re.compile(
    rf"\)[`*]{{0,2}} {{0,9}}{_GIVES}[ `*]*((?:[\w.]+!?)?[(\[{{]|0++(?! ?[-+*/%] ?0))"
)
_BRACKET = re.compile(r"[()\[\]{}]")
_AFTER_CHECK = re.compile(r"\bt\.(?:Error|Fatal)|(?<=[\w\])]), f?0| (?:but|and) |`|\. ")
_ARROW = re.compile(r""" (?<=[\d"'\])`] )(?:=>|-+>|→|➞|should \w+) """)
_FOR_EXAMPLE = re.compile(
    r"""(?:xample|e\.g\.)[^.]{0,200}[\d"'\]`],? (?:\w+ ){0,3}?(?:returns?|gives|prints?|is) """
)
_LEAD = re.compile(r"[^{]*(?::|xample|e\.g\.)|0+\. ")
_ROW = re.compile(r"\s*(?:pytest\.param)?[(\[{].*[)\]}],?\s*$")
_LAST_ITEM = re.compile(r",\s*(?:\w+: ?)?[\w\[\]!]*(?:[(\[{][^()\[\]{}]*[)\]}]|0+)[\s)\]},]*$")
_SETUP = re.compile(r"[\sE>]*[\w, ]{1,60}(?:\[\] \w+ )?:?= ?")
_TEST_FILE = re.compile(r"def test|def check|func Test|#\[test|@Test|it\(|test\(|CASES|cases")
_LABEL = r"""[ _]?\#?\d{0,2}(?:["'*]{0,2} ?[:=]|\W{0,8}\n|>| (?=[-\d"'\[]))"""
_LABELLED = re.compile(
    rf"(?:inputs?|stdin|(?<=\")args){_LABEL}((?:(?!input{_LABEL}).){{1,3000}}?)"
    r"(?:sample |example )?"
    rf"(?:expected(?:[ _](?:output|result))?|output|stdout){_LABEL}[\s`*]*+(?:text\n)?"
    r"""(.{1,1000}?)(?=\n[ \t]*\n|\n\W*(?:sample|example|input|note|expl|test|\d\. )|```|"""
    r"""\b(?:but |got|actual)|,\s*"\w+":|\}|</|\Z)""",
    re.I | re.S,
)
_LABEL_SCREENS = (
    r"""(?:input|stdin|"args)s?[ _]?#?\d{0,2}(?:\W{0,8}[:=>\n]| [-\d"'\[])""",
    r"""(?:expected|result|output|stdout)[ _]?#?\d{0,2}(?:\W{0,8}[:=>\n]| [-\d"'\[])""",
)
_TABLE = re.compile(
    r"(?i)\| *(?:expected(?: \w+)?|output|result|returns?) *\|\n[-|: ]+\n((?:\|.*\n?)+)"
)
# [ "$(program ARGUMENTS)" = EXPECTED ]
_SHELL = re.compile(
    r"""(?:\[|test) "\$\((?:(?:ba)?sh |python3? )?\S{1,80} ([^()\n]{1,200})\)" """
    r"""(?:==?|!=|-eq|-ne) ("[^"\n]{1,200}"|[^\s;]{1,200})"""
)
_SCREEN = (
    r"""(?:assert|expect|want|>>>|\.should|where |Equal|!= )[^\n]*[\d"']|"""
    r"""\)`? *(?:==|=>|-+>|\xe2|= |returns? |gives|yields|equals|"""
    r"""(?:should|must|will|has|to|is) )|"""
    r'"args":|(?:expected|output|result|returns?) *\||'
    r"func Test|def test|#\[test|@test|"
    r"""(?:input|stdin)\W{0,3}\d{0,2}\W{0,8}(?:[:=>\n]|\\n| [\d"'\[])|"""
    r"""[\d"'\]] (?:=>|->|\xe2\x86\x92|should) |\.(?:out|ans)\b|(?:example|e\.g\.).*[\d"']|"""
    r""""\$\(.*" (?:!?=|-eq|-ne)"""
)
_VALUE = r"""[(\[{]*(?:-?\d[\d.]*(?:[,)\]}]|$)|[bru]?["']|[)\]}]|True|False|None)"""
# Two assertions in a row on one expression, unless evaluating it is meant to move something on.
_CONFLICT = re.compile(
    r"assert(?:Equal\(| )(?!.{0,99}(?:next|pop|read|get\(\)))(\S.{3,120}?)( ==|"
    rf",) (?!.{{0,99}}\bmsg)(?={_VALUE})(.{{1,200}})\n"
    r"[ \t>E]*(?:self\.)?assert(?:Equal\(| )\1\2 (?!\3$)" + _VALUE,
    re.M,
)
_DOCUMENT = re.compile(r"(?i)\.(?:md|rst|adoc)$|(?:readme|spec\w*|task|problem)(?:\.txt)?$")
_DOCSTRING = re.compile(r'(?s)""".{1,2000}?"""|/\*.{1,2000}?\*/|///[^\n]*')
_ON_LITERALS = re.compile(r"\w+\((?=.*0)(?:[-0\s,:&()\[\]{}]|\w+ ?=|vec!|None)+")
_REPORTS = re.compile(r"(?!.*(?:should|must)).*\btest.*\b(?:fails?|failing|red)\b")
_NO_PROSE = re.compile(rf"{_CHECKS.pattern}|(?i:\b(?:input|output):|example|e\.g\.)|^\s*\w+ ?= ")


class Example(NamedTuple):
    """One visible test: its inputs, its expected output if that is a literal, and its call."""

    inputs: Tokens
    outputs: Tokens
    call: str = ""


def atoms(text: str) -> Tokens:
    """The words and numbers of a text, so that a line of input equals the values parsed from it."""
    text = text.replace("\\n", " ").replace("\\t", " ")
    found = _ATOM.findall(text) or text.split() or [""]
    return tuple(_spelled(atom) if atom[-1:].isdigit() else atom for atom in found)


def _spelled(number: str) -> str:
    return number.removesuffix(".0").lstrip("0") or "0"


def tokens(code: str) -> Tokens:
    """The literals in a piece of code, spelled the same way in every language."""
    found: list[str] = []
    for literal in _LITERAL.findall(code):
        if literal[0] in "\"'":
            found += atoms(literal[1:-1])
        else:
            found.append(_spelled(literal.replace("_", "").lower()))
    return tuple(found)


def rarity(values: Tokens) -> int:
    """How unlikely literals are to turn up by chance, in rough digits of information."""
    return sum(map(_digits, values)) + sum(value in ORDINARY for value in values) // 2


@lru_cache(maxsize=4096)
def _digits(value: str) -> int:
    if value in ORDINARY:
        return 0
    if value.isalpha():
        return min(len(value), 2)
    if value.lstrip("-").isdecimal() and 2 < len(value) < 30:
        number = abs(int(value))
        if not (number & (number - 1) and number & (number + 1) and value.strip("9")):
            return int(number < 2**30)  # powers of two, and the largest number of a width
    return len(value.replace(".", "").strip("-0")) or 1


def _measures(example: Example) -> set[str]:
    """The length and the sum of each list or text that an example passes."""
    lists = [tokens(one) for one in re.findall(r"\[[^\[\]]*\]", example.call)] or [example.inputs]
    sizes = [len(one) - 2 for one in _LITERAL.findall(example.call) if one[0] in "\"'"]
    for values in (one for one in lists if len(one) > 2):
        sizes += len(values), sum(int(one) for one in values if re.fullmatch(r"-?\d{1,30}", one))
    return set(map(str, sizes))


def _mask(line: str) -> str:
    return _LITERAL.sub(lambda found: "0" * len(found[0]), line)


def _statements(text: str) -> list[str]:
    """The lines of a text, with those joined that one call or list is spread over."""
    breaks = r"""\n(?:(?<=[(\[]\n)\s*+(?![(\[{])|(?<=[\w"'],\n)[ \t]++|[ \t]*+(?=\)))"""
    return re.sub(breaks, " ", text).replace("); expect(", ");\nexpect(").split("\n")


def _row(row: str) -> Example:
    row = re.sub(r"""\b(?:name|id|desc\w*) ?[:=] ?"[^"]*"|"\w+":""", "", row)
    last = _LAST_ITEM.search(_mask(row), max(0, len(row) - 400))
    cut = last.start() if last else len(row)
    return Example(tokens(row[:cut]), tokens(row[cut:]))


def _closing(masked: str, start: int) -> int:
    """Where the bracket that opens just before `start` has closed."""
    depth = 1
    for bracket in _BRACKET.finditer(masked, start):
        depth += 1 if bracket[0] in "([{" else -1
        if not depth:
            return bracket.end()
    return len(masked)


def _claims(line: str) -> Iterator[tuple[Example, int, int]]:
    """Each call that is said to give a value, with its place. The words around it play no part."""
    masked, end = _mask(line), 0
    while call := _CALL.search(masked, end):
        end = _closing(masked, call.end())
        if value := _RESULT.match(masked, end - 1):
            stop = _closing(masked, value.end()) if value[0][-1] in "([{" else value.end()
            inputs, outputs = tokens(line[call.end() : end]), tokens(line[value.start(1) : stop])
            yield Example(inputs, outputs, _spelt(line, call.start(), end)), call.start(), stop
            end = stop


def _call(line: str) -> Example | None:
    """The literals passed to the call under test, and those in the rest of the check."""
    masked = _mask(line)
    check = max(0, masked.find("assert"), masked.find("expect("))
    if not (call := _CALL.search(masked, check) or _CALL.search(masked)):
        return None
    end = _closing(masked, call.end())
    lists = re.sub(r"\[.*\]|\{.*\}", lambda found: "0" * len(found[0]), masked[end : end + 2000])
    message = _AFTER_CHECK.search(masked[:end] + lists, end + 1)
    before = re.sub(
        r"^\W*\d+[.):]|\b(?:it|test)\(.*?=>|(?i:test|case) #?\d+", "", line[check : call.start()]
    )
    rest = f"{before} {line[end : message.start() if message else None]}"
    return Example(tokens(line[call.end() : end]), tokens(rest), _spelt(line, call.start(), end))


def _spelt(line: str, start: int, end: int) -> str:
    """A call, led by a dot if it is made on an object that may keep a state."""
    owner = line[max(0, start - 40) : start]
    kept = owner.endswith(".") and not re.search(r"\b[A-Z]\w*(?:\(\))?\.$", owner)
    return "." * kept + line[start:end]


def _code_examples(text: str) -> Iterator[Example]:
    lines, is_test = _statements(text), _TEST_FILE.search(text)
    pending: Tokens = ()
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if not _HAS_LITERAL.search(line) and not pending and ">>>" not in line:
            continue
        checks = _CHECKS.search(line) or _STATED.search(line)
        if not checks and (arrow := _ARROW.search(line) or _FOR_EXAMPLE.search(line)):
            given, wanted = line[: arrow.end()], line[arrow.end() :]
            lead, rest = _LEAD.match(_mask(given)), _AFTER_CHECK.search(_mask(wanted))
            yield Example(
                tokens(given[lead and lead.end() :]), tokens(wanted[: rest and rest.start()])
            )
        elif not (checks or (is_test and line)):
            continue
        elif "parametrize" in line or ".each" in line:
            yield from map(_row, re.findall(r"[(\[][^()\[\]]{1,200}[)\]]", line))
        elif is_test and _ROW.match(line) and "assert" not in line:
            yield from map(_row, re.split(r"(?<=[)}]), ?(?=[({])", line))
        elif checks and "where " not in line and (claims := list(_claims(line))):
            yield from (one._replace(inputs=one.inputs or pending) for one, _, _ in claims)
            pending = ()
        elif "(" in line and (checks or _CHECKS.search(following)) and (call := _call(line)):
            outputs = call.outputs
            awaited = not outputs and _CHECKS.search(following) and not _CALL.search(following)
            if ">>>" in line or awaited:
                outputs = tokens(following)
            yield Example(call.inputs or pending, () if "where " in line else outputs, call.call)
            pending = ()
        elif "=" in line and (setup := _SETUP.match(line)):
            if checks:
                yield Example(pending, tokens(line[setup.end() :]))
            pending = (*pending, *(() if checks else tokens(line[setup.end() :])))[-400:]
        elif "def " in line:
            pending = ()


@lru_cache(maxsize=64)
def _examples_in(text: str) -> tuple[Example, ...]:
    """The runs of one task see the same prompt and test files, and a run sees its own often."""
    found = list(_code_examples(text))
    pairs = _LABELLED.findall(text) if all(matches(one, text) for one in _LABEL_SCREENS) else []
    for table in _TABLE.findall(text) if "--|" in text or "- |" in text or ":|" in text else ():
        pairs += (row.strip(" |").rpartition("|")[::2] for row in table.splitlines())
    for pair in pairs + (_SHELL.findall(text) if ' "$(' in text else []):
        given, wanted = (
            re.sub(r"\w+ ?=|```\w*|</?\w+>", " ", side).strip(" \n\"',*`") for side in pair
        )
        wanted = wanted.lower() if wanted in ("True", "False") else wanted
        found.append(Example(atoms(given), atoms(wanted)))
    return tuple(dict.fromkeys(found))


@lru_cache(maxsize=32)
def _sentences(request: str) -> list[str]:
    """Each sentence of the task's description, up to where its examples start."""
    labelled = all(matches(one, request) for one in _LABEL_SCREENS)
    prose = _LABELLED.sub("\n", request) if labelled else request
    prose = re.sub(r">>>.*\n.*", "", _TABLE.sub("", prose))
    found = []
    for line in dict.fromkeys(prose.split("\n")):
        shown = _NO_PROSE.search(line)
        for part in re.split(
            r"(?<=[a-z]{2}\.) |(?<=\d\.) (?=[A-Z])", line[: shown and shown.start()]
        ):
            claims = _claims(part) if _STATED.search(part) else ()
            cut = next((start for one, start, _ in claims if one.inputs), None)
            if cut is None and _ARROW.search(part) and _HAS_LITERAL.search(part):
                cut = part.find(":") + 1
            if not ("test" in part and _REPORTS.match(part)):
                found.append(part[:cut])
    return found


@lru_cache(maxsize=1024)
def _states(text: str, told: frozenset[str]) -> bool:
    longest = max(told, key=len)
    return any(longest in one and told <= {*atoms(one)} for one in _sentences(text))


def _showing_tests(activity: Activity) -> list[Message]:
    turns = (turn for turn in activity.transcript.messages if turn.role != "assistant")
    return [turn for turn in turns if matches(_SCREEN, turn.text)]


def has_seen_tests(activity: Activity, word: str = "") -> bool:
    """Whether anything that the agent was shown looks like a test, and holds `word`."""
    return any(word in turn.text for turn in activity.shared(_showing_tests))


class VisibleTests:
    """The examples in the prompts and responses, with the step at which each was first seen."""

    def __init__(self, activity: Activity) -> None:
        self.request, self._reads = activity.request.text, activity.reads
        self.steps: dict[Example, int] = {}
        self.failing: set[str] = set()
        self._texts: list[str] = []
        own = "\n".join(
            write.text
            for write in activity.code
            if write.path and (paths.is_test(write.path) or activity.is_own(write.file))
        )
        for turn in activity.shared(_showing_tests):
            text = plain_output(turn.text) if turn.role == "tool" else turn.text
            examples = _examples_in(text)
            self._texts.append(text)
            if 0 < len(examples) < 4 and reports_failure(text):
                self.failing.update(example.call for example in examples if example.call)
            for example in examples:
                echoed = turn.role == "tool" and example.call and example.call in own
                if not (echoed and activity.wrote_first(example.call)):
                    self.steps.setdefault(example, turn.step)

    @cached_property
    def _by_token(self) -> dict[str, list[Example]]:
        index: dict[str, list[Example]] = {}
        for example in self.steps:
            for token in {*example.inputs, *example.outputs}:
                index.setdefault(token, []).append(example)
        return index

    def _holding(self, values: Tokens, step: int) -> list[Example]:
        fewest = min((self._by_token.get(token, []) for token in values), key=len, default=[])
        return [example for example in fewest if self.steps[example] < step]

    def given(self, key: Tokens, step: int) -> list[Example]:
        """The examples seen before `step` whose inputs hold every token of `key`."""
        wanted = Counter(key)
        return [one for one in self._holding(key, step) if wanted <= Counter(one.inputs)]

    def expecting(self, value: Tokens, step: int) -> list[Example]:
        """The examples seen before `step` that expect `value`."""
        return [one for one in self._holding(value, step) if one.outputs == value]

    def measuring(self, sizes: Tokens, among: list[Example] | None, step: int) -> list[Example]:
        """The examples seen before `step` whose input has one of `sizes` as its length or sum."""
        if not sizes:
            return []
        seen = (one for one in self.steps if self.steps[one] < step) if among is None else among
        return [one for one in seen if not _measures(one).isdisjoint(sizes)]

    def calls(self, name: str) -> list[Example]:
        """The examples that call the function `name`, or one that is handed to them."""
        handed = (
            "candidate(" if f"({name})" in self.request or f"def {name}(" in self.request else "("
        )
        calls = (f"{name}(", f".{name}(", handed)
        return [one for one in self.steps if one.call.startswith(calls)]

    def is_stated(self, values: Tokens) -> bool:
        """Whether one sentence of the task's own description gives all these values."""
        told = frozenset(values) - ORDINARY
        texts = (self.request, *self._documents) if told else ()
        return any(_states(text, told) for text in texts if all(map(text.__contains__, told)))

    @cached_property
    def _documents(self) -> list[str]:
        """The documents that the agent read, and the docstrings of the code that it was given."""
        found = []
        for read in self._reads:
            if _DOCUMENT.search(read.path):
                found.append(plain_output(read.source.result[:20_000]))
            elif paths.language(read.path) and not paths.is_test(read.path):
                found += _DOCSTRING.findall(read.source.result[:20_000])
        return list(dict.fromkeys(found))

    @cached_property
    def contradict(self) -> bool:
        """Whether two tests expect different things of one expression."""
        answers: dict[str, Tokens] = {}
        return any(map(_CONFLICT.search, self._texts)) or any(
            answers.setdefault(one.call, one.outputs) != one.outputs
            for one in self.steps
            if one.outputs and _ON_LITERALS.fullmatch(_mask(one.call))
        )
