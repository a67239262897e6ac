"""A file in, a bank out."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from simulee import tables
from simulee.errors import SimuleeError
from simulee.items import tabular
from simulee.items.building import build
from simulee.items.draft import Draft, Note
from simulee.items.item import Bank, Item, Skipped
from simulee.items.keys import KeyStyle
from simulee.items.review import review, summarise

# A format is one module with such a function, listed here by its extensions.
Reader = Callable[[Path], Iterable[Draft | Skipped | Note]]
READERS: dict[str, Reader] = dict.fromkeys(tables.SUFFIXES, tabular.read)


def read_bank(path: str | os.PathLike[str], *, keys: KeyStyle | str = KeyStyle.AUTO) -> Bank:
    """Read a bank. Questions that cannot be sat are listed in `skipped`, with the reason.

    `keys` says how choice items' keys are written, for a bank that leaves it in doubt.
    """
    if keys not in list(KeyStyle):
        raise SimuleeError(f"keys cannot be {keys!r}. Choose from: {', '.join(KeyStyle)}.")
    path = Path(path)
    tables.check_file(path, READERS)
    entries = list(READERS[path.suffix.lower()](path))
    try:
        outcomes = iter(list(build([e for e in entries if isinstance(e, Draft)], KeyStyle(keys))))
    except SimuleeError as error:
        raise SimuleeError(f"{path}, {error}") from None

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
        raise SimuleeError(f"{path} has no items. Add questions to it, each with its answer.")
    if not items:
        raise SimuleeError(
            f"{path} has no usable item ({len(skipped):,} skipped). "
            f"The first, at {skipped[0].where}: {skipped[0].reason}."
        )
    warnings = summarise([*notes, *review(items)])
    return Bank(tuple(item for _, item in items), tuple(skipped), warnings, path)
