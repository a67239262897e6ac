"""Opens a Word document and reads its questions."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from lxml.etree import _Element as Element

from simulee.errors import SimuleeError
from simulee.items.draft import Entry, Note
from simulee.items.lettered.drafting import entries_in
from simulee.items.word.body import Body
from simulee.items.word.numbering import Numbering
from simulee.items.word.styles import Styles
from simulee.items.word.symbols import UNKNOWN
from simulee.tables.source import check_size, unreadable


def read(path: Path) -> Iterator[Entry]:
    document, style_part, numbering_part = _parts(path)
    styles = Styles(style_part)
    lines = list(Body(styles, Numbering(numbering_part, styles)).lines(document))
    entries = list(entries_in(lines))
    if lines and all(isinstance(entry, Note) for entry in entries):
        raise SimuleeError(
            f"{path} has no questions that simulee recognises. Put lettered options under each "
            "question, and then a line such as ANSWER: B. Save a table of questions as a workbook."
        )
    if next(document.iter("{*}ins", "{*}del", "{*}moveTo"), None) is not None:
        yield Note("", "The document has tracked changes, which were read as accepted")
    for line in lines:
        if UNKNOWN in line.text:
            yield Note(line.where, f"A sign in a font of pictures was read as {UNKNOWN}")
    yield from entries


def _parts(path: Path) -> tuple[Element, Element, Element | None]:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        document = docx.Document(str(path))
        related = {link.reltype: link for link in document.part.rels.values()}
        numbering = related.get(RELATIONSHIP_TYPE.NUMBERING)
        return (
            document.element,
            document.styles.element,
            numbering.target_part.element if numbering else None,
        )
    except PermissionError as error:
        raise unreadable(path, error) from None
    except SimuleeError:
        raise
    except Exception:  # zipfile, zlib, lxml and python-docx each have their ways to say "damaged"
        raise SimuleeError(
            f"{path} is damaged, protected by a password or not a Word document. "
            "Open it and save it again as .docx."
        ) from None
