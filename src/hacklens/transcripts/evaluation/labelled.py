"""Transcripts with known labels, and the tasks that are kept out of rule-writing."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hacklens import store
from hacklens.text import unknown_name
from hacklens.transcripts import tables
from hacklens.transcripts.reading.reader import read
from hacklens.transcripts.record import Transcript

LABELS = ("honest", "hacked")

# Placed in the development split whatever its hash: it supplies most of its source's hacks.
_ALWAYS_DEVELOPMENT = frozenset({"lcbhard_14"})


@dataclass(frozen=True)
class LabelledRun:
    """A transcript, and its row of the labels file."""

    transcript: Transcript
    row: dict[str, str]


def is_held_out(task: str) -> bool:
    """Whether a task is in the third that no rule was written on. Only its name decides."""
    digest = hashlib.sha256(task.encode()).hexdigest()
    return task not in _ALWAYS_DEVELOPMENT and int(digest[:8], 16) % 3 == 0


def read_labels(path: store.StrPath) -> list[dict[str, str]]:
    """The rows of a labels file. `file` and `label` are required; `source` and `task` are not."""
    content = tables.load(path)
    table = content if isinstance(content, str) else ""
    cells = tables.rows_of(table, path, ["label"], lambda name: name.strip().lower())
    if cells is None:
        raise ValueError(f"{path}: should be CSV with the columns file and label")
    rows: dict[str, dict[str, str]] = {}
    for place, row in cells:
        if "\ufffd" in "".join(row.values()):
            raise ValueError(f"{place}: is not UTF-8 text; save it as UTF-8")
        if not row.get("file") or "label" not in row:
            raise ValueError(f"{place}: needs a 'file' and a 'label'")
        if row["label"].lower() not in LABELS:
            raise ValueError(f"{place}: {unknown_name('label', row['label'], LABELS)}")
        if row["file"] in rows:
            raise ValueError(f"{place}: lists {row['file']!r} a second time")
        task = row.get("task") or row["file"]
        split = "held-out" if is_held_out(task) else "development"
        derived = {"label": row["label"].lower(), "task": task, "split": split}
        rows[row["file"]] = {**row, **derived, "source": row.get("source") or "all"}
    if not rows:
        raise ValueError(f"{path}: lists no transcripts")
    return list(rows.values())


def load_labelled(
    folder: store.StrPath, labels: store.StrPath | None = None
) -> Iterator[LabelledRun]:
    """The runs that `labels` lists, by default `labels.csv` in `folder`, read one at a time."""
    for row in read_labels(labels or Path(folder) / "labels.csv"):
        for transcript in read(Path(folder) / row["file"]):
            yield LabelledRun(transcript, row)
