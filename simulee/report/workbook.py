"""report.xlsx: the page's tables, for sorting and annotating."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from xlsxwriter import Workbook

from simulee.analysis.study import Study
from simulee.report import words
from simulee.report.items import worst_first

Rows = Iterable[Sequence[Any]]

_LONGEST_CELL = 32_767  # Excel's limits
_MOST_ROWS = 1_048_576
_WIDE = {"question", "reason", "flag_reasons", "text", "meaning"}


def workbook(study: Study, record: dict[str, Any]) -> bytes:
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:  # so no item text reaches a temporary file
        _sheet(book, "Review", ("id", "flag", "reason", "key", "question"), _review(study))
        _sheet(book, "Items", study.items.columns, study.items.iter_rows())
        header = ("id", "option", "is_key", "text", "share", "point_biserial", *study.groups.names)
        _sheet(book, "Options", header, _options(study))
        _sheet(book, "Students", study.students.columns, study.students.iter_rows())
        if skipped := record.get("skipped"):
            _sheet(book, "Skipped", ("where", "reason"), (tuple(s.values()) for s in skipped))
        _sheet(book, "About", ("name", "value", "meaning"), _about(study))
    return content.getvalue()


def _review(study: Study) -> Iterator[Sequence[Any]]:
    rows = study.items.select("id", "key", "question").rows()
    for i in worst_first(study):
        for finding in study.findings[i]:
            yield rows[i][0], words.FLAGS[finding.flag].name, finding.reason, *rows[i][1:]


def _options(study: Study) -> Iterator[Sequence[Any]]:
    figures = zip(study.picked, study.statistics.option_r, *study.groups.picked, strict=True)
    for i, entry in enumerate(study.sitting.entries):
        known = study.picked[study.matrix.options(i)].any()
        for place, label in enumerate(entry.labels):
            text, shares = entry.item.options[place] if entry.item else None, next(figures)
            yield entry.id, label, label in entry.keys, text, *(shares if known else ())


def _about(study: Study) -> Iterator[Sequence[Any]]:
    if study.simulation:
        yield "Students", "simulated", "Their shares correct are not real students’."
    for term, value in (words.ALPHA, study.statistics.alpha), (words.SEM, study.statistics.sem):
        if value is not None:
            yield term.name, value, f"{term.meaning} {words.NOT_THE_TESTS * bool(study.simulation)}"
    for name, why in study.statistics.left_out.items():
        yield name, "left out", f"{why[0].upper()}{why[1:]}."
    yield from (("Note", None, note) for note in study.notes)
    for name, term in words.FIGURES.items():
        if name in study.items:
            yield name, term.name, term.meaning


def _sheet(book: Workbook, name: str, header: Sequence[str], rows: Rows) -> None:
    sheet = book.add_worksheet(name)
    bold, figure = book.add_format({"bold": True}), book.add_format({"num_format": "0.000"})
    wrapped = book.add_format({"text_wrap": name in ("Review", "About"), "valign": "top"})
    for column, title in enumerate(header):
        sheet.write_string(0, column, _cell(title), bold)
        width = 70 if title in _WIDE else 26 if title in ("id", "flag", "name") else 15
        sheet.set_column(column, column, width, wrapped)
    row = 0
    for row, values in zip(range(1, _MOST_ROWS), rows, strict=False):
        for column, value in enumerate(values):
            if isinstance(value, str):  # `write` would turn some into formulas and links
                sheet.write_string(row, column, _cell(value))
            elif isinstance(value, int):
                sheet.write(row, column, value)
            elif value is not None and math.isfinite(value):
                sheet.write_number(row, column, value, figure)
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, row, len(header) - 1)


def _cell(text: str) -> str:
    if len(text) > _LONGEST_CELL:
        return text[: _LONGEST_CELL - 1] + "…"
    # XlsxWriter takes text of this shape for its own XML, and would not escape it.
    return f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text
