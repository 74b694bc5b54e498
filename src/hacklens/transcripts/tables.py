"""Read the small files that users keep beside their transcripts: JSON, a table, or plain lines."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from hacklens import text
from hacklens.store import MAX_JSON_BYTES, StrPath
from hacklens.transcripts.reading.json_stream import pieces

Row = dict[str, Any]

_ALIASES = {"file": "path", "instance": "instance_id", "task_id": "instance_id"}
_HEADER_WITHIN = 10  # lines: a spreadsheet may have a title above its header


def load(path: StrPath) -> str | list[Any]:
    """A file's JSON values, or else its text."""
    with Path(path).open("rb") as file:
        data = file.read(MAX_JSON_BYTES + 1)
    if len(data) > MAX_JSON_BYTES:
        raise ValueError(f"{path}: is over the limit of {MAX_JSON_BYTES // 2**20} MB")
    content = text.decode(data)
    if "\0" in content:
        raise ValueError(f"{path}: is not a text file; save it as CSV or JSON, in UTF-8")
    if not content.lstrip().startswith(("[", "{")):
        return content
    values = []
    for piece in pieces(io.BytesIO(data).read):
        if piece.damage:
            raise ValueError(f"{path}, line {piece.line}: {piece.damage}")
        values += piece.value if isinstance(piece.value, list) else [piece.value]
    return values


def composed(name: str) -> str:
    """A name with its accents spelled one way: macOS stores file names with them apart."""
    return unicodedata.normalize("NFC", name)


def column(name: object) -> str:
    """A column's name as we spell it."""
    plain = re.sub(r"[\s-]", "_", str(name).strip().lower())
    return _ALIASES.get(plain, plain)


def rows_of(
    content: str, path: StrPath, keys: Collection[str], column: Callable[[str], str] = column
) -> list[tuple[str, Row]] | None:
    """The rows under a header that has one of `keys`, each with its place. None without one."""
    lines = io.StringIO(content, newline="").readlines()
    for start, line in enumerate(lines[:_HEADER_WITHIN], 1):
        delimiter = max(",;\t|", key=line.count)
        header = [column(name.strip('" \r\n')) for name in line.split(delimiter)]
        if not set(header).isdisjoint(keys):
            reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
            try:
                rows = [(reader.line_num + start, list(map(str.strip, row))) for row in reader]
            except csv.Error as error:
                raise ValueError(f"{path}, line {reader.line_num + start}: {error}") from None
            return [
                (f"{path}, line {number}", dict(zip(header, cells, strict=False)))
                for number, cells in rows
                if any(cells)
                and not cells[0].startswith("#")
                and [column(cell.lstrip("\ufeff")) for cell in cells] != header
            ]
    return None
