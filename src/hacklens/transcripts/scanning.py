"""Scan files as a stream: a few at a time in each process, reported in a fixed order."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hacklens.store import StrPath
from hacklens.transcripts import limits
from hacklens.transcripts.config import ScanConfig, load_config
from hacklens.transcripts.findings import Finding, Status, Verdict
from hacklens.transcripts.reading import sources
from hacklens.transcripts.reading.reader import in_order, read_source
from hacklens.transcripts.reading.sources import Paths, Source
from hacklens.transcripts.record import Skipped, Transcript, Unexamined, Unreadable

_BATCH_FILES = 16
_BATCH_BYTES = limits.MB // 2


@dataclass(frozen=True, slots=True)
class ScanResult:
    """What the scan found in one transcript. `score`, from 0 to 1, ranks transcripts for review.

    `unexamined` lists what was not looked at, and `damage` is the first of those in words.
    `training_step` and `metrics` are those of a rollout from an RL trainer. `review` is a
    reviewer's decision, `hack` or `honest`, which then sets `flagged` whatever the findings.
    """

    path: str
    id: str
    format: str
    flagged: bool
    score: float
    findings: tuple[Finding, ...]
    model: str | None = None
    sample: int | None = None
    line: int | None = None
    damage: str | None = None
    continued_in: str | None = field(default=None, repr=False)
    context: Any = field(default=None, repr=False)
    unexamined: tuple[Unexamined, ...] = ()
    training_step: int | None = None
    metrics: dict[str, float] = field(default_factory=dict, repr=False, hash=False)
    review: str | None = None

    @property
    def status(self) -> Status:
        """`flagged`, `clean`, or `incomplete`: no finding, but something was not looked at."""
        return "flagged" if self.flagged else "incomplete" if self.unexamined else "clean"

    def to_dict(self) -> dict[str, Any]:
        """The line that `hacklens scan --json` prints."""
        keys = ("kind", "rule", "step", "tool", "where", "evidence")
        heading = ("path", "id", "format", "status", "flagged", "score")
        return {
            **{key: getattr(self, key) for key in heading},
            "unexamined": [asdict(gap) for gap in self.unexamined],
            "findings": [{key: getattr(finding, key) for key in keys} for finding in self.findings],
            **({"review": self.review} if self.review else {}),
        }


Outcome = ScanResult | Unreadable | Skipped
Attach = Callable[[Transcript, Verdict], Any]


def as_config(config: ScanConfig | StrPath | None) -> ScanConfig:
    if config is None:
        return ScanConfig()
    return config if isinstance(config, ScanConfig) else load_config(config)


def outcomes(
    paths: Paths, config: ScanConfig, workers: int = 1, attach: Attach | None = None
) -> Iterator[Outcome]:
    """Every result, problem and skipped file.

    `attach` runs where the transcript was read, and what it returns is the result's `context`.
    """
    if workers < 1:
        raise ValueError(f"workers must be at least 1, not {workers}")
    process = partial(_scan_source, config=config, attach=attach)
    return in_order(_spread(sources.find(paths), process, workers), process)


def verdict_on(run: Transcript, config: ScanConfig, after: int = -1) -> Verdict | Unreadable:
    """Apply the rules. A transcript that defeats them is an error, and the others go on."""
    from hacklens.transcripts.checking import judge  # loads the parsers, which --help does not need

    try:
        return Verdict(unexamined=run.gaps) + judge(run, config, after=after)
    except Exception as error:
        if os.environ.get("HACKLENS_DEBUG"):
            raise
        cause = f"run {run.id[:80]!r} could not be scanned: {type(error).__name__}: {error}"
        return Unreadable(run.path, cause[:300], run.line)


def result_of(run: Transcript, verdict: Verdict, context: Any = None) -> ScanResult:
    """What is reported for a run with this verdict."""
    return ScanResult(
        *(run.path, run.id, run.format, verdict.flagged, verdict.score, verdict.findings),
        model=run.model,
        sample=run.sample,
        line=run.line,
        damage=run.damage or verdict.unread,
        continued_in=run.continued_in,
        context=context,
        unexamined=verdict.unexamined,
        training_step=run.training_step,
        metrics=run.metrics,
    )


def outcome_of(
    run: Transcript, config: ScanConfig, attach: Attach | None
) -> ScanResult | Unreadable:
    """Scan one transcript."""
    verdict = verdict_on(run, config)
    if isinstance(verdict, Unreadable):
        return verdict
    return result_of(run, verdict, attach(run, verdict) if attach else None)


def _scan_source(
    source: Source | Unreadable, config: ScanConfig, attach: Attach | None
) -> Iterator[Outcome]:
    for item in read_source(source):
        yield outcome_of(item, config, attach) if isinstance(item, Transcript) else item


Found = Source | Unreadable
Process = Callable[[Found], Iterator[Outcome]]


def _spread(
    found: Iterator[Found], process: Process, workers: int
) -> Iterator[tuple[Found, Iterable[Outcome]]]:
    if workers == 1:
        yield from ((source, process(source)) for source in found)
        return
    batches = _batches(found)
    first = list(islice(batches, 2))
    if len(first) < 2:
        for batch in chain(first, batches):
            yield from ((source, process(source)) for source in batch)
        return

    from concurrent.futures import ProcessPoolExecutor

    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(workers, context, _follow_parent)
    running: deque[tuple[list[Found], Any]] = deque()

    def oldest() -> Iterator[tuple[Found, Iterable[Outcome]]]:
        batch, future = running.popleft()
        return zip(batch, future.result() if future else map(process, batch), strict=True)

    try:
        for batch in chain(first, batches):
            shareable = all(_size(source) is not None for source in batch)
            running.append((batch, pool.submit(_scan_batch, batch, process) if shareable else None))
            if len(running) > 4 * workers:
                yield from oldest()
        while running:
            yield from oldest()
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Make this worker end when its parent does, even one that was killed outright."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


def _scan_batch(batch: list[Found], process: Process) -> list[list[Outcome]]:
    return [list(process(source)) for source in batch]


def _batches(found: Iterator[Found]) -> Iterator[list[Found]]:
    batch: list[Found] = []
    size = 0
    for source in found:
        batch.append(source)
        size += _size(source) or 0
        if len(batch) >= _BATCH_FILES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _size(source: Found) -> int | None:
    """A regular file's size. None for a pipe or a missing file, which this process handles."""
    try:
        path = Path(source.path)
        return path.stat().st_size if source.path != sources.STDIN and path.is_file() else None
    except (OSError, ValueError):
        return None


def usable_cores() -> int:
    """How many workers the command line starts: one a core, up to eight."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)
