"""A loose XML file: Moodle XML or QTI."""

from collections.abc import Iterator
from pathlib import Path

from simulee.items.draft import Entry

SUFFIXES = (".xml", ".qti")


def read(path: Path) -> Iterator[Entry]:
    from simulee.items.xml import loose  # lxml is slow to import

    return loose.read(path)
