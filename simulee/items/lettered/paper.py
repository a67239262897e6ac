"""Cuts a question paper's lines into questions."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from simulee.items.draft import Note
from simulee.items.item import Skipped
from simulee.items.lettered.key_list import KeyList
from simulee.items.lettered.lines import Line, Role, Token, side_by_side, token_of
from simulee.items.lettered.question import Option, Question
from simulee.items.lettered.remarks import is_usual_field

_SERVES = re.compile(
    r"(?:questions|items) (\d{1,6}) ?(?:[-–&]|to|through|and) ?(\d{1,6})\b", re.IGNORECASE
)
_FAR = 50  # between two questions' numbers


def questions_in(lines: Iterable[Line]) -> list[Question | Skipped | Note]:
    tokens = [token_of(line) for line in lines]
    labelled = [token for token in tokens if token.role is not Role.TEXT]
    paper = _Paper(_is_numbered(tokens))
    upcoming = iter(labelled)
    following = next(upcoming, None)
    for token in tokens:
        if token is following:
            following = next(upcoming, None)
        paper.read(token, following)
    paper.settle()
    paper.end_key_list()
    return [*paper.found, *paper.unserved.values()]


def _is_numbered(tokens: list[Token]) -> bool:
    """Whether numbers start the questions. A run of 1, 2, 3 after text is a list within one."""
    votes, last, after_text = 0, 0, False
    numbers: list[int] = []
    for previous, token in pairwise(tokens[:1] + tokens):
        if token.role is Role.TEXT:
            after_text = after_text or not (numbers or _is_heading(token.line))
        elif token.role is Role.NUMBER:
            if not (previous.role is Role.TEXT and _is_stray(token, last)):
                numbers.append(last := int(token.label))
        elif token.role is Role.KEY_LIST or (token.role is Role.SETTING and token.label == "TYPE"):
            votes += 1
        elif (token.role is Role.OPTION and token.label == "A") or (
            numbers and token.role is Role.KEY
        ):
            is_list = len(numbers) > 1 and numbers == list(range(1, len(numbers) + 1))
            votes += 1 if numbers and not (is_list and after_text) else -1
            numbers, after_text = [], False
    return votes >= 0


def _is_stray(number: Token, last: int) -> bool:
    """A wrapped line may start with a year, say."""
    return int(number.label) > last + _FAR and not number.line.apart


def _is_heading(line: Line) -> bool:
    return len(line.text) < 100 and not (line.media or re.search(r"=|[.?:]\s*$", line.text))


def _left_out(lines: list[Line]) -> Note:
    what = "A picture" if any(line.media for line in lines) else "Text"
    return Note(lines[0].where, f"{what} outside any question was left out")


@dataclass
class _Paper:
    numbered: bool
    found: list[Question | Skipped | Note] = field(default_factory=list)
    question: Question | None = None
    settings: dict[str, str] = field(default_factory=dict)  # for the next question
    loose: list[Line] = field(default_factory=list)  # text whose owner the next label will show
    runs_on: list[Line] | None = None  # the option, feedback or answer that it may continue
    listed: int = 0  # the last number of a list within the question's text
    passages: dict[int, list[Line]] = field(default_factory=dict)  # by the numbers they serve
    unserved: dict[str, Note] = field(default_factory=dict)  # passages that no question took
    unkeyed: list[Question] = field(default_factory=list)  # those since the last list of keys
    key_list: KeyList | None = None

    def read(self, token: Token, following: Token | None) -> None:
        """Take one line, given the next that has a label."""
        if self.key_list and self.read_key_list(self.key_list, token, following):
            return
        question, ahead = self.question, following.role if following else None
        in_stem = question is not None and question.is_only_text
        match token.role:
            case Role.NUMBER if self.numbered and not self.is_listed(token, following):
                self.settle()
                self.start(token.line.where, [token.rest], int(token.label))
            case Role.OPTION if self.is_option(token):
                self.add_options(token)
            case Role.KEY if not token.unsure or self.awaits_key(token):
                self.add_key(token)
            case Role.KEY_LIST if ahead is not Role.OPTION:
                self.settle()
                self.end_key_list()
                self.question, self.key_list = None, KeyList()
                self.key_list.add(token.rest)
            case Role.KEY_LIST:
                pass  # a heading over the options
            case Role.TEXT | Role.SETTING if question and self.is_field(question, token, following):
                question.keys[-1].append(token.line)
                self.runs_on = question.keys[-1] if self.numbered else None
            case Role.SETTING if self.numbered and ahead in (Role.NUMBER, Role.SETTING):
                self.settle()
                self.question = None
                self.settings[token.label.lower()] = token.rest.text.strip()
            case Role.FEEDBACK if question and self.is_feedback(question, token):
                self.attach(len(self.loose))
                question.feedback.append(token.rest)
                self.runs_on = question.feedback
            case _ if question and in_stem and not question.feedback:
                question.stem.append(token.line)
            case _:
                self.loose.append(token.line)

    def is_listed(self, token: Token, following: Token | None) -> bool:
        """Whether a number belongs to the question's text, as in a list of statements."""
        question, number = self.question, int(token.label)
        if not (question and question.is_only_text and question.number is not None):
            return False
        if _is_stray(token, question.number):
            return True
        starts = number == 1 and following is not None and following.label == "2"
        is_next = number == question.number + 1 and token.line.apart and not question.stem[-1].apart
        is_listed = starts or (0 < self.listed == number - 1 and not is_next)
        self.listed = number if is_listed else 0
        return is_listed

    def is_option(self, token: Token) -> bool:
        """The first option is A, so that "I. Iron" and "E. coli" can start lines of text."""
        if token.label == "A" or token.starred:
            return True
        if not (self.question and self.question.takes_options):
            return False
        last = self.question.options[-1].token
        is_next = ord(token.label) == ord(last.label) + 1
        return is_next or (token.style == last.style and not self.loose)

    def awaits_key(self, token: Token) -> bool:
        """Within feedback, "The answer is…" only explains."""
        question = self.question
        explains = question and question.feedback and token.label not in ("KEY", "CORRECT")
        return bool(question and question.takes_options and not explains)

    def is_field(self, question: Question, token: Token, following: Token | None) -> bool:
        """Whether a line such as "Topic: Numbers" belongs to the key above it."""
        if self.loose or not (question.keys and is_usual_field(token.line)):
            return False
        if token.role is Role.SETTING and self.numbered and following:  # or to the next question
            return following.line.apart and not token.line.apart
        return not token.line.apart or (self.numbered and bool(token.line.looks))  # as in Word

    def is_feedback(self, question: Question, token: Token) -> bool:
        if token.label in "~@":
            return question.number is not None
        return not (question.is_only_text or self.loose)

    def add_options(self, token: Token) -> None:
        question = self.question
        restarts = question is not None and question.takes_options and token.label == "A"
        if question and restarts and question.options_were_text(token):
            question.fold_options(self.loose)
        elif not question or restarts or question.keys:
            question = self.start_unnumbered(token.line.where)
        else:
            self.attach(len(self.loose))
        self.loose = []
        question.options += [Option(each, [each.rest]) for each in side_by_side(token)]
        self.runs_on = question.options[-1].lines

    def add_key(self, token: Token) -> None:
        question = self.question
        if not question or question.keys:
            question = self.start_unnumbered(token.line.where)
        elif any(line.apart for line in self.loose) and self.loose[-1].text.rstrip().endswith("?"):
            question = self.start_unnumbered(token.line.where)  # the last one was never finished
        self.attach(len(self.loose))
        question.keys.append([token.rest])
        self.runs_on = question.keys[-1] if self.numbered else None

    def start(self, where: str, stem: list[Line], number: int | None = None) -> Question:
        self.end_key_list()
        if number is not None and (passage := self.passages.pop(number, None)):
            stem = [*passage, *stem]
            self.unserved.pop(passage[0].where, None)
        self.question = Question(where, number, stem, self.settings)
        self.found.append(self.question)
        self.unkeyed.append(self.question)
        # Points hold until they are set again.
        self.settings = {name: value for name, value in self.settings.items() if name == "points"}
        self.loose, self.runs_on, self.listed = [], None, 0
        return self.question

    def start_unnumbered(self, where: str) -> Question:
        if any(line.apart for line in self.loose):
            self.attach(self.adjoining())
        stem = self.loose
        paragraphs = [place for place, line in enumerate(stem) if place and line.apart]
        if paragraphs and not self.found and all(map(_is_heading, stem[: paragraphs[0]])):
            self.found.append(Note(stem[0].where, "What looks like a title was left out"))
            stem = stem[paragraphs.pop(0) :]
        if paragraphs:
            text = "Several paragraphs were read as one question; check that they are one"
            self.found.append(Note(stem[0].where, text))
        return self.start(stem[0].where if stem else where, stem)

    def adjoining(self) -> int:
        return sum(1 for _ in takewhile(lambda line: not line.apart, self.loose))

    def attach(self, count: int) -> None:
        """Give the first loose lines to what they continue."""
        if self.runs_on is not None:
            self.runs_on += self.loose[:count]
            del self.loose[:count]

    def settle(self) -> None:
        """Account for the loose text, since no option or key has claimed it."""
        question = self.question
        count = len(self.loose) if question and question.is_essay else self.adjoining()
        if count and question and question.ends_with(self.runs_on) and not question.is_essay:
            text = "Text straight after the last option was read as part of it"
            self.found.append(Note(self.loose[0].where, text))
        self.attach(count)
        loose, self.loose, self.runs_on = self.loose, [], None
        if not loose:
            return
        text = " ".join(line.text for line in loose)
        serves = _SERVES.search(text)
        if serves and 0 < int(serves[2]) - int(serves[1]) < _FAR:
            self.passages = dict.fromkeys(range(int(serves[1]), int(serves[2]) + 1), loose)
            self.unserved[loose[0].where] = _left_out(loose)
        elif text.rstrip().endswith("?"):
            self.found.append(Skipped(loose[0].where, "it has no options and no key; add them"))
        else:
            self.found.append(_left_out(loose))

    def read_key_list(self, key_list: KeyList, token: Token, following: Token | None) -> bool:
        """Another part of the paper may follow a list, and its questions are numbered too."""
        if token.role is Role.NUMBER and (
            self.settings.keys() - {"points"} or (following and following.role is Role.OPTION)
        ):
            return False
        if not KeyList.has_entry(token.line):
            return False
        self.settle()
        self.runs_on = key_list.add(token.line)
        return True

    def end_key_list(self) -> None:
        if self.key_list:
            self.found += self.key_list.hand_out(self.unkeyed)
            self.key_list, self.unkeyed = None, []
