"""What each distinct cell of a sheet means. A large table has few, so Python can judge them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from simulee.analysis.sitting import OMITTED, Entry
from simulee.answers.cells import PARTS, Cell, Sheet, listing
from simulee.answers.gaps import find_gaps
from simulee.answers.marking import mark_item
from simulee.answers.numbering import read_choices
from simulee.answers.scores import scored_items, shares
from simulee.answers.words import is_filled
from simulee.errors import SimuleeError
from simulee.items import Item, KeyStyle

_SCHEMA = dict.fromkeys(
    (*(f"written_{part}" for part in ("item", *PARTS)), "item", "status", "choice", "answer"),
    pl.String,
) | {"score": pl.Float64}
_PARTIAL = "Scores were read as shares of the item's maximum (as stated, or else its highest score)"
_UNMARKED = "These items were left out, as they have no scores and no key that can mark them"
_UNSEEN = "These items were left out, as nobody was given them"


def interpret(
    path: Path,
    sheet: Sheet,
    items: Mapping[str, Item],
    given_keys: Mapping[str, str],
    blank: str | None,
    values: str | None,
    notes: list[str],
) -> tuple[list[Entry], pl.DataFrame]:
    """The entries, and a row for each cell that counts: as it was written, and as it was read."""
    keys = {**sheet.keys, **given_keys}
    written, scored = _with_scores_apart(sheet, items, keys, values)
    cells = list(written)
    answers = {cell: None for cell in cells if _is_answer(cell.response, items.get(cell.item))}
    gaps = find_gaps(path, cells, answers, scored, sheet.wide, blank, notes)
    style = KeyStyle.AUTO if values in (None, "scores") else KeyStyle(str(values))
    picks = [cell for cell in answers if cell not in gaps]
    choices, zeros = read_choices(sheet, picks, items, keys, style, notes)
    gaps |= dict.fromkeys(zeros, OMITTED)
    if keys and not answers:
        notes.append("The cells were read as scores, so the key changes none of them.")

    by_item: defaultdict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        by_item[cell.item].append(cell)
    entries, rows, unscored = [], [], 0
    remarks: defaultdict[str, list[str]] = defaultdict(list)
    for name in sheet.items:
        given = {
            cell: cell if cell in answers else cell._replace(response="")
            for cell in by_item[name]
            if cell not in gaps
        }
        share, top = shares(sheet, name, given)
        scores = {cell: share.get(cell.score) for cell in given.values()}
        entry, marks, said = mark_item(
            name, scores, items.get(name), keys.get(name), choices, name in given_keys
        )
        own = [
            (c, "ok", *marks[bare]) for c, bare in given.items() if marks[bare].score is not None
        ]
        if given and not own:
            remarks[_UNMARKED].append(name)
            continue
        unscored += sum(c.students for c, bare in given.items() if marks[bare].score is None)
        own += [(c, OMITTED, None, None, 0.0) for c in by_item[name] if gaps.get(c) == OMITTED]
        if not own:
            remarks[_UNSEEN].append(name)
            continue
        entries.append(replace(entry, points=float(top)))
        rows += [(name, *written[cell][3:], entry.id, *outcome) for cell, *outcome in own]
        for remark in sorted(said):
            remarks[remark].append(entry.id)
        if top != 1 or any(0 < value < 1 for value in share.values()):
            remarks[_PARTIAL].append(f"{entry.id} out of {top:g}")

    if _UNMARKED in remarks and all(row[-4] == OMITTED for row in rows):
        raise SimuleeError(
            f"{path} holds answers, such as {next(iter(answers)).response!r:.40}, but no scores "
            "or key. Give --key or --bank, or add a KEY row. Open items need scores."
        )
    notes += [f"{text}: {listing(names)}." for text, names in remarks.items()]
    if unscored:
        notes.append(f"Answers left out, as they have no score and no key: {unscored:,}.")
    return entries, pl.DataFrame(rows, _SCHEMA, orient="row")


def _with_scores_apart(
    sheet: Sheet, items: Mapping[str, Item], keys: Mapping[str, str], values: str | None
) -> tuple[dict[Cell, Cell], set[str]]:
    """Each cell, with a response that is really a score moved there, and the cell as written."""
    cells = sheet.cells()
    if any(is_filled(cell.score) for cell in cells):
        scored = set()
    elif values:
        scored = set(sheet.items) if values == "scores" else set()
    else:
        scored = scored_items(sheet, cells, items, keys)
    moved = (
        c._replace(response=c.score, score=c.response) if c.item in scored else c for c in cells
    )
    return dict(zip(moved, cells, strict=True)), scored


def _is_answer(text: str, item: Item | None) -> bool:
    """Even "N/A" and "-" are answers where an item offers them."""
    return is_filled(text) or bool(text and item and text in (item.options or item.keys))
