"""Replies that need no model, because earlier rounds of a search have settled them.

A greedy token that wins at two ratios wins at every ratio between. So where two students wrote
the same, so does any between them, and its options' logits lie on the line between theirs.
"""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from simulee.engine.requests import Engine, Reply, Request, Result, Student
from simulee.runs.shelf import Shelf

Known = tuple[float, list[Reply]]  # a ratio, and its replies alone in order of prompt and cue


class Inferring:
    """An engine that passes on only those students whose replies are still open."""

    def __init__(self, engine: Engine, earlier: Sequence[tuple[Sequence[Student], Shelf]]) -> None:
        self._engine, self._earlier = engine, earlier
        self._settled: list[Result] = []
        self._passed: dict[str, tuple[list[int], list[Reply]]] = {}

    @property
    def has_room(self) -> bool:
        return self._engine.has_room and not self._settled

    @property
    def underway(self) -> float:
        return self._engine.underway

    def submit(self, request: Request) -> None:
        found = [(who, result) for who, s in self._earlier if (result := s.get(request.key))]
        found = [(who, result) for who, result in found if not result.error]
        known = sorted((k for each in found for k in _known(*each)), key=lambda k: k[0])
        ratios, asked, inferred = [ratio for ratio, _ in known], [], []
        for position, student in enumerate(request.students):
            after = bisect(ratios, student.ratio)
            inside = not student.temperature and 0 < after < len(known)
            if inside and (replies := _between(known[after - 1], known[after], student.ratio)):
                inferred += [replace(reply, students=[position]) for reply in replies]
            else:
                asked.append(position)
        if asked:
            self._passed[request.key] = asked, inferred
            students = tuple(request.students[position] for position in asked)
            self._engine.submit(replace(request, students=students, asides={}))
        else:
            self._settled.append(Result(request.key, found[0][1].prompts, inferred))

    def collect(self) -> list[Result]:
        if self._settled:
            return [self._settled.pop()]
        return list(map(self._completed, self._engine.collect()))

    def _completed(self, result: Result) -> Result:
        asked, inferred = self._passed.pop(result.key)
        own = [replace(r, students=[asked[s] for s in r.students]) for r in result.replies]
        return result if result.error else replace(result, replies=own + inferred)


def _known(students: Sequence[Student], result: Result) -> Iterator[Known]:
    replies: list[list[Reply]] = [[] for _ in students]
    for reply in sorted(result.replies, key=lambda reply: (reply.prompt, reply.cue)):
        for row, student in enumerate(reply.students):
            law = reply.probabilities and [reply.probabilities[row]]
            replies[student].append(replace(reply, students=[], probabilities=law))
    return zip((student.ratio for student in students), replies, strict=True)


def _between(below: Known, above: Known, ratio: float) -> list[Reply] | None:
    share, replies = (ratio - below[0]) / (above[0] - below[0]), []
    for first, second in zip(below[1], above[1], strict=True):
        if replace(first, probabilities=second.probabilities, upper=second.upper) != second:
            return None
        if first.probabilities:
            laws = np.array([first.probabilities, second.probabilities])
            if laws.min() < 1e-30:  # its logit was lost to rounding
                return None
            law = softmax(np.tensordot([1 - share, share], np.log(laws), 1), axis=-1)
            second = replace(second, probabilities=law.tolist())
        replies.append(second)
    return replies
