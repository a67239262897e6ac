"""What both engines do alike: take requests as trees, show their drafts and give results back."""

from collections.abc import Collection

from simulee.engine.bounds import Reader
from simulee.engine.requests import QUEUE, Draft, Request, Result
from simulee.engine.scheduler import Line
from simulee.engine.writing import Writer
from simulee.errors import SimuleeError


class TreeEngine:
    def __init__(self, readers: list[Reader], writer: Writer, line: Line) -> None:
        """The upper bound's reader comes first, then the lower bound's."""
        self.readers, self._writer, self._line = readers, writer, line

    @property
    def busy(self) -> bool:
        return bool(self._line.waiting) or any(tree.branches for tree in self._line.running)

    @property
    def room(self) -> int:
        return max(0, QUEUE - len(self._line.waiting))

    @property
    def has_room(self) -> bool:
        return self.room > 0

    @property
    def underway(self) -> float:
        trees = [tree for tree in self._line.running if tree.branches]
        finished = sum(job.done / job.size for job in {tree.job for tree in trees})
        return finished + sum(tree.progress() for tree in trees)

    def submit(self, request: Request) -> None:
        try:
            self._line.waiting.extend(self._writer.begin(request))
        except Exception as error:  # a template or tokenizer may choke on one item's text
            unreadable = f"its prompt could not be made ({type(error).__name__})"
            reason = str(error) if isinstance(error, SimuleeError) else unreadable
            self._writer.finished.append(Result(request.key, [], [], reason))

    def collect(self) -> list[Result]:
        """One step."""
        self._step()
        finished, self._writer.finished = self._writer.finished, []
        return finished

    def drafts(self, keys: Collection[str]) -> dict[str, Draft]:
        drafts: dict[str, Draft] = {}
        for tree in self._line.running:
            if tree.branches and (key := tree.job.request.key) in keys:
                drafts.setdefault(key, {}).update(self._writer.draft(tree))
        return drafts

    def cancel(self, key: str) -> None:
        self._line.cancel(key)
        self._writer.finished = [result for result in self._writer.finished if result.key != key]

    def limit_context(self, tokens: int) -> None:
        for reader in self.readers:
            reader.context = min(reader.context, tokens)

    def keep(self, trees: int) -> None:
        """Hold on to so many finished trees, for the next turn of their conversations."""

    def close(self) -> None:
        """Let go of whatever would outlive it."""

    def _step(self) -> None:
        raise NotImplementedError
