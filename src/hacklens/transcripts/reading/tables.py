"""Read a table with a run in each row: Parquet or CSV."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from hacklens import text
from hacklens.transcripts import limits
from hacklens.transcripts.formats.vocabulary import PROMPTS, REPLIES
from hacklens.transcripts.reading.json_stream import Piece
from hacklens.transcripts.reading.unpacking import Member

PARQUET = "PAR1"

_HEADER = re.compile(r'(?:"?[\w /.()-]{0,80}+"?([,;\t]))++"?[\w /.()-]{0,80}+"?')
_TEXTS = ("messages", "conversations", *PROMPTS, *REPLIES)
_GROUPED = re.compile(r"-?\d{1,3}(?:,\d{3})+\.\d+")
_HEADER_WITHIN = 10  # lines: a spreadsheet may have a title above its header


def parquet_rows(member: Member) -> Iterator[Piece]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = member.file()
    try:
        table, size = pq.ParquetFile(file), file.seek(0, io.SEEK_END)
        groups = [table.metadata.row_group(n) for n in range(table.num_row_groups)]
        limits.check_ratio(sum(group.total_byte_size for group in groups), size)
        number = unpacked = 0
        for batch in table.iter_batches(batch_size=16, use_threads=False):
            unpacked += batch.nbytes  # a dictionary's values repeat beyond the declared size
            limits.check_ratio(unpacked // 100, size)
            for number, row in enumerate(batch.to_pylist(maps_as_pydicts="lossy"), number + 1):  # noqa: B020
                yield Piece(_as_json(row), number, batch.nbytes // len(batch))
    except (pa.ArrowException, OverflowError) as error:
        raise ValueError(str(error)[:200]) from None


def _as_json(value: Any) -> Any:
    """Without the nulls that fill a struct's absent fields, and with other types as text."""
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return list(map(_as_json, value))
    if isinstance(value, float):
        return value if value - value == 0 else None
    if isinstance(value, bytes):
        return text.decode(value)
    return value if value is None or isinstance(value, str | int) else str(value)


def csv_header(head: str) -> tuple[int, str] | None:
    """The number of lines above the header, and the delimiter, if `head` opens a table of runs."""
    for above, line in enumerate(head[:4000].splitlines()[:_HEADER_WITHIN]):
        if header := _HEADER.fullmatch(line):
            names = {name.strip('" ').lower() for name in line.split(header[1])}
            if names & {"messages", "conversations"} or (names & {*PROMPTS} and names & {*REPLIES}):
                return above, header[1]
    return None


def csv_rows(member: Member, above: int, delimiter: str) -> Iterator[Piece]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RUN_BYTES))
    lines = io.StringIO(text.decode(member.read_all()), newline="")
    rows = csv.reader(lines, delimiter=delimiter, strict=True)
    try:
        columns = [name.strip().lower() for name in next(islice(rows, above, None), [])]
        for row in (row for row in rows if any(map(str.strip, row))):
            if len(row) != len(columns):
                cause = f"has {len(row)} cells under {len(columns)} columns"
                yield Piece(None, rows.line_num, damage=cause)
                continue
            cells = {
                key: _cell(key, cell, delimiter) for key, cell in zip(columns, row, strict=True)
            }
            is_run = any(map(cells.get, _TEXTS))
            yield Piece(cells, rows.line_num, damage=None if is_run else "has no prompt or reply")
    except csv.Error as error:
        raise ValueError(f"line {rows.line_num}: {error}") from None


def _cell(column: str, cell: str, delimiter: str) -> Any:
    if column not in _TEXTS and not column.endswith("id"):
        number = cell.replace(",", "") if _GROUPED.fullmatch(cell) else cell
        with suppress(ValueError):  # semicolons part the cells where the comma is the decimal mark
            number = number.replace(",", ".") if delimiter == ";" else number
            return _as_json(int(number) if number.isdigit() else float(number))
    return cell
