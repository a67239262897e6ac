"""A file in, a bank out."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from simulee.collector import collector_paused
from simulee.errors import SimuleeError
from simulee.items.building import build
from simulee.items.columns import ColumnOptions, choose
from simulee.items.draft import Draft, Entry, Note
from simulee.items.formats import MANIFEST, TABLE, format_names, format_of, reader
from simulee.items.item import Bank, Item, Skipped, Unsupported
from simulee.items.keys import KeyStyle
from simulee.items.review import review, summarise
from simulee.tables import check_file

FORMATS = format_names()


@collector_paused()
def read_bank(
    path: str | os.PathLike[str],
    *,
    keys: KeyStyle | str = KeyStyle.AUTO,
    format: str | None = None,
    columns: ColumnOptions | None = None,
    ignore_media: bool = False,
) -> Bank:
    """Read a bank. Questions that cannot be sat are listed in `skipped`, with the reason.

    For a bank that leaves them in doubt, `keys` says how choice items' keys are written, `format`
    is one of `FORMATS`, and `columns` gives roles their columns: {"question": "Frage"}.
    `ignore_media` reads the text of items that need a picture, a sound or a video.
    """
    if keys not in list(KeyStyle):
        raise SimuleeError(f"keys cannot be {keys!r}. Choose from: {', '.join(KeyStyle)}.")
    path = Path(path)
    entries = list(_entries(path, format, columns))
    return replace(bank_of(entries, str(path), KeyStyle(keys), ignore_media), path=path)


def bank_of(entries: Sequence[Entry], name: str, keys: KeyStyle, ignore_media: bool) -> Bank:
    """`name` is what messages call it."""
    drafts = [entry for entry in entries if isinstance(entry, Draft)]
    try:
        outcomes = iter(list(build(drafts, keys, ignore_media)))
    except SimuleeError as error:
        raise SimuleeError(f"{name}, {error}") from None

    items: list[tuple[str, Item]] = []
    skipped: list[Skipped] = []
    notes: list[Note] = []
    for entry in entries:
        if isinstance(entry, Note):
            notes.append(entry)
            continue
        outcome, remarks = next(outcomes) if isinstance(entry, Draft) else (entry, [])
        notes += remarks
        if isinstance(outcome, Item):
            items.append((entry.where, outcome))
        else:
            skipped.append(outcome)

    if not items and not skipped:
        raise SimuleeError(f"{name} has no items. Add questions to it, each with its answer.")
    if not items and not any(isinstance(entry, Unsupported) for entry in skipped):
        raise SimuleeError(
            f"{name} has no usable item ({len(skipped):,} skipped). "
            f"The first, at {skipped[0].where}: {skipped[0].reason}."
        )
    warnings = summarise([*notes, *review(items)])
    return Bank(tuple(item for _, item in items), tuple(skipped), warnings)


def _entries(path: Path, name: str | None, columns: ColumnOptions | None) -> Iterable[Entry]:
    if name and name not in (names := format_names()):
        raise SimuleeError(f"--format cannot be {name!r}. Choose from: {', '.join(names)}.")
    # os.path, unlike pathlib, leaves a path that cannot be reached for check_file to explain.
    if os.path.isfile(path / MANIFEST):  # noqa: PTH113
        name = "package"
    elif name:
        check_file(path, [path.suffix.lower()])
    else:
        name = format_of(path, bool(columns))
    if not columns:
        return reader(name).read(path)
    if name != TABLE:
        raise SimuleeError(f"--column is for tables, and {path} is read as {name}. Leave it out.")
    return reader(name).read(path, choose(columns))
