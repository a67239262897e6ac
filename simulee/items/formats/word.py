"""Word documents laid out like Aiken or Respondus."""

from collections.abc import Iterator
from pathlib import Path

from simulee.items.draft import Entry

SUFFIXES = (".docx",)


def read(path: Path) -> Iterator[Entry]:
    from simulee.items.word import document  # python-docx is slow to import

    return document.read(path)
