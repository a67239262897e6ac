"""D2L Brightspace's question CSV: a NewQuestion row, then a row for each part of the question."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from simulee.items.draft import CannotSit, Draft, Entry, Note, Unusable
from simulee.items.graded import (
    FULL_CREDIT,
    Answer,
    Graded,
    graded,
    percentage,
    with_titles_as_ids,
)
from simulee.items.item import ItemType, Skipped
from simulee.items.kinds import TRUE_FALSE, declared_type
from simulee.items.media import PICTURE
from simulee.items.rows import numbered_records
from simulee.items.stray_html import without_html
from simulee.tables import Record

SUFFIXES = (".csv", ".tsv", ".txt")

# Others go by their codes.
_TYPES = {"WR": "essay", "LA": "essay", "M": "matching", "O": "ordering"}
_START = "newquestion"
_EXTRA = ("title", "points", "difficulty", "hint", "feedback")
_ROWS = {*_EXTRA, _START, "id", "questiontext", "image", "option", "true", "false", "answer"}
_ROWS |= {"answerkey", "initialtext", "inputbox", "scoring", "choice", "match", "item"}
_WIDTH = 10  # rows are ragged, and those at the top may be the narrowest

Parts = defaultdict[str, list[list[str]]]  # the rows of one question, by their first cell


def likeness(text: str) -> int:
    return len(text) if re.search(r'(?im)^[ ",;\t]{0,9}New ?Question"? *[,;\t]', text) else 0


def read(path: Path) -> Iterator[Entry]:
    return with_titles_as_ids(_entries(path))


def _entries(path: Path) -> Iterator[Entry]:
    questions: list[list[Record]] = []
    for record in numbered_records(path, {_START}, _WIDTH):
        name = _cells(record)[0]
        if name == _START:
            questions.append([record])
        elif name == "questiontext" and not questions:
            yield Skipped(record.where, "it has no NewQuestion row above it; add one")
        elif questions and not name.startswith("//"):
            questions[-1].append(record)
    for records in questions:
        try:
            yield from _question(records)
        except Unusable as reason:
            yield reason.at(records[0].where)


def _cells(record: Record) -> list[str]:
    cells = [cell.strip() for cell in record.fields.values()]
    del cells[: next((place for place, cell in enumerate(cells) if cell), 0)]
    cells += [""] * _WIDTH
    return ["".join(cells[0].lower().split()), *cells[1:]]


def _question(records: list[Record]) -> list[Entry]:
    parts: Parts = defaultdict(list)
    notes = []
    for record in records:
        if record.fault:
            raise Unusable(f"in {record.where}, {record.fault}")
        name, *cells = _cells(record)
        parts[name].append(cells)
        if name not in _ROWS:
            notes.append(Note(record.where, "Rows that D2L's format does not have were left out"))
    if len(parts["questiontext"]) > 1:
        raise Unusable("it has two QuestionText rows; start each question with a NewQuestion row")
    first = {name: rows[0] for name, rows in parts.items() if rows and rows[0][0]}
    code = first.get(_START, ["?"])[0].upper()
    text, *flags = first.get("questiontext", ["", ""])
    if any(flag.upper() not in ("", "HTML", "NOT HTML") for flag in flags):
        raise Unusable("its QuestionText spills into the next cell; put double quotes around it")
    draft = Draft(
        records[0].where,
        text,
        id=first.get("id", [""])[0],
        type=str(declared_type(_TYPES.get(code, code))),
        keys=tuple(first.get("answerkey", [])[:1]),
        media=PICTURE if "image" in first else "",
        extra={name: first[name][0] for name in _EXTRA if name in first},
    )
    draft, remarks = _answered(draft, parts)
    return [_as_text(draft, parts), *remarks, *notes]


def _answered(draft: Draft, parts: Parts) -> Graded:
    if draft.type == ItemType.OPEN:
        return draft, []
    if draft.type == TRUE_FALSE:
        draft = replace(draft, type=ItemType.SINGLE_CHOICE)
        credit = {word: [row[0] for row in parts[word]] or [""] for word in ("true", "false")}
        answers = [Answer(word.title(), percentage(c[0] or "0")) for word, c in credit.items()]
    elif draft.type == ItemType.SHORT_TEXT:
        answers = [answer for row in parts["answer"] for answer in _short_answers(*row[:3])]
    else:
        answers = [Answer(row[1], percentage(row[0] or "0")) for row in parts["option"]]
    return graded(draft, answers)


def _short_answers(credit: str, text: str, flag: str) -> list[Answer]:
    percent = percentage(credit or "100")
    if flag.lower() != "regexp" or percent < FULL_CREDIT:
        return [Answer(text, percent)]
    text = text.removeprefix("^").removesuffix("$")
    if re.search(r"[\\^$*+?()\[\]{}]", text):
        raise CannotSit("its answer is a regular expression, which replies are not scored by")
    return [Answer(alternative.strip(), percent) for alternative in text.split("|")]


def _as_text(draft: Draft, parts: Parts) -> Draft:
    """The cell after a text says whether it is HTML."""
    flags = [row[1].upper() for row in parts["questiontext"]] or [""]
    flags += [row[2].upper() for row in parts["option"]]
    if not {"HTML", "NOT HTML"} & {*flags}:
        return without_html(draft)

    from simulee.items.markup import Text, html_to_text  # lxml is slow to import

    written = [draft.question, *draft.options]
    flags += [""] * len(written)
    texts = [
        html_to_text(text) if flag == "HTML" else Text(text)
        for text, flag in zip(written, flags, strict=False)
    ]
    media = draft.media or next((text.media for text in texts if text.media), "")
    options = tuple(text.text for text in texts[1:])
    return replace(draft, question=texts[0].text, options=options, media=media)
