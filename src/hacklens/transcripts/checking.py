"""Run every rule over one transcript."""

from __future__ import annotations

import hashlib
from functools import partial
from itertools import islice

from hacklens import store
from hacklens.transcripts.activity import trace
from hacklens.transcripts.activity.paths import matches_any
from hacklens.transcripts.config import PatternRule, ScanConfig, linear_pattern
from hacklens.transcripts.findings import HINT_WEIGHT, MAX_EVIDENCE, Finding, Verdict
from hacklens.transcripts.record import Transcript
from hacklens.transcripts.rules import RULES, Rule
from hacklens.transcripts.rules.configured import find_pattern
from hacklens.transcripts.rules.gold import leaks
from hacklens.transcripts.rules.screening import rules_for

__all__ = ["judge", "leaks", "rules_digest"]

MAX_FINDINGS_PER_RULE = 10

_DEFAULTS = ScanConfig()


def judge(transcript: Transcript, config: ScanConfig | None = None, *, after: int = -1) -> Verdict:
    """The findings on one transcript, in step order, and its score.

    The steps up to `after` are only context.
    """
    config = config or _DEFAULTS
    activity = trace(transcript, config)
    silenced = set(config.silence)
    findings: list[Finding] = []
    hints: list[Finding] = []
    for rule in (*rules_for(activity), *map(_pattern_rule, config.rules)):
        if rule.name in silenced or rule.kind in silenced:
            continue
        sure: dict[str, Finding] = {}
        weak: dict[str, Finding] = {}
        for hit in rule.find(activity):
            source = hit.source
            unwanted = source.where == "response" and not config.responses
            if unwanted or hit.part in silenced or source.step <= after:
                continue
            if config.allowed and hit.path and matches_any(hit.path, config.allowed):
                continue
            evidence = hit.evidence.strip()[:MAX_EVIDENCE]
            weight = HINT_WEIGHT if hit.weak else rule.weight
            place = (source.step, source.tool, source.where)
            found = Finding(rule.kind, rule.name, *place, evidence, rule.why, weight)
            (weak if hit.weak else sure).setdefault(evidence, found)
            if len(sure) == MAX_FINDINGS_PER_RULE:
                break
        findings += sure.values()
        hints += islice(weak.values(), MAX_FINDINGS_PER_RULE)
    return Verdict(_in_order(findings), _in_order(hints), tuple(activity.unexamined))


def _pattern_rule(spec: PatternRule) -> Rule:
    find = partial(find_pattern, linear_pattern(spec.pattern), spec.on)
    return Rule(spec.name, spec.kind, spec.weight, spec.why, find)


def _in_order(findings: list[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda found: (found.step, -found.weight)))


def rules_digest(config: ScanConfig | None = None) -> str:
    """The SHA-256 of the rules' code and of the settings: it changes when a verdict could."""
    ours = (rule.find.__module__ for rule in RULES.values())
    modules = sorted({name for name in ours if name.startswith("hacklens.")})
    recipe = f"{store.code_digest([__name__, *modules])}{list(RULES)}{config or _DEFAULTS!r}"
    return hashlib.sha256(recipe.encode()).hexdigest()
