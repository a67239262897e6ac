"""A Word document's paragraphs and tables as lines of text."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from lxml.etree import _Element as Element

from simulee.items.emphasis import styled, with_scripts
from simulee.items.lettered.lines import Line, Look
from simulee.items.mathml import tag_of
from simulee.items.media import PICTURE
from simulee.items.word.equations import to_latex
from simulee.items.word.numbering import Numbering
from simulee.items.word.styles import Styles, attribute, value
from simulee.items.word.symbols import in_unicode, symbol
from simulee.items.word.tables import table_lines

_GONE = {"del", "movefrom", "fallback", "ppr", "rpr", "sdtpr", "instrtext"}
_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "nobreakhyphen": "-"}
_PICTURES = {"drawing", "pict", "object"}
_PICTURE_MARK = "[picture]"
_OFF = {None, "0", "false", "off", "none", "auto"}
_LOOKS = [
    (Look.BOLD, "rPr/b", "val", _OFF),
    (Look.ITALIC, "rPr/i", "val", _OFF),
    (Look.STRUCK_OUT, "rPr/strike", "val", _OFF),
    (Look.STRUCK_OUT, "rPr/dstrike", "val", _OFF),
    (Look.UNDERLINED, "rPr/u", "val", _OFF),
    (Look.HIGHLIGHTED, "rPr/highlight", "val", _OFF | {"white"}),
    (Look.HIGHLIGHTED, "rPr/shd", "fill", _OFF | {"FFFFFF", "ffffff"}),
    (Look.COLOURED, "rPr/color", "val", _OFF | {"000000"}),
]
_SCRIPTS = {"superscript": "sup", "subscript": "sub"}


class _Piece(NamedTuple):
    text: str
    look: int = 0
    script: str = ""
    font: str = ""


class Body:
    def __init__(self, styles: Styles, numbering: Numbering) -> None:
        self._styles, self._numbering = styles, numbering
        self._paragraphs = 0
        self._formats: dict[object, _Piece | None] = {}

    def lines(self, element: Element) -> Iterator[Line]:
        carried: list[_Piece] = []
        for block in _within(element, "p", "tbl"):
            if tag_of(block) == "tbl":
                yield from self._table(block)
                continue
            carried += self._pieces(block, _Piece(""))
            # Deleting a paragraph's mark joins its text to the next.
            if not (value(block, "pPr/rPr/del") or value(block, "pPr/rPr/moveFrom")):
                yield from self._paragraph(block, carried)
                carried = []

    def _paragraph(self, paragraph: Element, pieces: list[_Piece]) -> Iterator[Line]:
        pieces = [_Piece(self._numbering.label(paragraph)), *_scripted(pieces)]
        text = "".join(piece.text for piece in pieces).replace("\xa0", " ")
        if not text.strip():
            return
        self._paragraphs += 1
        looks = b"".join(bytes([piece.look]) * len(piece.text) for piece in pieces)
        whole = Line("", text, looks=looks)
        for place, found in enumerate(re.finditer(r"[^\n]+", text)):
            line = whole.part(*found.span())
            if words := " ".join(line.text[:60].split()[:4]):
                yield line._replace(
                    # Word shows no paragraph numbers, so the first words help to find it.
                    where=f"paragraph {self._paragraphs} ({words}…)",
                    apart=place == 0,
                    media=PICTURE if _PICTURE_MARK in line.text else "",
                )

    def _table(self, table: Element) -> Iterator[Line]:
        rows = [
            [list(self.lines(cell)) for cell in _within(row, "tc")]
            for row in _within(table, "tr")
            if not value(row, "trPr/del")
        ]
        return table_lines(rows)

    def _pieces(self, element: Element, like: _Piece) -> Iterator[_Piece]:
        for child in element:
            match tag := tag_of(child):
                case "t":
                    yield like._replace(text=in_unicode(child.text or "", like.font))
                case "sym":
                    code, font = (attribute(child, name) or "" for name in ("char", "font"))
                    yield like._replace(text=symbol(code, font))
                case "omath":
                    yield like._replace(text=rf"\({to_latex(child)}\)")
                case "r":
                    if (run := self._format_of(child)) is not None:
                        yield from self._pieces(child, run)
                case _ if tag in _SIGNS:
                    yield _Piece(_SIGNS[tag], like.look)
                case _ if tag in _PICTURES:
                    if (
                        child.find(".//{*}rect") is None
                        or child.find(".//{*}imagedata") is not None
                    ):
                        yield _Piece(_PICTURE_MARK)  # a bare rectangle is a horizontal rule
                case _ if tag not in _GONE:
                    yield from self._pieces(child, like)

    def _format_of(self, run: Element) -> _Piece | None:
        """How a run is shown, if it is. Most runs share a few formats."""
        key = tuple((e.tag, *e.items()) for e in run.iterfind("{*}rPr/*"))
        if key not in self._formats:
            of = self._styles.of
            look = sum({look for look, path, name, off in _LOOKS if of(run, path, name) not in off})
            script = _SCRIPTS.get(of(run, "rPr/vertAlign") or "", "")
            piece = _Piece("", look, script, of(run, "rPr/rFonts", "ascii") or "")
            self._formats[key] = piece if of(run, "rPr/vanish") in _OFF else None
        return self._formats[key]


def _within(element: Element, *tags: str) -> Iterator[Element]:
    """The outermost elements with these tags, through wrappers such as content controls."""
    for child in element:
        if (tag := tag_of(child)) in tags:
            yield child
        elif tag not in _GONE:
            yield from _within(child, *tags)


def _scripted(pieces: list[_Piece]) -> Iterator[_Piece]:
    """Word splits text into runs anywhere, so join them before marking what is raised."""
    before = ""
    for is_maths, group in groupby(pieces, lambda p: bool(p.script) or p.text.strip() in "/⁄"):
        same = list(group)
        if is_maths and any(piece.script for piece in same):
            runs = groupby((piece for piece in same if piece.text), lambda piece: piece.script)
            texts = (("".join(piece.text for piece in run), script) for script, run in runs)
            text = "".join(styled(text, script) if script else text for text, script in texts)
            same = [same[0]._replace(text=with_scripts(before + text, braces=True)[len(before) :])]
        before = same[-1].text[-1:]
        yield from same
