"""Excel workbooks."""

import re
import zipfile
from pathlib import Path
from typing import Any

from simulee.errors import SimuleeError
from simulee.tables.header import Columns, Record, Row
from simulee.tables.source import MAX_CELLS, check_size, too_many_cells, unreadable


def workbook_records(path: Path, columns: Columns) -> list[Record]:
    sheets = workbook_sheets(path)
    # Sheets of notes are left out; every sheet with a header is read.
    needed = min(2, max(map(columns.best, sheets), default=0))
    return [r for rows in sheets if columns.best(rows) >= needed for r in columns.records(rows)]


def workbook_sheets(path: Path) -> list[list[Row]]:
    """The rows of each sheet that is neither hidden nor empty."""
    import fastexcel

    try:
        _check_workbook_size(path)
        workbook = fastexcel.read_excel(path)
        sheets = [_sheet_rows(workbook, name) for name in workbook.sheet_names]
    except OSError as error:
        raise unreadable(path, error) from None
    except SimuleeError:
        raise
    except Exception:  # zipfile, zlib and fastexcel each have their own ways to say "damaged"
        raise SimuleeError(
            f"{path} is damaged, protected by a password or not a workbook. "
            "Open it and save it again as .xlsx or as CSV."
        ) from None
    return [rows for rows in sheets if rows]


def _check_workbook_size(path: Path) -> None:
    """A sheet is loaded as a full grid, so one far-off cell can ask for all the memory."""
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if not re.search(r"worksheets/[^/]+\.xml$", name):
                continue
            height, letters = 0, set()
            for cell in re.finditer(rb'\br="([A-Z]{1,3})(\d{1,9})"[^<>/]*>', archive.read(name)):
                letters.add(cell[1])
                height = max(height, int(cell[2]))
            widths = (sum((c - 64) * 26**i for i, c in enumerate(s[::-1])) for s in letters)
            if height * max(widths, default=0) > MAX_CELLS:
                raise too_many_cells(path)


def _sheet_rows(workbook: Any, name: str) -> list[Row]:
    texts, numbers = (
        workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)
        for kind in ("string", "float")
    )
    if texts.visible != "visible":
        return []
    place = f"sheet {name!r}, row" if len(workbook.sheet_names) > 1 else "row"
    pairs = zip(texts.to_polars().iter_rows(), numbers.to_polars().iter_rows(), strict=True)
    rows = (Row(f"{place} {n}", list(map(_cell_text, *pair))) for n, pair in enumerate(pairs, 1))
    return [row for row in rows if any(map(str.strip, row.cells))]


def _cell_text(text: str | None, number: float | None) -> str:
    # fastexcel's text stops at nine decimals, which would turn 1.6e-19 into 0.
    if text and number and re.fullmatch(r"-?\d+(\.\d+)?", text) and float(text) != number:
        return f"{number:.15g}"
    return text or ""
