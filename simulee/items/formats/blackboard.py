"""Blackboard's upload format: a question a line, in tab-separated fields, its type first."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from simulee.items.draft import Draft, Entry, Note, Unusable
from simulee.items.graded import Answer, Graded, graded
from simulee.items.item import ItemType, Skipped
from simulee.items.kinds import TRUE_FALSE, declared_type
from simulee.items.stray_html import without_html
from simulee.tables import half_width
from simulee.tables.source import read_text

SUFFIXES = (".txt", ".tsv")

_TYPES: dict[str, str] = {
    "MC": ItemType.SINGLE_CHOICE,
    "MA": ItemType.MULTIPLE_KEYS,
    "TF": TRUE_FALSE,
    "NUM": ItemType.NUMERIC,
    "FIB": ItemType.SHORT_TEXT,
    "ESS": ItemType.OPEN,
    "SR": ItemType.OPEN,
    "MAT": "matching",
    "ORD": "ordering",
    "FIB_PLUS": "cloze",
    "JUMBLED_SENTENCE": "cloze",
    "OP": "survey",
    "FIL": "file upload",
    "QUIZ_BOWL": "quiz bowl",
}
_START = re.compile(rf' *"?({"|".join(_TYPES)})"? *\t', re.I)
_VERDICTS = {"correct": 100, "incorrect": 0}
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def likeness(text: str) -> int:
    """A table may have a type column too, but it has no verdict after each option."""
    rows = [_fields(line.rstrip()) for line in text.lower().split("\n") if _START.match(line)]
    verdicts = (row[3::2] for row in rows if len(row) > 4 and len(row) % 2 == 0)
    return len(rows) + 10 * sum({*each} == _VERDICTS.keys() for each in verdicts)


def read(path: Path) -> Iterator[Entry]:
    for number, row in _rows(read_text(path)):
        where = f"line {number}"
        if _START.match(row):
            try:
                draft, notes = _question(where, _fields(row))
                yield without_html(draft, platform=True)
                yield from notes
            except Unusable as reason:
                yield reason.at(where)
        elif number > 1 and ("\t" in row.strip() or row.split()[0] in _TYPES):
            yield Skipped(where, f"start it with one of {', '.join(_TYPES)}, and then a tab")
        else:
            yield Note(where, "Lines that do not start with a question's type were left out")


def _rows(text: str) -> Iterator[tuple[int, str]]:
    """A row is a line, except where a spreadsheet has quoted a cell with line breaks in it."""
    rows: list[tuple[int, list[str]]] = []
    in_quotes = False
    for number, line in enumerate(text.split("\n"), 1):
        continues = in_quotes and not _START.match(line)
        if continues:
            rows[-1][1].append(line)
        elif line.strip():
            rows.append((number, [line]))
        cell = line.rpartition("\t")[2]
        odd = cell.count('"') % 2 == 1
        in_quotes = not odd if continues and "\t" not in line else odd and cell.startswith('"')
    return ((number, "\n".join(lines)) for number, lines in rows)


def _fields(row: str) -> list[str]:
    """The format has no quoting, so only quotes that a spreadsheet must have added are removed."""
    fields = [field.strip() for field in row.split("\t")]
    all_quoted = fields[0].startswith('"')
    for place, field in enumerate(fields):
        quoted = _QUOTED.fullmatch(field)
        if quoted and (all_quoted or re.search('[",\n]', quoted[1])):
            fields[place] = quoted[1].replace('""', '"').strip()
    return fields


def _question(where: str, fields: list[str]) -> Graded:
    code, question, *rest = fields
    kind = declared_type(_TYPES.get(code.strip('"').upper(), code))
    draft = Draft(where, question, type=str(kind))
    while rest and not rest[-1]:
        rest.pop()
    if kind == ItemType.NUMERIC:
        return replace(draft, keys=tuple(rest[:1]), tolerance=" ".join(rest[1:])), []
    if kind not in (ItemType.SINGLE_CHOICE, ItemType.MULTIPLE_KEYS):
        return replace(draft, keys=tuple(filter(None, rest))), []
    pairs = [pair for pair in zip(rest[::2], [*rest[1::2], ""], strict=False) if any(pair)]
    return graded(draft, [_answer(*pair) for pair in pairs])


def _answer(option: str, verdict: str) -> Answer:
    if (percent := _VERDICTS.get(half_width(verdict).lower().rstrip("."))) is None:
        raise Unusable(f"follow the option {option!r:.60} with a tab and correct or incorrect")
    return Answer(option, percent)
