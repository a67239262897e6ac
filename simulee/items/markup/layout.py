"""Lists and tables as lines of text."""

import re
from string import ascii_lowercase
from typing import TYPE_CHECKING

from lxml.etree import _Element as Element

from simulee.items.markup.parsing import looks_of
from simulee.items.markup.spacing import KEEP, LINE, tidy
from simulee.items.mathml import tag_of

if TYPE_CHECKING:
    from simulee.items.markup.writer import Writer

_MAX_SPAN = 50  # columns that merged cells are spread over
_ROMAN = {100: "c", 90: "xc", 50: "l", 40: "xl", 10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}
_LIST_STYLES = {
    "lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A",
    "lower-roman": "i", "upper-roman": "I",
}  # fmt: skip


def listing(writer: "Writer", element: Element, depth: int) -> str:
    style = element.get("style", "")
    kind = next((k for name, k in _LIST_STYLES.items() if name in style), element.get("type"))
    number = _whole(element.get("start"), 1)
    lines = [writer.words(element.text)]
    for child in element:
        text = writer.element(child, depth + 1)
        if tag_of(child) == "li" and text:
            number = _whole(child.get("value"), number)
            label = f"{list_numeral(number, kind)}. " if tag_of(element) == "ol" else "- "
            text = label + tidy(text).replace("\n", "\n" + " " * len(label))
            text = text.translate(KEEP)
            number += 1
        lines.append(text + writer.words(child.tail))
    return LINE + LINE.join(lines) + LINE


def grid(writer: "Writer", table: Element, depth: int) -> str:
    lines = [writer.words(table.text)]
    above: dict[int, tuple[int, str]] = {}  # by column: a merged cell's last row, and its text
    rows = [
        row
        for part in table
        for row in (part if tag_of(part) in ("thead", "tbody", "tfoot") else [part])
    ]
    for number, row in enumerate(rows):
        if tag_of(row) != "tr" or "hidden" in looks_of(row, "tr"):
            lines.append(writer.element(row, depth + 1))
            continue
        if len(rows) == 1 and len(row) == 1:  # a frame, not a table
            return writer.content(row, depth + 1)
        cells = {column: text for column, (last, text) in above.items() if last >= number}
        column = 0
        for cell in filter(tag_of, row):
            text = " ".join(tidy(writer.element(cell, depth + 2)).split())
            for copy in range(min(max(_whole(cell.get("colspan"), 1), 1), _MAX_SPAN)):
                while column in cells:
                    column += 1
                cells[column] = "" if copy else text
                if column < _MAX_SPAN:  # a short label is repeated on each row that it spans
                    label = cells[column] if len(text) < 80 else ""
                    above[column] = number + _whole(cell.get("rowspan"), 1) - 1, label
        if cells:
            lines.append(f"| {' | '.join(cells.get(c, '') for c in range(max(cells) + 1))} |")
    return LINE.join(lines)


def _whole(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"-?[0-9]{1,6}", text) else default


def list_numeral(number: int, kind: str | None) -> str:
    numeral = str(number)
    if kind in ("a", "A") and 0 < number <= len(ascii_lowercase):
        numeral = ascii_lowercase[number - 1]
    elif kind in ("i", "I") and 0 < number < 400:
        numeral = ""
        for value, letters in _ROMAN.items():
            times, number = divmod(number, value)
            numeral += letters * times
    return numeral.upper() if kind in ("A", "I") else numeral
