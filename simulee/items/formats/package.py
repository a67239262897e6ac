"""A content package, zipped or in a folder."""

from collections.abc import Iterator
from pathlib import Path

from simulee.items.draft import Entry

SUFFIXES = (".zip", ".imscc")


def read(path: Path) -> Iterator[Entry]:
    from simulee.items.xml import package  # lxml is slow to import

    return package.read(path)
