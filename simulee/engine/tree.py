"""A request in flight: the tokens that each bound has read, and the branches still writing."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from simulee.engine.requests import Glimpse, Reply, Request, Student

UPPER, LOWER = BOUNDS = (0, 1)
ROOT = -1


def shared_length(first: list[int], second: list[int]) -> int:
    """How many tokens two sequences begin with in common."""
    parting = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(parting, min(len(first), len(second)))


class Trie:
    """The nodes of one tree that one bound holds, numbered in the order that it read them."""

    def __init__(self, path: list[int] | None = None) -> None:
        self._children = {(node - 1, token): node for node, token in enumerate(path or ())}
        self.size = len(self._children)

    def follow(self, tokens: list[int], node: int = ROOT) -> list[int]:
        """The nodes that already hold the start of these tokens."""
        nodes = []
        for token in tokens:
            if (node, token) not in self._children:
                break
            node = self._children[node, token]
            nodes.append(node)
        return nodes

    def add(self, parent: int, token: int) -> int:
        self._children.setdefault((parent, token), self.size)
        self.size += 1
        return self.size - 1


class Cue(NamedTuple):
    tokens: list[int]
    options: list[int]


@dataclass(eq=False)
class Job:
    """A request, with its cues in tokens and the replies finished so far."""

    request: Request
    cues: list[Cue]
    prompts: list[str] = field(default_factory=list)  # as the upper bound reads them
    replies: list[Reply] = field(default_factory=list)
    glimpses: dict[str, Glimpse] = field(default_factory=dict)
    own_prompts: dict[tuple[str, int], str] = field(default_factory=dict)  # by persona and prompt
    done: int = 0  # of `size`
    prompt_tokens: int = 0

    @property
    def size(self) -> int:
        replies = len(self.request.students) * len(self.request.prompts) * len(self.cues)
        return replies + len(self.request.asides)


@dataclass
class Strand:
    """A branch as one bound sees it."""

    tokens: list[int]
    read: int = 0
    tip: int = ROOT

    @property
    def unread(self) -> int:
        return len(self.tokens) - self.read


@dataclass(eq=False)
class Branch:
    """Students who have written the same tokens to the same prompt."""

    prompt: int
    students: list[int]  # positions in the request, in order of ratio
    strands: dict[int, Strand]  # only for the bounds that these students need
    working: list[int] = field(default_factory=list)
    cut_off: bool = False
    cue: int | None = None  # which one it has been given, once its working is over
    answer: list[int] = field(default_factory=list)
    aside: tuple[str, list[int]] | None = None  # its name and options. It then has no students

    @property
    def cued(self) -> bool:
        return self.cue is not None

    @property
    def step(self) -> int:
        """Counts its draws, the one that ended the working included."""
        return len(self.working) + self.cued + len(self.answer)

    def fork(self, students: list[int]) -> "Branch":
        strands = {b: Strand([*s.tokens], s.read, s.tip) for b, s in self.strands.items()}
        working, answer = [*self.working], [*self.answer]
        return Branch(self.prompt, students, strands, working, self.cut_off, self.cue, answer)


@dataclass
class Tree:
    """Branches of one job that share a cache."""

    job: Job
    branches: list[Branch]
    id: int = -1  # its cache's name in the runners, given when it is admitted
    tries: tuple[Trie, ...] = (Trie(), Trie())

    @property
    def size(self) -> int:
        return max(trie.size for trie in self.tries)

    @property
    def priority(self) -> int:
        return self.job.request.priority

    def students(self, branch: Branch) -> list[Student]:
        return [self.job.request.students[position] for position in branch.students]

    def options(self, branch: Branch) -> list[int]:
        """The tokens whose law the branch is about to give. With none, it writes a token."""
        if branch.aside:
            return branch.aside[1]
        return [] if branch.cue is None else self.job.cues[branch.cue].options

    def occasion(self, branch: Branch) -> tuple[str, int, int]:
        """What keys the randomness of the branch's next token."""
        return self.job.request.draws or self.job.request.key, branch.prompt, branch.step

    def progress(self) -> float:
        """A guess at the share of the job that its unfinished branches have done."""
        usual = self.job.request.max_tokens / 3 + 1
        started = [b for b in self.branches if b.working or b.cued]
        shares = (len(b.students) * min(0.9, 0.4 + 0.5 * len(b.working) / usual) for b in started)
        return sum(shares) / self.job.size

    def expected_width(self) -> int:
        """A guess at how many branches it will soon have. Greedy students part slowly."""
        width = 0
        for branch in self.branches:
            sampled = sum(student.temperature > 0 for student in self.students(branch))
            parted = sampled + math.ceil(math.sqrt(len(branch.students) - sampled))
            width += 1 if branch.cued else parted
        return width

    def expected_growth(self, width: int) -> int:
        """A guess at how many more tokens it will hold. Replies tend to end half-way."""
        left = self.job.request.max_tokens - len(self.branches[0].working)
        return max(map(self._unread, BOUNDS)) + width * left // 2

    def _unread(self, bound: int) -> int:
        strands = [b.strands[bound] for b in self.branches if bound in b.strands]
        total = 0
        before: list[int] = []
        for strand in sorted(strands, key=lambda strand: strand.tokens):
            shared = 0 if strand.read else shared_length(before, strand.tokens)
            total, before = total + strand.unread - shared, strand.tokens
        return total

    def halve(self) -> "Tree":
        """Give half of the branches to a new tree."""
        half = len(self.branches) // 2
        self.branches, given = self.branches[:half], self.branches[half:]
        return Tree(self.job, given)
