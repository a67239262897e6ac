"""A student's error on an item: how one is asked for, and whether it is worth keeping."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from simulee.engine.requests import Message, Reply, Request, Student
from simulee.items import Item, ItemType
from simulee.scoring.letters import written_choice
from simulee.scoring.numeric import matches_number
from simulee.scoring.responses import is_right
from simulee.scoring.short_text import matches_text
from simulee.students.prompts import content_key, digest, lay_out

GENERATOR = Student("generator", ratio=1.0)
_MAX_TOKENS = 128


class Kind(StrEnum):
    CONCEPTUAL = "conceptual"
    PROCEDURAL = "procedural"


class Rejected(Exception):
    """Why an error is not kept."""


_INSTRUCTIONS = (
    "You help teachers by writing the mistakes that real students make. {definition}\n"
    "Reply in three short lines.\n"
    "Error: the likeliest mistake of that kind.\n"
    "Working: one line by a student who makes it and is sure of being right, in the style of the "
    "sample. It never mentions a mistake or the right answer.\n"
    "Answer: that student's answer."
)
_DEFINITIONS = {
    Kind.CONCEPTUAL: "This one is conceptual: the student has misunderstood an idea, a principle "
    "or a relation, so the reasoning fails even if each step is done well.",
    Kind.PROCEDURAL: "This one is procedural: the student has the idea, but carries out a step, a "
    "skill or a strategy badly.",
}
_SHOWN = (
    "What is 1/2 + 1/3?\nA. 5/6\nB. 2/5\nC. 1/3\nRight answer: A. 5/6\n"
    "Style sample: it is 5/6.\nThe student answers {}",
    "A pond has 40 fish and gains 25%. How many has it now?\nRight answer: 50\n"
    "Style sample: 40 x 25 = 100, so 100 fish.",
)
_EXAMPLES = {
    Kind.CONCEPTUAL: (
        (
            _SHOWN[0].format("B. 2/5"),
            "treats tops and bottoms as separate numbers.\n"
            "Working: 1 + 1 = 2 and 2 + 3 = 5, so 2/5.\nAnswer: B",
        ),
        (_SHOWN[1], "reads 25% as 25 fish.\nWorking: 40 + 25 = 65, so 65 fish.\nAnswer: 65"),
    ),
    Kind.PROCEDURAL: (
        (
            _SHOWN[0].format("C. 1/3"),
            "changes the bottoms but not the tops.\nWorking: 1/6 + 1/6 = 2/6, so 1/3.\nAnswer: C",
        ),
        (_SHOWN[1], "stops after finding the gain.\nWorking: 40 / 4 = 10, so 10 fish.\nAnswer: 10"),
    ),
}
_LINES = re.compile(
    r"(?:\W*error\W*:)?(?P<error>.*?)\n\W*working\W*:(?P<working>.+?)\n\W*answer\W*:(?P<answer>[^\n]+)",
    re.IGNORECASE | re.DOTALL,
)
_GIVEAWAY = re.compile(
    r"\b(mistak\w*|errors?|erroneous\w*|incorrect\w*|wrong\w*|misconce\w*|misunderst\w*|misread\w*"
    r"|confus\w*|forg[eo]t\w*|ignor\w*|instead of|should (be|have)|(right|correct) answer|students?"
    r"|actually|thinks|believes|assumes)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Brief:
    """One error to write. Among options it is steered to `target`."""

    item: Item
    kind: Kind
    target: str = ""
    misconception: str = ""

    def request(self, style: str) -> Request:
        item, options = self.item, dict(zip(self.item.letters, self.item.options, strict=True))
        right = " or ".join(f"{k}. {options[k]}" if options else k for k in item.keys)
        lines = [
            lay_out(item),
            f"Right answer: {right}",
            f"Style sample: {' '.join(style.split())}",
        ]
        lines += [f"The student answers {self.target}. {options[self.target]}"] if options else []
        lines += [f"The cause: {self.misconception}"] if self.misconception else []
        messages = [Message("system", _INSTRUCTIONS.format(definition=_DEFINITIONS[self.kind]))]
        for asked, written in _EXAMPLES[self.kind]:
            messages += [Message("user", asked), Message("assistant", f"Error: {written}")]
        prompt = (*messages, Message("user", "\n".join(lines)))
        key = digest(content_key(item), item.keys, self.kind, self.target, self.misconception)
        return Request(key, (prompt,), (GENERATOR,), _MAX_TOKENS, opening="Error:")

    def read(self, reply: Reply) -> dict[str, Any]:
        """A row of errors.jsonl. An open item's has still to be marked."""
        if not (found := _LINES.match(reply.text.replace("**", ""))) or reply.cut_off:
            raise Rejected("not in three lines")
        error, working, answer = (" ".join(part.split()) for part in found.groups())
        item, said = self.item, {m[0].casefold() for m in _GIVEAWAY.finditer(working)}
        if said - {
            m[0].casefold() for m in _GIVEAWAY.finditer(" ".join((item.question, *item.options)))
        }:
            raise Rejected("gives itself away")
        if item.options:
            answer = written_choice(f"Answer: {answer}", item.letters) or ""
        if (right := self._is_right(working, answer)) is not False:
            raise Rejected("its answer is right" if right else "no answer")
        return {
            **{
                "id": item.id,
                "type": item.type,
                "question": item.question,
                "options": item.options,
            },
            **{"answer": " | ".join(item.keys), "kind": self.kind, "error": error},
            **{"wrong": working, "wrong_answer": answer},
        }

    def _is_right(self, working: str, answer: str) -> bool | None:
        """A working that reaches the key is right, whatever is written under it."""
        item = self.item
        if item.type is ItemType.OPEN or not answer:
            return False if answer else None
        keys = tuple(item.options[item.letters.index(k)] if item.options else k for k in item.keys)
        ending = re.split(r"\bso\b|=|[;:]|[,.]\s", working.rstrip(". "))[-1]

        def reaches(texts: tuple[str, ...]) -> bool:
            return bool(
                matches_number(ending, texts, item.tolerance) or matches_text(ending, texts)
            )

        # "8 tenths" has the number of "8 hundredths", so the chosen option has the first claim.
        chosen = (item.options[item.letters.index(answer)],) if item.options else ()
        if reaches(keys) and not (chosen and reaches(chosen)):
            return True
        return is_right(item, answer)


def briefs(item: Item, kinds: tuple[Kind, ...]) -> Iterator[Brief]:
    """One of each kind, to different distractors: those with a named misconception first."""
    named = _misconceptions(item)
    others = [letter for letter in item.letters if letter not in item.keys]
    others.sort(key=lambda letter: (letter not in named, digest(item.question, letter)))
    for number, kind in enumerate(kinds):
        target = others[number % len(others)] if others else ""
        if target or not item.options:
            yield Brief(item, kind, target, named.get(target, ""))


def _misconceptions(item: Item) -> dict[str, str]:
    """From columns such as `misconception_b`, or `misconceptions` as a list or by letter."""
    try:
        given = json.loads(item.extra.get("misconceptions") or "{}")
    except ValueError:
        given = {}
    named = dict(zip(item.letters, given, strict=False)) if isinstance(given, list) else given
    named = {k.upper(): v for k, v in named.items()} if isinstance(named, dict) else {}
    for column, value in item.extra.items():
        if found := re.fullmatch(r"misconception_?([a-z])(_?name)?", column):
            named[found[1].upper()] = value
    return {letter: name for letter, name in named.items() if name and isinstance(name, str)}
