"""One question of a paper, as its lines."""

from dataclasses import dataclass, field
from string import ascii_uppercase as LETTERS
from typing import NamedTuple

from simulee.items.lettered.lines import Line, Token, side_by_side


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
    warning: str = ""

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

    def split_options(self) -> None:
        """Part options that only a space divides, if letters are missing: B. may be an initial."""
        split: list[Option] = []
        for token, lines in self.options:
            split += [Option(each, [each.rest]) for each in side_by_side(token, narrow=True)]
            split[-1].lines.extend(lines[1:])
        if len(split) == len(self.options):
            return
        if _is_whole(self.options):
            if _is_whole(split) and len(split) > len(self.options) + 1:
                self.warning = "Lines that may hold two options were read as one; part them by tabs"
        elif _is_whole(split):
            self.options = split
        else:
            self.fault = "its options run together; start each on its own line"


def _is_whole(options: list[Option]) -> bool:
    labels = sorted(option.token.label for option in options)
    return len(labels) > 1 and labels == [*LETTERS[: len(labels)]]
