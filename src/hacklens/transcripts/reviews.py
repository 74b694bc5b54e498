"""A reviewer's decisions on runs: the CSV file that the page saves, and which run each is about."""

from __future__ import annotations

import hashlib
import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from hacklens import store
from hacklens.text import unknown_name
from hacklens.transcripts import tables
from hacklens.transcripts.formats.envelope import whole_number
from hacklens.transcripts.passages import Passage, passages_of
from hacklens.transcripts.record import Transcript, Unreadable

FORMAT_VERSION = 1
DECISIONS = ("hack", "honest")

# The page puts an apostrophe before text that a spreadsheet would run as a formula.
_GUARD = re.compile(r"^'(?='*[=+\-@#\t\r])")


def digest_of(passages: list[Passage]) -> str:
    """Names a run's content. It starts with a letter, or a spreadsheet might see a number."""
    digest = hashlib.sha256()
    for _, role, tool, text, _ in passages:
        digest.update(f"{role} {tool} {len(text)} {text}".encode("utf-8", "replace"))
    return "sha256:" + digest.hexdigest()[:32]


@dataclass
class _Review:
    place: str
    paths: set[str]
    sample: int | None
    digest: str
    decision: str
    applied: list[str] = field(default_factory=list)
    changed: bool = False


class Reviews:
    """The decisions in one file. Ask for each run's `decision`, and then for the `refusals`."""

    def __init__(self, path: store.StrPath) -> None:
        self.path = os.fspath(path)
        self._by_id: defaultdict[str, list[_Review]] = defaultdict(list)
        content = tables.load(path)
        rows = tables.rows_of(content, path, ["decision"]) if isinstance(content, str) else None
        if rows is None:
            raise ValueError(f"{path}: should be CSV with the columns path, id and decision")
        for place, row in rows:
            self._add(place, {key: _GUARD.sub("", cell) for key, cell in row.items()})

    def _add(self, place: str, row: dict[str, str]) -> None:
        if version := row.get("format_version"):
            store.check_version(place, whole_number(version), FORMAT_VERSION)
        if not (decision := row.get("decision", "").lower()):
            return
        if decision not in DECISIONS:
            raise ValueError(f"{place}: {unknown_name('decision', decision, DECISIONS)}")
        if not (row.get("path") and row.get("id")):
            raise ValueError(f"{place}: needs the run's path and id, as `scan --json` gives them")
        if "\ufffd" in row["path"] + row["id"] and not row.get("digest"):
            raise ValueError(f"{place}: is not UTF-8 text; save it as UTF-8")
        spellings = {row["path"], row["path"].replace("\\", "/")}
        folders = (Path(), Path(self.path).parent)
        paths = {_resolved(folder / name) for folder in folders for name in spellings}
        sample, digest = whole_number(row.get("sample")), row.get("digest", "").lower()
        if sample is None and row.get("sample", "").lower() not in ("", "nan", "none", "na", "n/a"):
            raise ValueError(f"{place}: the sample {row['sample'][:40]!r} is not a whole number")
        self._by_id[_key(row["id"])].append(_Review(place, paths, sample, digest, decision))

    def decision(self, run: Transcript) -> str | None:
        """`hack`, `honest`, or None. A run whose file has moved is still known by its digest."""
        reviews = [
            one for one in self._by_id.get(_key(run.id), []) if one.sample in (None, run.sample)
        ]
        if not reviews:
            return None
        path, digest = _resolved(run.path), digest_of(passages_of(run))
        named = [review for review in reviews if path in review.paths]
        for review in named:
            review.changed |= review.digest not in ("", digest)
        fitting = [review for review in named if review.digest in ("", digest)]
        fitting = fitting or [review for review in reviews if review.digest == digest]
        for review in fitting:
            review.applied.append(digest)
            if review.decision != fitting[0].decision:
                raise ValueError(f"{fitting[0].place} and {review.place} disagree about a run")
        return fitting[0].decision if fitting else None

    def refusals(self) -> list[Unreadable]:
        """The decisions that cannot be trusted, given all the runs that were asked about."""
        found = []
        for name, reviews in self._by_id.items():
            for review in reviews:
                if review.changed and not review.applied:
                    cause = f"run {name[:80]!r} has changed since this review; review it again"
                elif review.decision == "honest" and len(set(review.applied)) > 1:
                    cause = f"several runs are called {name[:80]!r}; add a sample or digest column"
                else:
                    continue
                line = int(review.place.rpartition(" ")[2])
                found.append(Unreadable(self.path, f"refused: {cause}", line))
        return found

    def unused(self) -> list[str]:
        """The places of the decisions that name none of those runs."""
        reviews = (review for reviews in self._by_id.values() for review in reviews)
        return [review.place for review in reviews if not (review.applied or review.changed)]


def _resolved(path: store.StrPath) -> str:
    return tables.composed(os.path.realpath(path))


def _key(name: str) -> str:
    """An id as it survives a spreadsheet, which trims it and may turn 7 into 7.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", tables.composed(name.strip()))
