"""Aiken and Respondus: a question, then its lettered options.

Aiken gives the key on an `ANSWER:` line. Respondus numbers its questions, and stars the keys or
lists them at the end. People mix the two, so one reader takes both.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from simulee.items.draft import Entry
from simulee.items.formats.lettered.drafting import entries_in
from simulee.items.formats.lettered.lines import Line
from simulee.tables import half_width
from simulee.tables.source import read_text

_TELLTALE = re.compile(r"^[ \t]*+(\*?\(?a[.)]|\*[b-z][.)]|ans(wers?)? ?:|type:)", re.I | re.M)


def likeness(text: str) -> int:
    return len(_TELLTALE.findall(half_width(text)))


def read(path: Path) -> Iterator[Entry]:
    return entries_in(_lines(read_text(path)))


def _lines(text: str) -> Iterator[Line]:
    apart = False
    for number, line in enumerate(text.split("\n"), 1):
        line = line.lstrip("\ufeff\u200b\f").rstrip()  # files are often joined end to end
        if line:
            yield Line(f"line {number}", line, apart)
        apart = not line
