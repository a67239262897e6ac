"""What a run's items still need from an engine, and what has been stored for them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from simulee.analysis.signals import Glimpses
from simulee.analysis.verdicts import disputed
from simulee.engine.requests import Request, Result
from simulee.errors import SimuleeError
from simulee.items import Item, ItemType
from simulee.runs.folder import RunFolder
from simulee.runs.shelf import Shelf
from simulee.scoring.marking import answers_to_mark, marking_request
from simulee.students.population import Population
from simulee.students.prompts import content_key, request_for, second_look

Step = tuple[Request, Shelf]  # what to ask, and where its result belongs
Sat = tuple[Item, Result, Result | None]  # with an open item's marking


@dataclass(frozen=True)
class Needs:
    population: Population
    folder: RunFolder
    scorer: tuple[str, ...]  # its revisions, if there is one

    def replies(self, item: Item) -> Step | None:
        request = request_for(item, self.population)
        return None if request.key in self.folder.replies else (request, self.folder.replies)

    def marks(self, item: Item) -> Step | None:
        result = self.folder.replies.get(content_key(item)) if item.type is ItemType.OPEN else None
        marking = result and self._marking(item, result)
        if marking and marking.key not in self.folder.marks:
            return marking, self.folder.marks
        return None

    def either(self, item: Item) -> Step | None:
        return self.replies(item) or self.marks(item)

    def look(self, item: Item) -> Step | None:
        request = second_look(item)
        return None if request.key in self.folder.looks else (request, self.folder.looks)

    def unchecked(self, items: Sequence[Item]) -> list[Item]:
        """Those whose key the class disputes, and that have had no second look."""
        glimpses = Glimpses()
        for item in items:
            glimpses.add(item, self.population, self._result(item))
        return list(filter(self.look, disputed(items, glimpses.votes)))

    def met(self, items: Sequence[Item], glimpses: Glimpses) -> Iterator[Sat]:
        """Each item's stored results. The rest of what was seen goes into `glimpses`."""
        looked = self.folder.looks.keys()
        for item in items:
            glimpses.add(item, self.population, result := self._result(item))
            key = second_look(item).key if item.id in glimpses.votes else ""
            if key in looked and (look := self.folder.looks.get(key)):
                glimpses.looks[item.id] = look.replies[0]
            marking = self._marking(item, result)
            yield item, result, self.folder.marks.get(marking.key) if marking else None

    def _result(self, item: Item) -> Result:
        if (result := self.folder.replies.get(content_key(item))) is None:
            raise SimuleeError(
                f"replies were removed from {self.folder.path}. Run the same command again."
            )
        return result

    def _marking(self, item: Item, result: Result) -> Request | None:
        answers = answers_to_mark(result) if item.type is ItemType.OPEN else []
        return marking_request(item.question, item.keys, answers, self.scorer) if answers else None
