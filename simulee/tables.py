"""The one place that reads users' tables: CSV, TSV, workbooks, JSON Lines and JSON."""

import csv
import io
import json
import math
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from simulee.errors import SimuleeError

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".json")
MAX_BYTES = 256 * 2**20  # for a workbook, once unpacked
MAX_CELLS = 50_000_000  # in a table, counting the empty ones
HEADER_WITHIN = 50  # rows that are not empty
_HALF_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}

Headerless = Callable[[list[list[str]]], Sequence[str] | None]


@dataclass(frozen=True)
class Record:
    """A row or a JSON object. One that is malformed has a `fault` and no fields."""

    where: str
    fields: dict[str, Any]
    fault: str | None = None


class _Row(NamedTuple):
    where: str
    cells: list[str]
    fault: str | None = None

    @property
    def width(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def column_name(text: str) -> str:
    """Normalise a header: "P Correct" becomes "p_correct"."""
    text = re.sub("[\u200b\ufeff]", "", unicodedata.normalize("NFKC", text)).casefold()
    return re.sub(r"[\s_\-\u2010-\u2015]+", "_", text).strip("_:*")


def half_width(text: str) -> str:
    """Undo an East Asian keyboard's wide forms. NFKC would also turn 10² into 102."""
    return text if text.isascii() else text.translate(_HALF_WIDTH)


def parse_number(text: str) -> float:
    """Read a cell such as `0.45`, `0,45` or `45%`. Raise ValueError if it is not one number."""
    cell = half_width(str(text)).strip().replace("\u2212", "-")
    digits = re.sub(r"(?<=\d)[\s'](?=\d{3}(?!\d))", "", cell.removesuffix("%").rstrip())
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(
            f"{cell!r} is ambiguous: write {digits.replace(',', '')} or {digits.replace(',', '.')}"
        )
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits):
        digits = digits.replace(",", "")
    elif re.fullmatch(r"[+-]?[1-9]\d{0,2}(\.\d{3})+,\d+", digits):
        digits = digits.replace(".", "")
    digits = digits.replace(",", ".")
    plain = re.fullmatch(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", digits)
    if not plain or not math.isfinite(number := float(digits)):
        raise ValueError(f"{cell[:40]!r} is not a number")
    return number / 100 if cell.endswith("%") else number


def read_records(
    path: Path,
    known: Collection[str],
    *,
    keep_faults: bool = False,
    name_of: Callable[[str], str] = column_name,
    headerless: Headerless | None = None,
) -> list[Record]:
    """Read a file's records, with fields under their normalised names.

    The header row is found by the `known` names. Cells and JSON numbers stay text;
    an empty cell is "". A malformed row is an error or, with `keep_faults`, a record with a
    `fault`. `headerless` may name the columns of a table that has no header, given its first rows.
    """
    suffix = path.suffix.lower()
    check_file(path, SUFFIXES)
    columns = _Columns(path, known, name_of, headerless)
    if suffix == ".xlsx":
        records = _workbook_records(path, columns)
    elif suffix in (".csv", ".tsv"):
        records = _delimited_records(path, columns)
    else:
        records = _json_records(path, columns)
    if not keep_faults and (bad := next((r for r in records if r.fault), None)):
        raise SimuleeError(f"{path}, {bad.where}: {bad.fault}.")
    return records


def check_file(path: Path, suffixes: Collection[str]) -> None:
    """Refuse a path that is not a file of one of these kinds, within the size limit."""
    try:
        if path.is_dir():
            raise SimuleeError(f"{path} is a folder. Name a file in it.")
        size = path.stat().st_size
    except FileNotFoundError:
        raise SimuleeError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise _unreadable(path, error) from None
    if path.suffix.lower() not in suffixes:
        raise SimuleeError(
            f"{path} is not a kind of file that simulee reads. Save it as one of: "
            f"{', '.join(suffixes)}."
        )
    _check_size(path, size)


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = None
    except OSError as error:
        raise _unreadable(path, error) from None
    if text is None or "\0" in text:
        raise SimuleeError(
            f'{path} is not UTF-8 text. Save it again as UTF-8 (in Excel, choose "CSV UTF-8").'
        )
    return text


def _unreadable(path: Path, error: OSError) -> SimuleeError:
    return SimuleeError(f"{path} cannot be read: {error.strerror}. Check the path and its access.")


def _too_many_cells(path: Path) -> SimuleeError:
    return SimuleeError(
        f"{path} spans more than {MAX_CELLS:,} cells. Delete any stray ones, or split it up."
    )


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise SimuleeError(f"{path} holds more than {MAX_BYTES // 2**20} MiB. Split it up.")


@dataclass(frozen=True)
class _Columns:
    """Finds a table's header and files the rows beneath it under its names."""

    path: Path
    known: Collection[str]
    name_of: Callable[[str], str]
    headerless: Headerless | None

    def matches(self, row: _Row) -> int:
        return len({name for cell in row.cells if (name := self.name_of(cell)) in self.known})

    def best(self, rows: list[_Row]) -> int:
        return max(map(self.matches, rows[:HEADER_WITHIN]), default=0)

    def records(self, rows: list[_Row]) -> list[Record]:
        if not rows:
            return []
        head, best = rows[:HEADER_WITHIN], self.best(rows)
        # Known words turn up in cells too: "stem" and "key" are fine options.
        unnamed = self.headerless if self.matches(head[0]) < 2 else None
        if unnamed and (given := unnamed([row.cells for row in head])):
            return [self._record(row, given) for row in rows]
        if not best:
            raise SimuleeError(
                f"{self.path} has no header row that simulee recognises. Name its columns, with "
                f"names such as: {', '.join(islice(self.known, 6))}."
            )
        # A title that matches is narrower than the header; a row of data that matches is later.
        likeliest = max(head, key=lambda row: (self.matches(row), row.width > 1))
        header = next(
            row
            for row in head
            if self.matches(row) >= min(2, best) and row.width >= likeliest.width
        )
        body = [row for row in rows[head.index(header) + 1 :] if row.cells != header.cells]
        names = [self.name_of(cell) for cell in header.cells]
        if len(names) * len(body) > MAX_CELLS:
            raise _too_many_cells(self.path)
        for name, count in Counter(names).items():
            if name and count > 1:
                raise SimuleeError(
                    f"{self.path}, {header.where}: {count} columns are named {name!r}. "
                    "Rename or remove all but one."
                )
        return [self._record(row, names) for row in body]

    def _record(self, row: _Row, names: Sequence[str]) -> Record:
        if row.fault:
            return Record(row.where, {}, row.fault)
        if any(cell.strip() for cell in row.cells[len(names) :]):
            fault = (
                f"the row has {len(row.cells)} cells for {len(names)} columns; "
                "put double quotes around a cell that holds the separator"
            )
            return Record(row.where, {}, fault)
        cells = row.cells + [""] * (len(names) - len(row.cells))
        fields = {
            name or f"column_{position}": cell
            for position, (name, cell) in enumerate(zip(names, cells, strict=False), 1)
            if name or cell.strip()
        }
        return Record(row.where, fields)


def _delimited_records(path: Path, columns: _Columns) -> list[Record]:
    lines = io.StringIO(read_text(path)).readlines()
    csv.field_size_limit(MAX_BYTES)
    separators = "\t,;" if path.suffix.lower() == ".tsv" else ",;\t"
    if lines and (declared := re.fullmatch(r'"?sep=([^"\n])"?[,;\t]*\n?', lines[0], re.I)):
        separators, lines[0] = declared[1], "\n"

    def fit(dialect: tuple[str, bool]) -> tuple[int, int, int]:
        head = list(islice(_split(lines, *dialect), HEADER_WITHIN))
        widths = Counter(len(row.cells) for row in head if len(row.cells) > 1)
        width, count = widths.most_common(1)[0] if widths else (0, 0)
        return columns.best(head), count, width if not dialect[1] else 0

    # Spaces after separators are padding only where dropping them makes the rows line up.
    dialects = [(s, padded) for padded in (False, True) for s in separators if s != " "]
    rows = list(_split(lines, *max(dialects or [(" ", False)], key=fit)))
    if unclosed := next((row for row in rows if row.fault == _UNCLOSED), None):
        raise SimuleeError(f"{path}, {unclosed.where}: {_UNCLOSED}.")
    return columns.records(rows)


_UNCLOSED = (
    "a double quote is never closed, so it would swallow the rows after it. "
    'Close it, and write a quote inside a quoted cell as ""'
)
_STRAY = 'text follows a closing quote; quote the whole cell and write a quote inside it as ""'


def _split(lines: list[str], separator: str, padded: bool) -> Iterator[_Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    while (start := reader.line_num) < len(lines):
        where = f"line {start + 1}"
        try:
            cells = next(reader)
        except csv.Error:
            if reader.line_num > start + 1:
                yield _Row(where, [], _UNCLOSED)
            elif separator == "\t":  # tab-separated files are often written with no quoting
                yield _Row(where, lines[start].removesuffix("\n").split("\t"))
            else:
                yield _Row(where, [], _STRAY if lines[start].count('"') % 2 == 0 else _UNCLOSED)
        else:
            if any(map(str.strip, cells)):
                yield _Row(where, cells)


def _workbook_records(path: Path, columns: _Columns) -> list[Record]:
    import fastexcel

    try:
        _check_workbook_size(path)
        workbook = fastexcel.read_excel(path)
        sheets = [_sheet_rows(workbook, name) for name in workbook.sheet_names]
    except OSError as error:
        raise _unreadable(path, error) from None
    except SimuleeError:
        raise
    except Exception:  # zipfile, zlib and fastexcel each have their own ways to say "damaged"
        raise SimuleeError(
            f"{path} is damaged, protected by a password or not a workbook. "
            "Open it and save it again as .xlsx or as CSV."
        ) from None
    sheets = [rows for rows in sheets if rows]
    # Sheets of notes are left out; every sheet with a header is read.
    needed = min(2, max(map(columns.best, sheets), default=0))
    return [r for rows in sheets if columns.best(rows) >= needed for r in columns.records(rows)]


def _check_workbook_size(path: Path) -> None:
    """A sheet is loaded as a full grid, so one far-off cell can ask for all the memory."""
    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if not re.search(r"worksheets/[^/]+\.xml$", name):
                continue
            height, letters = 0, set()
            for cell in re.finditer(rb'\br="([A-Z]{1,3})(\d{1,9})"[^<>/]*>', archive.read(name)):
                letters.add(cell[1])
                height = max(height, int(cell[2]))
            widths = (sum((c - 64) * 26**i for i, c in enumerate(s[::-1])) for s in letters)
            if height * max(widths, default=0) > MAX_CELLS:
                raise _too_many_cells(path)


def _sheet_rows(workbook: Any, name: str) -> list[_Row]:
    texts, numbers = (
        workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)
        for kind in ("string", "float")
    )
    if texts.visible != "visible":
        return []
    place = f"sheet {name!r}, row" if len(workbook.sheet_names) > 1 else "row"
    pairs = zip(texts.to_polars().iter_rows(), numbers.to_polars().iter_rows(), strict=True)
    rows = (_Row(f"{place} {n}", list(map(_cell_text, *pair))) for n, pair in enumerate(pairs, 1))
    return [row for row in rows if any(map(str.strip, row.cells))]


def _cell_text(text: str | None, number: float | None) -> str:
    # fastexcel's text stops at nine decimals, which would turn 1.6e-19 into 0.
    if text and number and re.fullmatch(r"-?\d+(\.\d+)?", text) and float(text) != number:
        return f"{number:.15g}"
    return text or ""


class _RepeatedName(dict[str, Any]):
    """An object that gives one name two values."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    return fields if len(fields) == len(pairs) else _RepeatedName(fields)


_JSON = json.JSONDecoder(
    parse_int=str,
    parse_float=str,
    parse_constant=lambda word: None if word == "NaN" else word,  # data frames' empty cell
    object_pairs_hook=_object,
    strict=False,
)
_NO_RECORD = re.compile(r"\s*($|#|//|```)")  # a blank line, a comment or a Markdown fence
_TOO_DEEP = "the JSON is nested too deeply; flatten it"


def _json_records(path: Path, columns: _Columns) -> list[Record]:
    """Go by the content, since .json and .jsonl are often given each other's extension."""
    text = read_text(path)
    numbered = enumerate(text.split("\n"), 1)
    lines = [(n, line) for n, line in numbered if not _NO_RECORD.match(line)]
    names: dict[str, str] = {}

    def record(where: str, value: Any) -> Record:
        if not isinstance(value, dict):
            return Record(where, {}, "this is not a JSON object; write it as {...}")
        names.update({name: columns.name_of(name) for name in value if name not in names})
        fields = {names[name]: field for name, field in value.items()}
        if isinstance(value, _RepeatedName) or len(fields) < len(value):
            return Record(where, {}, "two fields have the same name; rename or remove one")
        return Record(where, fields)

    def line_record(number: int, line: str) -> Record:
        try:
            return record(f"line {number}", _JSON.decode(line.strip().removesuffix(",")))
        except json.JSONDecodeError as error:
            fault = f"this is not valid JSON ({error.msg}: column {error.colno}); correct the line"
        except RecursionError:
            fault = _TOO_DEEP
        return Record(f"line {number}", {}, fault)

    try:
        # Blanked, not removed, so that an error's line number stays true.
        whole = _JSON.decode(re.sub(r"(?m)^```\w*$", "", text))
    except (json.JSONDecodeError, RecursionError) as error:
        if not lines or any(re.match(r"\s?\{.*\}", line) for _, line in lines[:5]):
            return [line_record(n, line) for n, line in lines if line.strip() not in ("[", "]")]
        if isinstance(error, RecursionError):
            raise SimuleeError(f"{path}: {_TOO_DEEP}.") from None
        raise SimuleeError(
            f"{path}, line {error.lineno}: this is not valid JSON ({error.msg}: column "
            f"{error.colno}). Write one array of objects, or one object on each line."
        ) from None
    if isinstance(whole, dict):
        lists = [v for v in whole.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if len(lists) != 1 or columns.matches(_Row("", list(whole))) > 1:
            return [record(f"line {lines[0][0]}", whole)]
        whole = lists[0]  # a wrapper, such as {"items": [...]}
    entries = whole if isinstance(whole, list) else [whole]
    return [record(f"entry {number}", entry) for number, entry in enumerate(entries, 1)]
