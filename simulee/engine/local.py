"""The engine: each step is scheduled, run on both bounds, mixed and written down."""

from collections.abc import Collection

import torch
from torch import Tensor

from simulee.engine import mixing
from simulee.engine.bounds import Reader
from simulee.engine.hardware import Hardware
from simulee.engine.network import Network
from simulee.engine.requests import QUEUE, Checkpoint, Draft, Glimpse, Request, Result
from simulee.engine.runner import ModelRunner, Runner
from simulee.engine.scheduler import Limits, Ready, Scheduler
from simulee.engine.tree import LOWER, UPPER
from simulee.engine.vocabulary import Bridge, real_tokens
from simulee.engine.writing import Writer
from simulee.errors import SimuleeError


class LocalEngine:
    def __init__(
        self, readers: list[Reader], runners: tuple[ModelRunner, Runner], device: str
    ) -> None:
        """The upper bound's reader and runner come first, then the lower bound's."""
        upper, lower = self.readers = readers
        self._upper, self._lower = runners
        self._device, self._bridge = device, None
        if real_tokens(upper.tokenizer) != real_tokens(lower.tokenizer):
            self._bridge = Bridge(upper.tokenizer, lower.tokenizer, upper.ends, lower.ends, device)
        self._writer = Writer(readers, self._bridge.pieces if self._bridge else None)
        capacity = min(runner.capacity for runner in runners)
        free = torch.cuda.mem_get_info()[0] if device == "cuda" else None
        self.scheduler = Scheduler(Limits.choose(capacity, free))

    @classmethod
    def load(cls, upper: Checkpoint, lower: Checkpoint, hardware: Hardware) -> "LocalEngine":
        """Both bounds in this process."""
        readers, network = [Reader(upper), Reader(lower, lower=True)], Network(upper, hardware)
        same = (upper.model, upper.adapter) == (lower.model, lower.adapter)
        runners = ModelRunner(network), ModelRunner(network if same else Network(lower, hardware))
        for runner in runners:
            runner.size_cache(0.5)
        return cls(readers, runners, hardware.device)

    @property
    def busy(self) -> bool:
        return bool(self.scheduler.waiting) or any(t.branches for t in self.scheduler.running)

    @property
    def room(self) -> int:
        return max(0, QUEUE - len(self.scheduler.waiting))

    @property
    def has_room(self) -> bool:
        return self.room > 0

    @property
    def underway(self) -> float:
        trees = [tree for tree in self.scheduler.running if tree.branches]
        finished = sum(job.done / job.size for job in {tree.job for tree in trees})
        return finished + sum(tree.progress() for tree in trees)

    def submit(self, request: Request) -> None:
        try:
            self.scheduler.waiting.extend(self._writer.begin(request))
        except Exception as error:  # a template or tokenizer may choke on one item's text
            unreadable = f"its prompt could not be made ({type(error).__name__})"
            reason = str(error) if isinstance(error, SimuleeError) else unreadable
            self._writer.finished.append(Result(request.key, [], [], reason))

    def drafts(self, keys: Collection[str]) -> dict[str, Draft]:
        drafts: dict[str, Draft] = {}
        for tree in self.scheduler.running:
            if tree.branches and (key := tree.job.request.key) in keys:
                drafts.setdefault(key, {}).update(self._writer.draft(tree))
        return drafts

    def cancel(self, key: str) -> None:
        self.scheduler.cancel(key)
        self._writer.finished = [result for result in self._writer.finished if result.key != key]

    @torch.inference_mode()
    def collect(self) -> list[Result]:
        """One step."""
        steps, ready = self.scheduler.schedule()
        # The lower bound starts first, so that a remote one works while the upper does.
        pending = self._lower.start(steps[LOWER])
        upper = self._upper.start(steps[UPPER])()
        lower = pending().to(self._device)
        self._record(ready, *self._align(ready, upper, lower))
        finished, self._writer.finished = self._writer.finished, []
        return finished

    def _align(self, ready: list[Ready], upper: Tensor, lower: Tensor) -> tuple[Tensor, Tensor]:
        """Put both on one vocabulary. A bound that nobody needed borrows the other's rows."""
        if self._bridge:
            upper = self._bridge.mask(upper)
            if both := [entry.rows[UPPER] for entry in ready if LOWER in entry.rows]:
                lower = self._bridge.carry(upper[both], lower)
        noisy = [lower]
        for tree, branch, rows in ready:
            if (noise := tree.job.request.noise) and branch.students:
                rows[LOWER] = len(lower) + len(noisy) - 1
                noisy.append(mixing.perturbed(upper[[rows[UPPER]]], noise, tree.occasion(branch)))
        if noisy[1:]:
            lower = torch.cat([part for part in noisy if len(part)])
        return upper if len(upper) else lower, lower if len(lower) else upper

    def _record(self, ready: list[Ready], upper: Tensor, lower: Tensor) -> None:
        writing, nodes = [], []
        for tree, branch, rows in ready:
            request, occasion = tree.job.request, tree.occasion(branch)
            # A bound that is not needed has no weight, so any of its rows will do.
            node = mixing.Node(
                rows.get(UPPER, 0),
                rows.get(LOWER, 0),
                tree.students(branch),
                occasion,
                request.top_p,
            )
            if branch.aside:
                name, options = branch.aside
                seen = Glimpse(_law(upper[node.upper_row], options))
                if not options:
                    seen = Glimpse(state=self._upper.network.state(node.upper_row))
                self._writer.glimpse(tree, branch, name, seen)
            elif branch.cue is not None and (options := tree.job.cues[branch.cue].options):
                laws = mixing.read_options(upper, lower, node, options)
                own = _law(upper[node.upper_row], options) if UPPER in rows else None
                self._writer.finish(tree, branch, laws, own)
            else:
                writing.append((tree, branch))
                nodes.append(node)
        for (tree, branch), groups in zip(
            writing, mixing.next_tokens(upper, lower, nodes), strict=True
        ):
            self._writer.write(tree, branch, groups)


def _law(logits: Tensor, options: list[int]) -> list[float]:
    return logits[options].softmax(-1).tolist()
