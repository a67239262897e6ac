"""Banks with an item to a row or a JSON object: CSV, TSV, workbooks, JSON and Parquet."""

import ast
import json
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from simulee import tables
from simulee.errors import SimuleeError
from simulee.items.columns import Chosen, Layout, bank_column_name, layout_of
from simulee.items.draft import Draft, Entry, Note, Unusable
from simulee.items.item import Skipped
from simulee.items.kinds import declared_type
from simulee.items.rows import bank_records
from simulee.items.stray_html import without_html
from simulee.tables import Record, column_name

SUFFIXES = (*tables.SUFFIXES, ".txt")

_STRING = "|".join(rf"{quote}(?:[^{quote}\\]|\\.)*+{quote}" for quote in "'\"") + "|None"
# As a data frame writes a list, or with no commas an array, which Python would join into one.
_STRINGS = re.compile(rf"\[(?:\s*+(?:{_STRING})\s*+,?)++\s*+\]")


def likeness(text: str) -> int:
    """Every row counts, if one of the first is a header."""
    lines = text.split("\n")
    for line in lines[:50]:
        names = (bank_column_name(cell.strip('" ')[:200]) for cell in re.split("[\t,;]", line)[:99])
        if {"question", "answer"} <= layout_of(tuple(dict.fromkeys(names))).roles.keys():
            return len(lines)
    return 0


def read(path: Path, chosen: Chosen = ()) -> Iterator[Entry]:
    records = bank_records(path, chosen)
    _check_columns(path, records, chosen)
    for position, record in enumerate(records):
        if record.fault:
            yield Skipped(record.where, record.fault)
            continue
        if position == 0 and _is_help_text(record):
            continue
        try:
            yield _draft(record.where, _unnested(record.fields), chosen)
        except Unusable as reason:
            yield reason.at(record.where)
        except RecursionError:
            yield Skipped(record.where, "the JSON is nested too deeply; flatten it")


def _check_columns(path: Path, records: list[Record], chosen: Chosen) -> None:
    if not chosen:
        return
    found = dict.fromkeys(name for record in records for name in _unnested(record.fields))
    for role, names in chosen:
        if found and (missing := [name for name in names if name not in found]):
            raise SimuleeError(
                f"{path} has no column {missing[0]!r} for --column {role}. "
                f"Choose from: {', '.join(found):.300}."
            )


def _is_help_text(record: Record) -> bool:
    """Templates put a row under the header that repeats and explains it."""
    echoes = (isinstance(v, str) and column_name(v) == n for n, v in record.fields.items())
    return sum(len(name) > 1 and echo for name, echo in zip(record.fields, echoes, strict=True)) > 1


def _unnested(fields: dict[str, Any]) -> dict[str, Any]:
    """ARC keeps `stem` and `choices` inside `question`."""
    if not isinstance(inner := fields.get("question"), dict):
        return fields
    outer = {name: value for name, value in fields.items() if name != "question"}
    return {column_name(name): value for name, value in inner.items()} | outer


def _draft(where: str, fields: dict[str, Any], chosen: Chosen) -> Draft | Note:
    layout = layout_of(tuple(fields), chosen)
    if "question" not in layout.roles:
        raise _no_column("question", fields)
    cells = {role: fields.get(name) for role, name in layout.roles.items()}
    question, key = _text(cells["question"]), cells.get("answer")
    if question:  # a type that we cannot sit has cells of other shapes
        declared_type(_text(cells.get("type")))
    keys = tuple(filter(None, map(_text, key if isinstance(key, list) else [key])))
    options, numbered_from, marked = _options(fields, layout)
    media = layout.media_in(fields)
    if not (question or keys or any(options) or media):
        return Note(where, "Rows with no question, options or key were left out")
    if "answer" not in cells and not marked and not cells.get("type"):
        raise _no_column("answer", fields)
    if distractors := [text for name in layout.distractors if (text := _text(fields.get(name)))]:
        # The layout gives the key no position; one from the question is stable and varies.
        place = zlib.crc32(question.encode(errors="replace")) % (len(distractors) + 1)
        options = (*distractors[:place], *keys, *distractors[place:])
        marked = tuple(range(place, place + len(keys)))
    draft = Draft(
        where=where,
        question=question,
        id=_text(cells.get("id")),
        type=_text(cells.get("type")),
        options=options,
        numbered_from=numbered_from,
        keys=keys,
        marked=marked,
        media=media,
        tolerance=_text(cells.get("tolerance")),
        extra={name: _extra(fields[name]) for name in layout.extra},
    )
    draft = without_html(draft)
    if question and (text := _text(cells.get("passage"))):
        passage = without_html(Draft(where, text))
        question = f"{passage.question}\n\n{draft.question}"
        media, warning = draft.media or passage.media, draft.warning or passage.warning
        return replace(draft, question=question, media=media, warning=warning)
    return draft


