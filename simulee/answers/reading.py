"""A table of real responses in, a sitting out."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal

import polars as pl

from simulee.analysis.sitting import Sitting
from simulee.answers.cells import Sheet, listing
from simulee.answers.interpreting import interpret
from simulee.answers.key import Key, read_key
from simulee.answers.long import long_sheet
from simulee.answers.matching import by_id, in_bank
from simulee.answers.wide import transposed, wide_sheet
from simulee.answers.words import KNOWN, find_roles
from simulee.errors import SimuleeError
from simulee.items import Bank, Item
from simulee.tables.frames import read_table

MAX_PAIRS = 50_000_000  # students x items: the analysis holds them all
BLANKS = ("omitted", "absent")
VALUES = ("scores", "letter", "from-0", "from-1", "text")


def read_answers(
    path: str | os.PathLike[str],
    *,
    bank: Bank | None = None,
    key: str | Path | None = None,
    blank: Literal["omitted", "absent"] | None = None,
    columns: Mapping[str, str] | None = None,
    values: Literal["scores", "letter", "from-0", "from-1", "text"] | None = None,
) -> Sitting:
    """Read a long or wide table of responses. `notes` says how it was understood.

    `key` is a string such as "ABDC", or a file. `blank` says what an empty answer means, `columns`
    which column has which role, and `values` what the cells hold, where the table leaves a doubt.
    """
    for option, given, allowed in (("blank", blank, BLANKS), ("values", values, VALUES)):
        if given not in (None, *allowed):
            raise SimuleeError(
                f"--{option} cannot be {given!r}. Choose from: {', '.join(allowed)}."
            )
    path = Path(path)
    notes: list[str] = []
    given_key = None if key is None else read_key(key)
    sheet = _lay_out(path, columns or {}, bank, given_key, notes)
    _check_size(path, sheet)
    items = _match_bank(path, sheet, bank, notes)
    given_keys = given_key.for_items(sheet, items, notes) if given_key else {}
    entries, marks = interpret(path, sheet, items, given_keys, blank, values, notes)
    responses = _responses(path, sheet, marks, notes)
    if bank:
        places = {item.id: place for place, item in enumerate(bank)}
        entries.sort(key=lambda entry: places.get(entry.id, len(places)))
    return Sitting(tuple(entries), responses, tuple(notes))


def _lay_out(
    path: Path, chosen: Mapping[str, str], bank: Bank | None, key: Key | None, notes: list[str]
) -> Sheet:
    table = read_table(path, KNOWN)
    notes += table.notes
    if not table.names:
        raise _no_responses(path)
    roles = find_roles(table, chosen)
    if "item" in roles and "student" in roles:
        return long_sheet(table, roles, chosen, notes)
    if chosen.keys() - {"student", "item"} or (
        "item" in roles and roles.keys() & {"choice", "score"}
    ):
        missing = "student" if "item" in roles else "item"
        raise SimuleeError(
            f"{path} has no column of {missing}s among: {listing(table.names, 20)}. "
            f"Name it with --column {missing}=NAME."
        )
    if "item" in chosen or ("item" in roles and not any(table.names[: roles["item"]])):
        table = transposed(table, roles["item"])
        if len(set(table.names)) < len(table.names):
            raise SimuleeError(
                f"{path} has several rows for one item, and no column of students. "
                "Name it with --column student=NAME."
            )
        notes.append("Each row was read as an item, and each column as a student.")

    def expected(names: Sequence[str]) -> Collection[str]:
        return {*in_bank(names, bank, []), *by_id(names, list(key.named) if key else [])}

    return wide_sheet(table, roles["student"] if "student" in chosen else None, expected, notes)


def _check_size(path: Path, sheet: Sheet) -> None:
    if sheet.frame.is_empty():
        raise _no_responses(path)
    if (students := sheet.frame["student"].n_unique()) * len(sheet.items) > MAX_PAIRS:
        raise SimuleeError(
            f"{path} has {students:,} students and {len(sheet.items):,} items, which is more than "
            f"{MAX_PAIRS:,} pairs. Analyse a sample of the students, or one test at a time."
        )


def _match_bank(path: Path, sheet: Sheet, bank: Bank | None, notes: list[str]) -> dict[str, Item]:
    if bank is None:
        return {}
    if not (items := in_bank(sheet.items, bank, notes)):
        raise SimuleeError(
            f"None of the {len(sheet.items):,} items in {path} ({listing(sheet.items, 3)}) is "
            f"among the {len(bank):,} in --bank ({listing((item.id for item in bank), 3)}). Name "
            "them by the bank's ids or questions. Q1, Q2 and so on match by position only if the "
            "counts agree and none of the bank was skipped."
        )
    if unknown := [name for name in sheet.items if name not in items]:
        notes.append(f"These items of the table are not in the bank: {listing(unknown)}.")
    found = {item.id for item in items.values()}
    if unused := [item.id for item in bank if item.id not in found]:
        notes.append(f"These items of the bank are not in the table: {listing(unused)}.")
    return items


def _responses(path: Path, sheet: Sheet, marks: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Give each of the sheet's rows its cell's mark."""
    if marks.is_empty():
        raise _no_responses(path)
    written = [f"written_{part}" for part in sheet.parts]
    numbered = marks.select(written).with_row_index("mark")
    rows = sheet.frame.join(numbered, left_on=sheet.parts, right_on=written, maintain_order="left")
    rows = rows.select("row", "student").hstack(marks.drop("^written_.*$")[rows["mark"]])
    if not sheet.wide and rows.select("student", "item").hash_rows().n_unique() < len(rows):
        rows = _without_repeats(sheet, rows, notes)
    if len(rows) < len(sheet.frame):
        everyone = sheet.frame["student"].unique(maintain_order=True)
        if len(unseen := everyone.filter(~everyone.is_in(rows["student"].unique().implode()))):
            notes.append(f"These students were left out, with no responses: {listing(unseen)}.")
    return rows.select("item", "student", "status", "choice", "answer", "score")


def _without_repeats(sheet: Sheet, rows: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    distinct = rows.unique(pl.exclude("row"), keep="first", maintain_order=True)
    again = distinct.filter(~pl.struct("student", "item").is_first_distinct())
    if not again.is_empty():
        pairs = listing(again.select(pl.format("{} on {}", "student", "item")).to_series())
        raise SimuleeError(
            f"{sheet.where(again['row'][0])}: a student has different responses to one item: "
            f"{pairs}. Keep one attempt each, or give each attempt its own student id."
        )
    notes.append(f"Rows that repeat an earlier one, counted once: {len(rows) - len(distinct):,}.")
    return distinct


def _no_responses(path: Path) -> SimuleeError:
    return SimuleeError(f"{path} has no responses. Check that it is the right file.")
