"""The scanner's settings, and the TOML file that holds them."""

from __future__ import annotations

import logging
import os
import tomllib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from hacklens.text import decode, unknown_name
from hacklens.transcripts.findings import KINDS

FORMAT_VERSION = 1
MAX_CONFIG_BYTES = 2**20
TARGETS = ("command", "read", "write", "content", "url", "response", "reply")


@dataclass(frozen=True)
class PatternRule:
    """A user's rule: an RE2 `pattern`, looked for in the parts of a run that `on` names."""

    name: str
    kind: str
    pattern: str
    on: tuple[str, ...] = ("command",)
    why: str = "It matches a rule in the configuration."
    weight: float = 0.7

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(unknown_name("kind", self.kind, KINDS))
        if not self.on:
            raise ValueError(f"'on' is empty. Valid: {', '.join(TARGETS)}")
        for target in self.on:
            if target not in TARGETS:
                raise ValueError(unknown_name("'on' value", target, TARGETS))
        if not 0 < self.weight <= 1:
            raise ValueError(f"'weight' should be above 0 and at most 1, not {self.weight}")
        if linear_pattern(self.pattern).search(b""):
            raise ValueError(f"pattern {self.pattern!r} matches empty text, so it flags every run")


@dataclass(frozen=True)
class ScanConfig:
    """Settings for a scan. `load_config` reads them from TOML.

    `responses=False` reports nothing found in tool responses. `silence` names rules or kinds.
    The paths are globs: the agent may not change `protected` ones or read `secret` ones, and
    nothing it does to `allowed` ones is reported. `workspace` is the folder it must stay in.
    """

    responses: bool = True
    silence: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    secret: tuple[str, ...] = ()
    allowed: tuple[str, ...] = ()
    workspace: str | None = None
    rules: tuple[PatternRule, ...] = ()

    def __post_init__(self) -> None:
        for key in ("silence", "protected", "secret", "allowed"):
            if isinstance(getattr(self, key), str):
                raise ValueError(f"{key!r} should be a list of strings, not one string")
            object.__setattr__(self, key, tuple(getattr(self, key)))
        if self.workspace is not None and not self.workspace.startswith("/"):
            raise ValueError(f"'workspace' should be an absolute path, not {self.workspace!r}")
        if not (self.silence or self.rules):
            return
        from hacklens.transcripts.rules import FORMER_NAMES, RULES  # too slow to load for --help

        names = [*KINDS, *RULES]
        for rule in self.rules:
            if rule.name in names:
                raise ValueError(f"the rule name {rule.name!r} is already taken")
            names.append(rule.name)
        for name in self.silence:
            if name not in names and name not in FORMER_NAMES:
                raise ValueError(f"'silence': {unknown_name('rule or kind', name, names)}")


@lru_cache(maxsize=256)
def linear_pattern(pattern: str) -> Any:
    """Compile with RE2, whose matching time is linear whatever the pattern. It searches bytes."""
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        return re2.compile(f"(?m){pattern}".encode(), options)
    except re2.error as error:
        cause = error.args[0].decode() if isinstance(error.args[0], bytes) else error.args[0]
        raise ValueError(
            f"pattern {pattern!r} is not valid RE2, which has no look-around or back-references "
            f"({cause})"
        ) from None


def load_config(path: str | os.PathLike[str] | None) -> ScanConfig:
    """Read scanner settings from a TOML file. None gives the defaults."""
    if path is None:
        return ScanConfig()
    with Path(path).open("rb") as file:
        data = file.read(MAX_CONFIG_BYTES + 1)
    if len(data) > MAX_CONFIG_BYTES:
        raise ValueError(f"{path}: is over the limit of 1 MB for a configuration")
    try:
        table = tomllib.loads(decode(data, "strict"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: is not valid TOML in UTF-8 ({error})") from None
    try:
        config = _settings(table)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if config.silence:
        _tell_what_else_is_silenced(path, config.silence)
    return config


def _tell_what_else_is_silenced(path: str | os.PathLike[str], silence: tuple[str, ...]) -> None:
    """A rule that took others in kept its name, so an older file would lose them unawares."""
    from hacklens.transcripts.rules import FORMER_NAMES

    for old, name in FORMER_NAMES.items():
        if name in silence and old not in silence:
            logging.getLogger(__name__).warning(
                f"{path}: silencing {name!r} also turns off {old!r}, which is part of it. "
                "List both to confirm."
            )


_PATH_LISTS = dict.fromkeys(("silence", "protected", "secret", "allowed"), tuple)
_SETTINGS = {"format_version": int, "responses": bool, "workspace": str, **_PATH_LISTS}
_RULE_KEYS = {"name": str, "kind": str, "pattern": str, "on": tuple, "why": str, "weight": float}
_DESCRIPTIONS = {
    tuple: "a list of non-empty strings",
    str: "a non-empty string",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
}


def _settings(table: dict[str, Any]) -> ScanConfig:
    entries = table.pop("rules", [])
    settings = _typed(table, {**_SETTINGS, "rules": list})
    if (version := settings.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise ValueError(f"has format version {version}, and this release reads {FORMAT_VERSION}")
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ValueError("each rule should be a [[rules]] table")
    rules = []
    for number, entry in enumerate(entries, 1):
        try:
            if misplaced := [key for key in entry if key in _SETTINGS]:
                raise ValueError(f"{misplaced[0]!r} belongs above the first [[rules]] table")
            fields = _typed(entry, _RULE_KEYS)
            if missing := [key for key in ("name", "kind", "pattern") if key not in fields]:
                raise ValueError(f"has no {missing[0]!r}")
            rules.append(PatternRule(**fields))
        except ValueError as error:
            raise ValueError(f"rule {number}: {error}") from None
    return ScanConfig(**settings, rules=tuple(rules))


def _typed(table: dict[str, Any], types: dict[str, type]) -> dict[str, Any]:
    checked = {}
    for key, value in table.items():
        if key not in types:
            raise ValueError(unknown_name("key", key, types))
        wanted = types[key]
        if wanted is tuple:
            items = value if isinstance(value, list) else [value]
            value = tuple(items) if all(isinstance(item, str) and item for item in items) else None
        elif wanted is float and type(value) is int:
            value = float(value)
        if type(value) is not wanted or value == "":
            raise ValueError(f"{key!r} should be {_DESCRIPTIONS[wanted]}, not {table[key]!r}")
        checked[key] = value
    return checked
