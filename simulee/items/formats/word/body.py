"""A Word document's paragraphs and tables as lines of text."""

import re
from collections.abc import Iterator
from itertools import groupby
from string import ascii_letters
from typing import NamedTuple

from lxml.etree import _Element as Element

from simulee.items.formats.lettered.lines import Line, Look, Role, token_of
from simulee.items.formats.word.equations import to_latex
from simulee.items.formats.word.numbering import Numbering
from simulee.items.formats.word.styles import Styles, attribute, value
from simulee.items.mathml import tag_of
from simulee.items.media import PICTURE

_GONE = {"del", "movefrom", "fallback", "ppr", "rpr", "sdtpr", "instrtext"}
_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "nobreakhyphen": "-"}
_PICTURES = {"drawing", "pict", "object"}
_PICTURE_MARK = "[picture]"
_OFF = {None, "0", "false", "off", "none", "auto"}
_LOOKS = [
    (Look.BOLD, "rPr/b", "val", _OFF),
    (Look.UNDERLINED, "rPr/u", "val", _OFF),
    (Look.HIGHLIGHTED, "rPr/highlight", "val", _OFF | {"white"}),
    (Look.HIGHLIGHTED, "rPr/shd", "fill", _OFF | {"FFFFFF", "ffffff"}),
    (Look.COLOURED, "rPr/color", "val", _OFF | {"000000"}),
]
_SCRIPTS = {"superscript": "^", "subscript": "_"}
# The Symbol font keeps its signs in the places of other characters.
_SYMBOLS = str.maketrans(
    ascii_letters + "£¥«¬®³´¸¹»ÐÖ",
    "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ≤∞↔←→≥×÷≠≈∠√",
)


class _Piece(NamedTuple):
    text: str
    look: int = 0
    script: str = ""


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
        """A table either lays out questions and options, or holds data for one."""
        rows = [
            [list(self.lines(cell)) for cell in _within(row, "tc")]
            for row in _within(table, "tr")
            if not value(row, "trPr/del")
        ]
        rows = [row for row in rows if any(row)]
        tokens = [token_of(line) for row in rows for cell in row for line in cell]
        is_stem = len(rows) == 1 and tokens[0].role is Role.NUMBER
        if not (is_stem or any(token.role in (Role.OPTION, Role.KEY) for token in tokens)):
            for row in rows:
                lines = [line for cell in row for line in cell]
                cells = (" ".join(line.shown.strip() for line in cell) for cell in row)
                yield lines[0]._replace(
                    text=f"| {' | '.join(cells)} |",
                    looks=b"",
                    media=max(line.media for line in lines),
                    is_data=True,
                )
            return
        for row in rows:
            yield from _joined_to_labels([line for cell in row for line in cell])

    def _pieces(self, element: Element, like: _Piece) -> Iterator[_Piece]:
        for child in element:
            match tag := tag_of(child):
                case "t":
                    yield like._replace(text=child.text or "")
                case "sym":
                    yield like._replace(text=_symbol(child))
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
            self._formats[key] = _Piece("", look, script) if of(run, "rPr/vanish") in _OFF else None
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
    for script, group in groupby(pieces, lambda piece: piece.script):
        same = list(group)
        text = "".join(piece.text for piece in same)
        if script and (core := text.strip()) not in ("", "st", "nd", "rd", "th", *"®™°"):
            yield same[0]._replace(text=text.replace(core, f"{script}{{{core}}}"))
        else:
            yield from same


def _symbol(element: Element) -> str:
    code = re.fullmatch("(?:F0|00)?([0-9A-F]{2})", (attribute(element, "char") or "").upper())
    if code and attribute(element, "font") == "Symbol":
        return chr(int(code[1], 16)).translate(_SYMBOLS)
    return "\N{REPLACEMENT CHARACTER}"


def _joined_to_labels(lines: list[Line]) -> list[Line]:
    """A number or a letter often has a cell to itself, beside its text."""
    joined: list[Line] = []
    for line in lines:
        last = token_of(joined[-1]) if joined else None
        if last and last.role is not Role.TEXT and not last.rest.text:
            line = last.line._replace(
                text=f"{last.line.text} {line.text}",
                looks=last.line.looks + b"\0" + line.looks,
                media=line.media,
            )
            joined.pop()
        joined.append(line)
    return joined
