"""Decides which tokens each bound reads in a step. It holds no tensors."""

import itertools
from collections import deque
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import NamedTuple

from simulee.engine.tree import BOUNDS, Branch, Strand, Tree, Trie, shared_length
from simulee.errors import SimuleeError

MAX_WIDTH = 32  # every branch attends over its whole tree, so a wider one is cut in two
DONORS = 16  # how many of the newest trees are searched for a prefix to copy
WORTH_WAITING = 16  # tokens of shared prefix for which a tree waits a step
# A later priority gets a step's tokens divided by these: alone, and beside a sooner one.
ALONE, BESIDE = 8, 64
_PRIORITY = attrgetter("priority")


@dataclass(frozen=True)
class Limits:
    tokens: int  # read in one step
    branches: int  # writing at once
    cache: int  # tokens held
    spare: int = 1  # finished trees kept, for their instructions or a conversation's next turn

    @classmethod
    def choose(cls, cache: int, free_gpu_bytes: int | None) -> "Limits":
        """Fixed on a CPU, which gains nothing from larger steps. From free memory on a GPU."""
        if free_gpu_bytes is None:
            return cls(512, 192, cache)
        # A branch needs about 4 MiB for copies of its logits, and as much for its activations.
        branches = max(8, min(1024, free_gpu_bytes // (16 * 2**20)))
        return cls(8 * branches, branches, cache)


@dataclass
class Step:
    """One bound's work, to be done in the order of these fields."""

    afresh: bool = False  # whether to drop every tree
    dropped: list[int] = field(default_factory=list)
    planted: list[tuple[int, int, list[int]]] = field(default_factory=list)  # tree, donor, path
    parents: dict[int, list[int]] = field(default_factory=dict)  # of each tree's new nodes
    tokens: list[int] = field(default_factory=list)
    wanted: list[int] = field(default_factory=list)  # positions in `tokens` whose logits are used


class Ready(NamedTuple):
    """A branch that has read everything, and its row in the logits of each bound that it needs."""

    tree: Tree
    branch: Branch
    rows: dict[int, int]


class Line:
    def __init__(self) -> None:
        self.waiting: deque[Tree] = deque()
        self.running: list[Tree] = []

    def cancel(self, key: str) -> None:
        self.waiting = deque(tree for tree in self.waiting if tree.job.request.key != key)
        for tree in self.running:
            if tree.job.request.key == key:
                tree.branches.clear()

    def sort(self) -> None:
        self.waiting = deque(sorted(self.waiting, key=_PRIORITY))


class Scheduler(Line):
    def __init__(self, limits: Limits) -> None:
        super().__init__()
        self.limits = limits
        self.tokens_read = [0, 0]
        self.evictions = 0
        self._spare: list[Tree] = []  # oldest first
        self._ids = itertools.count()
        self._steps = [Step(), Step()]
        self._ready: list[Ready] = []
        self._ceiling = limits.tokens  # on this step's tokens, for the priority being scheduled

    def schedule(self) -> tuple[list[Step], list[Ready]]:
        self._retire()
        self.running.sort(key=_PRIORITY)
        self._evict()
        self.sort()
        for priority in sorted(set(map(_PRIORITY, (*self.running, *self.waiting)))):
            used = max(len(step.tokens) for step in self._steps)
            share = self.limits.tokens // ((BESIDE if used else ALONE) if priority else 1)
            self._ceiling = used + max(1, share)
            for tree in self.running:
                if tree.priority == priority:
                    self._read(tree)
            self._admit(priority)
        steps, ready = self._steps, self._ready
        self._steps, self._ready = [Step(), Step()], []
        for bound in BOUNDS:
            self.tokens_read[bound] += len(steps[bound].tokens)
        return steps, ready

    def shrink(self) -> None:
        """A step ran out of memory. Every tree waits to be read again, under smaller limits."""
        old = self.limits
        if old.tokens == 1:
            raise SimuleeError(
                "the GPU ran out of memory on even one token. Stop other programs on it, or "
                "choose a smaller pair."
            )
        self.limits = replace(
            old,
            tokens=old.tokens // 2,
            branches=max(1, old.branches // 2),
            cache=old.cache * 7 // 8,
        )
        self.waiting.extendleft(tree for tree in reversed(self.running) if tree.branches)
        self.running, self._spare, self._steps = [], [], [Step(afresh=True), Step(afresh=True)]

    def _retire(self) -> None:
        for tree in self.running:
            while len(tree.branches) > MAX_WIDTH:
                self.waiting.appendleft(tree.halve())
        self._spare += [tree for tree in self.running if not tree.branches]
        self.running = [tree for tree in self.running if tree.branches]
        held = sum(tree.size for tree in self.running + self._spare)
        while len(self._spare) > (self.limits.spare if held <= self.limits.cache else 0):
            held -= self._spare[0].size
            self._drop(self._spare.pop(0))

    def _evict(self) -> None:
        """Send the newest trees back to wait until the cache fits. They are read again later."""
        while self.running and sum(tree.size for tree in self.running) > self.limits.cache:
            tree = self.running[-1]
            if len(self.running) == 1:
                if len(tree.branches) == 1:
                    return  # bounded by the model's context
                self.waiting.appendleft(tree.halve())
            self._drop(self.running.pop())
            self.waiting.appendleft(tree)
            self.evictions += 1

    def _admit(self, priority: int) -> None:
        if not self.waiting:
            return
        ahead = [tree for tree in self.running if tree.priority <= priority]  # others give way
        widths = [min(tree.expected_width(), MAX_WIDTH) for tree in ahead]
        branches = sum(widths)
        cache = sum(t.size + t.expected_growth(w) for t, w in zip(ahead, widths, strict=True))
        while self.waiting and self.waiting[0].priority == priority and self._budget() > 0:
            tree = self.waiting[0]
            for branch in tree.branches:
                branch.strands = {b: Strand(s.tokens) for b, s in branch.strands.items()}
            width = min(tree.expected_width(), MAX_WIDTH)
            branches += width
            cache += tree.expected_growth(width)
            if ahead and (branches > self.limits.branches or cache > self.limits.cache):
                return
            donors = ahead[-DONORS:] + self._spare
            paths = [self._longest_path(tree, bound, donors) for bound in BOUNDS]
            copied = max(len(nodes) for _, nodes in paths)
            if ahead and _shared(tree, ahead[-1]) >= copied + WORTH_WAITING:
                return  # the newest tree is about to read what this one could copy
            self._plant(self.waiting.popleft(), paths)
            self._read(tree)
            ahead.append(tree)

    def _longest_path(self, tree: Tree, bound: int, donors: list[Tree]) -> tuple[int, list[int]]:
        """The donor that holds the most of the tree's opening, and the nodes that hold it."""
        tokens, paths = _opening(tree, bound), []
        for donor in donors:
            # Nodes that are read in this very step have nothing to copy yet.
            held = donor.tries[bound].size - len(self._steps[bound].parents.get(donor.id, ()))
            paths.append((donor.id, [n for n in donor.tries[bound].follow(tokens) if n < held]))
        return max(paths, key=lambda path: len(path[1]), default=(-1, []))

    def _plant(self, tree: Tree, paths: list[tuple[int, list[int]]]) -> None:
        tree.id = next(self._ids)
        tree.tries = tuple(
            Trie(_opening(tree, bound)[: len(nodes)]) for bound, (_, nodes) in enumerate(paths)
        )
        for step, (donor, nodes) in zip(self._steps, paths, strict=True):
            step.planted.append((tree.id, donor, nodes))
        self.running.append(tree)

    def _drop(self, tree: Tree) -> None:
        for step in self._steps:
            step.dropped.append(tree.id)

    def _budget(self) -> int:
        return self._ceiling - max(len(step.tokens) for step in self._steps)

    def _read(self, tree: Tree) -> None:
        for branch in tree.branches:
            if (budget := self._budget()) <= 0:
                return
            for bound, strand in branch.strands.items():
                # The last token is always read afresh, because its logits are not kept.
                if known := tree.tries[bound].follow(strand.tokens[strand.read : -1], strand.tip):
                    strand.read, strand.tip = strand.read + len(known), known[-1]
            # Both bounds must give their logits in the same step.
            ready = all(strand.unread <= budget for strand in branch.strands.values())
            for bound, strand in branch.strands.items():
                count = strand.unread if ready else min(budget, strand.unread - 1)
                self._feed(tree, bound, strand, count)
            if ready:
                rows = {bound: self._want_last(bound) for bound in branch.strands}
                self._ready.append(Ready(tree, branch, rows))

    def _feed(self, tree: Tree, bound: int, strand: Strand, count: int) -> None:
        step = self._steps[bound]
        for token in strand.tokens[strand.read : strand.read + count]:
            step.tokens.append(token)
            step.parents.setdefault(tree.id, []).append(strand.tip)
            strand.tip = tree.tries[bound].add(strand.tip, token)
        strand.read += count

    def _want_last(self, bound: int) -> int:
        step = self._steps[bound]
        step.wanted.append(len(step.tokens) - 1)
        return len(step.wanted) - 1


def _opening(tree: Tree, bound: int) -> list[int]:
    """The tokens of the tree's first branch that needs this bound, less the last."""
    return next((b.strands[bound].tokens[:-1] for b in tree.branches if bound in b.strands), [])


def _shared(tree: Tree, other: Tree) -> int:
    return max(shared_length(_opening(tree, b), _opening(other, b)) for b in BOUNDS)
