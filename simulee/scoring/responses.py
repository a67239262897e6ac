"""An item's replies in, a response for each student out."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from simulee.engine.requests import Reply, Result, Student
from simulee.items import Item, ItemType
from simulee.scoring.letters import written_choice
from simulee.scoring.marking import answers_to_mark, chances_right
from simulee.scoring.numeric import matches_number
from simulee.scoring.short_text import matches_text
from simulee.students.population import Population
from simulee.students.prompts import orders
from simulee.students.wording import Wording


class Status(StrEnum):
    OK = "ok"
    UNPARSED = "unparsed"
    TRUNCATED = "truncated"
    FAILED = "failed"


@dataclass(frozen=True)
class Verdict:
    """Only an `ok` verdict has a score."""

    status: Status
    answer: str | None = None
    choice: str | None = None
    score: float | None = None
    expected: float | None = None
    probabilities: list[float] | None = None  # of each option, in the bank's order
    written_choice: str | None = None  # the letter that the working itself named
    error: str | None = None
    upper_probabilities: list[float] | None = None  # the upper bound's, after the same working


def judge(
    item: Item, population: Population, result: Result, marks: Result | None
) -> Iterator[tuple[int, Reply | None, Verdict]]:
    """Each student's position, reply and verdict. `marks` is the marking of an open item."""
    if error := result.error or (marks and marks.error):
        for student in range(len(population.students)):
            yield student, None, Verdict(Status.FAILED, error=error)
    elif item.type is ItemType.SINGLE_CHOICE:
        yield from _read_choices(item, population, result)
    elif item.type is ItemType.MULTIPLE_KEYS:
        yield from _read_ticks(item, population, result)
    else:
        chances = chances_right(answers_to_mark(result), marks) if marks else {}
        for reply in result.replies:
            if item.type is ItemType.OPEN:
                verdict = _mark(reply, chances)
            else:
                verdict = _match(item, reply, population.wording)
            yield from ((student, reply, verdict) for student in reply.students)


def _read_choices(
    item: Item, population: Population, result: Result
) -> Iterator[tuple[int, Reply, Verdict]]:
    shown = orders(item, population.working)
    laws = np.zeros((len(population.students), len(item.options)))
    for reply in sorted(result.replies, key=lambda reply: reply.prompt):
        laws[np.ix_(reply.students, shown[reply.prompt])] += np.array(reply.probabilities)
    rows = (laws / len(shown)).tolist()
    keys = {item.letters.index(key) for key in item.keys}
    for reply in result.replies:
        written = written_choice(reply.text, item.letters)
        for student in reply.students if reply.prompt == 0 else ():
            law = rows[student]
            pick = _choose(law, population.students[student], result.key)
            verdict = Verdict(
                Status.OK,
                choice=item.letters[pick],
                score=float(pick in keys),
                expected=sum(law[key] for key in keys),
                probabilities=law,
                written_choice=written,
                upper_probabilities=reply.upper if population.working else None,
            )
            yield student, reply, verdict


def _read_ticks(
    item: Item, population: Population, result: Result
) -> Iterator[tuple[int, Reply, Verdict]]:
    """Each option is ticked or not by itself. The item is right if exactly the keys are."""
    ticks = np.zeros((len(population.students), len(item.options)))
    for reply in result.replies:
        ticks[reply.students, reply.cue] = np.array(reply.probabilities)[:, 0]
    keyed = np.array([letter in item.keys for letter in item.letters])
    for reply in result.replies:
        for student in reply.students if reply.cue == 0 else ():
            chances = ticks[student].tolist()
            ticked = [
                letter
                for letter, p in zip(item.letters, chances, strict=True)
                if _choose([p, 1 - p], population.students[student], result.key, letter) == 0
            ]
            verdict = Verdict(
                Status.OK,
                choice=",".join(ticked),
                score=float(set(ticked) == set(item.keys)),
                expected=float(np.where(keyed, ticks[student], 1 - ticks[student]).prod()),
                probabilities=chances,
            )
            yield student, reply, verdict


def _choose(law: list[float], student: Student, *occasion: str) -> int:
    """A greedy student takes the likeliest option. Ties are drawn, or they would all go to A."""
    if not student.temperature:
        best = max(law)
        law = [float(chance > best - 1e-9) for chance in law]
        if sum(law) == 1:
            return law.index(1)
    return random.Random(student.entropy(*occasion)).choices(range(len(law)), law)[0]


def _match(item: Item, reply: Reply, wording: Wording) -> Verdict:
    numeric = item.type is ItemType.NUMERIC
    answer = _volunteered(reply, wording.numeric_cue if numeric else wording.short_text_cue)
    if not answer and reply.answer_cut_off:
        return Verdict(Status.TRUNCATED, reply.answer)
    answer = answer or reply.answer
    if (right := is_right(item, answer)) is None:
        return Verdict(Status.UNPARSED, answer)
    return Verdict(Status.OK, answer, score=float(right), expected=float(right))


def is_right(item: Item, answer: str) -> bool | None:
    """For a written answer to an item that wants one. None if it gives no clear one."""
    if item.type is ItemType.NUMERIC:
        return matches_number(answer, item.keys, item.tolerance)
    if not item.options:
        return matches_text(answer, item.keys)
    options = zip(item.letters, item.options, strict=True)
    named = [letter for letter, text in options if matches_text(answer, [text])]
    letter = written_choice(answer, item.letters) or (named[0] if len(named) == 1 else None)
    return letter in item.keys if letter else None


def _volunteered(reply: Reply, cue: str) -> str:
    """An answer line that closes the working. Asked again, a model tends to say something else."""
    last = reply.text.rstrip().rpartition("\n")[2]
    return last.removeprefix(cue).strip() if last.startswith(cue) and not reply.cut_off else ""


def _mark(reply: Reply, chances: dict[str, float]) -> Verdict:
    if not (answer := reply.text.strip()):
        return Verdict(Status.UNPARSED)
    return Verdict(Status.OK, answer, score=float(chances[answer] > 0.5), expected=chances[answer])
