"""A loose XML file: Moodle XML or QTI."""

from collections.abc import Iterator
from pathlib import Path

from simulee.errors import SimuleeError
from simulee.items.draft import Entry, Unusable
from simulee.items.formats import MANIFEST
from simulee.items.markup import Text
from simulee.items.xml import documents, package, qti21, safe_xml
from simulee.items.xml.safe_xml import Document
from simulee.tables.source import read_bytes

_WHOLE = "name the whole package: its zip, or its folder"


def read(path: Path) -> Iterator[Entry]:
    if path.name.lower() == MANIFEST:
        return package.read(path)
    root = qti21.with_version_2_names(safe_xml.parse(read_bytes(path), str(path)))
    document = Document("", root)
    if root.tag in (*documents.TESTS, "manifest"):
        raise SimuleeError(f"{path} only lists questions that are in other files; {_WHOLE}.")
    if root.tag != "quiz" and not documents.holds_questions(document):
        raise SimuleeError(
            f"{path} is neither Moodle XML nor QTI: it starts with <{root.tag:.60}>. "
            "Export the questions in one of those formats."
        )
    return documents.read([document], lambda address, beside: None, _no_passage)


def _no_passage(address: str, beside: str) -> Text:
    raise Unusable(f"its passage is in another file, {address!r:.80}; {_WHOLE}")
