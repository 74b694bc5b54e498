"""Versioned JSON, arrays and tables. Nothing is pickled."""

from __future__ import annotations

import json
import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hacklens.store.files import StrPath, atomic_path, head, write_text

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

TABLE_VERSION = 1
MAX_JSON_BYTES = 64 * 2**20
MAX_ARRAY_BYTES = 8 * 2**30

_HEADER = "__header__"
_STAMP = re.compile(rb'\{\n "format_version": \d+[,\n]|.*\bformat_version\n')
# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


class StoreError(ValueError):
    """A stored file is damaged, of another kind, or from a newer release."""


def is_stamped(path: Path) -> bool:
    """Whether `save_json` or `save_table` wrote this file."""
    return bool(_STAMP.match(head(path)))


def check_version(path: StrPath, found: object, newest: int) -> None:
    """Refuse a file with no format version, or with one that this release does not know."""
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise StoreError(f"{path}: has no valid format_version, so hacklens did not write it")
    if found > newest:
        raise StoreError(
            f"{path}: has format version {found}, and this release reads up to {newest}; "
            "upgrade hacklens"
        )


def save_json(path: StrPath, content: Mapping[str, Any], version: int = 1) -> None:
    """Write a JSON object with its `format_version`. NaN is refused, since JSON has none."""
    stamped = {"format_version": version, **content}
    write_text(path, json.dumps(stamped, indent=1, allow_nan=False, default=plain) + "\n")


def load_json(path: StrPath, version: int = 1) -> dict[str, Any]:
    """Read what `save_json` wrote, without its `format_version`."""
    content = read_json_object(path)
    check_version(path, content.pop("format_version", None), version)
    return content


def read_json_object(path: StrPath) -> dict[str, Any]:
    """Read a JSON object of at most `MAX_JSON_BYTES`."""
    if Path(path).stat().st_size > MAX_JSON_BYTES:
        raise StoreError(f"{path}: is over the limit of {MAX_JSON_BYTES // 2**20} MB")
    try:
        content = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise StoreError(f"{path}: is not valid JSON ({error})") from error
    if not isinstance(content, dict):
        raise StoreError(f"{path}: should hold a JSON object")
    return content


def save_arrays(
    path: StrPath,
    arrays: Mapping[str, np.ndarray],
    kind: str,
    version: int = 1,
    meta: Mapping[str, Any] | None = None,
    compress: bool = False,
) -> None:
    """Write arrays as npz, with a JSON header that holds `kind`, `version` and `meta`."""
    import numpy as np

    if pickled := [name for name, array in arrays.items() if np.asarray(array).dtype.hasobject]:
        raise StoreError(f"{path}: arrays {pickled} hold Python objects, which are never stored")
    header = {"kind": kind, "format_version": version, "meta": meta or {}}
    members: dict[str, Any] = {**arrays, _HEADER: np.array(json.dumps(header, default=plain))}
    with atomic_path(path) as partial, partial.open("wb") as file:
        (np.savez_compressed if compress else np.savez)(file, **members)


def load_arrays(
    path: StrPath, kind: str, version: int = 1
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Read what `save_arrays` wrote: the arrays and the `meta` object."""
    import numpy as np

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ARRAY_BYTES:
                raise ValueError(f"it unpacks to over {MAX_ARRAY_BYTES // 2**30} GB")
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        header = json.loads(str(arrays.pop(_HEADER)))
        found_kind, found_version, meta = header["kind"], header["format_version"], header["meta"]
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise StoreError(f"{path}: is damaged, or is not a {kind} file ({error})") from error
    if found_kind != kind:
        raise StoreError(f"{path}: is a {found_kind!r} file, not a {kind!r} file")
    check_version(path, found_version, version)
    return arrays, meta


def save_table(path: StrPath, table: pd.DataFrame) -> None:
    """Write a table's columns (not its index) as CSV, with a last column `format_version`."""
    safe = _map_text(table, lambda text: f"'{text}" if _FORMULA.match(text) else text)
    # The copy joins the columns' blocks, without which pandas warns about a wide table.
    stamped = safe.copy().assign(format_version=TABLE_VERSION)
    write_text(path, stamped.to_csv(index=False, lineterminator="\n"))


def load_table(path: StrPath) -> pd.DataFrame:
    """Read what `save_table` wrote. Only an empty cell is missing: "None" stays text."""
    import pandas as pd

    try:
        table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    except ValueError as error:
        raise StoreError(f"{path}: is not a readable CSV table ({error})") from error
    versions = table.pop("format_version").unique().tolist() if "format_version" in table else [0]
    for found in versions:
        check_version(path, found, TABLE_VERSION)
    return _map_text(table, lambda text: text.removeprefix("'") if _FORMULA.match(text) else text)


def _map_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    changed = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        changed[column] = [
            change(cell) if isinstance(cell, str) else cell for cell in table[column]
        ]
    return changed.rename(columns=lambda name: change(str(name)))


def plain(value: Any) -> Any:
    """NumPy's values as JSON can hold them."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be stored as JSON")
