"""What stands between a GIFT question's braces, which also gives its type."""

import re
from dataclasses import replace

from simulee.items.draft import CannotSit, Draft, Note, Unusable
from simulee.items.formats.gift.syntax import unmasked
from simulee.items.graded import FULL_CREDIT, Answer, Graded, graded, percentage
from simulee.items.item import ItemType
from simulee.items.kinds import TRUE_FALSE, unsupported_type

_WEIGHT = re.compile(r"\s*%(-?\d[\d.,]*)%")
_WILDCARDS = re.compile(r"^\*+|(?<![\\*])\*++$")
_ANY_MARK = re.compile("([=~])")
_CLEAR_MARK = re.compile(r"(?:^[ \t]*+|(?<=[ \t])(?=[=~]\S))([=~])", re.M)


def answered(draft: Draft, text: str) -> Graded:
    text = text.partition("####")[0].strip()  # less the general feedback
    if not text:
        return replace(draft, type=ItemType.OPEN), []
    if text.startswith("#"):
        # A tilde with no number gives the feedback for every wrong answer.
        numbers = [answer for answer in _split(text[1:])[1] if answer.text not in ("", "*")]
        return graded(replace(draft, type=ItemType.NUMERIC), numbers)
    if (word := text.partition("#")[0].strip()).upper() in ("T", "F", "TRUE", "FALSE"):
        return replace(draft, type=TRUE_FALSE, keys=(word,)), []
    marks, answers = _split(text)
    if "~" in marks:
        if len(marks) < len(answers):
            raise Unusable("its first answer has no mark; start it with = or ~")
        # Moodle lets students tick several only if no answer has an equals sign.
        one = "=" in marks or any(answer.percent >= FULL_CREDIT for answer in answers)
        kind = ItemType.SINGLE_CHOICE if one else ItemType.MULTIPLE_KEYS
        draft, notes = graded(replace(draft, type=kind), answers)
        if any(map(_ANY_MARK.search, draft.options)):
            notes.append(Note(draft.where, r"An = or ~ was read as text; Moodle needs \= and \~"))
        return draft, notes
    if marks and any("->" in answer.text for answer in answers):
        raise unsupported_type("matching")
    return _short(draft, answers)


def _split(text: str) -> tuple[list[str], list[Answer]]:
    """The marks and their answers. With an answer a line, the = of `x = 2` is plainly text."""
    by_line = sum(line.lstrip()[:1] in ("=", "~") for line in text.split("\n")) > 1
    unmarked, *pieces = (_CLEAR_MARK if by_line else _ANY_MARK).split(text)
    marks = pieces[::2]
    pairs = [("=", unmarked)] * bool(unmarked.strip()) + list(zip(marks, pieces[1::2], strict=True))
    answers = []
    for mark, answer in pairs:
        percent = 100.0 if mark == "=" else 0.0
        if weight := _WEIGHT.match(answer):
            percent, answer = percentage(weight[1]), answer[weight.end() :]
        answers.append(Answer(re.split(r"(?<!&)#", answer)[0].strip(), percent))
    doubtful = r"\S=|=\s" if "~" in marks else r"\S="
    if marks.count("=") > 1 and not by_line and re.search(doubtful, text.lstrip("= ")):
        raise Unusable(r"an = may be text or may mark a right answer; write text's as \=")
    return marks, answers


def _short(draft: Draft, answers: list[Answer]) -> Graded:
    """An asterisk matches anything. At either end it only allows more words, so it can go."""
    if any(set(text) == {"*"} and percent >= FULL_CREDIT for text, percent in answers):
        raise CannotSit("it accepts any answer")
    bare = [
        Answer(unmasked(_WILDCARDS.sub("", text)).replace("\\*", "*"), percent)
        for text, percent in answers
    ]
    draft, notes = graded(replace(draft, type=ItemType.SHORT_TEXT), bare)
    if any(percent >= FULL_CREDIT and _WILDCARDS.search(text) for text, percent in answers):
        notes.append(Note(draft.where, "The wildcards around a short answer were left out"))
    return draft, notes
