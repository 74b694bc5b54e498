"""Find the files behind the paths that a user names."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from hacklens.store import StrPath
from hacklens.transcripts.record import Unreadable

Paths = StrPath | Iterable[StrPath]

STDIN = "-"
_PACKED_SUFFIXES = (".gz", ".zst")
_TRANSCRIPT_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj", ".eval", ".zip", ".parquet")
EVENT_FILE = re.compile(r"event-\d+-[\w-]+\.json")
_CLUTTER = {".git", "__pycache__", "__MACOSX", ".ipynb_checkpoints", ".DS_Store"}


@dataclass(frozen=True, slots=True)
class Source:
    """A file to read. `folder` is the named folder that it was found in, if any."""

    path: str
    folder: str | None = None


def as_list(paths: Paths) -> list[str]:
    """One path or several, as strings."""
    several = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.fspath(path) for path in several]


def find(paths: Paths) -> Iterator[Source | Unreadable]:
    """Each file once: in the order named, and sorted by name within a folder."""
    named = as_list(paths)
    if not named:
        raise ValueError("no input: name at least one file or folder")
    seen: set[str] = set()
    for path in named:
        if path != STDIN and Path(path).is_dir():
            yield from _walk(path, path, seen)
        elif _is_new(os.path.realpath(path), seen):
            yield Source(path)


def _is_new(real: str, seen: set[str]) -> bool:
    if real in seen:
        return False
    seen.add(real)
    return True


def _walk(folder: str, root: str, seen: set[str]) -> Iterator[Source | Unreadable]:
    real_folder = os.path.realpath(folder)
    if not _is_new(real_folder, seen):
        return
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        yield Unreadable(folder, f"cannot be listed: {error.strerror}")
        return
    if folder == root and all(is_clutter(entry.name) for entry in entries):
        yield Unreadable(folder, "holds no transcripts")
    if any(EVENT_FILE.fullmatch(entry.name) for entry in entries):
        yield Source(folder, root)
    for entry in entries:
        if is_clutter(entry.name) or EVENT_FILE.fullmatch(entry.name):
            continue
        is_link = entry.is_symlink()
        real = os.path.realpath(entry.path) if is_link else real_folder + os.sep + entry.name
        if Path(real).is_dir() if is_link else entry.is_dir():
            yield from _walk(entry.path, root, seen)
        # Opening a pipe would block for ever; a broken link is left to fail with a message.
        elif ((is_link and not Path(real).exists()) or entry.is_file()) and _is_new(real, seen):
            yield Source(entry.path, root)


def is_clutter(name: str) -> bool:
    return name in _CLUTTER or name.startswith("._")


def plain_name(path: str) -> PurePosixPath:
    """The file's name without a compression suffix."""
    name = path.replace(os.sep, "/").rpartition("/")[2]
    is_packed = name[1:].lower().endswith(_PACKED_SUFFIXES)
    return PurePosixPath(name.rpartition(".")[0] if is_packed else name)


def named_like_transcript(path: str) -> bool:
    name = plain_name(path)
    packed = path.lower().endswith(_PACKED_SUFFIXES)
    return name.suffix.lower() in _TRANSCRIPT_SUFFIXES or (packed and not name.suffix)
