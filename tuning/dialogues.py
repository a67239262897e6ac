"""Tutoring dialogues as examples: one for each turn of the side that is learnt."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from simulee.engine.requests import Message
from simulee.errors import SimuleeError
from simulee.students.dialogue import alternating
from simulee.tables import Record, column_name
from tuning.recipe import Example
from tuning.rows import Malformed, read_rows, text_of


class Mode(StrEnum):
    ACTIVATED = "activated"
    HAL = "hal"
    STUDENT = "student"
    TUTOR = "tutor"


STUDENT, TUTOR, SYSTEM = "student", "tutor", "system"
# In a chat log, the user is the student.
_ROLES = {
    **dict.fromkeys((STUDENT, "user", "human", "learner"), STUDENT),
    **dict.fromkeys((TUTOR, "assistant", "gpt", "teacher"), TUTOR),
    **dict.fromkeys((SYSTEM, "developer"), SYSTEM),
}
_TURNS = ("turns", "messages", "conversations")


@dataclass(frozen=True)
class Dialogue:
    where: str
    question: str  # the problem that it is about, if the row gives one
    turns: tuple[Message, ...]


def read_dialogues(path: Path) -> list[Dialogue]:
    return read_rows(path, (*_TURNS, "id", "question"), _dialogue)


def examples_of(dialogues: Sequence[Dialogue], mode: Mode) -> list[Example]:
    speaker = TUTOR if mode is Mode.TUTOR else STUDENT
    if examples := [example for d in dialogues for example in _turns_of(d, speaker)]:
        return examples
    raise SimuleeError(f"no dialogue has a turn by the {speaker}. Check the roles.")


def _turns_of(dialogue: Dialogue, speaker: str) -> Iterator[Example]:
    """The speaker is the assistant. A log's system message was the tutor's, and only it sees it."""
    rules = [t.content for t in dialogue.turns if t.role == SYSTEM and speaker == TUTOR]
    setting = [f"The problem: {dialogue.question}"] if dialogue.question else []
    history = [Message(SYSTEM, "\n\n".join(rules + setting))] if rules + setting else []
    family = dialogue.question or dialogue.where
    for turn in alternating(
        Message("assistant" if turn.role == speaker else "user", turn.content)
        for turn in dialogue.turns
        if turn.role != SYSTEM
    ):
        if turn.role == "assistant":
            yield Example(dialogue.where, family, tuple(history), turn.content)
        history.append(turn)


def _dialogue(record: Record) -> Dialogue:
    turns = next((record.fields[name] for name in _TURNS if record.fields.get(name)), None)
    if isinstance(turns, str):  # a spreadsheet's cell
        try:
            turns = json.loads(turns, parse_int=str, parse_float=str)
        except (RecursionError, ValueError):
            raise Malformed("its turns are not valid JSON") from None
    if not isinstance(turns, list):
        raise Malformed("it has no list of `turns` or `messages`")
    parsed = []
    for number, turn in enumerate(turns, 1):
        try:
            parsed.append(_turn(turn))
        except Malformed as fault:
            raise Malformed(f"in turn {number}, {fault}") from None
    question = text_of(record.fields, ["question"], required=False)
    return Dialogue(record.where, question, tuple(turn for turn in parsed if turn.content))


def _turn(turn: Any) -> Message:
    if not isinstance(turn, dict):
        raise Malformed('it is not an object such as {"role": "student", "text": "..."}')
    fields = {column_name(name): value for name, value in turn.items()}
    role, texts = text_of(fields, ("role", "speaker", "from")), ("text", "content", "value")
    if role.casefold() not in _ROLES:
        raise Malformed(f"the role {role!r:.40} is not student, tutor, user, assistant or system")
    if isinstance(parts := fields.get("content"), list) and all(isinstance(p, dict) for p in parts):
        fields["content"] = "\n".join(text_of(part, ["text"]) for part in parts)
    # A turn that is there but empty says nothing, as real transcripts' sometimes do.
    return Message(_ROLES[role.casefold()], text_of(fields, texts, not fields.keys() & texts))
