"""Tables with a row for each student and item."""

from collections.abc import Collection

import polars as pl

from simulee.answers.cells import Sheet, listing
from simulee.answers.words import is_filled, points, says_summary, squashed
from simulee.errors import SimuleeError
from simulee.tables.frames import Table

_WORTH = ("points", "mark", "marks", "credit")  # may as well head what an item is out of


def long_sheet(
    table: Table, roles: dict[str, int], chosen: Collection[str], notes: list[str]
) -> Sheet:
    """`chosen` has the roles whose columns the user named."""
    if not roles.keys() & {"choice", "score"}:
        raise SimuleeError(
            f"{table.path} has a column of students and one of items, but none of choices or "
            "scores. Name it with --column choice=NAME or --column score=NAME."
        )
    columns = dict(roles)
    names = [squashed(name) for name in table.names]
    for role, position in roles.items():
        if table.names.count(table.names[position]) > 1:
            raise SimuleeError(
                f"{table.path} has more than one column named {table.names[position]!r}. "
                f"Rename or remove all but the one that holds the {role}."
            )
    if "choice" in roles and "answer" in names and names.index("answer") not in roles.values():
        columns["typed"] = names.index("answer")
    frame = table.read(columns).rename({"choice": "response"}, strict=False)
    if "typed" in columns:
        # A run keeps typed answers apart from choices. Elsewhere `answer` may be the key.
        response, typed = pl.col("response"), pl.col("typed")
        if frame.select(((response != "") & (typed != "")).any()).item():
            del columns["typed"]
        else:
            frame = frame.with_columns(response=response + typed)
    if unread := [n for i, n in enumerate(table.names) if n and i not in columns.values()]:
        notes.append(f"These columns were not read: {listing(unread, 20)}.")
    frame = _without_footers(table, frame, notes)
    if (
        names[roles["student"]] == "id"
        and len(frame) > frame["item"].n_unique() > 1
        and frame["student"].is_unique().all()
    ):
        raise SimuleeError(
            f"{table.path}: no `id` has two rows, so it seems to number the rows. "
            "Name the students' column with --column student=NAME."
        )
    if {"choice", "score"} <= roles.keys() and "score" not in chosen:
        frame = _with_key_apart(table, frame, table.names[roles["score"]], notes)
    if "score" in frame.columns and _are_totals(frame):
        raise SimuleeError(
            f"{table.path}: {table.names[roles['score']]!r} is the same on all of a student's "
            "rows, like a total. Remove it, or name the items' scores with --column score=NAME."
        )
    keys, maxima = (_for_each_item(table, frame, role) for role in ("key", "max"))
    items = frame["item"].unique(maintain_order=True).to_list()
    return Sheet(frame, items, table.where, False, keys, maxima)


def _without_footers(table: Table, frame: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Only a remark or a total may lack a student or an item."""
    nameless = (pl.col("student") == "") | (pl.col("item") == "")
    odd = frame.filter(nameless)
    for cells in odd.iter_rows(named=True):
        row, written = cells.pop("row"), list(filter(None, cells.values()))
        if len(written) > 1 and not any(map(says_summary, written[:2])):
            raise SimuleeError(
                f"{table.where(row)}: the {'item' if cells['student'] else 'student'} is missing. "
                "Fill it in on every row, or delete the row."
            )
    if odd.is_empty():
        return frame
    first = table.place(odd["row"][0])
    notes.append(f"Rows left out as remarks or totals: {len(odd):,} (the first is {first}).")
    return frame.filter(~nameless)


def _with_key_apart(
    table: Table, frame: pl.DataFrame, heading: str, notes: list[str]
) -> pl.DataFrame:
    """A score that stays the same whatever the answer is no score: `correct` may hold the key."""
    filled = (
        pl.col(part).is_in(list(filter(is_filled, frame[part].unique())))
        for part in ("response", "score")
    )
    answered = frame.filter(*filled)
    each = answered.group_by("item").agg(
        pl.col("score").first(),
        constant=pl.col("score").n_unique() == 1,
        varied=pl.col("response").n_unique() > 1,
        picked=(pl.col("response").str.to_lowercase() == pl.col("score").str.to_lowercase()).any(),
    )
    if not (
        each["constant"].all()
        and each["varied"].sum() > len(each) / 2
        and len(answered) > 2 * len(each)
    ):
        return frame
    like_choices = each["picked"].sum() >= len(each) / 2
    if like_choices and "key" not in frame.columns and squashed(heading) not in _WORTH:
        notes.append(
            f"The column {heading!r} is the same on all of an item's rows, so it was read as the "
            "key (--column score=NAME overrules that)."
        )
        return frame.rename({"score": "key"})
    if like_choices or any(points(text) not in (0, 1) for text in each["score"]):
        raise SimuleeError(
            f"{table.path}: {heading!r} is the same on all of an item's rows, whatever the answer. "
            "Say what it holds, with --column key=NAME, --column max=NAME or --column score=NAME."
        )
    return frame


def _are_totals(frame: pl.DataFrame) -> bool:
    if not any((points(text) or 0) > 1 for text in frame["score"].unique()):
        return False
    pairs = frame.select(pl.struct("student", "score").n_unique()).item()
    return 2 < pairs == frame["student"].n_unique() < len(frame) / 2


def _for_each_item(table: Table, frame: pl.DataFrame, role: str) -> dict[str, str]:
    if role not in frame.columns:
        return {}
    given = frame.filter(pl.col(role) != "").unique(
        ["item", role], keep="first", maintain_order=True
    )
    if not (second := given.filter(~pl.col("item").is_first_distinct())).is_empty():
        raise SimuleeError(
            f"{table.where(second['row'][0])}: item {second['item'][0]!r:.60} has another {role} "
            "than on an earlier row. Give each version of an item its own id."
        )
    return dict(given.select("item", role).iter_rows())
