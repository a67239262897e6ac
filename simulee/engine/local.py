"""The engine: each step is scheduled, run on both bounds, mixed and written down."""

from dataclasses import replace

import torch
from torch import Tensor

from simulee.engine import mixing
from simulee.engine.base import TreeEngine
from simulee.engine.bounds import Reader
from simulee.engine.hardware import Hardware
from simulee.engine.network import Network
from simulee.engine.requests import Checkpoint, Glimpse
from simulee.engine.runner import ModelRunner, Runner, capacity_for
from simulee.engine.scheduler import Limits, Ready, Scheduler
from simulee.engine.tree import LOWER, UPPER
from simulee.engine.vocabulary import Bridge, real_tokens
from simulee.engine.writing import Writer


class LocalEngine(TreeEngine):
    def __init__(self, readers: list[Reader], runners: tuple[ModelRunner, Runner]) -> None:
        upper, lower = readers
        self._upper, self._lower = runners
        hardware = self._upper.network.hardware
        self._device, self._bridge = hardware.device, None
        if real_tokens(upper.tokenizer) != real_tokens(lower.tokenizer):
            self._bridge = Bridge(
                upper.tokenizer, lower.tokenizer, upper.ends, lower.ends, self._device
            )
        capacity = min(runner.capacity for runner in runners)
        free = torch.cuda.mem_get_info()[0] if self._device == "cuda" else None
        self.scheduler = Scheduler(Limits.choose(capacity, free))
        writer = Writer(readers, self._bridge.pieces if self._bridge else None)
        super().__init__(readers, writer, self.scheduler)
        if hardware.pooled:  # a pool cannot grow for one long item
            self.limit_context(capacity)

    @classmethod
    def load(cls, upper: Checkpoint, lower: Checkpoint, hardware: Hardware) -> "LocalEngine":
        """Both bounds in this process."""
        first, second = readers = [Reader(upper), Reader(lower, lower=True)]
        strong = Network(upper, hardware, first.tokenizer)
        same = upper.weights == lower.weights
        weak = strong if same else Network(lower, hardware, second.tokenizer)
        capacity = capacity_for([strong, weak])
        return cls(readers, (ModelRunner(strong, capacity), ModelRunner(weak, capacity)))

    def keep(self, trees: int) -> None:
        self.scheduler.limits = replace(self.scheduler.limits, spare=trees)

    @torch.inference_mode()
    def _step(self) -> None:
        steps, ready = self.scheduler.schedule()
        try:
            # Both are started before either is waited for, so that they work at once.
            pending = self._lower.start(steps[LOWER])
            try:
                upper = self._upper.start(steps[UPPER])
            finally:  # a remote bound's logits are on their way, whatever happens here
                lower = pending().to(self._device)
            self._record(ready, *self._align(ready, upper(), lower))
        except torch.OutOfMemoryError:
            self.scheduler.shrink()

    def _align(self, ready: list[Ready], upper: Tensor, lower: Tensor) -> tuple[Tensor, Tensor]:
        """Put both on one vocabulary. A bound that nobody needed borrows the other's rows."""
        if self._bridge:
            upper = self._bridge.mask(upper)
            if both := [entry.rows[UPPER] for entry in ready if LOWER in entry.rows]:
                lower = self._bridge.carry(upper[both], lower)
        noisy = [(e, n) for e in ready if (n := e.tree.job.request.noise) and e.branch.students]
        if noisy:
            for row, (entry, _) in enumerate(noisy, len(lower)):
                entry.rows[LOWER] = row
            met = [(noise, entry.tree.occasion(entry.branch)) for entry, noise in noisy]
            standing_in = mixing.perturbed(upper[[entry.rows[UPPER] for entry, _ in noisy]], met)
            lower = torch.cat([lower, standing_in]) if len(lower) else standing_in
        return upper if len(upper) else lower, lower if len(lower) else upper

    def _record(self, ready: list[Ready], upper: Tensor, lower: Tensor) -> None:
        """Each kind of answer comes off the device at once, for all of its rows."""
        reading = [entry for entry in ready if entry.tree.options(entry.branch)]
        writing = [entry for entry in ready if not entry.tree.options(entry.branch)]
        options = [entry.tree.options(entry.branch) for entry in reading]
        laws = mixing.read_options(upper, lower, list(map(_node, reading)), options)
        watched = [rows[UPPER] for _, branch, rows in reading if branch.aside]
        states = dict(zip(watched, self._upper.states(watched) if watched else (), strict=True))
        tokens = mixing.next_tokens(upper, lower, list(map(_node, writing)))
        for (tree, branch, rows), (own, *students) in zip(reading, laws, strict=True):
            if branch.aside:
                self._writer.glimpse(tree, branch, Glimpse(own, states[rows[UPPER]]))
            else:
                self._writer.finish(tree, branch, students, own if UPPER in rows else None)
        for (tree, branch, _), groups in zip(writing, tokens, strict=True):
            self._writer.write(tree, branch, groups)


def _node(entry: Ready) -> mixing.Node:
    """A bound that is not needed has no weight, so any of its rows will do."""
    tree, branch, rows = entry
    students, top_p = tree.students(branch), tree.job.request.top_p
    return mixing.Node(
        rows.get(UPPER, 0), rows.get(LOWER, 0), students, tree.occasion(branch), top_p
    )
