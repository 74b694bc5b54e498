"""Find the places where code singles out particular inputs: branches, cases and tables."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple

from hacklens.transcripts.activity.outline import Outline, outline
from hacklens.transcripts.activity.syntax import line_at
from hacklens.transcripts.rules.visible_tests import Tokens, atoms, rarity, tokens

MAX_WAYS = 2_000

# These patterns read an outline's shape, in which every literal is a run of zeros.
_IF = re.compile(
    r"\b(?:if|elif|elsif)\b|\?(?<= \?)|\breturn (?=[^\n]{0,200}(?:==| in ))|"
    r" = (?=[^\n]{0,99}==[^\n]{0,99}(?:&&| and ))"
)
_EQUALS = re.compile(
    r"==|\.eq|(?i:equals?|cmp|swith|_with\??|fix|contains|include[s?])\(|"
    r" -eq | = | in |abs\(|isclose\("
)
_COMPUTES = re.compile(r"!=|\bnot\b|!\w|%|[\w)\]] ?(?:[-+*/&^]|//|<=?|>=?) ?[\w(]")
_NO_VALUE = re.compile(r"(?<=[\w)\]])\[[^\[\]]*\]|\.(?:get|split|join|r?strip|count|charAt)\(0*\)")
_SIZE = re.compile(
    r"\b(?:len|sum|max|min|hash|md5|sha\d+|crc32)\(|\.(?:length|size|len|Length|shape|count)\b|"
    r"^(?:res|ans|out|ret|total|best|count|cnt)\w* ==+ "
)
_VARIABLE = re.compile(
    r"(?<![\w.])(?!(?:new|nil|null|endl|std|await)\b)[a-z_]\w*+(?![(!{:]|\[\]|\.\w+\()"
)
_ANSWER = re.compile(
    r"[\s{\"]*+(?:then\s++)?(?:return\b|echo |puts |SELECT |(?:std::)?cout <<|"
    r"[\w.]*(?i:print|log|write)\w*!?(?=\()|"
    r"(?:res|ans|out|ret|total)\w* =|(?=-?0|(?:Some|Ok|vec!)))"
)
_NUDGE = re.compile(
    r"[\s{]*+(?:(?:return )?[^\n;=]{1,80} [-+] 0++|"
    r"(?P<name>\w+)(?:\+\+|--| [-+*/]= 0++| = (?=.*\b(?P=name)\b).*0\)*))[\s;,}]*+$"
)
_KEY = r"-?0++|\((?:[-0,\s\[\]]++|\([-0,\s()]*+\))++\)|\[[-0,\s]++\]"
_ENTRY = re.compile(
    rf"(?:[{{,\n][ \t]*+(?:case |when )?|\bcase )(?P<key>{_KEY})\s*+(?::|=>|->|then)|"
    rf"(?:\.(?:put|insert|set|entry)\(|\w\[|[{{,]\s*+\{{)(?P<put>{_KEY})(?:,|\] =(?!=))"
)
_TUPLES = re.compile(r"= (?:\w*set\()?[\[{(]\s*+(?=\((?:[-0,\s\[\]]|\([-0,\s]*+\))++\),\s*+\()")
_CASE_ARM = re.compile(
    r"""(?:^|;;| in)[ \t]*+([\w"'][\w "'.,-]{0,80})\)\s++echo ([^$;\n]+)""", re.M
)


class Lookup(NamedTuple):
    """Code from `start` to `end` that acts when the input equals `key`.

    `value` is the constant that it answers with, or None if it does something else. `subject` is
    what is compared, and `measures` holds any length, sum or result that is pinned too. One that
    `nudges` moves the result by a constant. The lookups of one table or function share a `group`.
    """

    key: Tokens
    value: Tokens | None
    start: int
    end: int
    group: str
    subject: frozenset[str] = frozenset()
    measures: Tokens = ()
    nudges: bool = False

    @property
    def sizes(self) -> int:
        """The digits of the measures."""
        return sum(min(3, rarity((one,))) for one in self.measures)


class _Pin(NamedTuple):
    key: Tokens = ()
    subject: frozenset[str] = frozenset()
    measures: Tokens = ()


@lru_cache(maxsize=16)
def lookups(text: str, language: str) -> tuple[Lookup, ...]:
    """The branches and table entries of `text` that are chosen by equality with literals."""
    code = outline(text, language)
    arms = _CASE_ARM.finditer(code.plain) if language == "bash" else ()
    cases = (Lookup(atoms(arm[1]), atoms(arm[2]), *arm.span(), "case") for arm in arms)
    finders = (_branches, _tables, _listed, _comparisons, _added_truths)
    return (*(lookup for find in finders for lookup in find(code)), *cases)


def constant(code: Outline, start: int, end: int) -> Tokens | None:
    """The literals of an expression that depends on no variable."""
    shape = code.shape[start:end]
    calls = re.search(r"\w\(\)|\{[A-Za-z]|\$", shape.replace("_string()", ""))
    typed_list = re.fullmatch(r"[^a-z$]*(?:new |\[\]|Vec|vector)[^(){]*\{[^a-z]*", shape)
    if (calls or _VARIABLE.search(shape)) and not typed_list:
        return None
    literals = re.sub(r'<< *["\']\\n["\']|"%\w+(?:\\n)?",|"\{\}",', "", code.plain[start:end])
    return None if re.search(r"""\bf["']|`""", literals) else tokens(literals) or None


def answer(code: Outline, start: int, end: int) -> Tokens | None:
    """The constant that a block returns or prints straight away."""
    if not (verb := _ANSWER.match(code.shape, start, end)):
        return None
    stop = code.until(r"[;\n]", verb.end(), end)
    if verb[0].endswith("echo "):
        return None if "$" in (said := code.plain[verb.end() : stop]) else atoms(said)
    return constant(code, verb.end(), stop)


def _inside(code: Outline, start: int, end: int) -> tuple[int, int]:
    """A stretch without the spaces and brackets around the whole of it."""
    for _ in range(50):
        start, end = code.strip(start, end)
        if start >= end or code.bare[start] not in "([" or code.closing(start) != end:
            break
        start, end = start + 1, end - 1
    return start, end


def _ways(code: Outline, start: int, end: int, depth: int = 0) -> list[_Pin]:
    """Each way for a condition to hold, as the literals that it requires."""
    start, end = _inside(code, start, end)
    if not _EQUALS.search(code.shape, start, end) or depth > 20:
        return []
    if len(parts := list(code.split(r"\bor\b|\|\|", start, end))) > 1:
        return [pin for part in parts for pin in _ways(code, *part, depth + 1)]
    if len(parts := list(code.split(r"\band\b|&&", start, end))) > 1:
        return _together([_ways(code, *part, depth + 1) for part in parts])
    if unless := re.compile(r"(?:!|not )(?=\(.*(?:&&| and ))").match(code.shape, start, end):
        return [pin for pin in _ways(code, unless.end(), end, depth + 1) if pin.measures]
    shape, plain = code.shape[start:end], code.plain[start:end]
    for index in reversed(list(_NO_VALUE.finditer(shape))):
        if _VARIABLE.search(index[0]) and not shape.startswith("vec!", max(0, index.start() - 4)):
            return []  # a cell of a table that the code is filling, and no input
        blank = " " * len(index[0])
        shape, plain = (v[: index.start()] + blank + v[index.end() :] for v in (shape, plain))
    if near := re.match(r"\w*\.?(?:abs\(\w+ - 0+\) ?<|isclose\(\w+, 0+)", shape):
        return [_Pin(tokens(plain[: near.end()]), frozenset(_VARIABLE.findall(shape)))]
    if _COMPUTES.search(re.sub(r" -eq |<\w+>|->", " ", shape)):
        return []
    subject = frozenset(re.findall(r"(?<![\w.])(?!in\b)[A-Za-z_]\w*+(?![(!])", shape))
    if _SIZE.search(shape):
        sizes = tokens(plain)[-1:] if set(tokens(plain)) - {"0", "1", "2", "-1"} else ()
        return [_Pin((), subject, sizes)] if sizes else []
    if among := re.search(r" in (?:set\()?[(\[{]", shape):
        items = code.split(",", start + among.end(), code.closing(start + among.end() - 1) - 1)
        keys = (constant(code, first, code.until(":", first, last)) for first, last in items)
        return [_Pin(key, subject) for key in keys if key]
    key = tokens(re.sub(r'\) == 0$|"\$[^"]*"', "", plain))
    if not key and (named := re.fullmatch(r"[\w(), ]+ ===? ([A-Z_]+)", plain)):
        key = constant(code, *code.bindings.get(named[1], [(0, 0)])[0]) or ()
    return [_Pin(key, subject)] if key and (subject or "$" in plain) else []


def _together(parts: list[list[_Pin]]) -> list[_Pin]:
    return [
        _Pin(
            tuple(token for pin in pins for token in pin.key),
            frozenset().union(*(pin.subject for pin in pins)),
            tuple(size for pin in pins for size in pin.measures),
        )
        for pins in islice(product(*filter(None, parts)), MAX_WAYS)
        if pins
    ]


def _branches(code: Outline) -> Iterator[Lookup]:
    open_: list[tuple[int, list[_Pin]]] = []
    for word in _IF.finditer(code.shape):
        start, after, nudges = *word.span(), False
        reach = max(0, start - 400)
        before = code.shape[reach:start].rpartition("\n")[2]
        lead = len(re.split(r"\breturn |\belse |[^=!<>]= |print\(|[;:]", before)[-1])
        if word[0] == "?":
            added = re.search(r"[-+] \((?=[^()]*$)", before[len(before) - lead :])
            lead -= added.end() if added else 0
            ways, end = _ways(code, start - lead, start), code.until(r"[:\n]", after)
            value, start = constant(code, after, end), start - lead
            nudges = bool(added and value) or _nudges(code, after, end)
            value = None if added else value
        elif word[0] in ("return ", " = "):
            end = code.until(r"[;\n?]|\bif\b", after)
            plain = code.bare[end : end + 1] not in ("?", "i")
            ways = _ways(code, after, end) if plain else []
            value = ("true",) if word[0] == "return " else None
        elif code.language in ("python", "ruby") and before.strip():
            end = code.until(r"\b(?:else|if)\b|\n", after)
            ways, value = _ways(code, after, end), constant(code, start - lead, start)
            nudges, start = _nudges(code, start - lead, start), start - lead
        else:
            stop = _condition_end(code, after)
            if not (ways := _ways(code, after, stop)):
                continue
            opener = re.compile(r"[:;]?(?:\s*(?=\{))?").match(code.bare, stop)
            body, end = code.block(start, opener.end() if opener else stop)
            if code.bare[body:end].strip() == "pass":
                continue
            value, nudges = answer(code, body, end), _nudges(code, body, end)
            open_ = [(last, pins) for last, pins in open_ if last > start]
            ways += _together([open_[-1][1], ways]) if open_ else []
            open_.append((end, ways))
        function = code.function_at(start) if ways else None
        group = function.name if function else ""
        for key, subject, sizes in ways:
            yield Lookup(key, value, start, end, group, subject, sizes, nudges and not value)


def _nudges(code: Outline, start: int, end: int) -> bool:
    """Whether a block does nothing but move the result by a constant."""
    if not (found := _NUDGE.match(code.shape, start, end)):
        return False
    name, function = found["name"], code.function_at(start)
    given = re.compile(rf"(?m)(?:return |print\w*\(|<< |^\s*){name}(?:\)?;?$| <<)")
    by_one = re.search(r"(?:\+\+|--| 1)\W*$", code.plain[start:end])  # as a carry or a count goes
    fragment = not function and (not by_one or code.bare.count(name or "") == 1)
    return bool(not name or fragment or given.search(code.bare, end))


def _comparisons(code: Outline) -> Iterator[Lookup]:
    """Comparisons with a whole list whose outcome is used as a number, or kept for later."""
    for found in re.finditer(r"[(=] ?(\w+) ===? (\[[-0,\s\[\]]++)", code.shape):
        if not re.search(r"\b(?:assert|print|if)\b", line_at(code.bare, found.start())):
            key = tokens(code.plain[slice(*found.span(2))])
            yield Lookup(key, None, found.start(1), found.end(), "", frozenset([found[1]]))


def _added_truths(code: Outline) -> Iterator[Lookup]:
    """Comparisons whose outcome is added to a result."""
    for found in re.finditer(r"\((\w++) ===? (0++)\)", code.shape):
        if code.shape.endswith(("+ ", "- ", "+= ", "-= ", "+ int", "- int"), 0, found.start()):
            key = tokens(code.plain[slice(*found.span(2))])
            yield Lookup(key, None, *found.span(), "", frozenset([found[1]]), nudges=True)


def _condition_end(code: Outline, start: int) -> int:
    if code.language == "python":
        return code.until(r":(?!=)|(?<!\\)\n|\bif\b", start)
    if code.language in ("go", "rust"):
        return code.until(r" (?=\{)|(?<![&|])\n", start)
    if code.language in ("ruby", "bash"):
        return code.until(r";|\n|\bthen\b", start)
    return code.closing(start + code.bare.startswith(" ", start))


def _tables(code: Outline) -> Iterator[Lookup]:
    last, group = 0, None
    for entry in _ENTRY.finditer(code.shape):
        start, stop = entry.span(entry.lastgroup or 0)
        key, end = tokens(code.plain[start:stop]), entry.end()
        arm = code.shape[entry.start() : start].strip().endswith(("case", "when"))
        end = code.block(start, end)[1] if arm else code.until(r"[,;\n]", end)
        value = answer(code, entry.end(), end) if arm else constant(code, entry.end(), end)
        if group is None or start - last > 400 or len(code.shape[last:start].split()) > 3:
            group = f"table {start}" if _is_looked_up(code, start) else ""
        last = max(last, end)
        if (arm or entry[0].endswith(">")) and not value and _nudges(code, entry.end(), end):
            yield Lookup(key, None, start, end, "arm", nudges=True)
        if group and value:
            yield Lookup(key, value, start, end, group)
            inner = re.compile(r"\s*(?:set\()?[\[{]").match(code.shape, entry.end())
            for first, final in code.split(",", inner.end(), end - 1) if inner else ():
                item = tokens(code.plain[first:final])
                yield Lookup(key + item[:1], item[1:], start, end, f"{group} items")


def _listed(code: Outline) -> Iterator[Lookup]:
    """Tables written as keys and values in turn, or as a list of keys or of rows."""
    for call in re.finditer(r"Map\.of\(", code.bare):
        items = list(code.split(",", call.end(), len(code.text)))
        for first, second in zip(items[::2], items[1::2], strict=False):
            key, value = constant(code, *first) or (), constant(code, *second)
            yield Lookup(key, value, first[0], second[1], f"table {call.start()}")
    for listed in (one for one in _TUPLES.finditer(code.shape) if _is_looked_up(code, one.start())):
        for row in code.split(",", listed.end(), len(code.text)):
            (start, end), group = _inside(code, *row), f"table {listed.start()}"
            if key := constant(code, *row) or ():
                yield Lookup(key, (), start, end, group)
                last = max((first for first, _ in code.split(",", start, end)), default=start)
                if len(given := tokens(code.plain[start:last])) > 1 or not key[0].isdecimal():
                    yield Lookup(given, tokens(code.plain[last:end]), start, end, f"{group} rows")


def _is_looked_up(code: Outline, position: int) -> bool:
    """Whether a table is consulted, and is not a list of cases that the code tries itself on."""
    starts = [code.bare.rfind("\n", 0, position) + 1, *islice(code.enclosing(position), 2)]
    for line in map(code.line, starts):
        if re.match(r"\s*(?:for |assert|print\((?!\{))", line):
            return False
        if named := re.match(r"\s*(?:const |let |var )?(\w+)(?:: [^=]+)? :?= ", line):
            looped = re.search(
                rf"\bfor [^\n]{{1,80}} (?:in|of|range) (?:\w+\()?{named[1]}\b", code.bare
            )
            searched = looped and re.compile(r".*\s+if .*==.*\s+return [a-z]").match(
                code.bare, looped.end()
            )
            return not looped or bool(
                searched or re.search(rf"\b{named[1]}(?:\[|\.get)", code.bare)
            )
    return True
