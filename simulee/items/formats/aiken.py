"""Aiken and Respondus: a question, then its lettered options.

Aiken gives the key on an `ANSWER:` line. Respondus numbers its questions, and stars the keys or
lists them at the end. People mix the two, so one reader takes both.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from simulee.items.draft import Entry
from simulee.items.lettered.drafting import entries_in
from simulee.items.lettered.lines import Line
from simulee.tables import half_width
from simulee.tables.source import read_text

SUFFIXES = (".txt",)

_TELLTALE = re.compile(r"^[ \t]*+(\*?\(?a[.)]|\*[b-z][.)]|ans(wers?)? ?:|type:)", re.I | re.M)


def likeness(text: str) -> float:
    """Its signs are the loosest, so it loses a tie."""
    return max(len(_TELLTALE.findall(half_width(text))) - 0.5, 0)


def read(path: Path) -> Iterator[Entry]:
    return entries_in(_lines(read_text(path)))


def _lines(text: str) -> Iterator[Line]:
    apart = False
    for number, line in enumerate(text.split("\n"), 1):
        line = line.lstrip("\ufeff\u200b\f").rstrip()  # files are often joined end to end
        if line:
            yield Line(f"line {number}", line, apart)
        apart = not line
