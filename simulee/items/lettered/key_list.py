"""The list of keys that may follow a paper's questions."""

import re
from collections import defaultdict
from collections.abc import Iterator

from simulee.items.draft import Note
from simulee.items.lettered.lines import Line
from simulee.items.lettered.question import Question

_NUMBER = r"(\d{1,6})(?:[ \t]?[.):|–-][ \t|]*+|[ \t]++)"
_ENTRY = re.compile(rf"[\s|]*+{_NUMBER}")
_SHORT_ENTRY = re.compile(rf"{_NUMBER}([A-Z](?:, ?[A-Z])*|true|false)\b[\s,;|]*+", re.I)


class KeyList:
    def __init__(self) -> None:
        self._entries: list[tuple[int, list[Line]]] = []

    @staticmethod
    def has_entry(line: Line) -> bool:
        return bool(_ENTRY.match(line.text))

    def add(self, line: Line) -> list[Line] | None:
        """Read one entry, or several side by side. Give the lines of the last."""
        if not (entry := _ENTRY.match(line.text)):
            return None
        if _SHORT_ENTRY.sub("", line.text).strip("| \t"):
            self._entries.append((int(entry[1]), [line.part(entry.end())]))
        else:
            short = _SHORT_ENTRY.finditer(line.text)
            self._entries += [(int(found[1]), [line.part(*found.span(2))]) for found in short]
        return self._entries[-1][1]

    def hand_out(self, questions: list[Question]) -> Iterator[Note]:
        """Keys go by number. Where numbers repeat, only a list in the paper's order will do."""
        numbered = [question for question in questions if question.number is not None]
        if [number for number, _ in self._entries] == [question.number for question in numbered]:
            for question, (_, lines) in zip(numbered, self._entries, strict=True):
                question.keys.append(lines)
            return
        by_number = defaultdict(list)
        for question in numbered:
            by_number[question.number].append(question)
        for number, lines in self._entries:
            if number not in by_number:
                yield Note(lines[0].where, "The list of answers has one for no question")
            elif len(by_number[number]) == 1:
                by_number[number][0].keys.append(lines)
        for number in {number for number, _ in self._entries}:
            for question in by_number[number] if len(by_number[number]) > 1 else ():
                question.fault = (
                    f"the list of answers could mean any question {number}; renumber them"
                )
