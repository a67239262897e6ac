"""One question of a paper, as its lines."""

from dataclasses import dataclass, field
from typing import NamedTuple

from simulee.items.formats.lettered.lines import Line, Token


class Option(NamedTuple):
    token: Token
    lines: list[Line]


@dataclass
class Question:
    where: str
    number: int | None
    stem: list[Line]
    settings: dict[str, str]
    options: list[Option] = field(default_factory=list)
    keys: list[list[Line]] = field(default_factory=list)
    feedback: list[Line] = field(default_factory=list)
    fault: str = ""

    @property
    def is_only_text(self) -> bool:
        return not (self.options or self.keys)

    @property
    def takes_options(self) -> bool:
        return bool(self.options) and not self.keys

    @property
    def is_essay(self) -> bool:
        return self.settings.get("type", "").upper() in ("E", "ESSAY")

    def ends_with(self, lines: list[Line] | None) -> bool:
        return bool(self.options) and self.options[-1].lines is lines

    def options_were_text(self, new_first: Token) -> bool:
        """At a second A: was the first an initial ("A. Lincoln"), or a list of statements?"""
        if any(option.token.starred for option in self.options):
            return False
        is_initial = len(self.options) == 1 and not any(line.text for line in self.stem)
        return is_initial or new_first.style != self.options[0].token.style

    def fold_options(self, after: list[Line]) -> None:
        for token, lines in self.options:
            self.stem += [token.line, *lines[1:]]
        self.stem += after
        self.options = []
