"""Open a file as plain streams, through gzip, zstd and zip, within the limits."""

from __future__ import annotations

import copy
import gzip
import io
import os
import struct
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backports import zstd

from hacklens.transcripts import limits
from hacklens.transcripts.reading.sources import EVENT_FILE, STDIN, Source, is_clutter
from hacklens.transcripts.record import Unreadable

READ_ERRORS = (
    *(OSError, EOFError, ValueError, NotImplementedError),
    *(struct.error, zlib.error, zipfile.BadZipFile, zstd.ZstdError),
)

_GZIP, _ZSTD, _ZIP = b"\x1f\x8b", b"\x28\xb5\x2f\xfd", (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_ZSTD_METHOD = 93
_STEP_BYTES = 2**16


class Stream:
    """Bytes that can be peeked at, and that `meter` sees a step at a time.

    What came before a fault is handed over first, and the fault is raised by the next read.
    """

    def __init__(self, step: Callable[[int], bytes], meter: Callable[[bytes], None]) -> None:
        self.step, self.meter, self.head = step, meter, b""
        self.fault: Exception | None = None

    def peek(self, size: int) -> bytes:
        if len(self.head) < size:
            self.head = self.read(max(size, _STEP_BYTES // 16))
        return self.head[:size]

    def read(self, size: int) -> bytes:
        parts, self.head = [self.head[:size]], self.head[size:]
        size -= len(parts[0])
        while size > 0 and not self.fault:
            try:
                parts.append(data := self.step(min(size, _STEP_BYTES)))
            except READ_ERRORS as error:
                self.fault = error
                break
            self.meter(data)
            size = size - len(data) if data else 0
        if self.fault and not any(parts):
            raise self.fault
        return b"".join(parts)


@dataclass(frozen=True, slots=True)
class Member:
    """One unpacked stream. It is `optional` if it was found among others, not asked for.

    `file` gives its bytes in a form that can seek, as zip and Parquet need.
    """

    path: str
    stream: Stream
    optional: bool
    part: str = ""
    on_disk: _Packed | None = None

    def file(self) -> Any:
        return self.on_disk.whole() if self.on_disk else io.BytesIO(self.read_all())

    def read_all(self) -> bytes:
        data = self.stream.read(limits.MAX_RUN_BYTES + 1)
        if len(data) > limits.MAX_RUN_BYTES:
            raise limits.TooLarge
        return data + self.stream.read(1)  # which raises any fault that cut it short


def explain(error: Exception) -> str:
    """Why a file could not be read, in words that follow its path."""
    if isinstance(error, limits.Refused):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read: {error.strerror.lower()}"
    return f"is damaged or cut off ({error})"


def members(source: Source, digest: Any = None) -> Iterator[Member | Unreadable]:
    """The plain streams inside a file. A `hashlib` digest, if given, receives the file's bytes."""
    with _opened(source.path) as file:
        packed = _Packed(file, digest)
        on_disk = packed if source.path != STDIN and file.seekable() else None
        member = Member(source.path, packed.stream, source.folder is not None, "", on_disk)
        yield from _unpack(member, packed, 0)
        packed.finish_digest()


def _opened(path: str) -> Any:
    if path == STDIN:
        return nullcontext(sys.stdin.buffer)
    try:
        return open(path, "rb")  # noqa: PTH123 (a Path costs more than the call)
    except OSError:
        if not (folder := Path(path)).is_dir():
            raise
    # The OpenHands SDK saves a conversation as a folder, with a file for each event.
    events = [file for file in sorted(folder.iterdir()) if EVENT_FILE.fullmatch(file.name)]
    if sum(file.stat().st_size for file in events) > limits.MAX_RUN_BYTES:
        raise limits.TooLarge
    return io.BytesIO(b"\n".join(file.read_bytes() for file in events if file.is_file()))


class _Packed:
    """The file itself. It counts what was read from it, and what that unpacked to."""

    def __init__(self, file: Any, digest: Any) -> None:
        self.file, self.digest = file, digest
        self.size = self.unpacked = 0
        self.stream = Stream(file.read, self.count)

    def count(self, data: bytes) -> None:
        self.size += len(data)
        if self.digest:
            self.digest.update(data)

    def finish_digest(self) -> None:
        while self.digest and self.stream.read(limits.MB):
            pass
        self.digest = None

    def whole(self) -> Any:
        self.finish_digest()
        self.size = self.file.seek(0, os.SEEK_END)
        self.file.seek(0)
        return self.file

    def charge(self, data: bytes) -> None:
        self.unpacked += len(data)
        limits.check_ratio(self.unpacked, self.size)


def _unpack(member: Member, packed: _Packed, layers: int) -> Iterator[Member | Unreadable]:
    magic = member.stream.peek(4)
    if not magic.startswith((_GZIP, _ZSTD, *_ZIP)):
        yield member
    elif layers >= limits.MAX_LAYERS:
        raise limits.Refused(f"is compressed more than the limit of {limits.MAX_LAYERS} times over")
    elif magic.startswith(_ZIP):
        yield from _unzip(member, packed, layers)
    else:
        file: Any = member.file() if member.on_disk else member.stream
        reader = zstd.ZstdFile(file) if magic == _ZSTD else gzip.GzipFile(fileobj=file)
        inner = Stream(reader.read1, packed.charge)
        unpacked = Member(member.path, inner, member.optional, member.part)
        yield from _unpack(unpacked, packed, layers + 1)


def _unzip(outer: Member, packed: _Packed, layers: int) -> Iterator[Member | Unreadable]:
    with zipfile.ZipFile(outer.file()) as archive:
        # Inspect writes a retried sample again under the same name; the last one stands.
        entries = {entry.filename: entry for entry in archive.infolist() if not entry.is_dir()}
        is_log = "header.json" in entries or "_journal/start.json" in entries
        names = [name for name in sorted(entries) if not any(map(is_clutter, name.split("/")))]
        if is_log:
            names = [name for name in names if name.startswith("samples/")]
            if not names:
                yield Unreadable(outer.path, "is an Inspect log with no samples")
        for name in names:
            path, part = (outer.path, name) if is_log else (f"{outer.path}!{name}", "")
            try:
                stream = Stream(_entry_reader(archive, entries[name]), packed.charge)
                yield from _unpack(Member(path, stream, not is_log, part), packed, layers + 1)
            except READ_ERRORS as error:
                yield Unreadable(path, f"{part} {explain(error)}".strip())
            if limits.is_bomb(packed.unpacked, packed.size):
                return


def _entry_reader(archive: Any, entry: zipfile.ZipInfo) -> Callable[[int], bytes]:
    if entry.flag_bits & 1:
        raise limits.Refused("is encrypted")
    if entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return archive.open(entry).read1
    if entry.compress_type != _ZIP_ZSTD_METHOD:
        raise limits.Refused("is compressed by a method other than deflate or zstd")
    # No zipfile reads an entry of several zstd frames, as Inspect writes, so take its bytes as is.
    stored: Any = copy.copy(entry)
    stored.compress_type, stored.file_size, stored.CRC = (
        zipfile.ZIP_STORED,
        entry.compress_size,
        None,
    )
    frames, checksum = zstd.ZstdFile(archive.open(stored)), 0

    def read(size: int) -> bytes:
        nonlocal checksum
        checksum = zlib.crc32(data := frames.read1(size), checksum)
        if not data and checksum != entry.CRC:
            raise zipfile.BadZipFile("bad checksum")
        return data

    return read
