"""What a run's items still need from an engine, and what has been stored for them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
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

Sat = tuple[Item, Result, Result | None]  # with an open item's marking


@dataclass(frozen=True)
class Stage:
    """One kind of work: what an item is asked, if anything, and where the result belongs."""

    unit: str  # what its progress counts
    ask: Callable[[Item], Request | None]
    shelf: Shelf

    def need(self, item: Item) -> Request | None:
        request = self.ask(item)
        return request if request and request.key not in self.shelf else None

    def lacking(self, items: Iterable[Item]) -> list[Item]:
        return list(filter(self.need, items))


class Needs:
    def __init__(self, population: Population, folder: RunFolder, scorer: tuple[str, ...]) -> None:
        """`scorer` holds its revisions, if there is one."""
        self.population, self.folder, self.scorer = population, folder, scorer
        self.replies = Stage("items", lambda item: request_for(item, population), folder.replies)
        self.marks = Stage("items marked", self._marking, folder.marks)
        self.looks = Stage("second looks", second_look, folder.looks)

    def unchecked(self, items: Sequence[Item]) -> list[Item]:
        """Those whose key the class disputes, and that have had no second look."""
        glimpses = Glimpses()
        for item in items:
            glimpses.add(item, self.population, self._result(item))
        return self.looks.lacking(disputed(items, glimpses.votes))

    def met(self, items: Sequence[Item], glimpses: Glimpses) -> Iterator[Sat]:
        """Each item's stored results. The rest of what was seen goes into `glimpses`."""
        looked = self.folder.looks.keys()
        for item in items:
            glimpses.add(item, self.population, result := self._result(item))
            key = second_look(item).key if item.id in glimpses.votes else ""
            if key in looked and (look := self.folder.looks.get(key)):
                glimpses.looks[item.id] = look.replies[0]
            marking = self._marking(item)
            yield item, result, self.folder.marks.get(marking.key) if marking else None

    def _result(self, item: Item) -> Result:
        if (result := self.folder.replies.get(content_key(item))) is None:
            raise SimuleeError(
                f"replies were removed from {self.folder.path}. Run the same command again."
            )
        return result

    def _marking(self, item: Item) -> Request | None:
        result = self.folder.replies.get(content_key(item)) if item.type is ItemType.OPEN else None
        answers = answers_to_mark(result) if result else []
        return marking_request(item.question, item.keys, answers, self.scorer) if answers else None
