"""The lines of a question paper, and the part that each seems to play."""

import re
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, IntFlag, auto
from functools import reduce
from itertools import groupby
from operator import and_
from typing import NamedTuple

from simulee.items.emphasis import styled
from simulee.tables import half_width


class Look(IntFlag):
    BOLD = auto()
    HIGHLIGHTED = auto()
    UNDERLINED = auto()
    COLOURED = auto()
    STARRED = auto()  # "b. *Paris", since nothing can be typed before an automatic letter
    ITALIC = auto()
    STRUCK_OUT = auto()

    @property
    def word(self) -> str:
        return str(self.name).lower().replace("_", " ")


KEY_LOOKS = (Look.BOLD, Look.HIGHLIGHTED, Look.UNDERLINED, Look.COLOURED, Look.STARRED)


class Line(NamedTuple):
    where: str
    text: str
    apart: bool = False  # it follows a blank line, or starts a paragraph
    looks: bytes = b""  # a Look for each character, where the file has formatting
    media: str = ""
    is_data: bool = False  # a table's row, whose numbers and letters label nothing

    def part(self, start: int, end: int | None = None) -> "Line":
        return self._replace(text=self.text[start:end], looks=self.looks[start:end])

    @property
    def look(self) -> Look:
        """What all of its characters share."""
        looks = {look for look, c in zip(self.looks, self.text, strict=False) if c.isalnum()}
        starred = "*" in (self.text[:1], self.text.rstrip()[-1:]) and self.text.count("*") == 1
        return Look(reduce(and_, looks) if looks else 0) | (Look.STARRED * starred)

    @property
    def unstruck(self) -> "Line":
        """Less what is struck out, since a corrected key is only its correction."""
        if not self.looks:
            return self
        kept = [place for place, look in enumerate(self.looks) if not look & Look.STRUCK_OUT]
        text, looks = "".join(self.text[p] for p in kept), bytes(self.looks[p] for p in kept)
        return self._replace(text=text, looks=looks)


def shown(lines: Sequence[Line], marks: Collection[str]) -> str:
    """The text, with the looks in `marks` written out, since a question may turn on them."""
    if not any(any(line.looks) for line in lines):
        return "\n".join(line.text for line in lines)
    # A look that all of it has singles nothing out, and in an option it may give the key away.
    worded = [line.look for line in lines if any(map(str.isalnum, line.text))]
    shared = reduce(and_, worded) & ~Look.STRUCK_OUT if worded else 0
    wanted = sum(look for look in Look if look.word in marks and not look & shared)
    return "\n".join("".join(_marked(line, wanted)) for line in lines)


def _marked(line: Line, wanted: int) -> Iterator[str]:
    for looks, run in groupby(zip(line.looks, line.text, strict=True), lambda c: c[0] & wanted):
        text = "".join(character for _, character in run)
        yield reduce(styled, (look.word for look in Look(looks)), text)


class Role(Enum):
    TEXT = auto()
    NUMBER = auto()  # 3) Who measured it?
    OPTION = auto()  # *b. Michelson
    KEY_LIST = auto()  # Answers:
    KEY = auto()  # ANSWER: B
    SETTING = auto()  # Type: MR
    FEEDBACK = auto()  # ~ Well done.


class Token(NamedTuple):
    role: Role
    label: str  # the number, the letter or the word before the colon
    line: Line
    rest: Line  # what follows the label
    starred: bool = False
    style: tuple[bool, str] = (False, "")  # an option's case and punctuation
    unsure: bool = False  # a key in words that a question's text could use too


_OPTION = r"(?P<star>\* ?)?\(?(?P<label>[A-Za-z])(?P<stop>[.)])"
_PATTERNS = {
    Role.NUMBER: r"(?:Q(?:uestion)?\.? ?)?\(?(?P<label>\d{1,6})(?:\)|\.(?!\d)|(?<!^\d):(?=\s|$))",
    Role.OPTION: rf"{_OPTION}(?![a-z]\.(?:\s|,))",  # but "e.g." labels nothing
    Role.KEY_LIST: r"(?P<label>answers|answer (?:key|list|section))\s*+"
    r"(?::(?=\s*+(?:$|\d{1,6}[.)]\s*+[a-z]))|$)",
    Role.KEY: r"(?P<label>(?:the )?(?:correct |right )?(?:answers?|ans)"
    r"|key|(?:the )?correct(?: option| choice)?)"
    r"(?:\.?\s*+(?::(?:-(?=\s))?|[-–—](?=\s|[a-z]$))|(?<=ans)\."
    r"|(?P<prose>\s++(?:is|are)\b\s*+:?|\s*+=|(?=\s++\(?[a-z][.)]?\s*+$)))",
    Role.SETTING: r"(?P<label>type|title|points)\s*+:",
    Role.FEEDBACK: r"(?P<label>[~@](?=\s)|(?:explanation|feedback|rationale|hint|pts|dif)\s*+:)",
}
_ROLES = {role: re.compile(rf"\s*+{pattern}\s*+", re.I) for role, pattern in _PATTERNS.items()}
_NEXT_COLUMN = re.compile(rf"(?:(?<=\t)|(?<=\s\s)){_OPTION}\s")
_NEXT_WORD = re.compile(rf"(?<=\s){_OPTION}\s")


def token_of(line: Line) -> Token:
    text = half_width(line.text)
    for role, pattern in () if line.is_data else _ROLES.items():
        if found := pattern.match(text):
            token = Token(role, found["label"].upper(), line, line.part(found.end()))
            if role is Role.KEY:
                return token._replace(unsure=bool(found["prose"]) or "ANS" not in token.label)
            if role is not Role.OPTION:
                return token
            style = found["label"].isupper(), found["stop"]
            return token._replace(starred=bool(found["star"]), style=style)
    return Token(Role.TEXT, "", line, line)


def side_by_side(first: Token, narrow: bool = False) -> Iterator[Token]:
    """The options on one line, which tabs or wide gaps set in columns; if `narrow`, any space."""
    text, start, last = first.line.text, 0, first.label
    after_label = len(text) - len(first.rest.text)
    for found in (_NEXT_WORD if narrow else _NEXT_COLUMN).finditer(text, after_label):
        label = found["label"]
        follows = 0 < ord(label.upper()) - ord(last) < 4
        has_text = text[after_label : found.start()].strip()  # "D.<tab>E. coli" is one option
        if follows and has_text and (label.isupper(), found["stop"]) == first.style:
            yield token_of(first.line.part(start, found.start()))
            start, after_label, last = found.start(), found.end(), label.upper()
    yield token_of(first.line.part(start)) if start else first
