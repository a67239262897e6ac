"""The lines of a question paper, and the part that each seems to play."""

import re
from collections.abc import Iterator
from enum import Enum, IntFlag, auto
from functools import reduce
from operator import and_
from typing import NamedTuple

from simulee.tables import half_width


class Look(IntFlag):
    BOLD = auto()
    HIGHLIGHTED = auto()
    UNDERLINED = auto()
    COLOURED = auto()
    STARRED = auto()  # "b. *Paris", since nothing can be typed before an automatic letter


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
    def shown(self) -> str:
        """The text, with any underlined part marked, since a question may turn on it."""
        if not any(self.looks) or Look.UNDERLINED in self.look:
            return self.text
        underlined = bytes(bool(look & Look.UNDERLINED) for look in self.looks)
        parts = []
        for span in re.finditer(b"\0+|\1+", underlined):
            part = self.text[span.start() : span.end()]
            if span[0][0] and (core := part.strip()):
                part = part.replace(core, f"[underlined: {core}]")
            elif span[0][0] and (len(part) > 1 or part == "\t"):
                part = "_____"
            parts.append(part)
        return "".join(parts)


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


_OPTION = r"(?P<star>\* ?)?\(?(?P<label>[A-Za-z])(?P<stop>[.)])"
_PATTERNS = {
    Role.NUMBER: r"(?:Q(?:uestion)?\.? ?)?\(?(?P<label>\d{1,6})(?:\)|\.(?!\d)|(?<!^\d):(?=\s|$))",
    Role.OPTION: rf"{_OPTION}(?![a-z]\.(?:\s|,))",  # but "e.g." labels nothing
    Role.KEY_LIST: r"(?P<label>answers|answer (?:key|list|section))\s*+"
    r"(?::(?=\s*+(?:$|\d{1,6}[.)]\s*+[a-z]))|$)",
    Role.KEY: r"(?P<label>(?:correct )?answers?|ans|key|correct)\s*+:",
    Role.SETTING: r"(?P<label>type|title|points)\s*+:",
    Role.FEEDBACK: r"(?P<label>[~@](?=\s)|(?:explanation|feedback|rationale|hint|pts|dif)\s*+:)",
}
_ROLES = {role: re.compile(rf"\s*+{pattern}\s*+", re.I) for role, pattern in _PATTERNS.items()}
_NEXT_COLUMN = re.compile(rf"(?:(?<=\t)|(?<=\s\s)){_OPTION}\s")


def token_of(line: Line) -> Token:
    text = half_width(line.text)
    for role, pattern in () if line.is_data else _ROLES.items():
        if found := pattern.match(text):
            token = Token(role, found["label"].upper(), line, line.part(found.end()))
            if role is not Role.OPTION:
                return token
            style = found["label"].isupper(), found["stop"]
            return token._replace(starred=bool(found["star"]), style=style)
    return Token(Role.TEXT, "", line, line)


def side_by_side(first: Token) -> Iterator[Token]:
    """The options on one line, which tabs or wide gaps set in columns."""
    start, last = 0, first.label
    for found in _NEXT_COLUMN.finditer(
        first.line.text, len(first.line.text) - len(first.rest.text)
    ):
        label = found["label"]
        if (label.isupper(), found["stop"]) == first.style and 0 < ord(label.upper()) - ord(
            last
        ) < 4:
            yield token_of(first.line.part(start, found.start()))
            start, last = found.start(), label.upper()
    yield token_of(first.line.part(start)) if start else first