def _no_column(role: str, fields: dict[str, Any]) -> Unusable:
    return Unusable(
        f"it has no {role} column; rename one of {[*fields]!r:.200}, or give --column {role}=NAME"
    )


def _options(
    fields: dict[str, Any], layout: Layout
) -> tuple[tuple[str, ...], int | None, tuple[int, ...]]:
    """The options, the number that their labels start from, and those marked as right."""
    if "options" not in layout.roles:
        return *_by_label({label: fields.get(n) for label, n in layout.options.items()}), ()
    given = fields.get(layout.roles["options"])
    if isinstance(given, str):
        given = _split(given.strip())
    if isinstance(given, dict) and isinstance(texts := given.get("text"), list):
        labels = given.get("label")  # parallel lists, as the Hugging Face Hub stores ARC
        paired = isinstance(labels, list) and len(labels) == len(texts)
        given = dict(zip(map(_text, labels or ()), texts, strict=True)) if paired else texts
    if isinstance(given, dict):
        return *_by_label(given), ()
    if not isinstance(given, list):
        return (_text(given),), None, ()
    if given and all(isinstance(option, dict) and "text" in option for option in given):
        labelled = {_text(option.get("label")): option["text"] for option in given}
        marked = tuple(i for i, option in enumerate(given) if option.get("correct") is True)
        if len(labelled) == len(given) and not marked:
            return *_by_label(labelled), ()
        return tuple(_text(option["text"]) for option in given), None, marked
    return tuple(map(_text, given)), None, ()


def _by_label(options: dict[str, Any]) -> tuple[tuple[str, ...], int | None]:
    """Put each option where its label says, whatever order they come in."""
    labels, start = _in_order(tuple(options))
    return tuple(["" if label is None else _text(options[label]) for label in labels]), start


@lru_cache(maxsize=256)
def _in_order(labels: tuple[str, ...]) -> tuple[tuple[str | None, ...], int | None]:
    """The labels in order, with None for one that is missing, and the number they start from."""
    start = None
    if all(len(label) == 1 and label.isascii() and label.isalpha() for label in labels):
        places = {ord(label.lower()) - ord("a"): label for label in labels}
    elif all(len(label) < 3 and label.isdecimal() for label in labels):
        start = min(1, *map(int, labels))
        places = {int(label) - start: label for label in labels}
    else:
        places = dict(enumerate(labels))
    if len(places) < len(labels):
        raise Unusable("two options have the same label; relabel one")
    return tuple(map(places.get, range(max(places, default=-1) + 1))), start


def _split(cell: str) -> Any:
    """Options in one cell: a JSON or Python list, or text separated by `|` or by line breaks."""
    if cell[:1] + cell[-1:] in ("[]", "{}"):
        with suppress(ValueError):
            return json.loads(cell, parse_int=str, parse_float=str, parse_constant=str)
        if _STRINGS.fullmatch(cell):
            with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
                return [ast.literal_eval(string) for string in re.findall(_STRING, cell)]
    return cell.split("|" if "|" in cell else "\n") if cell else []


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if value is None or isinstance(value, bool):
        return _extra(value)
    raise Unusable(f"it has {value!r:.60} where plain text belongs; write it as text")


def _extra(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    return "" if value is None else json.dumps(value, ensure_ascii=False)
